//! Deleting a YashanDatabase: what that waits for, and what becomes of its ledger.

use super::*;
use crate::api::TAKEOVER;

#[test]
fn a_database_whose_services_no_client_has_read_takes_its_ledger_along() {
    let mut scene = Scene::single();
    scene.fail(call(Procedure::Start), yas(2736, "refused")).apply("orders", with_pod(json!({}))).play();
    assert!(scene.delete("orders").delete("prod").play().world.ledger().is_none(), "{}", scene.text);
}

#[test]
fn a_deleted_database_waits_for_its_resources() {
    golden!(
        with_orders(Scene::standby(), json!({}))
            .delete("prod")
            .apply("late", json!({}))
            .then("they are deleted")
            .delete("orders")
            .delete("late")
    );
}

#[test]
fn the_ledger_outlives_its_database_for_a_retained_service() {
    golden!(
        with_orders(Scene::standby(), json!({}))
            .apply("orders", json!({"deletionPolicy": "Retain"}))
            .given()
            .delete("orders")
            .delete("prod")
    );
}

#[test]
fn the_finalizers_of_the_database_and_its_ledger_are_put_back() {
    let mut scene = with_orders(Scene::standby(), json!({}));
    scene.world.storage.protected = false;
    assert_eq!(scene.plan().save, crate::plan::Save::Write);
    scene.fail(StepKind::Metadata, Fault::Refused("a policy".into())).meta("prod", |meta| meta.finalizers.clear());
    golden!(scene.after(2));
}

#[test]
fn a_deleted_database_waits_for_a_barred_resource_only_if_that_has_a_service() {
    let mut scene = Scene::single();
    scene.configure(json!({"allowedNamespaces": ["*"]})).apply("team/old", json!({})).given();
    golden!(scene.configure(json!({"allowedNamespaces": []})).apply("team/new", json!({})).delete("prod"));
}

#[test]
fn a_deleted_database_waits_for_the_drops_and_its_ledger_remembers_the_stream() {
    let mut scene = deleted_with_grace();
    scene.given().delete("prod").after(DAY).after(4).slow = Some(StepKind::Metadata);
    scene.release().then("both are applied again");
    let spec =
        json!({"instances": [{"name": "db-1", "host": "db-1.example.com"}], "credentialsSecret": {"name": "admin"}});
    scene.world.database = Some(scene.object(Kind::Database, "prod", spec).into());
    golden!(scene.apply("orders", json!({})));
}

#[test]
fn the_wait_of_a_deleted_database_can_be_ended_either_way() {
    let mut scene = deleted_with_grace();
    scene.delete("prod").play().configure(json!({"garbageCollection": {"deletionGrace": "0s"}})).after(4);
    assert!(!has_service_on_record(&mut scene) && scene.world.database.is_none(), "{}", scene.text);

    let mut scene = deleted_with_grace();
    scene.delete("prod").play().annotate("prod", ABANDON, "true");
    assert!(has_service_on_record(&mut scene) && scene.world.database.is_none(), "{}", scene.text);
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
fn a_ledger_whose_database_is_gone_keeps_its_finalizer_until_the_last_resource_goes() {
    let mut scene = Scene::single();
    scene.apply("orders", json!({})).given();
    assert!(scene.strip("prod").play().world.storage.protected);
    assert!(!scene.strip("orders").play().world.storage.protected);
}
