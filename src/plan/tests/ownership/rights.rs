//! Who may take a service, who keeps it from being dropped, and what the status says of both.

use super::*;
use crate::api::MOVE_TO;

/// Every namespace may adopt. `tenant` has the limits of namespace `a`.
fn shared(mut tenant: Value) -> Scene {
    tenant["namespaces"] = json!(["a"]);
    let mut scene = Scene::standby();
    scene.world.secrets.insert(login("a/cdc"), scene.world.secrets[&login("cdc")].clone());
    scene.configure(json!({"allowedNamespaces": ["*"], "allowAdoption": true, "tenants": [tenant]})).given();
    scene
}

/// A service named STAFF that the DBA has started once, and stopped.
fn stopped_by_hand(scene: &mut Scene, table: &str, parallelism: u64) {
    let create = Call::Create { user: None, scn: Scn(5) };
    let threads = Call::SetParameter(Parameter::Parallelism, parallelism);
    scene.by_hand("db-1", "STAFF", [create, Call::AddTables(tables(&[table])), threads, Call::Start, STOP]).given();
}

#[test]
fn a_team_cannot_adopt_a_service_that_is_past_its_limits_whatever_its_spec_says() {
    for (table, parallelism, words) in [
        ("HR.STAFF", 1, "STAFF captures schema HR, but the tenant limit for schemas allows only SALES"),
        ("SALES.ORDERS", 64, "STAFF has parallelism 64, but the tenant limit maxParallelism is 4"),
    ] {
        let mut scene = shared(json!({"schemas": ["SALES"], "maxParallelism": 4}));
        stopped_by_hand(&mut scene, table, parallelism);
        // Preflight would hold the edit to this spec for ever.
        let scope = json!({"tables": ["SALES.ORDERS", "SALES.MISSING"]});
        scene.apply("a/staff", with_pod(json!({"adopt": true, "scope": scope, "parameters": {"parallelism": 4}})));
        scene.after(60);
        assert_eq!(scene.reason("a/staff", "Ready"), "LimitExceeded");
        assert!(!was_called(&mut scene, "START") && scene.world.pods.is_empty(), "{}", scene.text);
        assert!(scene.text.contains(words), "{}", scene.text);
        assert_eq!(listed_service(&mut scene, "STAFF").owner, None);
    }
}

#[test]
fn a_team_adopts_a_service_that_is_just_within_its_limits() {
    let mut scene = shared(json!({"schemas": ["SALES"], "maxParallelism": 4}));
    stopped_by_hand(&mut scene, "SALES.ORDERS", 4);
    scene.apply("a/staff", json!({"adopt": true}));
    assert_eq!(scene.reason("a/staff", "Ready"), "Running");
}

#[test]
fn a_service_does_not_move_to_a_team_whose_limits_it_is_past() {
    for (tenant, words) in [
        (json!({"schemas": ["SALES"]}), "STAFF captures schema HR"),
        (json!({"maxParallelism": 4}), "STAFF has parallelism 64"),
        (json!({"roles": ["Standby"]}), "db-1 is primary"),
    ] {
        let mut scene = shared(tenant);
        scene.apply("b/staff", json!({"scope": {"tables": ["HR.STAFF"]}, "parameters": {"parallelism": 64}})).given();
        scene.annotate("b/staff", MOVE_TO, "a/heir").given();
        let spec = json!({
            "serverName": "STAFF",
            "movedFrom": {"name": "staff", "namespace": "b"},
            "placement": {"role": "Standby"},
        });
        assert_eq!(scene.apply("a/heir", spec).reason("a/heir", "Ready"), "LimitExceeded", "{}", scene.text);
        assert!(scene.text.contains(words), "{}", scene.text);
        assert_eq!(scene.reason("b/staff", "Ready"), "Running");
    }
}

#[test]
fn a_service_that_was_widened_by_hand_is_not_started_while_its_repair_is_held() {
    let mut scene = shared(json!({"schemas": ["SALES"]}));
    scene.apply("a/orders", json!({})).given();
    scene.apply("a/orders", json!({"scope": {"tables": ["SALES.ORDERS", "SALES.MISSING"]}})).given();
    scene.by_hand("db-1", "ORDERS", [STOP, Call::AddTables(tables(&["HR.STAFF"]))]);
    golden!(scene.then("the spec is mended").apply("a/orders", json!({"scope": {"tables": ["SALES.ORDERS"]}})));
}

/// Resources of namespace `a` that name the service ORDERS, and cannot take it.
fn squatters() -> [(Value, Value); 5] {
    let adopts = json!({"serverName": "ORDERS", "adopt": true});
    [
        (json!({"maxServices": 0}), adopts.clone()),
        (json!({"schemas": ["HR"]}), json!({"serverName": "ORDERS", "adopt": true, "scope": {"tables": ["HR.STAFF"]}})),
        (json!({}), json!({"serverName": "ORDERS"})),
        (json!({}), json!({"serverName": "ORDERS", "adopt": true, "suspend": true})),
        (json!({"maxServices": 0}), json!({"serverName": "ORDERS", "movedFrom": {"name": "nothing"}})),
    ]
}

#[test]
fn a_resource_that_cannot_take_a_service_does_not_hold_up_its_deletion() {
    for (tenant, spec) in squatters() {
        let mut scene = shared(tenant);
        scene.apply("b/orders", json!({})).given().apply("a/squatter", spec.clone()).given();
        assert!(was_called(scene.delete("b/orders").after(10), "DROP('ORDERS')"), "{spec}\n{}", scene.text);
    }
}

#[test]
fn a_resource_that_cannot_take_a_service_blocks_no_drop_and_the_status_agrees() {
    for (tenant, spec) in squatters() {
        let mut scene = shared(tenant);
        scene.unmanaged("db-1", "ORDERS").given().apply("a/squatter", spec.clone()).given();
        assert_eq!(listed_service(&mut scene, "ORDERS").drop_blocker, None, "{spec}");
        scene.maintain("m", json!({"operation": "Drop", "services": ["ORDERS"]})).after(10);
        assert!(was_called(&mut scene, "DROP('ORDERS')"), "{spec}\n{}", scene.text);
    }
}

#[test]
fn the_status_says_what_blocks_a_drop_in_the_words_of_the_refusal() {
    let mut scene = Scene::single();
    for name in ["READ", "OWN", "WANTED"] {
        scene.unmanaged("db-1", name);
    }
    scene.row("db", "READ", |row| row.status = Status::Running).row("db", "OWN", |row| row.internal = true);
    scene.apply("orders", json!({})).apply("wanted", json!({})).given();
    for name in ["READ", "OWN", "WANTED", "ORDERS"] {
        let blocker = listed_service(&mut scene, name).drop_blocker.unwrap();
        scene.given().maintain(&format!("drop-{name}"), json!({"operation": "Drop", "services": [name]}));
        let refusal = &scene.play().world.maintenances.last().unwrap().status;
        assert!(json!(refusal).to_string().contains(&blocker), "{blocker}\n{}", json!(refusal));
    }
}

#[test]
fn the_status_gives_the_action_of_a_tenant_limit_as_the_reason_to_keep_only_if_that_is_warn() {
    for (action, reason) in
        [("Warn", "its retention.action is Warn"), ("Drop", "it is within the tenant limit retention.maxArchiveSize")]
    {
        let mut scene = shared(json!({"retention": {"maxArchiveSize": "1Gi", "action": action}}));
        let kept = listed_service(scene.apply("a/orders", json!({})), "ORDERS").keep_reason.unwrap();
        assert_eq!(kept, format!("a/orders declares it, and {reason}"));
    }
}

#[test]
fn a_service_whose_tables_cannot_be_read_does_not_move_to_a_team_with_a_limit_on_them() {
    for tenant in [json!({"schemas": ["SALES"]}), json!({"maxParallelism": 4})] {
        let mut scene = shared(tenant);
        scene.apply("b/orders", json!({})).annotate("b/orders", MOVE_TO, "a/heir").given();
        scene.view("db", |view| view.config_error = Some(yas(2012, "no such view")));
        scene.row("db", "ORDERS", |row| row.config = None);
        scene.apply("a/heir", json!({"serverName": "ORDERS", "movedFrom": {"name": "orders", "namespace": "b"}}));
        assert_eq!(scene.reason("a/heir", "Ready"), "MissingGrant");
        assert_eq!(listed_service(&mut scene, "ORDERS").owner.unwrap(), "b/orders");
    }
}

#[test]
fn a_started_service_is_not_adopted_during_a_maintenance_that_ignores_it() {
    let mut scene = Scene::standby();
    scene.unmanaged("db-2", "THEIRS").given();
    scene.maintain("m", json!({"operation": "Shutdown", "instances": ["db-2"], "unmanagedServices": "Ignore"})).given();
    scene.apply("theirs", json!({"adopt": true, "placement": {"role": "Standby"}}));
    golden!(scene.then("the maintenance ends").delete("m"));
}

#[test]
fn a_team_with_a_limit_on_schemas_cannot_adopt_a_service_that_captures_everything() {
    let mut scene = shared(json!({"schemas": ["SALES"]}));
    scene.by_hand("db-1", "ORDERS", [Call::Create { user: None, scn: Scn(5) }, Call::Start]).given();
    assert_eq!(scene.apply("a/orders", json!({"adopt": true})).reason("a/orders", "Ready"), "LimitExceeded");
    assert!(scene.text.contains("ORDERS captures every table, but"), "{}", scene.text);
}

#[test]
fn the_earlier_of_a_resource_s_own_drop_and_its_tenant_s_counts() {
    for (own, rule) in [("1h", "retention.idleTimeout (1h)"), ("3h", "the tenant limit retention.idleTimeout (2h)")] {
        let mut scene = shared(json!({}));
        scene.apply("a/orders", json!({"retention": {"idleTimeout": own, "action": "Drop"}})).given();
        let tenant = json!({"namespaces": ["a"], "retention": {"idleTimeout": "2h", "action": "Drop"}});
        let reason = listed_service(scene.configure(json!({"tenants": [tenant]})), "ORDERS").collect_reason.unwrap();
        assert!(reason.ends_with(&format!("longer than {rule}")), "{reason}");
    }
}

#[test]
fn a_resource_in_the_owner_s_namespace_keeps_a_service_until_it_is_told_to_adopt_it() {
    let mut scene = shared(json!({}));
    scene.apply("a/orders", json!({})).given().apply("a/heir", json!({"serverName": "ORDERS"})).given();
    scene.delete("a/orders").after(86_400).then("it adopts");
    golden!(scene.apply("a/heir", json!({"adopt": true})));
}

#[test]
fn a_refused_move_tells_where_the_service_went_only_within_the_same_namespace() {
    let mut scene = shared(json!({}));
    let from_orders = json!({"serverName": null, "movedFrom": {"name": "orders", "namespace": "b"}});
    scene.apply("b/orders", json!({})).given().apply("b/sales", from_orders.clone()).given();
    scene.delete("b/orders").given().apply("b/late", from_orders.clone()).apply("a/stranger", from_orders);
    let mut is_told = |name| json!(scene.status(name).conditions).to_string().contains("b/sales");
    assert_eq!([is_told("b/late"), is_told("a/stranger")], [true, false]);
}

#[test]
fn an_older_resource_that_is_past_its_limits_holds_no_name_against_its_neighbour() {
    let mut scene = shared(json!({"maxParallelism": 4}));
    scene.apply("a/first", json!({"serverName": "ORDERS", "parameters": {"parallelism": 8}})).after(1);
    assert_eq!(scene.apply("a/orders", json!({})).reason("a/orders", "Ready"), "Running");
}
