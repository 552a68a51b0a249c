//! Several teams on one database: their limits, and what none can do to another.

use serde_json::Value;

use super::*;
use crate::api::condition;

fn shared(limits: Value) -> Scene {
    let mut scene = Scene::standby();
    scene.world.secrets.insert(login("a/cdc"), scene.world.secrets[&login("cdc")].clone());
    scene.configure(json!({"allowedNamespaces": ["*"]}));
    limit(&mut scene, limits).given();
    scene
}

/// For namespace `a`.
fn limit(scene: &mut Scene, mut limits: Value) -> &mut Scene {
    limits["namespaces"] = json!(["a"]);
    scene.configure(json!({"tenants": [limits]}))
}

fn ready(scene: &mut Scene, name: &str) -> String {
    let resource = scene.play().world.resources.iter().find(|it| *it.key() == key(name)).unwrap();
    let ready = condition(&resource.status.conditions, "Ready").unwrap();
    format!("{}: {}", ready.reason, ready.message)
}

fn reason(scene: &mut Scene, name: &str) -> String {
    ready(scene, name).split(':').next().unwrap().into()
}

fn starts(scene: &mut Scene) -> Vec<&str> {
    scene.play().text.lines().filter_map(|line| line.trim().strip_prefix("DBMS_YSTREAM_ADM.START")).collect()
}

fn services(scene: &mut Scene) -> Vec<String> {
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
        let mut scene = shared(limits.clone());
        scene.apply("a/orders", within.clone()).apply("a/orders", patch.clone());
        assert_eq!((reason(&mut scene, "a/orders"), services(&mut scene)), ("LimitExceeded".into(), vec![]), "{patch}");
        assert!(scene.text.contains(words), "{}", scene.text);
    }
    assert_eq!(reason(shared(limits).apply("a/orders", within), "a/orders"), "Running");
}

#[test]
fn a_star_is_for_each_other_namespace_on_its_own() {
    let mut scene = shared(json!({}));
    scene.configure(
        json!({"tenants": [{"namespaces": ["*"], "maxServices": 1}, {"namespaces": ["a"], "maxServices": 2}]}),
    );
    for name in ["a/a1", "a/a2", "a/a3", "b/b1", "b/b2", "c/c1", "own1", "own2"] {
        scene.apply(name, json!({}));
    }
    assert_eq!(services(&mut scene), ["A1", "A2", "B1", "C1", "OWN1", "OWN2"]);
}

#[test]
fn what_a_team_has_left_behind_counts_until_it_is_dropped() {
    let mut scene = shared(json!({"maxServices": 3}));
    scene.configure(json!({"garbageCollection": {"deletionGrace": "1h"}, "allowAdoption": true}));
    scene
        .apply("a/kept", json!({"deletionPolicy": "Retain"}))
        .apply("a/deleted", json!({}))
        .apply("a/orphan", json!({}));
    scene.unmanaged("db-1", "THEIRS").given().delete("a/kept").delete("a/deleted").strip("a/orphan").given();
    scene.apply("a/new", json!({})).apply("a/theirs", json!({"adopt": true}));
    assert_eq!([reason(&mut scene, "a/new"), reason(&mut scene, "a/theirs")], ["LimitExceeded"; 2]);
    // These add no service.
    scene
        .apply("a/deleted", json!({}))
        .apply("a/renamed", json!({"serverName": "KEPT", "movedFrom": {"name": "kept"}}));
    assert_eq!([reason(&mut scene, "a/deleted"), reason(&mut scene, "a/renamed")], ["Running"; 2]);
    scene.by_hand("db-1", "ORPHAN", [STOP, Call::Drop]).after(60);
    assert_eq!([reason(&mut scene, "a/new"), reason(&mut scene, "a/theirs")], ["Running", "LimitExceeded"]);
}

#[test]
fn an_edit_past_a_limit_is_held_and_the_service_is_repaired_as_it_was() {
    let mut scene = shared(json!({"schemas": ["SALES"], "roles": ["Standby"]}));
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
    let mut scene = shared(json!({}));
    scene.apply("a/first", json!({"parameters": {"parallelism": 16}})).given().apply("a/second", json!({})).given();
    limit(&mut scene, json!({"maxServices": 1, "maxParallelism": 8}));
    limit(scene.then("only standbys"), json!({"maxServices": 1, "roles": ["Standby"]}));
    scene.then("stopped by hand").by_hand("db-1", "FIRST", [STOP]);
    limit(scene.then("a new incarnation of the one too many"), json!({"maxServices": 1}));
    golden!(scene.apply("a/second", json!({"incarnation": 2})));
}

#[test]
fn no_placement_brings_a_service_to_a_role_that_is_not_allowed() {
    let mut scene = shared(json!({"roles": ["Standby"]}));
    scene.apply("a/prefers", json!({"placement": {"role": "PreferStandby", "failoverDelay": "1s"}}));
    scene.apply("a/pinned", json!({"placement": {"instance": "db-2"}})).given();
    let standby = scene.down("db-2");
    scene.after(60).after(60).up("db-2", standby).given().promote("db-2").after(60);
    assert_eq!([reason(&mut scene, "a/prefers"), reason(&mut scene, "a/pinned")], ["Running", "LimitExceeded"]);
    assert_eq!(starts(&mut scene), ["('PREFERS') on db-1"]);

    let mut scene = shared(json!({"roles": ["Standby"]}));
    scene.apply("a/prefers", json!({"placement": {"role": "PreferStandby"}})).given();
    scene.by_hand("db-1", "PREFERS", [STOP, Call::Start]).after(60).play();
    assert!(scene.text.contains("START('PREFERS') on db-2"), "{}", scene.text);
}

#[test]
fn a_maintenance_gives_no_start_back_that_the_namespace_may_not_have() {
    let switchover = json!({"operation": "Switchover", "promote": "db-2", "suspendedServices": "Stop"});
    for (database, resumed) in [
        (json!({}), true),
        (json!({"tenants": [{"namespaces": ["a"], "roles": ["Standby"]}]}), false),
        (json!({"allowedNamespaces": []}), false),
    ] {
        let mut scene = shared(json!({}));
        scene.apply("a/orders", json!({"placement": {"role": "PreferStandby"}})).given();
        scene.apply("a/orders", json!({"suspend": true})).configure(database.clone()).given();
        scene.maintain("m", switchover.clone()).play();
        scene.promote("db-2").after(60).after(60);
        assert_eq!(starts(&mut scene).len(), usize::from(resumed), "{database}\n{}", scene.text);
        assert!(scene.text.contains("ADM.STOP('ORDERS')") && scene.text.contains("Completed"), "{}", scene.text);
    }
}

#[test]
fn a_move_to_an_instance_that_is_not_allowed_is_held_and_the_service_is_still_repaired() {
    let mut scene = shared(json!({"roles": ["Standby"]}));
    scene.apply("a/orders", json!({"placement": {"instance": "db-2"}})).given();
    scene.apply("a/orders", json!({"placement": {"instance": "db-1"}}));
    golden!(scene.then("stopped by hand").by_hand("db-1", "ORDERS", [STOP]));
}

#[test]
fn the_limit_on_users_goes_by_the_user_that_a_service_was_created_with() {
    for (user, words) in [(Value::Null, "for any user"), (json!("CDC_B"), "for CDC_B"), (json!("cdc_a"), "")] {
        for heir in ["a/orders", "b/heir"] {
            let mut scene = shared(json!({}));
            let spec = json!({"connectUser": user, "deletionPolicy": "Retain", "preflight": "Warn"});
            scene.apply("a/orders", spec).given().delete("a/orders").given();
            let tenants = json!([{"namespaces": ["a", "b"], "connectUsers": ["CDC_A"]}]);
            scene.configure(json!({"tenants": tenants, "allowAdoption": true}));
            scene.apply(
                heir,
                json!({"serverName": "ORDERS", "adopt": true, "connectUser": "CDC_A", "preflight": "Warn"}),
            );
            let said = ready(&mut scene, heir);
            let reason = if heir == "a/orders" { "Conflict" } else { "LimitExceeded" };
            let expected =
                if words.is_empty() { "Running".into() } else { format!("{reason}: ORDERS was created {words}") };
            assert!(said.starts_with(&expected), "{said}");
            assert_eq!(starts(&mut scene).len(), usize::from(words.is_empty()), "{said}");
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
        let mut scene = shared(json!({}));
        scene.apply("a/orders", json!({})).given().configure(database);
        assert!(!ready(&mut scene, "a/orders").contains("loses its position"));
        let said = ready(scene.apply("a/orders", json!({"incarnation": 2})), "a/orders");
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
fn a_resource_that_is_no_longer_allowed_says_that_its_service_is_gone() {
    let mut scene = shared(json!({"retention": {"idleTimeout": "1h", "action": "Drop"}}));
    scene.apply("a/idle", json!({})).apply("a/lost", json!({})).given().configure(json!({"allowedNamespaces": []}));
    scene.by_hand("db-1", "LOST", [STOP, Call::Drop]).after(3600).after(3600).after(10);
    for (name, words) in [("a/idle", "IDLE was dropped at"), ("a/lost", "LOST is no longer in the database")] {
        let said = ready(&mut scene, name);
        assert!(said.starts_with("NamespaceNotAllowed") && said.contains(words), "{said}");
    }
}

#[test]
fn a_long_grace_period_is_cut_to_stop_a_team_that_is_not_allowed_and_else_has_a_cure() {
    let mut scene = shared(json!({}));
    scene.apply("a/orders", with_pod(json!({}))).given();
    scene.pod("a/orders-capture", |pod| pod.grace = Some(seconds(315_360_000)));
    scene.apply("a/orders", json!({"state": "Stopped"}));
    golden!(scene.then("no longer allowed").configure(json!({"allowedNamespaces": []})));
}

#[test]
fn a_team_s_retention_holds_whatever_its_resources_say() {
    let mut scene = shared(json!({}));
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
    limit(&mut scene, json!({"retention": {"maxArchiveSize": "2Gi", "action": "Drop"}})).after(200_000).after(200_000);
    assert_eq!(services(&mut scene).len(), 5);
    scene.view("db", |view| view.archives = Ok(archives(0..3))).after(29);
    assert_eq!((services(&mut scene).len(), scene.text.matches("CollectionDue: ").count()), (5, 4), "{}", scene.text);
    scene.strip("a/squatter").after(1).after(1);
    assert_eq!(services(&mut scene), ["OTHER"]);
}

#[test]
fn a_team_s_idle_timeout_drops_a_retained_service_after_a_warning() {
    let mut scene = shared(json!({"retention": {"idleTimeout": "2d", "action": "Drop"}}));
    scene.apply("a/kept", json!({"deletionPolicy": "Retain"})).given().delete("a/kept").given();
    golden!(scene.after(86_400).after(86_399).after(1).after(4));
}

#[test]
fn a_namespace_that_is_no_longer_allowed_can_stop_its_stream_and_not_start_it() {
    let mut scene = shared(json!({}));
    scene.apply("a/orders", with_pod(json!({}))).given().configure(json!({"allowedNamespaces": []}));
    scene.then("stopped").apply("a/orders", json!({"state": "Stopped"}));
    golden!(scene.then("started").apply("a/orders", json!({"state": "Running"})));
}

#[test]
fn only_a_resource_that_may_take_a_service_keeps_it_from_being_dropped() {
    let other = json!({"serverName": "ORDERS", "adopt": true});
    for (name, spec, database, kept) in [
        ("b/thief", other.clone(), json!({}), false),
        ("b/thief", json!({"serverName": "orders", "adopt": true}), json!({}), false),
        (
            "b/thief",
            json!({"serverName": "ORDERS", "movedFrom": {"name": "orders", "namespace": "a"}}),
            json!({}),
            false,
        ),
        ("b/heir", other.clone(), json!({"allowAdoption": true}), true),
        ("b/heir", other, json!({"allowAdoption": true, "tenants": [{"namespaces": ["b"], "schemas": ["HR"]}]}), false),
        ("a/renamed", json!({"serverName": "ORDERS"}), json!({}), true),
    ] {
        for stripped in [false, true] {
            let mut scene = shared(json!({}));
            scene.configure(database.clone()).apply("a/orders", json!({})).given().apply(name, spec.clone()).given();
            if stripped { scene.strip("a/orders") } else { scene.delete("a/orders") }
                .after(3600)
                .after(3600)
                .after(10)
                .play();
            assert_eq!(!scene.text.contains("ADM.DROP('ORDERS')"), kept, "{name} {spec} {database}\n{}", scene.text);
        }
    }
}

#[test]
fn a_resource_that_creates_nothing_reserves_no_name_against_another_team() {
    let mut scene = shared(json!({}));
    scene
        .apply("b/squatter", json!({"serverName": "ORDERS", "state": "Stopped"}))
        .after(1)
        .apply("a/orders", json!({}));
    assert_eq!(reason(&mut scene, "a/orders"), "Running");
}

#[test]
fn a_maintenance_cuts_a_long_grace_period_and_waits_no_longer_if_that_is_refused() {
    let mut scene = shared(json!({}));
    scene.apply("a/orders", with_pod(json!({}))).given();
    scene.pod("a/orders-capture", |pod| pod.grace = Some(seconds(315_360_000))).then("a failover");
    scene.maintain("m", json!({"operation": "Failover", "promote": "db-2", "podGraceLimit": "3s"}));
    for _ in 0..2 {
        scene.fail(StepKind::Delete, Fault::Refused("a webhook says no".into()));
    }
    golden!(scene.after(2).after(1));
}

#[test]
fn a_pod_that_has_a_secret_ends_once_a_maintenance_names_that() {
    let mut scene = Scene::standby();
    scene.apply("orders", with_pod(json!({}))).given();
    let spec =
        json!({"operation": "Switchover", "promote": "db-1", "execute": true, "credentialsSecret": {"name": "cdc"}});
    golden!(scene.maintain("m", spec).then("it is deleted").delete("m"));
}

#[test]
fn no_status_of_those_that_wait_changes_with_what_the_others_do() {
    let mut scene = shared(json!({"maxServices": 1}));
    for number in 0..31 {
        scene.apply(&format!("s{number:02}"), json!({}));
    }
    scene.apply("a/one", json!({})).given().apply("a/limited", json!({})).apply("b/waiting", json!({})).given();
    let waiting =
        |scene: &mut Scene| scene.play().world.resources[32..].iter().map(|it| it.status.clone()).collect::<Vec<_>>();
    for abnormal in [false, true] {
        let before = waiting(scene.view("db-1", |view| view.abnormal = abnormal));
        for name in ["S00", "S01", "ONE"] {
            let status = if abnormal { Status::Started } else { Status::Running };
            scene.row("db", name, |row| {
                (row.status, row.restart_scn) = (status, Some(scn_after(60 + i64::from(abnormal))))
            });
        }
        assert_eq!(waiting(scene.after(60)), before);
    }
}

#[test]
fn a_resource_that_is_barred_or_whose_status_cannot_be_written_gets_no_preview() {
    let mut scene = shared(json!({}));
    scene.apply("a/orders", json!({"suspend": true})).play();
    let previews = |scene: &Scene| {
        let ledger = scene.world.ledger().unwrap().clone();
        crate::plan::predict::pending_steps::of_suspended(
            &scene.world,
            &crate::plan::observe::observe(&scene.world, ledger, Default::default()).facts,
        )
        .len()
    };
    assert_eq!(previews(&scene), 1);
    scene.world.unwritable.insert(scene.world.resources[0].meta.id.uid.clone());
    assert_eq!(previews(&scene), 0);
    scene.configure(json!({"allowedNamespaces": []})).world.unwritable.clear();
    assert_eq!(previews(&scene), 0);
}

#[test]
fn an_entry_of_tenants_that_does_not_do_what_it_seems_to_is_warned_of() {
    let mut scene = shared(json!({}));
    scene.apply("gone/orders", json!({})).given();
    let tenants =
        json!([{"namespaces": ["a"], "connectUsers": ["two words"]}, {"namespaces": ["a", "b", "bb", "gone", "*"]}]);
    golden!(scene.configure(json!({"tenants": tenants, "allowedNamespaces": ["a", "b"]})));
}

/// Whether the idle service ORDERS of `a/orders` is still there after 75 minutes, if the team does this every
/// five minutes. The tenant limit is one hour.
fn outlives_its_limit(team: impl Fn(&mut Scene, usize)) -> bool {
    let mut scene = shared(json!({"retention": {"idleTimeout": "1h", "action": "Drop"}}));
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
fn a_service_that_admits_more_users_than_a_later_limit_is_told_to_start_over() {
    let mut scene = shared(json!({}));
    scene.apply("a/orders", json!({})).given();
    limit(&mut scene, json!({"connectUsers": ["CDC"]})).apply("a/orders", json!({"connectUser": "CDC"}));
    assert!(ready(&mut scene, "a/orders").contains("to change the user, raise spec.incarnation"), "{}", scene.text);
    assert_eq!(reason(scene.apply("a/orders", json!({"incarnation": 2})), "a/orders"), "Running");
}

#[test]
fn of_two_equal_limits_the_warning_names_the_one_that_the_team_cannot_lift() {
    let retention = json!({"idleTimeout": "1h", "action": "Drop"});
    let mut scene = shared(json!({"retention": retention}));
    scene.apply("a/orders", json!({"retention": retention})).given().after(1800).play();
    let warning = scene.text.lines().find(|line| line.contains("CollectionDue")).unwrap();
    assert!(warning.contains("tenant limit") && !warning.contains("action: Warn"), "{warning}");
}
