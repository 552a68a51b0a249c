//! Calls whose answer never comes, and calls that land long after they were given up.

use super::*;

#[test]
fn the_streams_resume_after_a_switchover_whose_answer_never_comes() {
    for readings in READINGS {
        let stage = Stage::new("standby", &readings);
        stage.stream("orders", json!({}));
        stage.sim.ctl(&["fault", "SWITCHOVER", "--mute"]);
        stage.maintain("over", "Switchover", json!({"promote": "db-2", "execute": true}));
        stage.completed("over");
        stage.streams_on("orders", "db-2");
        stage.wait_condition("yss", "orders", "Complete", "True", None);
        stage.assert_orderly(&["orders"]);
    }
}

#[test]
fn a_test_whose_answer_never_comes_is_made_again() {
    let stage = Stage::new("single", &[]);
    stage.sim.ctl(&["fault", "TEST", "--mute"]);
    stage.create(service("orders", json!({})));
    stage.wait_for("yss", "orders", "it names the limit", |it| it.to_string().contains("from db-1, for up to 6h"));
    stage.ready("orders");
    assert_eq!(stage.trace(3), ["TEST@db-1", "TEST@db-1"]);
}

#[test]
fn a_call_is_over_once_its_result_is_seen() {
    let stage = Stage::bare(Bed::new(), "single", &[], &["--call-timeout", "1h"]);
    stage.add_database(json!({}));
    for procedure in ["CREATE", "START"] {
        stage.sim.ctl(&["fault", procedure, "--mute"]);
    }
    stage.run("orders", json!({}));
    stage.assert_clean();
    stage.wait_until("the silent sessions have ended", || workers(&stage.operator).len() == 1);
}

/// With a call of this procedure that is given up, and does not land until it is released.
fn with_stray(procedure: &str) -> Stage {
    let stage = Stage::bare(Bed::new(), "single", &[], &["--call-timeout", "1s", "--late-call-limit", "40s"]);
    stage.add_database(json!({"garbageCollection": {"deletionGrace": "0s"}}));
    stage.sim.ctl(&["fault", procedure, "--hold"]);
    stage
}

#[test]
fn a_late_drop_does_not_find_the_next_incarnation() {
    let stage = with_stray("DROP");
    stage.run("orders", json!({}));
    stage.edit("orders", json!({"incarnation": 2}));
    stage.wait_until("the second DROP works", || stage.truth("orders").is_none());
    let waiting = stage.wait_condition("yss", "orders", "Ready", "False", Some("CallUnanswered"));
    says(&waiting.message, &["waiting until", "an earlier DROP of ORDERS got no answer"]);

    stage.land_held();
    assert_eq!(stage.ready("orders")["incarnation"], 2);
    assert_eq!(stage.trace(4)[..4], ["STOP@db-1", "DROP@db-1", "DROP@db-1", "CREATE@db-1"]);
}

#[test]
fn a_late_create_leaves_no_service_behind() {
    let stage = with_stray("CREATE");
    stage.run("orders", json!({}));
    stage.delete("yss", "orders");
    let waiting = stage.wait_condition("yss", "orders", "Ready", "False", Some("CallUnanswered"));
    says(&waiting.message, &["the deletion waits", "an earlier CREATE of ORDERS got no answer"]);

    stage.land_held();
    stage.wait_gone("yss", "orders");
    assert_eq!(stage.sim.state().services, []);
}
