//! Claiming, creating, configuring, verifying and deleting a service.

use super::*;

#[test]
fn a_new_service_is_created_configured_and_started() {
    golden!(Scene::single().apply("orders", json!({"connectUser": null, "parameters": {"parallelism": 2}})));
}

#[test]
fn a_service_that_is_declared_stopped_is_not_created_and_one_that_runs_is_stopped() {
    let mut scene = streaming();
    golden!(scene.apply("orders", json!({"state": "Stopped"})).apply("later", json!({"state": "Stopped"})));
}

#[test]
fn an_edit_costs_one_stop() {
    let mut scene = with_orders(Scene::single(), json!({"scope": {"tables": ["SALES.ORDERS", "HR.STAFF"]}}));
    scene.apply(
        "orders",
        json!({"scope": {"tables": ["SALES.ORDERS", "SALES.ITEMS"]}, "parameters": {"parallelism": 4}}),
    );
    scene
        .then("the whole list is exchanged")
        .apply("orders", json!({"scope": {"tables": ["HR.STAFF"]}, "parameters": {"parallelism": 2}}));
    golden!(scene.then("a name is wrong").apply("orders", json!({"scope": {"tables": ["ORDERS"]}})));
}

#[test]
fn all_tables_can_be_narrowed_by_the_spec_but_not_by_hand() {
    let mut scene = with_orders(Scene::single(), json!({"scope": {"tables": null, "allTables": true}}));
    scene.by_hand("db-1", "ORDERS", [Call::AddTables(tables(&["HR.STAFF"]))]);
    scene.then("the list is emptied again").by_hand("db-1", "ORDERS", [Call::DropTables(tables(&["HR.STAFF"]))]);
    golden!(
        scene
            .then("the spec gets a list")
            .apply("orders", json!({"scope": {"tables": ["HR.STAFF"], "allTables": null}}))
    );
}

#[test]
fn a_change_that_keeps_coming_back_is_given_way_to_until_a_retry() {
    let mut scene = with_orders(Scene::single(), json!({}));
    let meddle = |scene: &mut Scene| {
        scene.by_hand("db-1", "ORDERS", [Call::SetParameter(Parameter::Parallelism, 9)]).play();
    };
    (0..3).for_each(|_| meddle(&mut scene));
    scene.after(601).given();
    (0..4).for_each(|_| meddle(&mut scene));
    scene
        .given()
        .by_hand("db-1", "ORDERS", [Call::DropTables(tables(&["SALES.ORDERS"]))])
        .then("a parameter is changed again");
    meddle(&mut scene);
    golden!(scene.then("retry").annotate("orders", RETRY, "1"));
}

#[test]
fn with_its_tables_unreadable_only_a_service_that_was_seen_with_a_list_starts_again() {
    let mut scene = with_orders(Scene::single(), json!({}));
    scene.apply("emptied", json!({})).given().apply("emptied", json!({"suspend": true}));
    scene.by_hand("db-1", "EMPTIED", [STOP, Call::DropTables(tables(&["SALES.ORDERS"]))]).given();
    scene.view("db-1", |view| view.config_error = Some(yas(2012, "no such view")));
    ["ORDERS", "EMPTIED"].into_iter().for_each(|name| {
        scene.row("db-1", name, |row| row.config = None);
    });
    golden!(
        scene.by_hand("db-1", "ORDERS", [STOP]).apply("emptied", json!({"suspend": false})).apply("new", json!({}))
    );
}

#[test]
fn a_service_that_is_lost_stalls_until_its_incarnation_is_raised() {
    let mut scene = streaming();
    scene.by_hand("db-1", "ORDERS", [STOP, Call::Drop]).then("another takes its name").unmanaged("db-1", "ORDERS");
    scene.then("that goes too").by_hand("db-1", "ORDERS", [STOP, Call::Drop]);
    golden!(scene.then("the gap is accepted").apply("orders", json!({"incarnation": 2})));
}

#[test]
fn a_raised_incarnation_drops_and_creates_but_not_for_a_spec_that_cannot_work() {
    let mut scene = streaming();
    scene.after(60).given().apply("orders", json!({"incarnation": 2, "scope": {"tables": ["ORDERS"]}}));
    scene.then("the spec is corrected").apply("orders", json!({"scope": {"tables": ["HR.STAFF"]}}));
    golden!(
        scene
            .then("it is applied anew, with the first incarnation")
            .strip("orders")
            .apply("orders", json!({"scope": {"tables": ["HR.STAFF"]}}))
    );
}

#[test]
fn an_existing_service_is_left_alone_until_it_is_adopted() {
    let mut scene = Scene::single();
    scene.unmanaged("db-1", "ORDERS").apply("orders", json!({})).then("adopt, suspended");
    scene.apply("orders", json!({"adopt": true, "suspend": true, "parameters": {"parallelism": 2}}));
    golden!(scene.then("no longer suspended").apply("orders", json!({"suspend": false})));
}

#[test]
fn other_namespaces_need_leave_to_use_the_database_and_to_adopt() {
    let mut scene = Scene::single();
    scene.unmanaged("db-1", "ORDERS").given().apply("team/orders", json!({"adopt": true}));
    scene
        .then("allowed")
        .configure(json!({"allowedNamespaces": ["team"]}))
        .then("may adopt")
        .configure(json!({"allowAdoption": true}));
    golden!(scene.then("barred, and deleted").configure(json!({"allowedNamespaces": ["other"]})).delete("team/orders"));
}

#[test]
fn the_first_of_two_resources_keeps_the_name_and_leaves_the_service_to_the_second() {
    let mut scene = Scene::single();
    scene
        .apply("orders", json!({}))
        .apply("twin", json!({"serverName": "ORDERS"}))
        .then("the first is deleted")
        .delete("orders");
    golden!(scene.then("adopt").apply("twin", json!({"adopt": true})));
}

#[test]
fn a_logical_standbys_service_is_never_adopted() {
    golden!(
        Scene::single()
            .unmanaged("db-1", "ORDERS")
            .row("db-1", "ORDERS", |row| row.internal = true)
            .apply("orders", json!({"adopt": true}))
    );
}

#[test]
fn the_last_slot_goes_to_one_resource() {
    let mut scene = Scene::single();
    (0..31).for_each(|number| {
        scene.unmanaged("db-1", &format!("A{number:02}"));
    });
    golden!(scene.given().apply("first", json!({})).apply("second", json!({})));
}

#[test]
fn a_new_service_waits_its_turn_while_the_api_server_is_busy() {
    let mut scene = Scene::single();
    scene.world.crowded = true;
    golden!(scene.apply("orders", json!({})).after(1));
}

#[test]
fn a_create_with_no_answer_is_waited_for_and_known_by_its_start_scn() {
    let mut scene = Scene::single();
    scene.fail(call(Procedure::Create), yas(406, "connection lost")).apply("orders", json!({})).after(2);
    golden!(scene.by_hand("db-1", "ORDERS", [Call::Create { user: None, scn: Scn(1000 << 22) }]).after(1));
}

#[test]
fn a_service_that_somebody_created_before_our_create_is_not_ours() {
    let mut scene = Scene::single();
    scene.fail(call(Procedure::Create), yas(2733, "exists")).apply("orders", json!({})).given();
    golden!(scene.unmanaged("db-1", "ORDERS").apply("heir", json!({"serverName": "ORDERS", "adopt": true})));
}

#[test]
fn a_refused_call_is_reported_and_tried_at_doubling_intervals() {
    let mut scene = with_orders(Scene::single(), json!({}));
    (0..3).for_each(|_| {
        scene.fail(call(Procedure::Start), yas(103, "pool exhausted"));
    });
    golden!(scene.by_hand("db-1", "ORDERS", [STOP]).after(2).after(4).then("retry").annotate("orders", RETRY, "1"));
}

#[test]
fn a_passing_failure_is_reported_only_from_the_third_try() {
    let mut scene = with_orders(Scene::single(), json!({}));
    (0..3).for_each(|_| {
        scene.fail(call(Procedure::Start), yas(2078, "busy"));
    });
    scene.fail(call(Procedure::Start), yas(2122, "log is gone"));
    golden!(scene.by_hand("db-1", "ORDERS", [STOP]).after(1).after(1).after(1));
}

#[test]
fn a_given_start_point_is_tested_and_stalls_if_it_is_bad() {
    let mut scene = Scene::single();
    scene.fail(call(Procedure::Test), yas(2736, "check failed")).apply("orders", with_pod(json!({"startScn": "5"})));
    golden!(scene.then("skip to now").apply("orders", json!({"onInvalidStart": "UseCurrent"})));
}

#[test]
fn a_start_point_of_our_own_choice_is_replaced_three_times() {
    let mut scene = Scene::single();
    scene.fail(call(Procedure::Create), yas(2020, "snapshot too old"));
    (0..3).for_each(|_| {
        scene.fail(call(Procedure::Start), yas(2020, "snapshot too old"));
    });
    golden!(scene.apply("orders", json!({})).then("retry").annotate("orders", RETRY, "1"));
}

#[test]
fn a_test_with_no_answer_is_waited_for_and_a_client_ends_the_wait() {
    let mut scene = Scene::single();
    scene
        .fail(call(Procedure::Test), yas(406, "connection lost"))
        .apply("orders", json!({"verifyStart": true}))
        .given();
    scene.row("db-1", "ORDERS", |row| row.status = Status::Running).after(3).after(1);
    golden!(scene.row("db-1", "ORDERS", |row| row.sent = Some(Sent { records: 1, bytes: 1 })));
}

#[test]
fn with_no_grace_a_deleted_resource_drops_its_service_and_starts_over_only_as_a_new_incarnation() {
    let mut scene = streaming();
    scene.row("db-1", "ORDERS", |row| row.applied = "77-0-1-0-0".into());
    scene.delete("orders").then("applied again").apply("orders", with_pod(json!({})));
    golden!(scene.then("raised").apply("orders", json!({"incarnation": 2})));
}

#[test]
fn a_retained_service_is_stopped_and_resumes() {
    let mut scene = with_orders(Scene::single(), json!({"deletionPolicy": "Retain"}));
    golden!(scene.delete("orders").after(7200).apply("orders", json!({})));
}

#[test]
fn a_deletion_waits_for_its_database_unless_it_is_abandoned_or_the_service_is_known_gone() {
    let mut scene = with_orders(Scene::single(), json!({}));
    scene
        .apply("lost", json!({}))
        .given()
        .by_hand("db-1", "LOST", [STOP, Call::Drop])
        .given()
        .delete("lost")
        .then("the database goes down");
    scene.down("db-1");
    golden!(scene.delete("orders").then("abandoned").annotate("orders", ABANDON, "true"));
}

#[test]
fn a_drop_with_no_answer_is_found_out() {
    let mut scene = with_orders(Scene::single(), json!({}));
    scene.fail(call(Procedure::Drop), yas(406, "connection lost")).delete("orders").after(3);
    golden!(scene);
}

#[test]
fn a_stop_waits_for_a_test_that_is_on_its_way_and_not_for_one_at_work() {
    for at_work in [false, true] {
        let mut scene = Scene::single();
        scene.slow = Some(call(Procedure::Test));
        scene.apply("orders", json!({"verifyStart": true})).given();
        scene.row("db-1", "ORDERS", |row| row.status = if at_work { Status::Running } else { Status::Started });
        scene.apply("orders", json!({"parameters": {"parallelism": 2}})).after(2).after(1);
        // The TEST that the STOP cut short proves nothing, so there is another.
        golden!(scene.release());
    }
}

#[test]
fn a_stop_waits_for_a_test_with_no_answer() {
    let mut scene = Scene::single();
    scene.fail(call(Procedure::Test), yas(406, "connection lost")).apply("orders", json!({"verifyStart": true}));
    golden!(scene.given().delete("orders").after(2).after(1));
}

#[test]
fn a_service_gets_no_new_owner_while_a_test_may_still_land() {
    for heir in [
        json!({"serverName": "ORDERS", "movedFrom": {"name": "orders"}}),
        json!({"serverName": "ORDERS", "adopt": true}),
    ] {
        let mut scene = Scene::single();
        scene.fail(call(Procedure::Test), yas(406, "connection lost")).apply("orders", json!({"verifyStart": true}));
        scene.given().strip("orders").apply("heir", heir);
        let owner = |scene: &mut Scene| scene.given().ledger().claims.values().next().unwrap().owner.name.clone();
        assert_eq!([owner(scene.after(2)), owner(scene.after(1))], ["orders", "heir"]);
    }
}

#[test]
fn a_test_that_fails_for_another_reason_says_nothing_of_the_start_point() {
    let mut scene = Scene::single();
    scene.fail(call(Procedure::Test), yas(4323, "wrong arguments")).apply("orders", json!({"verifyStart": true}));
    golden!(scene.after(2).fail(call(Procedure::Start), yas(2736, "check failed")).apply("other", json!({})));
}

#[test]
fn an_adopted_service_that_never_started_stalls_on_a_start_point_that_is_too_old() {
    let mut scene = Scene::single();
    scene.unmanaged("db-1", "ORDERS").row("db-1", "ORDERS", |row| row.status = Status::Created);
    golden!(scene.fail(call(Procedure::Start), yas(2020, "snapshot too old")).apply("orders", json!({"adopt": true})));
}

#[test]
fn calls_that_the_database_takes_and_ignores_are_made_once_and_start_nothing_incomplete() {
    let mut scene = with_orders(Scene::single(), json!({}));
    scene.ignored = Some(call(Procedure::AddTables));
    scene
        .apply("orders", json!({"scope": {"tables": ["HR.STAFF"]}}))
        .apply("new", json!({}))
        .then("a part is added by hand");
    scene.apply("new", json!({"scope": {"tables": ["SALES.ORDERS", "HR.STAFF"]}}));
    scene.by_hand("db-1", "NEW", [Call::AddTables(tables(&["HR.STAFF"]))]).then("the specs change").ignored = None;
    golden!(
        scene
            .apply("new", json!({"scope": {"tables": ["SALES.ITEMS", "HR.STAFF"]}}))
            .apply("orders", json!({"scope": {"tables": ["SALES.ORDERS"]}}))
    );
}

#[test]
fn what_the_schema_cannot_judge_is_refused_by_name() {
    let mut scene = Scene::single();
    scene.apply("empty", json!({"scope": {"tables": []}})).apply("user", json!({"connectUser": "a.b"}));
    for (name, size) in [("small", "32767"), ("least", "32K"), ("most", "1T"), ("large", "1025G")] {
        scene.apply(name, json!({"state": "Stopped", "parameters": {"txnLcrSpillThreshold": size}}));
    }
    golden!(scene.fail(call(Procedure::Create), yas(2734, "too many")).apply("full", json!({})));
}

#[test]
fn a_stopped_resource_loses_its_pod_even_with_no_primary_and_a_conflict_is_deleted_at_once() {
    let mut scene = streaming();
    scene
        .apply("twin", json!({"serverName": "ORDERS"}))
        .meta("twin", |meta| meta.finalizers = vec![crate::api::FINALIZER.into()]);
    scene.given().down("db-1");
    golden!(scene.apply("orders", json!({"state": "Stopped"})).delete("twin"));
}

#[test]
fn while_a_job_is_under_way_its_purpose_is_reported_and_nothing_else_is_done() {
    let mut scene = with_orders(Scene::single(), json!({}));
    scene.slow = Some(call(Procedure::Stop));
    golden!(
        scene
            .apply("orders", json!({"state": "Stopped"}))
            .after(1)
            .apply("orders", json!({"state": "Running"}))
            .after(1)
            .release()
    );
}
