//! A configuration that differs from the service.

use super::*;

#[test]
fn a_list_of_strimzis_that_lacks_the_new_table_holds_the_edit_and_the_stream_goes_on() {
    let mut scene = streaming(strimzi());
    assert_eq!(scene.set(TABLES, "sales.orders").widen().acts(), [""; 0]);
    scene.says(
        "ConnectorMismatch",
        "the edit of the tables waits, because KafkaConnector sales would drop the rows of SALES.ITEMS",
    );
    assert_eq!(scene.set(TABLES, r"SALES\..*").acts(), ["stop", "STOP", "ADD_TABLES", "START", "resume"]);
    assert_eq!(scene.gap_list(), []);
}

#[test]
fn no_service_is_created_for_a_connector_that_would_drop_rows() {
    let lists = [
        (TABLES, "SALES.ITEMS", "would drop the rows of SALES.ORDERS"),
        (TABLES, "${configmaps:cdc/other:list}", "cannot tell"),
        ("schema.exclude.list", "SALES", "schema.exclude.list; remove that"),
    ];
    for (key, value, part) in lists {
        let mut scene = strimzi();
        assert_eq!(scene.set(key, value).acts(), [""; 0]);
        scene.says("ConnectorMismatch", part);
    }
}

#[test]
fn a_running_connector_whose_list_lost_a_table_opens_a_gap_and_is_stopped() {
    let mut scene = streaming(strimzi());
    assert_eq!(scene.set(TABLES, "SALES.ITEMS").acts(), ["stop"]);
    assert_eq!(scene.gap_list(), [(GapCause::TableNotCaptured, false)]);
    assert_eq!(scene.status("orders").gaps[0].tables, ["SALES.ORDERS"]);
    assert_eq!(scene.set(TABLES, &reference(TABLES)).acts().last().unwrap(), "resume");
    assert_eq!(scene.gap_list(), [(GapCause::TableNotCaptured, true)]);
}

#[test]
fn an_old_configuration_that_is_put_again_is_corrected_and_its_loss_reported() {
    let mut scene = streaming(rest());
    scene.widen().attach().given();
    assert_eq!(scene.set(TABLES, r"SALES\.ORDERS").acts(), ["stop", "STOP", "START", "resume"]);
    assert_eq!(scene.gap_list(), [(GapCause::TableNotCaptured, true)]);
    assert_eq!(scene.status("orders").gaps[0].tables, ["SALES.ITEMS"]);
}

#[test]
fn a_list_that_is_only_spelt_otherwise_is_no_loss() {
    let mut scene = streaming(rest());
    assert_eq!(scene.set(TABLES, "sales.orders").acts().last().unwrap(), "resume");
    assert_eq!(scene.gap_list(), []);
}

#[test]
fn debeziums_unsafe_defaults_are_replaced_or_reported() {
    let mut scene = streaming(rest());
    scene.set("skipped.operations", "").set("lob.enabled", "false").play();
    let settings = scene.connector().settings.clone();
    assert_eq!([settings.get("skipped.operations"), settings.get("lob.enabled")], [Some("none"), Some("false")]);

    let mut scene = streaming(strimzi());
    assert_eq!(scene.set("skipped.operations", "").acts(), [""; 0]);
    scene.says("ConnectorMismatch", "does not set skipped.operations");
}

#[test]
fn an_address_of_strimzis_has_to_lead_to_the_instance() {
    let addresses = [
        (HOST, "orders-ystream.cdc.svc.cluster.local", "Running"),
        (HOST, "db-1.example.com", "Running"),
        (HOST, "db-2.example.com", "ConnectorMismatch"),
        (HOST, "orders-ystream.other.svc", "ConnectorMismatch"),
        ("database.port", "1689", "ConnectorMismatch"),
        ("database.url", "orders-ystream:1688", "Running"),
        ("database.url", "db-2.example.com:1688", "ConnectorMismatch"),
    ];
    for (key, value, reason) in addresses {
        assert_eq!(streaming(strimzi()).set(key, value).reason("orders", "Ready"), reason, "{value}");
    }
}
