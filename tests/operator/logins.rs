//! Credentials, TLS and the lock-out guard.

use std::time::Duration;

use serde_json::json;
use testkit::{operator::through_client, testbed::Bed};

use crate::{plugin::ystream, stage::*};

fn refused_logins(stage: &Stage) -> usize {
    stage.sim.calls().iter().filter(|call| call.procedure == "LOGIN" && call.error.is_some()).count()
}

#[track_caller]
fn assert_no_more_refusals(stage: &Stage, refused: usize, period: Duration) {
    stage.wait_until("the login is refused", || refused_logins(stage) >= refused);
    stage.stays_without_a_session(period, "no more logins are refused", || refused_logins(stage) == refused);
}

#[test]
fn a_wrong_password_is_tried_once_until_a_person_acts() {
    for readings in READINGS {
        let mut stage = Stage::bare(Bed::new(), "cluster-standby", &readings, &["--log-level", "debug"]);
        stage.server_apply(secret("admin", ADMIN, "wrong-secret"));
        stage.add_database(json!({}));
        stage.create(service("orders", json!({})));
        says(&stage.stalled("orders", "CredentialsRejected").message, &["YAS-02143", "/admin", "ystream.dev/retry"]);

        stage.operator.kill();
        stage.operator.start();
        stage.patch("secret", "admin", json!({"metadata": {"labels": {"touched": "yes"}}}));
        stage.wait_until("it leads again", || stage.operator.log().matches("leading").count() == 2);
        assert_no_more_refusals(&stage, 1, QUIET);

        stage.annotate("yasdb", "prod", "retry", "1");
        stage.wait_until("it is tried again", || refused_logins(&stage) == 2);
        stage.server_apply(secret("admin", ADMIN, "yasim"));
        stage.ready("orders");
        assert_eq!(refused_logins(&stage), 2);
        let stored = stage.kubectl(&["get", "yasdb,yss,configmaps,events", "-o", "json"]).unwrap();
        assert!(!(stored + &stage.operator.log()).contains("wrong-secret"));
    }
}

/// All that a person can read without the right to read Secrets, in upper case as the database folds a name.
fn everything_shown(stage: &Stage) -> String {
    let stored = stage.kubectl(&["get", "yasdb,yss,ysm,configmaps,events,pods", "-o", "json"]).unwrap();
    let commands = ["status", "doctor", "doctor --sql", "doctor -o json"].map(|line| ystream(stage, line));
    let printed: String = commands.iter().map(|ran| format!("{}{}", ran.out, ran.err)).collect();
    [stored, printed, stage.operator.log(), stage.operator.http("/metrics").1].concat().to_uppercase()
}

#[test]
fn swapped_keys_show_no_password_of_the_operator_a_client_or_a_maintenance() {
    const PASSWORD: &str = "HUNTER_2";
    let stage = Stage::bare(Bed::new(), "standby", &[], &["--log-level", "debug"]);
    for (name, user) in [("admin", ADMIN), ("cdc", "CDC")] {
        stage.sim.ctl(&["password", user, PASSWORD]);
        stage.server_apply(secret(name, user, PASSWORD));
    }
    stage.create(secret("dba", "SYS", PASSWORD));
    let swapped = |name: &str| json!({"name": name, "usernameKey": "password", "passwordKey": "username"});

    stage.add_database(json!({"credentialsSecret": swapped("admin")}));
    let client = merged(capture(&[]), json!({"credentialsSecret": swapped("cdc")}));
    stage.create(service("orders", json!({"capture": client})));
    stage.stalled("orders", "CredentialsRejected");
    let script = ystream(&stage, "doctor --sql").exits(3);
    script.line(&["-- <user> is the key password of Secret", "/admin"]);
    assert!(script.line(&["-- CREATE USER <user> "]) < script.line(&["-- GRANT CREATE SESSION TO <user>;"]));
    assert!(!everything_shown(&stage).contains(PASSWORD));

    stage.patch("yasdb", "prod", json!({"spec": {"credentialsSecret": {"usernameKey": null, "passwordKey": null}}}));
    stage.stalled("orders", "PreflightFailed");
    ystream(&stage, "doctor --sql").exits(3).line(&["-- <client user> is the key password of Secret", "/cdc"]);

    let switchover = json!({"promote": "db-2", "execute": true, "credentialsSecret": swapped("dba")});
    stage.maintain("m", "Switchover", switchover);
    stage.wait_for("ysm", "m", "its login is refused", |it| it["status"].to_string().contains("YAS-02143"));
    assert!(!everything_shown(&stage).contains(PASSWORD));
}

#[test]
fn a_user_whom_the_refusal_confirms_is_named_also_after_a_restart() {
    let mut stage = Stage::bare(Bed::new(), "single", &[], &[]);
    stage.sim.sql("db-1", "CREATE USER NEW IDENTIFIED BY yasim");
    stage.server_apply(secret("admin", "new", "yasim"));
    stage.add_database(json!({}));
    let ready = stage.wait_condition("yasdb", "prod", "Ready", "False", Some("CredentialsRejected"));
    says(&ready.message, &["GRANT CREATE SESSION TO NEW"]);
    stage.operator.kill();
    stage.operator.start();
    stage.wait_until("it leads again", || stage.operator.log().matches("leading").count() == 2);
    says(&ystream(&stage, "doctor --sql --refresh").exits(3).out, &["\nGRANT CREATE SESSION TO NEW;\n"]);
}

#[test]
fn a_wrong_password_is_tried_three_times_in_all() {
    let mut stage = Stage::bare(Bed::new(), "standby", &[], &["--log-level", "debug"]);
    stage.server_apply(secret("admin", ADMIN, "wrong"));
    stage.add_database(json!({}));
    for (tries, outlook) in
        [(1, "attempt 2 of 3"), (2, "attempt 3 of 3"), (3, "not tried again"), (3, "not tried again")]
    {
        stage.wait_for("yasdb", "prod", outlook, |it| {
            it["status"]["conditions"][0]["message"].to_string().contains(outlook)
        });
        assert_no_more_refusals(&stage, tries, QUIET / 2);
        // In place of waiting five minutes, the last try is dated back.
        stage.operator.kill();
        let text = stage.get("configmap", "prod-ledger").unwrap()["data"]["ledger.json"].take();
        let ledger = merged(
            serde_json::from_str(text.as_str().unwrap()).unwrap(),
            json!({"rejections": {"last": "2020-01-01T00:00:00Z"}}),
        );
        stage.patch("configmap", "prod-ledger", json!({"data": {"ledger.json": ledger.to_string()}}));
        stage.operator.start();
    }
}

#[test]
fn a_missing_secret_or_key_is_named_and_a_new_password_is_picked_up() {
    let stage = Stage::bare(Bed::new(), "single", &[], &[]);
    stage.add_database(json!({"credentialsSecret": {"name": "late"}}));
    stage.create(service("orders", json!({})));
    says(&stage.stalled("orders", "CredentialsMissing").message, &["/late does not exist"]);
    stage.create(merged(secret("late", ADMIN, ""), json!({"stringData": {"password": null}})));
    stage.wait_for("yss", "orders", "the key is named", |it| it["status"].to_string().contains("has no key password"));

    for (index, password) in ["a;b={c}'d $(e) 密码", " x=y] "].into_iter().enumerate() {
        stage.sim.ctl(&["password", ADMIN, password]);
        stage.patch("secret", "late", json!({"stringData": {"password": format!("{password}\r\n")}}));
        // One session was enough at rest, so a login shows that the Secret was read again.
        let before = stage.sim.calls().len();
        stage.sim.ctl(&["down", "db-1"]);
        stage.sim.ctl(&["up", "db-1"]);
        stage.run(&format!("s{index}"), json!({}));
        assert!(stage.sim.calls()[before..].iter().any(|call| call.procedure == "LOGIN" && call.error.is_none()));
    }
}

#[test]
fn the_server_is_verified_against_the_ca_secret() {
    let bed = Bed::new();
    let file = bed.cluster().dir().join(format!("{}.crt", bed.ns()));
    std::fs::write(&file, "the right CA\n").unwrap();
    let stage = Stage::bare(bed, "single", &["--ca", file.to_str().unwrap()], &[]);
    let ca = |text| json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "ca"}, "stringData": {"ca.crt": text}});
    stage.add_database(json!({"caSecret": {"name": "ca"}}));
    says(
        &stage.wait_condition("yasdb", "prod", "Stalled", "True", Some("CredentialsMissing")).message,
        &["/ca does not exist"],
    );
    stage.server_apply(ca("another CA\n"));
    stage.wait_condition("yasdb", "prod", "Ready", "False", Some("DatabaseUnreachable"));
    assert!(stage.sim.calls().iter().all(|call| call.error.is_some()));
    stage.server_apply(ca("the right CA\n"));
    stage.wait_condition("yasdb", "prod", "Ready", "True", None);
}

#[test]
fn the_password_is_in_no_argument_variable_or_file_of_a_worker() {
    let stage = Stage::bare(Bed::new(), "single", &[], &[]);
    stage.sim.ctl(&["password", ADMIN, "top-secret"]);
    stage.server_apply(secret("admin", ADMIN, "top-secret"));
    stage.add_database(json!({}));
    stage.run("orders", json!({}));
    let read = |path: String| std::fs::read_to_string(path).ok();
    let texts = stage.wait("a worker is read", || {
        let worker = *workers(&stage.operator).first()?;
        let environment = read(format!("/proc/{worker}/environ"))?;
        let ini = environment.split('\0').find_map(|it| it.strip_prefix("ODBCINI="));
        let ini = if through_client() { String::new() } else { read(ini?.into())? };
        Some([read(format!("/proc/{worker}/cmdline"))?, environment, ini])
    });
    assert_eq!([texts[0].contains("libyasim_client.so"), !texts[2].contains("URL")], [through_client(); 2]);
    assert!(!texts.concat().contains("top-secret"));
}

#[test]
fn a_mounted_instance_that_refuses_the_login_holds_up_no_other_and_locks_nothing() {
    let readings = ["--reading", "mount-login=wrong-password", "--reading", "failed-logins=per-standby"];
    let stage = Stage::new("standby", &readings);
    stage.stream("orders", json!({}));
    stage.sim.ctl(&["mount", "db-2"]);
    stage.wait_for("yasdb", "prod", "db-2 is named", |it| {
        it["status"]["instances"][1]["message"].to_string().contains("MOUNT")
    });
    stage.run("more", json!({}));
    stage.wait_condition("yasdb", "prod", "Ready", "True", None);
    stage.stays("one login was refused", || refused_logins(&stage) == 1);

    stage.sim.ctl(&["up", "db-2"]);
    stage.annotate("yasdb", "prod", "retry", "1");
    stage.run("near", json!({"placement": {"role": "Standby"}}));
    assert_eq!((refused_logins(&stage), stage.runs("orders-capture").len()), (1, 1));
}

#[test]
fn an_instance_that_is_not_open_is_tried_until_it_is() {
    let stage = Stage::new("single", &[]);
    stage.run("orders", json!({}));
    stage.sim.ctl(&["mount", "db-1"]);
    stage.wait_until("it is tried again and again", || refused_logins(&stage) > 3);
    stage.wait_condition("yasdb", "prod", "Ready", "False", Some("DatabaseUnreachable"));
    stage.sim.ctl(&["up", "db-1"]);
    stage.run("more", json!({}));
}

#[test]
fn a_login_that_comes_too_soon_after_a_failed_one_is_not_repeated_at_once() {
    let stage = Stage::bare(Bed::new(), "single", &[], &["--log-level", "debug"]);
    stage.sim.ctl(&["fault", "LOGIN", "--error", "2768", "--times", "100"]);
    stage.add_database(json!({}));
    says(&stage.wait_condition("yasdb", "prod", "Ready", "False", Some("CredentialsRejected")).message, &["YAS-02768"]);
    assert_no_more_refusals(&stage, 1, QUIET);
}

#[test]
fn a_role_that_is_granted_after_the_login_is_noticed() {
    let stage = Stage::bare(Bed::new(), "single", &[], &[]);
    stage.sim.sql("db-1", &format!("REVOKE YSTREAM_CAPTURE FROM {ADMIN}"));
    stage.add_database(json!({}));
    stage.create(service("orders", json!({})));
    says(&stage.stalled("orders", "PreflightFailed").message, &["GRANT YSTREAM_CAPTURE"]);
    stage.sim.sql("db-1", &format!("GRANT YSTREAM_CAPTURE TO {ADMIN}"));
    stage.annotate("yasdb", "prod", "retry", "1");
    stage.ready("orders");
    stage.assert_clean();
}

#[test]
fn a_wrong_password_in_a_secret_that_is_made_again_is_not_tried_again() {
    let mut stage = Stage::bare(Bed::new(), "single", &[], &["--log-level", "debug"]);
    stage.server_apply(secret("admin", ADMIN, "wrong-secret"));
    stage.add_database(json!({}));
    stage.wait_condition("yasdb", "prod", "Ready", "False", Some("CredentialsRejected"));
    for (terms, password) in [(2, "wrong-secret"), (3, "wrong-secret\n")] {
        stage.operator.kill();
        stage.delete("secret", "admin");
        stage.create(secret("admin", ADMIN, password));
        stage.operator.start();
        stage.wait_until("it leads again", || stage.operator.log().matches("leading").count() == terms);
        assert_no_more_refusals(&stage, 1, QUIET);
    }
}
