//! States of a real server that a healthy-looking database can be in.

use super::*;

/// The findings of the database and then of its service, each as `Check OBJECT`, with a `!` in front if it blocks.
fn findings(desk: &Desk) -> Vec<String> {
    let subjects = desk.check(&["-o", "json"]).json()["report"]["subjects"].take();
    let all = subjects.as_array().unwrap().iter().flat_map(|subject| subject["findings"].as_array().unwrap());
    let text = |it: &Value| it.as_str().unwrap().to_owned();
    all.map(|it| {
        format!("{}{} {}", if it["blocking"] == true { "!" } else { "" }, text(&it["check"]), text(&it["object"]))
    })
    .collect()
}

#[test]
fn a_container_database_and_recover_only_are_found() {
    let desk = Desk::new("standby", &["--release", "23.5.2", "--container"]);
    desk.sim.ctl(&["recover-only", "on"]);
    assert_eq!(findings(&desk), ["!ContainerDatabase CDB", "!RecoverOnly STANDBY_RECOVER_ONLY"]);
    desk.check(&[]).exits(3).line(&["db-2", "YAS-02491"]);
}

#[test]
fn a_nologging_table_is_found_and_tables_that_hold_no_rows_of_their_own_are_left_out() {
    for readings in READINGS {
        let desk = Desk::new("single", &readings);
        for (table, kind) in
            [("FAST", "--nologging"), ("SCRATCH", "--temporary"), ("PARTS", "--nested"), ("BIN$3042", "--recycled")]
        {
            desk.sim.ctl(&["table", "SALES", table, kind]);
        }
        for (table, kind) in [("SCRATCH", "--temporary"), ("PARTS", "--nested"), ("BIN$3043", "--recycled")] {
            desk.sim.ctl(&["table", "SALES", &format!("{table}2"), kind, "--virtual", "--encrypted"]);
        }
        desk.write(service("orders", json!({"scope": {"tables": null, "schemas": ["SALES"]}})));
        assert_eq!(findings(&desk), ["NoLogging SALES.FAST"]);
        desk.script(&desk.check(&["--sql"]).out);
        desk.check(&[]).exits(0);
    }
}

#[test]
fn nothing_is_asked_for_that_the_release_cannot_have() {
    for release in ["23.4.4", "23.4.7", "23.5.1", "23.5.2"] {
        let desk = Desk::new("standby", &["--release", release]);
        desk.write(service("orders", json!({})));
        let instances = desk.check(&["-o", "json"]).exits(0).json()["instances"].take();
        let statements = instances.as_array().unwrap().iter().flat_map(|it| it["statements"].as_array().unwrap());
        assert_eq!(statements.filter(|it| !it["error"].is_null()).collect::<Vec<_>>(), [&Value::Null; 0], "{release}");
    }
}

#[test]
fn a_standby_that_replays_nothing_and_a_primary_that_writes_nothing_are_named() {
    let desk = Desk::new("cascade", &[]);
    desk.script("BEGIN DBMS_YSTREAM_ADM.CREATE('FORGOTTEN'); END;");
    desk.write(service("orders", json!({})));
    desk.sim.ctl(&["spoil", "db-2", "need-repair"]);
    let ran = desk.check(&[]).exits(3);
    ran.line(&["db-3 gets its redo through db-2", "NEED REPAIR"]);
    desk.sim.ctl(&["heal", "db-2"]);
    desk.sim.ctl(&["spoil", "db-3", "redo-mismatch"]);
    let mismatch = "ALTER SYSTEM IGNORE STANDBY MISMATCHED REDO";
    desk.check(&[]).exits(3).line(&["db-3 is in REDO MISMATCH", mismatch]);
    desk.sim.sql("db-3", mismatch);
    desk.sim.ctl(&["spoil", "db-1", "abnormal"]);
    assert_eq!(findings(&desk), ["!Abnormal db-1"]);
    says(&desk.check(&["--sql"]).out, &["ABNORMAL", "FORGOTTEN", "\n-- ALTER DATABASE CONVERT TO NORMAL;\n"]);
    desk.script("ALTER DATABASE CONVERT TO NORMAL;");
    desk.check(&[]).exits(0);
}

#[test]
fn a_capture_secret_with_another_user_than_connect_user_is_found() {
    let desk = Desk::new("single", &[]);
    desk.write(service("orders", json!({"connectUser": "cdc", "capture": capture(&[])})));
    desk.check(&[]).exits(0).line(&["not checked: Secret default/cdc"]);
    for (user, expected) in [("Cdc\n", &[][..]), ("OTHER", &["ConnectUser OTHER"])] {
        desk.write(secret("cdc", user, "yasim"));
        assert_eq!(findings(&desk), expected);
    }
}
