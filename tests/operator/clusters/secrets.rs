//! Secrets as other tools make them: with other keys, and again and again.

use serde_json::json;
use testkit::testbed::Bed;

use crate::stage::*;

const POD: &str = "orders-capture";

#[test]
fn a_login_may_be_under_any_keys() {
    let stage = Stage::bare(Bed::new(), "standby", &[], &[]);
    let login = |name, user| json!({"kind": "secret", "metadata": {"name": name}, "stringData": {"DB_USER": user, "DB_PASSWORD": "yasim", "OTHER": "yasim\n"}});
    let keyed = |name, key| json!({"name": name, "usernameKey": "DB_USER", "passwordKey": key});
    stage.create(login("dba", ADMIN));
    stage.create(login("app", "CDC"));
    stage.add_database(json!({"credentialsSecret": {"name": "dba"}}));
    let stalled = stage.wait_condition("yasdb", "prod", "Stalled", "True", Some("CredentialsMissing"));
    says(&stalled.message, &["no key username", "usernameKey", "DB_PASSWORD, DB_USER"]);
    let same = json!({"spec": {"credentialsSecret": keyed("dba", "DB_USER")}});
    says(&stage.try_patch("yasdb", "prod", same).unwrap_err(), &["different keys"]);
    stage.patch("yasdb", "prod", json!({"spec": {"credentialsSecret": keyed("dba", "DB_PASSWORD")}}));

    // Two logins in one Secret, one of them with a newline.
    for (name, key) in [("orders", "DB_PASSWORD"), ("more", "OTHER")] {
        stage.stream(name, json!({"capture": {"credentialsSecret": keyed("app", key)}}));
    }
    stage.maintain(
        "m",
        "Switchover",
        json!({"promote": "db-2", "execute": true, "credentialsSecret": keyed("dba", "OTHER")}),
    );
    stage.wait_for("ysm", "m", "it completes", |it| it["status"]["phase"] == "Completed");
    stage.assert_clean();
}

#[test]
fn a_secret_that_is_made_again_with_the_same_content_costs_no_pod_and_no_session() {
    let mut stage = Stage::new("single", &[]);
    stage.stream("orders", json!({}));
    let make_again = |stage: &Stage, name, user| {
        stage.delete("secret", name);
        stage.create(secret(name, user, "yasim"));
    };
    let stamps =
        |stage: &Stage| stage.get("pod", POD).unwrap()["metadata"]["annotations"]["ystream.dev/sources"].take();
    let noticed = |stage: &Stage, before| stage.wait_until("the pod has new stamps", || stamps(stage) != before);
    let (calls, sessions, before) = (stage.calls().len(), workers(&stage.operator), stamps(&stage));
    make_again(&stage, "admin", ADMIN);
    make_again(&stage, "cdc", "CDC");
    noticed(&stage, before);
    assert!(workers(&stage.operator).iter().any(|worker| sessions.contains(worker)));

    stage.operator.terminate();
    let before = stamps(&stage);
    make_again(&stage, "cdc", "CDC");
    stage.operator.start();
    noticed(&stage, before);
    stage.ready("orders");
    assert_eq!((stage.runs(POD).len(), stage.trace(calls)), (1, vec![]));

    stage.delete("secret", "cdc");
    stage.create(secret("cdc", "cdc", "yasim"));
    stage.wait_until("other content gives a new pod", || stage.runs(POD).len() == 2);
}

#[test]
fn the_trimmed_copy_is_put_back_under_a_running_pod() {
    let stage = Stage::new("single", &[]);
    stage.server_apply(secret("cdc", "CDC", "yasim\n"));
    stage.stream("orders", json!({}));
    let data = stage.get("secret", "orders-ystream").unwrap()["data"].take();
    let is_back = || stage.wait_for("secret", "orders-ystream", "it is back", |it| it["data"] == data);
    stage.delete("secret", "orders-ystream");
    is_back();
    stage.patch("secret", "orders-ystream", json!({"stringData": {"password": "wrong"}}));
    let copy = is_back();
    stage.stays("it is left alone", || stage.get("secret", "orders-ystream").as_ref() == Some(&copy));
    assert_eq!(stage.runs(POD).len(), 1);
}
