//! A task that fails.

use super::*;
use crate::{
    api::RETRY,
    connect::{ConnectError, ErrorKind, status::Cause},
};

fn failed(trace: &str) -> RunState {
    RunState::Failed(Cause::of(trace, &Default::default()))
}

/// The task is gone, and the database has noticed that.
fn fail(scene: &mut Scene, trace: &str) {
    scene.set_state(failed(trace)).row("db", "ORDERS", |row| row.status = Status::Started);
}

#[test]
fn a_failed_task_is_restarted_with_a_back_off_that_a_new_leader_keeps() {
    let mut scene = streaming(rest());
    fail(&mut scene, "a.Error: broken");
    assert_eq!(scene.acts(), ["restart"]);
    for wait in [5, 10, 20, 40, 80, 160, 300, 300] {
        fail(&mut scene, "a.Wrapper\nCaused by: a.Error: broken");
        scene.says("ConnectorFailing", "connector sales has failed: a.Error: broken");
        assert_eq!(scene.after(wait - 1).restart().acts(), [""; 0], "{wait}");
        assert_eq!(scene.after(1).acts(), ["restart"]);
    }
    fail(&mut scene, "a.Error: broken");
    assert_eq!(scene.after(2).annotate("orders", RETRY, "now").acts(), ["restart"]);
    scene.after(900);
    fail(&mut scene, "a.Error: broken");
    assert_eq!(scene.acts(), ["restart"]);
}

#[test]
fn a_restart_that_needs_a_new_task_or_a_free_service_is_a_stop_and_a_resume() {
    let mut scene = streaming(strimzi());
    fail(&mut scene, "a.Error");
    assert_eq!(scene.acts(), ["stop", "resume"]);
    assert_eq!(streaming(rest()).set_state(failed("a.Error")).acts(), ["stop", "STOP", "START", "resume"]);
}

#[test]
fn after_a_refused_login_nothing_logs_in_until_somebody_asks() {
    let mut scene = streaming(rest());
    fail(&mut scene, "s.SQLException: YAS-02143 invalid username/password");
    assert_eq!(scene.later(3600).acts(), [""; 0]);
    scene.says("ConnectorFailing", "refused the login of connector sales (s.SQLException: YAS-02143");
    assert_eq!(scene.switch_over().restart().after(5).acts(), ["stop", "STOP", "ALTER", "START"]);
    assert_eq!(scene.annotate("orders", RETRY, "1").acts(), ["resume"]);
}

#[test]
fn a_change_of_the_configuration_that_meets_a_refused_login_is_not_sent_again() {
    let mut scene = streaming(rest());
    scene.apply("orders", json!({"state": "Stopped", "scope": {"tables": WIDER}})).given();
    scene.fail(StepKind::Steer, ConnectError { kind: ErrorKind::LoginRefused, message: "YAS-02143".into() });
    assert_eq!(scene.apply("orders", json!({"state": "Running"})).acts(), ["START", "resume"]);
    assert_eq!(scene.later(3600).restart().later(60).acts(), [""; 0]);
    scene.says("ConnectorFailing", "refused the login");
    assert_eq!(scene.annotate("orders", RETRY, "1").acts(), ["resume"]);
    assert_eq!(scene.reason("orders", "Ready"), "Running");
}
