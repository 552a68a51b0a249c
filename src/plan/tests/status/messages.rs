//! The advice in a message fits the reader's case, and text from elsewhere is quoted and cut safely.

use super::*;
use crate::{plan::text, yashan::error::DbError};

/// From the announcement of a drop.
fn how_to_keep(scene: &mut Scene) -> &str {
    let announced = scene.play().text.lines().find_map(|line| line.split_once("To keep the service, "));
    announced.expect("no drop was announced").1
}

#[test]
fn an_idle_service_that_is_declared_stopped_has_to_be_set_running_before_a_client_can_keep_it() {
    for (state, advice) in [
        ("Running", "attach a client, or set retention.action: Warn"),
        ("Stopped", "set spec.state: Running and attach a client, or set retention.action: Warn"),
    ] {
        let mut scene = Scene::single();
        scene.apply("orders", json!({"retention": {"idleTimeout": "1h", "action": "Drop"}})).given();
        assert_eq!(how_to_keep(scene.apply("orders", json!({"state": state})).after(1800)), advice);
    }
}

#[test]
fn an_unmanaged_service_that_is_stopped_has_to_be_started_before_a_client_can_keep_it() {
    for (calls, advice) in [
        (vec![], "attach a client, or adopt it with a YStreamService"),
        (vec![STOP], "start it and attach a client, or adopt it with a YStreamService"),
    ] {
        let mut scene = Scene::single();
        scene.configure(json!({"garbageCollection": {"unmanaged": {"namePattern": "TMP*", "idleTimeout": "1h"}}}));
        assert_eq!(how_to_keep(scene.unmanaged("db-1", "TMP").by_hand("db-1", "TMP", calls).after(1800)), advice);
    }
}

#[test]
fn the_database_says_why_a_service_would_be_retained() {
    for (policy, allowed, why) in
        [("Retain", "a", "its deletionPolicy is Retain"), ("Delete", "b", "its namespace is not allowed")]
    {
        let mut scene = Scene::single();
        scene.configure(json!({"allowedNamespaces": ["a"]})).apply("a/orders", json!({"deletionPolicy": policy}));
        scene.given().configure(json!({"allowedNamespaces": [allowed]})).play();
        let listed = &scene.world.database.as_ref().unwrap().status.services[0];
        assert_eq!(listed.outlives_resource.as_deref(), Some(why));
    }
}

#[test]
fn only_a_config_map_that_a_policy_denies_gets_the_advice_to_add_labels() {
    for (answer, is_advised) in [("admission webhook denied the request", true), ("exceeded quota", false)] {
        let mut scene = Scene::single();
        scene.fail(StepKind::Write(Kind::ConfigMap), Fault::Refused(answer.into()));
        let message = ready_message(scene.apply("orders", json!({})), "orders");
        assert!(message.contains(answer), "{message}");
        assert_eq!(message.contains("With spec.children you can add labels"), is_advised, "{message}");
    }
}

/// `orders` runs on `db-2`, and could run on `db-3`.
fn on_one_of_two_standbys() -> Scene {
    let mut scene = Scene::new(&[Role::Primary, Role::Standby, Role::Standby]);
    assert_eq!(
        scene.apply("orders", json!({"placement": {"role": "Standby"}})).status("orders").instance.as_deref(),
        Some("db-2")
    );
    scene
}

#[test]
fn a_service_that_cannot_move_tells_the_fault_of_each_instance_once() {
    let mut down = on_one_of_two_standbys();
    let mut cut_off = on_one_of_two_standbys();
    for standby in ["db-2", "db-3"] {
        down.down(standby);
        cut_off.view(standby, |view| view.link = Link::Broken);
    }
    for (mut scene, fault) in [(down, "cannot be read"), (cut_off, "is disconnected")] {
        let message = ready_message(&mut scene, "orders");
        let (outage, others) = message.split_once("The service cannot move: ").expect(&message);
        assert!(outage.starts_with("db-2") && outage.contains(fault), "{message}");
        let (_, third) = others.split_once("db-2 cannot be used. ").expect(&message);
        assert!(third.starts_with("db-3") && third.contains(fault), "{message}");
    }
}

#[test]
fn a_deletion_that_waits_gets_one_event_for_each_new_message() {
    for (is_deleted, events) in [(true, 1), (false, 0)] {
        let mut scene = Scene::single();
        scene.apply("orders", json!({})).given().down("db-1");
        scene.meta("orders", |meta| meta.deleting = is_deleted).given();
        scene.world.views.insert("db-1".into(), Err(DbError::unreachable("connection refused")));
        let warnings: Vec<_> = scene.play().text.lines().filter(|line| line.starts_with("warning on orders")).collect();
        assert_eq!(warnings.len(), events, "{warnings:?}");
        assert!(warnings.iter().all(|warning| warning.contains("connection refused")), "{warnings:?}");

        // A refresh writes the status again, with the same message.
        scene.given().annotate("orders", REFRESH, "1").play();
        assert!(!scene.text.contains("warning on orders"), "{}", scene.text);
    }
}

#[test]
fn a_pod_that_is_added_to_a_service_for_any_user_gets_a_warning_until_that_is_accepted() {
    let mut scene = Scene::single();
    let is_warned = |scene: &mut Scene| {
        scene.status("orders").warnings.iter().any(|warning| warning.starts_with("ORDERS was created for any user"))
    };
    assert!(!is_warned(scene.apply("orders", json!({}))));
    assert!(is_warned(scene.apply("orders", with_pod(json!({})))));
    assert!(!is_warned(scene.apply("orders", json!({"connectUser": "*"}))));
}

#[test]
fn a_pod_that_cannot_be_updated_gets_a_warning_only_while_that_will_not_pass_by_itself() {
    let is_warned = |scene: &mut Scene| {
        scene.status("orders").warnings.iter().any(|warning| warning.contains("cannot update its metadata"))
    };
    for (fault, lasts) in [(Fault::Refused("forbidden".into()), true), (Fault::Unavailable("timeout".into()), false)] {
        let mut scene = Scene::single();
        scene.apply("orders", with_pod(json!({}))).given().fail(StepKind::Metadata, fault);
        assert_eq!(is_warned(scene.pod("orders-capture", |pod| pod.owned = false)), lasts);
        assert!(!is_warned(scene.pod("orders-capture", |pod| pod.owned = true)));
    }
}

#[test]
fn a_line_is_cut_only_if_it_is_longer_than_its_limit() {
    assert_eq!(text::line("0123456789", 10), "0123456789");
    assert_eq!(text::line("0123456789a", 10), "0123456…");
    // The first character past the limit has four bytes.
    assert_eq!(text::line("0123456789𠀀", 10), "0123456…");
}

#[test]
fn a_quote_or_a_backslash_counts_twice_in_a_text_for_the_ledger() {
    for (given, stored) in [
        ("0123456789", "0123456789"),
        (r#"01234567""#, r#"01234567""#),
        (r#"012345678""#, "012345…"),
        (r"012345678\", "012345…"),
    ] {
        assert_eq!(text::stored(given, 10), stored);
    }
}

#[test]
fn long_text_is_cut_between_characters() {
    use crate::plan::text::cut;
    assert_eq!([cut("订单订单", 12), cut("订单订单", 11), cut("abcdefg", 6)], ["订单订单", "订单…", "abc…"]);
}

#[test]
fn a_client_that_has_left_is_missed_since_then_also_by_a_new_leader() {
    let scene = &mut streaming();
    let message = |scene: &mut Scene| condition_of(scene, "orders", "ClientAttached").message;
    assert_says(&message(scene), &["snapshot"]);
    for _ in 0..2 {
        scene.row("db", "ORDERS", |row| row.status = Status::Running).after(60);
        let expected = format!("no client has been seen since {}", scene.world.clock.wall());
        assert_eq!(message(scene.row("db", "ORDERS", |row| row.status = Status::Started)), expected);
        assert_eq!(message(scene.after(600).restart()), expected);
    }
    assert_says(&message(scene.apply("orders", json!({"incarnation": 2}))), &["snapshot"]);
}

#[test]
fn a_client_that_has_acknowledged_between_two_polls_takes_no_snapshot() {
    let scene = &mut streaming();
    scene.later(10).row("db", "ORDERS", |row| row.applied = position_after(5));
    assert_eq!(condition_of(scene, "orders", "ClientAttached").message, "no client is attached");
}

#[test]
fn only_a_client_that_runs_elsewhere_is_warned_about_the_kubernetes_service() {
    let scene = &mut Scene::standby();
    let instances = json!([{"name": "db-1", "host": "127.0.0.1"}, {"name": "db-2", "host": "short", "port": 1689}]);
    scene.configure(json!({"instances": instances})).apply("orders", with_pod(json!({}))).apply("items", json!({}));
    assert_runs_on(scene, "orders", "db-1");
    assert_eq!(scene.status("orders").warnings, [""; 0]);
    assert_says(&scene.status("items").warnings.join("\n"), &["does not resolve", "ports differ", "no endpoint"]);
}

#[test]
fn an_abnormal_database_names_the_services_that_hold_archives_or_may() {
    let scene = &mut with_orders(Scene::single(), json!({}));
    scene.apply("items", json!({})).given().view("db-1", |view| view.abnormal = true);
    assert_says(&ready_message(scene, "prod"), &["No service holds archives"]);

    scene.later(60).view("db-1", |view| view.archives = Ok(archives(1..3)));
    scene.row("db", "ITEMS", |row| row.restart_scn = Some(scn_after(50)));
    assert_says(&ready_message(scene, "prod"), &["largest first: ORDERS (YStreamService cdc/orders). "]);

    scene.view("db-1", |view| view.archives = Err(yas(2012, "table or view does not exist")));
    assert_says(&ready_message(scene, "prod"), &["may hold archives", "ORDERS", "ITEMS"]);
}
