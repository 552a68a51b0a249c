//! Ordinary actions that lose nothing, with no option set.

use std::sync::Arc;

use super::*;
use crate::{
    api::TAKEOVER,
    plan::{children::SecretFacts, ledger::Ledger},
    yashan::{
        dictionary::{LogGroups, Transaction},
        names::Ident,
    },
};

const DAY: i64 = 86_400;

fn deleted() -> Scene {
    let mut scene = Scene::with_default_grace();
    scene.apply("orders", json!({})).given().delete("orders");
    scene
}

fn has_service(scene: &mut Scene) -> bool {
    !scene.play().ledger().services.is_empty()
}

fn secret(scene: &mut Scene, values: [&str; 2]) {
    scene.play().world.secrets.insert(login("cdc"), Ok(SecretFacts::new(["1", "lease"], values)));
}

fn sidecar(image: &str) -> serde_json::Value {
    let containers = json!([{"name": "client", "image": image}, {"name": "proxy", "image": "proxy"}]);
    with_pod(json!({"capture": {"template": {"spec": {"containers": containers}}}}))
}

#[test]
fn a_deleted_resource_s_service_is_dropped_after_a_day() {
    golden!(deleted().after(DAY - 1).after(1).after(4));
}

#[test]
fn the_grace_ends_sooner_after_a_warning_if_the_disk_would_fill_first() {
    let mut scene = deleted();
    scene.configure(json!({"archiveCapacity": "6Gi"})).later(3600).given();
    scene.view("db", |view| view.archives = Ok([Archive::file(1, scn_after(10), 3 << 30)].into()));
    golden!(scene.after(1799).after(1).after(4));
}

#[test]
fn the_grace_is_not_cut_for_a_distant_forecast_or_when_another_service_would_fill_the_disk_anyway() {
    for (capacity, another) in [("20Gi", false), ("6Gi", true)] {
        let mut scene = deleted();
        if another {
            scene.apply("idle", json!({}));
        }
        scene.configure(json!({"archiveCapacity": capacity})).later(3600);
        scene.view("db", |view| view.archives = Ok([Archive::file(1, scn_after(10), 3 << 30)].into()));
        scene.after(1800).after(1800).after(4).play();
        assert!(scene.text.contains("ArchivesFilling") && !scene.text.contains("ADM.DROP("), "{}", scene.text);
    }
}

#[test]
fn a_deleted_database_waits_for_the_drops_and_its_ledger_remembers_the_stream() {
    let mut scene = deleted();
    scene.given().delete("prod").after(DAY).after(4).slow = Some(StepKind::Metadata);
    scene.release().then("both are applied again");
    let spec =
        json!({"instances": [{"name": "db-1", "host": "db-1.example.com"}], "credentialsSecret": {"name": "admin"}});
    scene.world.database = Some(scene.object(Kind::Database, "prod", spec).into());
    golden!(scene.apply("orders", json!({})));
}

#[test]
fn the_wait_of_a_deleted_database_can_be_ended_either_way() {
    let mut scene = deleted();
    scene.delete("prod").play().configure(json!({"garbageCollection": {"deletionGrace": "0s"}})).after(4);
    assert!(!has_service(&mut scene) && scene.world.database.is_none(), "{}", scene.text);

    let mut scene = deleted();
    scene.delete("prod").play().annotate("prod", ABANDON, "true");
    assert!(has_service(&mut scene) && scene.world.database.is_none(), "{}", scene.text);
}

#[test]
fn the_deletion_of_a_database_can_be_undone_while_its_streams_run() {
    let mut scene = Scene::with_default_grace();
    scene.apply("orders", with_pod(json!({}))).play().delete("prod").given();
    let spec = json!(scene.world.database.as_ref().unwrap().spec);
    assert!(scene.annotate("prod", ABANDON, "true").play().world.database.is_none());
    let database: crate::api::Database = scene.object(Kind::Database, "prod", spec);
    let uid = database.meta.id.uid.clone();
    scene.world.database = Some(database.into());
    assert_eq!(scene.play().annotate("prod", TAKEOVER, &uid).reason("orders", "Ready"), "Running");
    assert!(!scene.text.contains("DBMS_YSTREAM_ADM") && !scene.text.contains("delete Pod"), "{}", scene.text);
}

#[test]
fn a_resource_that_is_applied_after_its_drop_stalls_until_its_incarnation_is_raised() {
    let mut scene = deleted();
    scene.after(DAY).after(4).given().apply("renamed", json!({"serverName": "ORDERS"}));
    assert_eq!(scene.reason("renamed", "Ready"), "ServiceLost");
    scene.delete("renamed").given().apply("orders", json!({})).then("raised");
    golden!(scene.apply("orders", json!({"incarnation": 2})));
}

#[test]
fn a_resource_that_comes_back_with_another_server_name_starts_no_new_stream_unasked() {
    let mut scene = deleted();
    scene.given().apply("orders", json!({"serverName": "OTHER"})).after(DAY).after(4).then("raised");
    golden!(scene.apply("orders", json!({"incarnation": 2})));
}

#[test]
fn a_resource_that_is_replaced_with_another_user_or_start_keeps_its_service_stopped() {
    let mut scene = deleted();
    scene.given().apply("orders", json!({"connectUser": "cdc"})).then("another start").delete("orders").play();
    scene.apply("orders", json!({"startScn": "5"})).then("as it was").delete("orders").play();
    golden!(scene.apply("orders", json!({})));
}

#[test]
fn an_edit_to_a_table_that_does_not_exist_removes_nothing() {
    let mut scene = Scene::single();
    golden!(scene.apply("orders", json!({})).given().apply("orders", json!({"scope": {"tables": ["SALES.ORDRES"]}})));
}

#[test]
fn key_only_logging_blocks_and_so_does_a_schema_whose_future_tables_have_none() {
    let mut scene = Scene::single();
    let schema = json!({"scope": {"tables": null, "schemas": ["HR"]}});
    scene.view("db", |view| view.logging = Logging::Keys).apply("orders", json!({})).apply("hr", schema);
    scene.then("only the tables are logged").view("db", |view| view.logging = Logging::None);
    let (all, keys) = (tables(&["HR.STAFF"]).tables, tables(&["SALES.ORDERS"]).tables);
    scene.dictionary.logged = Ok(LogGroups { all, keys });
    golden!(scene.after(10).then("a service exists").unmanaged("db-1", "THEIRS"));
}

#[test]
fn a_start_in_the_future_creates_nothing_and_drops_nothing() {
    let mut scene = Scene::single();
    scene.apply("orders", json!({})).given().apply("early", json!({"startScn": "9000000000000"}));
    golden!(scene.apply("orders", json!({"startScn": "9000000000000", "incarnation": 2})));
}

#[test]
fn a_service_that_was_made_to_start_in_the_future_is_not_adopted() {
    for (name, calls) in [("CREATED", 2), ("STARTED", 3)] {
        let mut scene = Scene::single();
        let create = Call::Create { user: None, scn: scn_after(28 * DAY) };
        let by_hand = [create, Call::AddTables(tables(&["SALES.ORDERS"])), Call::Start];
        scene.by_hand("db-1", name, by_hand.into_iter().take(calls));
        scene.apply("orders", json!({"adopt": true, "serverName": name}));
        assert_eq!(scene.reason("orders", "Ready"), "InvalidStart", "{name}");
        assert!(scene.ledger().claims.is_empty(), "{name}");
    }
}

#[test]
fn such_a_service_that_was_adopted_before_runs_on_but_is_neither_ready_nor_complete() {
    let mut scene = Scene::single();
    scene.unmanaged("db-1", "ORDERS").apply("orders", json!({"adopt": true})).given();
    golden!(scene.row("db-1", "ORDERS", |row| row.start_scn = scn_after(28 * DAY)));
}

#[test]
fn a_misspelt_adoption_is_not_pointed_at_the_service_of_another_resource() {
    let mut scene = Scene::single();
    scene.apply("orders", json!({})).given().apply("other", json!({"adopt": true, "serverName": "orders"}));
    assert_eq!(scene.reason("other", "Ready"), "NothingToAdopt");
}

/// Each began this many SCNs after the start point of a new service.
fn transactions(scene: &mut Scene, began: &[i64]) {
    let open = began.iter().map(|offset| Transaction { began: Scn(scn_after(0).0 + offset), session: "41".into() });
    scene.play().dictionary.transactions = Ok(open.collect());
}

#[test]
fn no_pod_is_made_until_the_transactions_at_the_start_point_have_ended_however_busy_the_database_is() {
    let mut scene = Scene::single();
    transactions(&mut scene, &[-9, -3, 1]);
    scene.after(1).apply("orders", with_pod(json!({}))).later(600);
    transactions(&mut scene, &[1, 600]);
    golden!(scene.later(10));
}

#[test]
fn the_wait_for_those_transactions_does_not_end_because_they_cannot_be_read() {
    let mut scene = Scene::single();
    transactions(&mut scene, &[-3]);
    scene.after(1).apply("orders", with_pod(json!({}))).given().dictionary.transactions =
        Err(yas(2012, "no such view"));
    let status = scene.later(10).status("orders");
    let ready = crate::api::condition(&status.conditions, "Ready").unwrap();
    assert!(ready.status == "False" && ready.message.contains("V$TRANSACTION"), "{ready:?}");
    assert!(scene.world.pods.is_empty());
    transactions(&mut scene, &[]);
    assert_eq!(scene.later(10).reason("orders", "Ready"), "Running");
}

#[test]
fn a_client_that_does_not_wait_for_those_transactions_has_a_gap() {
    let mut scene = Scene::single();
    transactions(&mut scene, &[-3]);
    scene.after(1).apply("orders", json!({})).given().row("db", "ORDERS", |row| row.status = Status::Running);
    transactions(&mut scene, &[]);
    golden!(scene.later(10));
}

#[test]
fn a_transaction_that_is_known_to_be_harmless_need_not_be_waited_for() {
    let mut scene = Scene::single();
    transactions(&mut scene, &[-3]);
    assert_eq!(scene.after(1).apply("orders", json!({})).reason("orders", "Ready"), "AwaitingTransactions");
    scene.apply("orders", json!({"allowFindings": ["OpenTransactions"]}));
    assert_eq!(scene.reason("orders", "Ready"), "Running");
}

#[test]
fn a_start_point_that_a_client_kept_from_being_tested_is_not_vouched_for() {
    let mut scene = Scene::single();
    scene.fail(call(Procedure::Test), yas(2050, "busy")).apply("orders", json!({})).play();
    scene.row("db", "ORDERS", |row| row.status = Status::Running);
    assert_eq!([scene.reason("orders", "Ready"), scene.reason("orders", "Complete")], ["Running", "NotChecked"]);
    assert_eq!(scene.apply("orders", json!({"verifyStart": false})).reason("orders", "Complete"), "NoGaps");
}

#[test]
fn an_adoption_makes_no_first_service_and_removes_no_table() {
    let mut scene = Scene::single();
    scene.unmanaged("db-1", "FEED").by_hand("db-1", "FEED", [Call::AddTables(tables(&["SALES.ITEMS"]))]);
    scene.by_hand("db-1", "EVERYTHING", [Call::Create { user: None, scn: Scn(5) }, Call::Start]).given();
    for name in ["fed", "feed", "everything"] {
        scene.apply(name, json!({"adopt": true}));
    }
    golden!(
        scene
            .then("all its tables, and one more")
            .apply("feed", json!({"scope": {"tables": ["SALES.ORDERS", "SALES.ITEMS", "HR.STAFF"]}}))
    );
}

#[test]
fn a_service_with_a_pod_admits_only_its_user_and_a_change_of_that_user_keeps_the_old_pod() {
    let mut scene = Scene::single();
    scene.dictionary.users.as_mut().unwrap().insert(Ident::stored("OTHER"), "OPEN".into());
    assert_eq!(
        scene.after(1).apply("orders", with_pod(json!({}))).status("orders").connect_user.as_deref(),
        Some("CDC")
    );
    secret(scene.given(), ["other", "password"]);
    secret(scene.then("back, in other letters"), ["cdc\n", "password"]);
    golden!(scene);
}

#[test]
fn a_name_from_a_secret_is_neither_shown_nor_sent_until_the_database_has_such_a_user() {
    for spec in [json!({}), json!({"preflight": "Warn"}), json!({"connectUser": "cdc"}), json!({"connectUser": "*"})] {
        let mut scene = Scene::single();
        secret(&mut scene, ["hunter2", "CDC"]);
        assert_eq!(scene.apply("orders", with_pod(spec)).reason("orders", "Ready"), "PreflightFailed");
        let all = format!("{}{}", scene.ledger().print().unwrap(), scene.text);
        assert!(!all.to_lowercase().contains("hunter2"), "{all}");
    }
}

#[test]
fn an_adopted_service_is_not_created_again_for_any_user_unless_the_spec_says_so() {
    let mut scene = Scene::single();
    scene.unmanaged("db-1", "ORDERS").apply("orders", json!({"adopt": true})).given();
    scene.apply("orders", json!({"incarnation": 2})).then("with a user");
    golden!(scene.apply("orders", json!({"connectUser": "cdc"})));
}

#[test]
fn a_template_with_several_containers_must_name_its_client() {
    let mut scene = Scene::single();
    assert_eq!(scene.apply("orders", sidecar("client")).reason("orders", "Ready"), "InvalidSpec");
    assert!(!has_service(&mut scene));
    scene.apply("orders", json!({"capture": {"containers": ["client"]}}));
    assert_eq!(scene.reason("orders", "Ready"), "Running");
}

#[test]
fn such_a_template_from_an_earlier_release_gets_its_pods_until_it_is_edited() {
    let mut scene = Scene::single();
    scene.apply("orders", with_pod(json!({}))).play();
    let stored = scene.ledger().print().unwrap().replace(r#""format":3"#, r#""format":2"#);
    *scene.ledger() = Ledger::parse(&stored).unwrap();
    assert_eq!(scene.apply("orders", sidecar("client")).restart().reason("orders", "Ready"), "Running");
    scene.world.pods.clear();
    assert_eq!(scene.reason("orders", "Ready"), "Running");
    golden!(scene.given().apply("orders", sidecar("newer")));
}

#[test]
fn a_large_hold_is_reported_without_any_limit_and_is_not_dropped_for_that() {
    let mut scene = Scene::single();
    scene.apply("orders", json!({"retention": {"action": "Drop"}})).given();
    scene
        .row("db", "ORDERS", |row| row.status = Status::Running)
        .view("db", |view| view.archives = Ok(archives(1..102)));
    assert_eq!(scene.after(60).after(60).reason("orders", "RetentionHealthy"), "ArchiveLimit");
    assert!(has_service(&mut scene));
}

#[test]
fn a_forgotten_shutdown_of_a_standby_pauses_the_drop_and_not_the_report() {
    let mut scene = Scene::standby();
    scene.maintain("patching", json!({"operation": "Shutdown", "instances": ["db-2"]})).play();
    scene.apply("orders", json!({"retention": {"action": "Drop"}})).after(2 * DAY);
    assert_eq!(scene.reason("orders", "RetentionHealthy"), "NoClient");
    assert_eq!(scene.delete("patching").after(60).reason("orders", "RetentionHealthy"), "NoClient");
    assert!(has_service(&mut scene));
}

#[test]
fn the_service_of_a_barred_namespace_is_stopped_when_its_resource_is_deleted() {
    let mut scene = Scene::single();
    scene.configure(json!({"allowedNamespaces": ["a"]})).apply("a/orders", json!({})).apply("a/other", json!({}));
    scene.given().configure(json!({"allowedNamespaces": []})).apply("a/other", json!({"suspend": true})).given();
    golden!(scene.delete("a/orders").then("abandoned").annotate("a/other", ABANDON, "true").delete("a/other"));
}

#[test]
fn a_copy_is_refused_if_it_reaches_an_instance_of_the_original() {
    for (host, startup, reason) in [
        ("DB-1.example.com", "other", "DuplicateDatabase"),
        ("alias.example.com", "first", "DuplicateDatabase"),
        ("original.example.com", "other", "Running"),
    ] {
        let mut scene = Scene::single();
        let mut original = (**scene.world.database.as_ref().unwrap()).clone();
        (original.meta.id.key, original.spec.instances[0].host) = (key("zz/original"), host.into());
        original.status.instances[0].startup_time = Some(startup.into());
        scene.configure(json!({"isCopy": true})).world.others = vec![Arc::new(original)];
        assert_eq!(scene.apply("orders", json!({})).reason("orders", "Ready"), reason, "{host}");
    }
}

#[test]
fn a_service_of_an_earlier_release_that_the_operator_created_for_any_user_is_created_again_so() {
    let mut scene = Scene::single();
    scene.apply("orders", json!({})).given().ledger().claims.values_mut().for_each(|claim| claim.admits = None);
    assert_eq!(scene.apply("orders", json!({"incarnation": 2})).reason("orders", "Ready"), "Running");
    assert!(scene.text.contains("CREATE('ORDERS', NULL"), "{}", scene.text);
}
