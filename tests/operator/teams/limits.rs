//! `tenants`, and a namespace that is taken off the list.

use testkit::testbed::retention::{listed_as, remove, wait_dropped};

use super::*;
use crate::{gitops::plan, plugin::ystream};

#[test]
fn a_team_is_held_to_its_limits_and_plan_and_status_show_them() {
    let limits = |team: &str| json!([{"namespaces": [team], "maxServices": 2, "schemas": ["SALES"], "roles": ["Standby"], "maxParallelism": 8}]);
    let (stage, team) = with_team(Bed::new(), "standby", &[], |team| json!({"tenants": limits(team)}));
    let fair = |name| guest(&stage, name, json!({"placement": {"role": "Standby"}, "deletionPolicy": "Retain"}));
    let greedy = guest(&stage, "greedy", json!({"scope": {"schemas": ["HR"]}, "parameters": {"parallelism": 128}}));
    team.create(greedy);
    says(
        &reaches(&team, "greedy", "LimitExceeded"),
        &["schema HR", "roles allows only Standby", "maxParallelism is 8", "spec.tenants"],
    );
    assert_eq!(stage.calls(), []);

    for name in ["one", "two"] {
        team.create(fair(name));
        reaches(&team, name, "Running");
    }
    remove(&team, "yss", "two");
    listed_as(&stage, "two", "Retained");
    let use_ = "2 of 2 services; schemas SALES; roles Standby; parallelism up to 8";
    let ran = plan(&stage, &fair("three").to_string(), &format!("-n {}", team.ns())).exits(3);
    says(&ran.out, &["three: refused", "LimitExceeded", "maxServices is 2", use_]);
    ystream(&stage, "status prod").line(&["Limits", team.ns(), use_]);
    team.create(fair("three"));
    says(&reaches(&team, "three", "LimitExceeded"), &["maxServices is 2", "Retained"]);

    let before = stage.calls().len();
    team.patch("yss", "one", json!({"spec": {"scope": {"schemas": ["HR"]}}}));
    says(&reaches(&team, "one", "LimitExceeded"), &["schema HR", "ONE keeps its tables"]);
    assert_repaired(&stage, "one");
    assert_eq!((stage.trace(before), &stage.stored("one").schemas), (vec!["START@db-2".to_owned()], &vec![]));

    let [stop, start] = ["stop", "start"].map(|verb| ystream(&stage, &format!("{verb} one -n {}", team.ns())));
    says(&stop.exits(0).out, &["Stopped. LimitExceeded"]);
    says(&start.exits(3).out, &["Started, but LimitExceeded"]);

    let mut tenants = limits(team.ns());
    tenants[0]["retention"] = json!({"maxArchiveSize": "1Gi", "action": "Drop"});
    let edit = database("prod", &stage.sim, json!({"allowedNamespaces": [team.ns()], "tenants": tenants}));
    stage.sim.ctl(&["archive", "--bytes", "2000000000"]);
    ystream(&stage, "status prod --refresh");
    says(
        &plan(&stage, &edit.to_string(), "").exits(3).out,
        &["loses its position", "TWO is dropped", "ONE is dropped"],
    );
    stage.patch("yasdb", "prod", json!({"spec": edit["spec"]}));
    wait_dropped(&stage, "two");
    reaches(&team, "one", "Expired");
}

#[test]
fn the_streams_of_a_namespace_that_was_taken_off_the_list_can_be_stopped_and_not_started() {
    let (stage, team) = with_team(Bed::new(), "single", &[], |_| json!({}));
    team.create(guest(&stage, "orders", json!({"capture": capture(&[]), "parameters": {"checkpointInterval": 1}})));
    stage.flows("orders");
    stage.patch("yasdb", "prod", json!({"spec": {"allowedNamespaces": []}}));
    says(&reaches(&team, "orders", "NamespaceNotAllowed"), &["keeps running", "spec.state: Stopped"]);
    says(&ystream(&stage, &format!("stop orders -n {}", team.ns())).exits(0).out, &["ORDERS is stopped"]);
    assert_eq!((stage.stored("orders").status.as_str(), team.get("pod", "orders-capture")), ("STOPPED", None));
    says(&ystream(&stage, &format!("start orders -n {}", team.ns())).exits(3).out, &["allowedNamespaces"]);
    stage.assert_quiet();
    stage.assert_clean();
}
