//! The limits of `tenants`: what each holds back, and that a team cannot get around them.

use super::*;

fn services_on_record(scene: &mut Scene) -> Vec<String> {
    scene.play().ledger().services.keys().map(ToString::to_string).collect()
}

#[test]
fn each_limit_stalls_a_new_resource_before_anything_is_created() {
    let retention = json!({"idleTimeout": "3d", "maxArchiveSize": "200Gi", "action": "Drop"});
    let limits = json!({"schemas": ["sales"], "roles": ["Standby"], "maxParallelism": 8, "connectUsers": ["cdc_a"], "retention": retention});
    let within = json!({"placement": {"role": "Standby"}, "connectUser": "CDC_A", "parameters": {"parallelism": 8}, "preflight": "Warn"});
    for (patch, words) in [
        (
            json!({"scope": {"tables": ["SALES.ORDERS", "HR.STAFF"]}}),
            "scope has schema HR, but the tenant limit for schemas allows only SALES",
        ),
        (json!({"scope": {"schemas": ["\"sales\""]}}), "scope has schema \"sales\""),
        (json!({"scope": {"tables": null, "allTables": true}}), "scope has allTables"),
        (json!({"placement": null}), "placement.role is Primary, but the tenant limit for roles allows only Standby"),
        (
            json!({"placement": {"role": null, "instance": "db-1"}}),
            "db-1 is primary, but the tenant limit for roles allows only Standby",
        ),
        (json!({"parameters": {"parallelism": 9}}), "parallelism is 9, but the tenant limit maxParallelism is 8"),
        (json!({"connectUser": null}), "connectUser is not set, but the tenant limit connectUsers"),
        (json!({"connectUser": "cdc_b"}), "connectUser is CDC_B"),
        (json!({"retention": {"idleTimeout": "73h"}}), "retention.idleTimeout is 3d1h, but the tenant limit is 3d"),
        (json!({"retention": {"maxArchiveSize": "201Gi"}}), "retention.maxArchiveSize is 201Gi"),
        (json!({"retention": {"action": "Warn"}}), "retention.action is Warn"),
    ] {
        let mut scene = with_tenant(limits.clone());
        scene.apply("a/orders", within.clone()).apply("a/orders", patch.clone());
        assert_eq!(
            (ready_condition(&mut scene, "a/orders").reason, services_on_record(&mut scene)),
            ("LimitExceeded".into(), vec![]),
            "{patch}"
        );
        assert!(scene.text.contains(words), "{}", scene.text);
    }
    assert_eq!(ready_condition(with_tenant(limits).apply("a/orders", within), "a/orders").reason, "Running");
}

#[test]
fn a_star_is_for_each_other_namespace_on_its_own() {
    let mut scene = with_tenant(json!({}));
    scene.configure(
        json!({"tenants": [{"namespaces": ["*"], "maxServices": 1}, {"namespaces": ["a"], "maxServices": 2}]}),
    );
    for name in ["a/a1", "a/a2", "a/a3", "b/b1", "b/b2", "c/c1", "own1", "own2"] {
        scene.apply(name, json!({}));
    }
    assert_eq!(services_on_record(&mut scene), ["A1", "A2", "B1", "C1", "OWN1", "OWN2"]);
}

#[test]
fn what_a_team_has_left_behind_counts_until_it_is_dropped() {
    let mut scene = with_tenant(json!({"maxServices": 3}));
    scene.configure(json!({"garbageCollection": {"deletionGrace": "1h"}, "allowAdoption": true}));
    scene
        .apply("a/kept", json!({"deletionPolicy": "Retain"}))
        .apply("a/deleted", json!({}))
        .apply("a/orphan", json!({}));
    scene.unmanaged("db-1", "THEIRS").given().delete("a/kept").delete("a/deleted").strip("a/orphan").given();
    scene.apply("a/new", json!({})).apply("a/theirs", json!({"adopt": true}));
    assert_eq!(
        [ready_condition(&mut scene, "a/new").reason, ready_condition(&mut scene, "a/theirs").reason],
        ["LimitExceeded"; 2]
    );
    // These add no service.
    scene
        .apply("a/deleted", json!({}))
        .apply("a/renamed", json!({"serverName": "KEPT", "movedFrom": {"name": "kept"}}));
    assert_eq!(
        [ready_condition(&mut scene, "a/deleted").reason, ready_condition(&mut scene, "a/renamed").reason],
        ["Running"; 2]
    );
    scene.by_hand("db-1", "ORPHAN", [STOP, Call::Drop]).after(60);
    assert_eq!(
        [ready_condition(&mut scene, "a/new").reason, ready_condition(&mut scene, "a/theirs").reason],
        ["Running", "LimitExceeded"]
    );
}

#[test]
fn an_edit_past_a_limit_is_held_and_the_service_is_repaired_as_it_was() {
    let mut scene = with_tenant(json!({"schemas": ["SALES"], "roles": ["Standby"]}));
    scene.apply("a/orders", json!({"placement": {"role": "Standby"}})).given();
    scene.apply("a/orders", json!({"scope": {"schemas": ["HR"]}, "placement": null, "incarnation": 1}));
    scene.then("stopped by hand").by_hand("db-1", "ORDERS", [STOP]);
    scene.then("a new incarnation, and stopped again").apply("a/orders", json!({"incarnation": 2})).by_hand(
        "db-1",
        "ORDERS",
        [STOP],
    );
    let undone = json!({"scope": {"schemas": null}, "placement": {"role": "Standby"}, "incarnation": 1});
    golden!(scene.then("undone").apply("a/orders", undone));
}

#[test]
fn a_tighter_limit_stops_nothing_and_gives_up_no_stream() {
    let mut scene = with_tenant(json!({}));
    scene.apply("a/first", json!({"parameters": {"parallelism": 16}})).given().apply("a/second", json!({})).given();
    set_tenant_limits(&mut scene, json!({"maxServices": 1, "maxParallelism": 8}));
    set_tenant_limits(scene.then("only standbys"), json!({"maxServices": 1, "roles": ["Standby"]}));
    scene.then("stopped by hand").by_hand("db-1", "FIRST", [STOP]);
    set_tenant_limits(scene.then("a new incarnation of the one too many"), json!({"maxServices": 1}));
    golden!(scene.apply("a/second", json!({"incarnation": 2})));
}

#[test]
fn no_placement_brings_a_service_to_a_role_that_is_not_allowed() {
    let mut scene = with_tenant(json!({"roles": ["Standby"]}));
    scene.apply("a/prefers", json!({"placement": {"role": "PreferStandby", "failoverDelay": "1s"}}));
    scene.apply("a/pinned", json!({"placement": {"instance": "db-2"}})).given();
    let standby = scene.down("db-2");
    scene.after(60).after(60).up("db-2", standby).given().promote("db-2").after(60);
    assert_eq!(
        [ready_condition(&mut scene, "a/prefers").reason, ready_condition(&mut scene, "a/pinned").reason],
        ["Running", "LimitExceeded"]
    );
    assert_eq!(start_calls(&mut scene), ["('PREFERS') on db-1"]);

    let mut scene = with_tenant(json!({"roles": ["Standby"]}));
    scene.apply("a/prefers", json!({"placement": {"role": "PreferStandby"}})).given();
    scene.by_hand("db-1", "PREFERS", [STOP, Call::Start]).after(60).play();
    assert!(scene.text.contains("START('PREFERS') on db-2"), "{}", scene.text);
}

#[test]
fn a_move_to_an_instance_that_is_not_allowed_is_held_and_the_service_is_still_repaired() {
    let mut scene = with_tenant(json!({"roles": ["Standby"]}));
    scene.apply("a/orders", json!({"placement": {"instance": "db-2"}})).given();
    scene.apply("a/orders", json!({"placement": {"instance": "db-1"}}));
    golden!(scene.then("stopped by hand").by_hand("db-1", "ORDERS", [STOP]));
}

#[test]
fn the_limit_on_users_goes_by_the_user_that_a_service_was_created_with() {
    for (user, words) in [(Value::Null, "for any user"), (json!("CDC_B"), "for CDC_B"), (json!("cdc_a"), "")] {
        for heir in ["a/orders", "b/heir"] {
            let mut scene = with_tenant(json!({}));
            let spec = json!({"connectUser": user, "deletionPolicy": "Retain", "preflight": "Warn"});
            scene.apply("a/orders", spec).given().delete("a/orders").given();
            let tenants = json!([{"namespaces": ["a", "b"], "connectUsers": ["CDC_A"]}]);
            scene.configure(json!({"tenants": tenants, "allowAdoption": true}));
            scene.apply(
                heir,
                json!({"serverName": "ORDERS", "adopt": true, "connectUser": "CDC_A", "preflight": "Warn"}),
            );
            let said = ready_reason_and_message(&mut scene, heir);
            let reason = if heir == "a/orders" { "Conflict" } else { "LimitExceeded" };
            let expected =
                if words.is_empty() { "Running".into() } else { format!("{reason}: ORDERS was created {words}") };
            assert!(said.starts_with(&expected), "{said}");
            assert_eq!(start_calls(&mut scene).len(), usize::from(words.is_empty()), "{said}");
        }
    }
}

#[test]
fn a_raised_incarnation_that_only_the_dba_holds_back_is_warned_of() {
    for database in [
        json!({"tenants": [{"namespaces": ["a"], "schemas": ["HR"]}]}),
        json!({"tenants": [{"namespaces": ["a"], "maxServices": 0}]}),
        json!({"allowedNamespaces": []}),
    ] {
        let mut scene = with_tenant(json!({}));
        scene.apply("a/orders", json!({})).given().configure(database);
        assert!(!ready_reason_and_message(&mut scene, "a/orders").contains("loses its position"));
        let said = ready_reason_and_message(scene.apply("a/orders", json!({"incarnation": 2})), "a/orders");
        assert!(
            said.ends_with(
                "loses its position, because spec.incarnation was raised. To keep the position, set spec.incarnation \
             back to 1"
            ),
            "{said}"
        );
    }
}

#[test]
fn a_team_s_retention_holds_whatever_its_resources_say() {
    let mut scene = with_tenant(json!({}));
    for name in ["a/lax", "a/suspended", "a/retained", "a/slow", "b/other"] {
        scene.apply(name, if name == "a/slow" { with_pod(json!({})) } else { json!({"deletionPolicy": "Retain"}) });
    }
    scene
        .given()
        .apply("a/lax", json!({"retention": {"action": "Warn"}}))
        .apply("a/suspended", json!({"suspend": true}));
    scene.delete("a/retained").pod("a/slow-capture", |pod| pod.grace = Some(seconds(315_360_000))).delete("a/slow");
    scene.given().apply("a/squatter", json!({"serverName": "RETAINED"}));
    // No idleTimeout is given, so none holds.
    set_tenant_limits(&mut scene, json!({"retention": {"maxArchiveSize": "2Gi", "action": "Drop"}}))
        .after(200_000)
        .after(200_000);
    assert_eq!(services_on_record(&mut scene).len(), 5);
    scene.view("db", |view| view.archives = Ok(archives(0..3))).after(29);
    assert_eq!(
        (services_on_record(&mut scene).len(), scene.text.matches("CollectionDue: ").count()),
        (5, 4),
        "{}",
        scene.text
    );
    scene.strip("a/squatter").after(1).after(1);
    assert_eq!(services_on_record(&mut scene), ["OTHER"]);
}

#[test]
fn a_team_s_idle_timeout_drops_a_retained_service_after_a_warning() {
    let mut scene = with_tenant(json!({"retention": {"idleTimeout": "2d", "action": "Drop"}}));
    scene.apply("a/kept", json!({"deletionPolicy": "Retain"})).given().delete("a/kept").given();
    golden!(scene.after(86_400).after(86_399).after(1).after(4));
}

#[test]
fn an_entry_of_tenants_that_does_not_do_what_it_seems_to_is_warned_of() {
    let mut scene = with_tenant(json!({}));
    scene.apply("gone/orders", json!({})).given();
    let tenants =
        json!([{"namespaces": ["a"], "connectUsers": ["two words"]}, {"namespaces": ["a", "b", "bb", "gone", "*"]}]);
    golden!(scene.configure(json!({"tenants": tenants, "allowedNamespaces": ["a", "b"]})));
}

/// Whether the idle service ORDERS of `a/orders` is still there after 75 minutes, if the team does this every
/// five minutes. The tenant limit is one hour.
fn outlives_its_limit(team: impl Fn(&mut Scene, usize)) -> bool {
    let mut scene = with_tenant(json!({"retention": {"idleTimeout": "1h", "action": "Drop"}}));
    scene.apply("a/orders", json!({"deletionPolicy": "Retain"})).given();
    for round in 0..15 {
        team(scene.after(240).after(60).play(), round);
    }
    !scene.play().text.contains("DBMS_YSTREAM_ADM.DROP('ORDERS')")
}

#[test]
fn deleting_and_applying_again_does_not_put_off_a_tenant_limit() {
    assert!(!outlives_its_limit(|scene, _| {
        scene.delete("a/orders").play().apply("a/orders", json!({"deletionPolicy": "Retain"}));
    }));
}

#[test]
fn moving_a_service_does_not_put_off_a_tenant_limit() {
    assert!(!outlives_its_limit(|scene, round| {
        let from = if round == 0 { "orders".into() } else { format!("orders{}", round - 1) };
        scene.apply(&format!("a/orders{round}"), json!({"serverName": "ORDERS", "movedFrom": {"name": from}}));
    }));
}

#[test]
fn a_sooner_limit_that_a_team_keeps_taking_back_does_not_put_off_a_tenant_limit() {
    assert!(!outlives_its_limit(|scene, _| {
        scene.view("db", |view| view.archives = Ok(archives(0..3)));
        scene.apply("a/orders", json!({"retention": {"maxArchiveSize": "1Gi", "action": "Drop"}})).play();
        scene.apply("a/orders", json!({"retention": null}));
    }));
}

#[test]
fn a_long_checkpoint_interval_does_not_put_off_a_tenant_limit() {
    let sooner_limit = json!({"idleTimeout": "30m", "action": "Drop"});
    for retention in [json!(null), sooner_limit] {
        let spec = json!({"parameters": {"checkpointInterval": 3600}, "retention": retention});
        assert!(!outlives_its_limit(|scene, _| _ = scene.apply("a/orders", spec.clone())), "{spec}");
    }
}

#[test]
fn the_event_of_a_deletion_names_a_tenant_limit_only_if_that_drops() {
    for (action, is_named) in [("Drop", true), ("Warn", false)] {
        let mut scene = with_tenant(json!({"retention": {"idleTimeout": "1h", "action": action}}));
        scene.configure(json!({"garbageCollection": {"deletionGrace": "1d"}}));
        scene.apply("a/orders", json!({})).given().delete("a/orders");
        let event = only_event(&mut scene, "prod", "DropPutOff");
        assert_eq!(event.contains("tenant limit"), is_named, "{event}");
    }
}

#[test]
fn a_service_that_admits_more_users_than_a_later_limit_is_told_to_start_over() {
    let mut scene = with_tenant(json!({}));
    scene.apply("a/orders", json!({})).given();
    set_tenant_limits(&mut scene, json!({"connectUsers": ["CDC"]})).apply("a/orders", json!({"connectUser": "CDC"}));
    assert!(
        ready_reason_and_message(&mut scene, "a/orders").contains("to change the user, raise spec.incarnation"),
        "{}",
        scene.text
    );
    assert_eq!(ready_condition(scene.apply("a/orders", json!({"incarnation": 2})), "a/orders").reason, "Running");
}

#[test]
fn of_two_equal_limits_the_warning_names_the_one_that_the_team_cannot_lift() {
    let retention = json!({"idleTimeout": "1h", "action": "Drop"});
    let mut scene = with_tenant(json!({"retention": retention}));
    scene.apply("a/orders", json!({"retention": retention})).given().after(1800).play();
    let warning = scene.text.lines().find(|line| line.contains("CollectionDue")).unwrap();
    assert!(warning.contains("tenant limit") && !warning.contains("action: Warn"), "{warning}");
}

#[test]
fn a_service_that_is_adopted_under_a_shorter_tenant_limit_gets_a_new_warning_and_its_notice() {
    let tenant = |name, timeout| json!({"namespaces": [name], "retention": {"idleTimeout": timeout, "action": "Drop"}});
    let mut scene = with_tenant(json!({}));
    scene.configure(json!({"allowAdoption": true, "tenants": [tenant("a", "3d"), tenant("b", "1d")]}));
    scene.apply("a/orders", json!({"deletionPolicy": "Retain"})).given().delete("a/orders");
    scene.after(2 * 86_400).after(7200).given();

    scene.apply("b/heir", json!({"serverName": "ORDERS", "adopt": true})).play();
    assert_says(&only_event(&mut scene, "heir", "CollectionDue"), &["(1d)"]);
    assert_runs_on(scene.after(3599), "b/heir", "db-1");
    assert_eq!(stored_status(scene.after(1).after(10), "ORDERS"), None);
}
