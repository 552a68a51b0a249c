use serde_json::json;

use super::role;
use crate::stage::{Stage, says, secret, service};

on!(two_switchovers_in_a_row_leave_no_gap: standby, cluster_standby_second);
fn two_switchovers_in_a_row_leave_no_gap(stage: Stage) {
    let (first, second) = stage.sites();
    stage.sim.ctl(&["switch-time", "400"]);
    stage.stream("orders", json!({}));
    stage.stream("reports", role("Standby"));
    let address = || stage.get("service", "orders-ystream").unwrap()["metadata"]["uid"].take();
    let before = address();
    for (name, promote) in [("there", second), ("back", first)] {
        let from = stage.calls().len();
        let at = |service| stage.stored(service).instance.unwrap();
        let mut stops = ["orders", "reports"].map(|service| format!("STOP@{}", at(service)));
        stage.maintain(name, "Switchover", json!({"promote": promote, "execute": true}));
        says(&stage.completed(name), &[&format!("{promote} is primary"), "every service is Ready"]);
        stage.streams_as("orders", "PRIMARY");
        stage.streams_as("reports", "STANDBY");

        let mut trace = stage.trace(from);
        trace[..2].sort();
        stops.sort();
        assert_eq!(trace[..2], stops);
        assert_eq!((trace[2].as_str(), trace.len()), (format!("SWITCHOVER@{promote}").as_str(), 5), "{trace:?}");
        stage.wait_event(name, "Completed");
        let mut phases: Vec<_> = stage.events(name).into_iter().map(|event| event.reason).collect();
        phases.retain(|reason| !["SwitchedOver", "Queued", "RoleChanging"].contains(&reason.as_str()));
        assert_eq!(phases, ["Draining", "Drained", "Switching", "Resuming", "Completed"]);
    }
    stage.assert_orderly(&["orders", "reports"]);
    assert_eq!(address(), before, "the Service is changed in place, so its name always resolves");
    assert!(!stage.status("yss", "orders")["conditions"].to_string().contains("RedoIntact"));
    assert_eq!(stage.sim.state().repeats, []);
}

on!(a_person_switches_over_once_it_is_drained: standby_second);
fn a_person_switches_over_once_it_is_drained(stage: Stage) {
    let (_, standby) = stage.sites();
    stage.stream("orders", json!({}));
    stage.maintain("planned", "Switchover", json!({"promote": standby}));
    says(&stage.drained("planned"), &[&format!("switch over to {standby} now")]);
    stage.assert_stopped("orders");

    stage.create(service("late", json!({})));
    stage.awaits("yss", "late", "Maintenance", "planned");
    assert_eq!((stage.truth("late"), stage.count("SWITCHOVER")), (None, 0));

    stage.sim.ctl(&["switch-time", "1000"]);
    stage.sim.ctl(&["switchover", standby]);
    stage.completed("planned");
    stage.streams_as("orders", "PRIMARY");
    stage.ready("late");
    stage.assert_orderly(&["orders"]);
}

#[test]
fn the_statement_goes_to_the_master_of_the_standby_cluster_as_the_given_user() {
    let stage = Stage::new("cluster-standby", &[]);
    stage.create(secret("dba", "SYS", "yasim"));
    let spec = json!({"promote": "db-4", "execute": true, "credentialsSecret": {"name": "dba"}});
    stage.maintain("planned", "Switchover", spec);
    stage.completed("planned");
    let calls = stage.sim.calls().into_iter().filter(|call| call.procedure == "SWITCHOVER");
    let calls: Vec<_> = calls.map(|call| (call.instance, call.user, call.error)).collect();
    assert_eq!(calls, [("db-3".into(), "SYS".into(), None)]);
}

#[test]
fn what_is_known_to_fail_stops_nothing_and_says_why() {
    let stage = Stage::new("standby", &[]);
    stage.run("orders", json!({}));
    let from = stage.calls().len();
    let fails = |name: &str, patch, reason, part| {
        stage.maintain(name, "Switchover", crate::stage::merged(json!({"promote": "db-2", "execute": true}), patch));
        stage.wait_for("ysm", name, "it is marked", |it| {
            it["metadata"]["annotations"]["ystream.dev/finished"] == "Failed"
        });
        says(&stage.reaches(name, "Failed", reason).message, &[part, "Nothing was stopped"]);
    };
    stage.create(secret("dba", "SYS", "wrong"));
    fails("login", json!({"credentialsSecret": {"name": "dba"}}), "CredentialsRejected", "YAS-02143");
    assert_eq!(stage.sim.calls().iter().filter(|call| call.user == "SYS").count(), 1);
    stage.sim.ctl(&["archive"]);
    stage.sim.ctl(&["archive"]);
    stage.sim.ctl(&["purge", "db-2"]);
    fails("logs", json!({}), "ArchivesMissing", "ORDERS");
    assert_eq!(stage.trace(from), [""; 0]);
}

on!(a_refused_switchover_resumes_the_services: standby_second);
fn a_refused_switchover_resumes_the_services(stage: Stage) {
    stage.stream("orders", json!({}));
    stage.sim.ctl(&["arbiter", "on"]);
    stage.maintain("arbiter", "Switchover", json!({"promote": "db-2", "execute": true}));
    says(&stage.reaches("arbiter", "Failed", "SwitchoverRefused").message, &["YAS-02484", "yasboot"]);
    stage.streams_on("orders", "db-1");

    stage.sim.ctl(&["arbiter", "off"]);
    stage.sim.ctl(&["fault", "SWITCHOVER", "--error", "2406"]);
    stage.maintain("link", "Switchover", json!({"promote": "db-2", "execute": true}));
    says(&stage.reaches("link", "Failed", "SwitchoverRefused").message, &["YAS-02406", "repair the link"]);
    stage.streams_on("orders", "db-1");
    assert_eq!((stage.count("SWITCHOVER"), stage.count("START")), (2, 3));
    assert_eq!(stage.sim.state().gaps, []);
}

#[test]
fn a_switchover_whose_answer_is_lost_is_not_sent_twice() {
    let stage = Stage::new("standby", &[]);
    stage.run("orders", json!({}));
    stage.sim.ctl(&["fault", "SWITCHOVER", "--lose-answer"]);
    stage.maintain("planned", "Switchover", json!({"promote": "db-2", "execute": true}));
    stage.completed("planned");
    assert_eq!(stage.ready("orders")["instance"], "db-2");
    assert_eq!(stage.count("SWITCHOVER"), 1);
}

#[test]
fn a_crash_of_the_operator_in_any_phase_carries_on() {
    let mut stage = Stage::new("standby", &["--readings", "second"]);
    stage.stream("orders", json!({}));
    for procedure in ["STOP", "SWITCHOVER", "START"] {
        stage.sim.ctl(&["fault", procedure, "--hold"]);
    }
    stage.maintain("planned", "Switchover", json!({"promote": "db-2", "execute": true}));
    for (phase, reason) in [("Draining", "Draining"), ("Switching", "Switching"), ("Resuming", "Resuming")] {
        stage.reaches("planned", phase, reason);
        stage.wait_held();
        stage.crash();
        stage.sim.ctl(&["release"]);
    }
    stage.completed("planned");
    stage.streams_on("orders", "db-2");
    assert_eq!([stage.count("STOP"), stage.count("SWITCHOVER"), stage.count("START")], [1, 1, 2]);

    stage.maintain("back", "Switchover", json!({"promote": "db-1"}));
    stage.drained("back");
    stage.crash();
    stage.assert_quiet();
    stage.drained("back");
    stage.sim.ctl(&["switchover", "db-1"]);
    stage.completed("back");
    stage.streams_on("orders", "db-1");
    stage.assert_orderly(&["orders"]);
    // The first is finished, though db-2 is a standby again.
    assert_eq!(stage.count("SWITCHOVER"), 1);
}
