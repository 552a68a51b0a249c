//! A client that cannot log in is not started until it locks its account.

use super::*;
use crate::{
    api::RESTART,
    plan::children::{Pod, SecretFacts},
    yashan::{error::DbError, names::Ident},
};

fn wrong_password() -> Result<(), DbError> {
    Err(yas(2143, "invalid username/password"))
}

fn set_password(scene: &mut Scene, secret: &str, password: &str) {
    scene.world.secrets.insert(login(secret), Ok(SecretFacts::new([secret, "lease"], ["CDC", password])));
}

fn set_account<'a>(scene: &'a mut Scene, status: &str) -> &'a mut Scene {
    scene.dictionary.users = Ok([(Ident::stored("CDC"), status.into())].into());
    scene
}

fn set_attached(scene: &mut Scene, attached: bool) -> &mut Scene {
    scene.row("db", "ORDERS", |row| row.status = if attached { Status::Running } else { Status::Started })
}

/// Gives the pod a client and a sidecar with these statuses.
fn show(scene: &mut Scene, containers: [Value; 2]) -> &mut Scene {
    let spec = json!({"containers": [{"name": "client", "env": [{"name": "YSTREAM_PASSWORD"}]}, {"name": "proxy"}]});
    let status = json!({"phase": "Running", "containerStatuses": containers});
    let Pod { health, exits, .. } = Pod::new(&Default::default(), &json!({"spec": spec, "status": status}));
    scene.after(1).pod(POD, |pod| (pod.health, pod.exits) = (health, exits))
}

fn client_exits(scene: &mut Scene) -> &mut Scene {
    show(scene, [exited_container("client", 1), running_container("proxy")])
}

fn has_pod(scene: &mut Scene) -> bool {
    scene.play().world.pods.contains_key(&key(POD))
}

/// `orders` has had a pod, and the tries so far are not counted.
fn streaming_until(answer: Result<(), DbError>) -> Scene {
    let mut scene = streaming();
    scene.client_login = answer;
    scene.client_logins = 0;
    scene
}

#[test]
fn a_client_whose_password_has_changed_loses_its_pod_until_the_secret_is_corrected() {
    let scene = &mut streaming_until(wrong_password());
    client_exits(scene).after(DAY).then("the Secret is corrected").client_login = Ok(());
    set_password(scene, "cdc", "new");
    golden!(scene);
}

#[test]
fn one_wrong_password_costs_one_login_whatever_the_secrets_the_resources_and_the_leaders() {
    let scene = &mut Scene::single();
    scene.client_login = wrong_password();
    set_password(scene, "copy", "password");
    scene.apply("orders", with_pod(json!({}))).apply("items", with_pod(json!({})));
    for _ in 0..5 {
        scene.after(DAY).play().restart();
    }
    scene.apply("late", with_pod(json!({"capture": {"credentialsSecret": {"name": "copy"}}})));
    assert_says(&assert_stalled(scene, "late", "CredentialsRejected"), &["Secret cdc/copy", "password is wrong"]);
    assert_says(&assert_stalled(scene, "items", "CredentialsRejected"), &["Secret cdc/cdc"]);
    assert_eq!((pods_made(scene), scene.client_logins), (0, 1));
    assert!(!ready_message(scene, "orders").contains("CDC"), "the name may be the password");

    // Requests that come together share a try.
    for name in ["orders", "items", "late"] {
        scene.annotate(name, RETRY, "1").after(1);
    }
    assert_eq!(scene.after(60).after(DAY).play().client_logins, 2);

    scene.client_login = Ok(());
    scene.annotate("items", RESTART, "1");
    for name in ["orders", "items", "late"] {
        assert_runs_on(scene, name, "db-1");
    }
    assert_eq!(scene.client_logins, 3);
}

#[test]
fn a_wrong_password_holds_back_no_other_login_of_the_same_user() {
    let scene = &mut Scene::single();
    scene.client_login = wrong_password();
    scene.apply("orders", with_pod(json!({}))).play().client_login = Ok(());
    set_password(scene, "good", "right");
    scene.apply("items", with_pod(json!({"capture": {"credentialsSecret": {"name": "good"}}})));
    assert_runs_on(scene, "items", "db-1");
    assert_stalled(scene, "orders", "CredentialsRejected");
}

#[test]
fn a_locked_account_leads_the_message_and_its_client_returns_after_the_unlock() {
    let scene = &mut streaming_until(Err(yas(2193, "the account is locked")));
    client_exits(set_account(scene, "LOCKED(TIMED)"));
    let message = assert_stalled(scene, "orders", "CredentialsRejected");
    assert!(message.starts_with("CDC, the user in Secret cdc/cdc, is locked"), "{message}");
    assert_says(&message, &["ALTER USER CDC ACCOUNT UNLOCK"]);
    assert!(!has_pod(scene.after(600).after(600)));
    assert_eq!(scene.client_logins, 1);

    set_account(scene, "OPEN").client_login = Ok(());
    assert_runs_on(scene.after(10), "orders", "db-1");
}

#[test]
fn a_client_returns_after_the_unlock_however_often_a_try_was_asked_for_before() {
    let scene = &mut streaming_until(Err(yas(2193, "the account is locked")));
    client_exits(set_account(scene, "LOCKED")).play();
    for value in ["1", "2", "3"] {
        scene.annotate("orders", RETRY, value).after(10).after(10).play();
    }
    assert_eq!(scene.client_logins, 4);

    set_account(scene, "OPEN").client_login = Ok(());
    assert_runs_on(scene.after(30).after(30), "orders", "db-1");
}

#[test]
fn a_refusal_that_the_dictionary_does_not_explain_is_tried_three_times() {
    let scene = &mut streaming_until(Err(yas(2768, "locked for some seconds")));
    client_exits(scene);
    let tries = [10, 10, 290, DAY].map(|seconds| scene.after(seconds).play().client_logins);
    assert_eq!(tries, [2, 2, 3, 3]);
}

#[test]
fn a_client_that_streams_is_not_replaced_for_a_password_that_is_refused() {
    let scene = &mut streaming_until(wrong_password());
    set_attached(scene, true).given();
    set_password(scene, "cdc", "typo");
    assert_stalled(scene.after(DAY), "orders", "CredentialsRejected");
    assert_eq!((pods_made(scene), has_pod(scene), scene.client_logins), (0, true, 1));

    scene.world.secrets.insert(login("cdc"), Ok(SecretFacts::new(["1", "lease"], ["CDC", "password"])));
    assert_runs_on(scene, "orders", "db-1");
    assert_eq!(pods_made(scene), 0);
}

#[test]
fn a_new_leader_tries_no_login_for_a_pod_that_runs() {
    let scene = &mut streaming_until(wrong_password());
    scene.pod(POD, |pod| (pod.exits.count, pod.exits.of_client) = (7, 7)).restart();
    assert_runs_on(scene.after(DAY), "orders", "db-1");
    assert_eq!((pods_made(scene), scene.client_logins), (0, 0));
}

#[test]
fn the_exit_of_a_sidecar_says_nothing_of_the_login() {
    let scene = &mut streaming_until(wrong_password());
    show(scene, [running_container("client"), exited_container("proxy", 1)]);
    assert_eq!((has_pod(scene), scene.client_logins), (true, 0));
}

#[test]
fn a_client_that_runs_again_keeps_its_pod_for_as_long_as_it_may_be_attached() {
    let scene = &mut streaming_until(wrong_password());
    let restarted = json!({"name": "client", "restartCount": 1, "state": {"running": {}}});
    show(set_attached(scene, true), [restarted, running_container("proxy")]);
    assert!(has_pod(scene.after(20)));
    assert!(!has_pod(set_attached(scene, false)));
    assert_eq!(scene.client_logins, 1);
}

#[test]
fn a_client_that_is_down_loses_its_pod_though_running_lingers_and_the_spec_is_refused() {
    let scene = &mut streaming_until(wrong_password());
    set_attached(scene, true).apply("orders", json!({"capture": {"containers": ["none"]}}));
    assert_stalled(scene, "orders", "InvalidSpec");
    assert!(!has_pod(client_exits(scene)));
}

#[test]
fn a_suspended_resource_keeps_its_pod() {
    let scene = &mut streaming_until(wrong_password());
    client_exits(scene.apply("orders", json!({"suspend": true})));
    assert_eq!((has_pod(scene), scene.client_logins), (true, 0));
}

#[test]
fn a_try_with_no_clear_answer_holds_no_pod_back() {
    let scene = &mut Scene::single();
    scene.client_login = Err(DbError::unreachable("no answer"));
    assert_runs_on(scene.apply("orders", with_pod(json!({}))), "orders", "db-1");
    assert!(has_pod(client_exits(scene)));
    assert_eq!(scene.client_logins, 2);
}

#[test]
fn a_lock_is_read_again_as_soon_as_a_client_attaches_and_not_while_one_stays() {
    let scene = &mut with_orders(Scene::single(), json!({"connectUser": "CDC"}));
    set_account(scene, "LOCKED").after(10);
    assert_says(&scene.status("orders").findings[0].message, &["locked"]);
    set_attached(set_account(scene.after(1), "OPEN"), true);
    assert_eq!(scene.status("orders").findings, []);

    set_account(scene, "LOCKED").after(10).given().tells_readings = true;
    assert_says(&scene.after(1).status("orders").findings[0].message, &["locked"]);
    assert!(!scene.text.contains("job: "), "{}", scene.text);
}
