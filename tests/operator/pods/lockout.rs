//! A client that cannot log in, and the account that it shares with others.

use serde_json::json;

use super::POD;
use crate::{plugin::ystream, stage::*};

fn refused_logins(stage: &Stage) -> usize {
    stage.sim.calls().iter().filter(|call| call.procedure == "LOGIN" && call.error.is_some()).count()
}

#[test]
fn a_wrong_password_gets_no_pod_and_locks_nobody_out() {
    let stage = Stage::new("single", &[]);
    stage.create(secret("typo", "CDC", "wrong-secret"));
    let client = merged(capture(&[]), json!({"credentialsSecret": {"name": "typo"}}));
    stage.create(service("orders", json!({"capture": client})));
    says(&stage.stalled("orders", "CredentialsRejected").message, &["/typo", "password is wrong"]);
    stage.stays("one login is refused", || refused_logins(&stage) == 1 && stage.runs(POD).is_empty());
    stage.stream("audit", json!({}));
    ystream(&stage, "status").exits(3).line(&["yss/orders", "CredentialsRejected"]);
    let stored = stage.kubectl(&["get", "yasdb,yss,configmaps,events", "-o", "json"]).unwrap();
    assert!(!(stored + &stage.operator.log()).contains("wrong-secret"));

    stage.patch("secret", "typo", json!({"stringData": {"password": "yasim"}}));
    stage.flows("orders");
}

#[test]
fn a_client_whose_password_has_changed_is_stopped_before_the_account_is_locked() {
    let stage = Stage::new("single", &[]);
    // It reads for a while, and the kubelet then starts it again.
    let script =
        "yasim client --offset-file offset & until rm crash; do kill -0 $! || exit 1; sleep 0.1; done; kill $!; exit 1";
    stage.stream("orders", super::container(json!({"command": ["sh", "-c", script]})));
    stage.sim.ctl(&["password", "CDC", "another"]);
    std::fs::write(stage.work_dir().join("crash"), "").unwrap();
    stage.stalled("orders", "CredentialsRejected");
    stage.wait_gone("pod", POD);
    let refused = refused_logins(&stage);
    assert!(refused < 5, "{refused} logins were refused");
    stage.stays("no more logins are refused", || refused_logins(&stage) == refused);

    stage.patch("secret", "cdc", json!({"stringData": {"password": "another"}}));
    stage.flows("orders");
}

#[test]
fn a_locked_account_is_the_first_that_status_says_and_is_forgotten_after_the_unlock() {
    let stage = Stage::new("single", &[]);
    stage.stream("orders", json!({}));
    stage.dba("ALTER USER CDC ACCOUNT LOCK");
    stage.delete("pod", POD);
    stage.stalled("orders", "CredentialsRejected");
    let report = ystream(&stage, "status orders -o json").exits(3).json();
    let first = report["databases"][0]["attention"][0]["message"].to_string();
    says(&first, &["is locked", "ALTER USER CDC ACCOUNT UNLOCK"]);

    stage.dba("ALTER USER CDC ACCOUNT UNLOCK");
    stage.wait_condition("yss", "orders", "ClientAttached", "True", None);
    stage.ready("orders");
    stage.wait_for("yss", "orders", "the lock is forgotten", |it| !it["status"].to_string().contains("locked"));
}
