//! The start point of a service: which is accepted, and when a bad one is skipped.

use super::*;

fn too_old() -> Fault {
    yas(2020, "snapshot too old").into()
}

/// The reasons of the warnings on the resource `orders`.
fn warnings(scene: &mut Scene) -> Vec<&str> {
    let lines = scene.play().text.lines();
    lines.filter_map(|line| line.strip_prefix("warning on orders: ")?.split(':').next()).collect()
}

#[test]
fn a_start_scn_may_be_the_current_scn_and_no_later() {
    let current = scn_after(0);
    for (start, reason) in [(current, "Running"), (Scn(current.0 + 1), "InvalidStart")] {
        let mut scene = Scene::single();
        scene.apply("orders", json!({"startScn": start.to_string()}));
        assert_eq!(scene.reason("orders", "Ready"), reason);
    }
}

#[test]
fn a_start_scn_that_create_refused_is_left_behind_with_the_next_incarnation() {
    let mut scene = Scene::single();
    scene.fail(call(Procedure::Create), too_old()).apply("orders", json!({"startScn": "5"}));
    assert_eq!(scene.reason("orders", "Ready"), "InvalidStart");
    scene.apply("orders", json!({"startScn": "6", "incarnation": 2}));
    assert_eq!(scene.reason("orders", "Ready"), "Running");
    assert_eq!(scene.status("orders").start_scn.as_deref(), Some("6"));
}

#[test]
fn a_start_point_of_our_own_choice_that_fails_its_test_is_replaced_only_if_no_client_could_attach() {
    // A pod is made after the test. Any other client can attach as soon as the service is started.
    let tested = json!({"verifyStart": true});
    for (spec, reason) in [(with_pod(tested.clone()), "Running"), (tested, "InvalidStart")] {
        let mut scene = Scene::single();
        scene.fail(call(Procedure::Test), too_old()).apply("orders", spec);
        assert_eq!(scene.reason("orders", "Ready"), reason, "{}", scene.text);
    }
}

#[test]
fn a_skipped_start_scn_gets_one_warning() {
    let mut scene = Scene::single();
    scene.fail(call(Procedure::Test), too_old());
    scene.apply("orders", json!({"startScn": "5", "onInvalidStart": "UseCurrent"}));
    assert_eq!(warnings(&mut scene), ["StartSkipped"]);
    assert_eq!(scene.reason("orders", "Ready"), "Running");
}

#[test]
fn a_skipped_start_point_that_nobody_chose_or_read_from_gets_no_warning() {
    for policy in ["Stall", "UseCurrent"] {
        let mut scene = Scene::single();
        scene.fail(call(Procedure::Create), too_old()).apply("orders", json!({"onInvalidStart": policy}));
        assert_eq!(warnings(&mut scene), [""; 0], "{policy}");
        assert_eq!(scene.reason("orders", "Ready"), "Running");
    }
}

#[test]
fn an_old_retry_annotation_gives_bad_start_points_no_more_tries() {
    let mut scene = Scene::single();
    for _ in 0..4 {
        scene.fail(call(Procedure::Create), too_old());
    }
    scene.apply("orders", json!({})).annotate("orders", RETRY, "1");
    assert_eq!(scene.reason("orders", "Ready"), "InvalidStart");
    assert_eq!(scene.annotate("orders", RETRY, "2").reason("orders", "Ready"), "Running");
}

#[test]
fn the_start_scn_of_an_earlier_release_s_service_is_accepted_if_the_service_can_have_come_from_it() {
    for (operator_chose_start, policy, reason) in [
        (false, "Stall", "Running"),
        (false, "UseCurrent", "Running"),
        (true, "UseCurrent", "Running"),
        (true, "Stall", "Conflict"),
    ] {
        let mut scene = Scene::single();
        scene.apply("orders", json!({"startScn": "5", "onInvalidStart": policy})).given();
        // The claim is as a migration leaves it.
        let claim = scene.ledger().claims.values_mut().next().unwrap();
        claim.spec_unseen = true;
        claim.start_asked = None;
        claim.operator_chose_start = operator_chose_start;
        assert_eq!(scene.reason("orders", "Ready"), reason, "{operator_chose_start} {policy}");
    }
}
