//! What a team cannot do to another team or to a maintenance, and what is left to one that is no longer allowed.

use super::*;

#[test]
fn a_maintenance_gives_no_start_back_that_the_namespace_may_not_have() {
    let switchover = json!({"operation": "Switchover", "promote": "db-2", "suspendedServices": "Stop"});
    for (database, resumed) in [
        (json!({}), true),
        (json!({"tenants": [{"namespaces": ["a"], "roles": ["Standby"]}]}), false),
        (json!({"allowedNamespaces": []}), false),
    ] {
        let mut scene = with_tenant(json!({}));
        scene.apply("a/orders", json!({"placement": {"role": "PreferStandby"}})).given();
        scene.apply("a/orders", json!({"suspend": true})).configure(database.clone()).given();
        scene.maintain("m", switchover.clone()).play();
        scene.promote("db-2").after(60).after(60);
        assert_eq!(start_calls(&mut scene).len(), usize::from(resumed), "{database}\n{}", scene.text);
        assert!(scene.text.contains("ADM.STOP('ORDERS')") && scene.text.contains("Completed"), "{}", scene.text);
    }
}

#[test]
fn a_resource_that_is_no_longer_allowed_says_that_its_service_is_gone() {
    let mut scene = with_tenant(json!({"retention": {"idleTimeout": "1h", "action": "Drop"}}));
    scene.apply("a/idle", json!({})).apply("a/lost", json!({})).given().configure(json!({"allowedNamespaces": []}));
    scene.by_hand("db-1", "LOST", [STOP, Call::Drop]).after(3600).after(3600).after(10);
    for (name, words) in [("a/idle", "IDLE was dropped at"), ("a/lost", "LOST is no longer in the database")] {
        let said = ready_reason_and_message(&mut scene, name);
        assert!(said.starts_with("NamespaceNotAllowed") && said.contains(words), "{said}");
    }
}

#[test]
fn a_long_grace_period_is_cut_to_stop_a_team_that_is_not_allowed_and_else_has_a_cure() {
    let mut scene = with_tenant(json!({}));
    scene.apply("a/orders", with_pod(json!({}))).given();
    scene.pod("a/orders-capture", |pod| pod.grace = Some(seconds(315_360_000)));
    scene.apply("a/orders", json!({"state": "Stopped"}));
    golden!(scene.then("no longer allowed").configure(json!({"allowedNamespaces": []})));
}

#[test]
fn a_namespace_that_is_no_longer_allowed_can_stop_its_stream_and_not_start_it() {
    let mut scene = with_tenant(json!({}));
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
            let mut scene = with_tenant(json!({}));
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
    let mut scene = with_tenant(json!({}));
    scene
        .apply("b/squatter", json!({"serverName": "ORDERS", "state": "Stopped"}))
        .after(1)
        .apply("a/orders", json!({}));
    assert_eq!(ready_condition(&mut scene, "a/orders").reason, "Running");
}

#[test]
fn a_maintenance_cuts_a_long_grace_period_and_waits_no_longer_if_that_is_refused() {
    let mut scene = with_tenant(json!({}));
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
    let mut scene = with_tenant(json!({"maxServices": 1}));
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
    let mut scene = with_tenant(json!({}));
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
