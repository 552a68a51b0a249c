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
        assert_eq!(findings(&desk), ["!NoLogging SALES.FAST"]);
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
    desk.sim.ctl(&["archive"]);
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
    for (user, expected) in [("Cdc\n", &[][..]), ("OTHER", &["!ConnectUser default/cdc"])] {
        desk.write(secret("cdc", user, "yasim"));
        assert_eq!(findings(&desk), expected);
    }
}

#[test]
fn swapped_keys_show_no_password_and_each_secret_gets_its_own_placeholder() {
    let desk = Desk::new("single", &[]);
    let swapped = |name: &str| json!({"name": name, "usernameKey": "password", "passwordKey": "username"});
    let hides = |password: &str| {
        let mut export = Command::new(OPERATOR);
        export.env_clear().current_dir(&desk.folder).args(["export", "-f", ".", desk.driver.0]).arg(&desk.driver.1);
        let checks = [&[][..], &["--sql"], &["-o", "json"]].map(|flags| desk.check(flags).exits(3));
        for ran in checks.into_iter().chain([export.output().unwrap().into()]) {
            assert!(!format!("{}{}", ran.out, ran.err).to_uppercase().contains(password), "{ran:?}");
        }
    };
    desk.write(secret("other", ADMIN, "hunter_1"));
    desk.write(database("prod", &desk.sim, json!({"credentialsSecret": swapped("other")})));
    hides("HUNTER_1");

    desk.write(database("prod", &desk.sim, json!({})));
    for (name, connect_user) in [("a", None), ("b", None), ("c", Some("CDC")), ("d", Some("*"))] {
        let login = format!("{name}-login");
        desk.write(secret(&login, "CDC", "hunter_2"));
        let capture = merged(capture(&[]), json!({"credentialsSecret": swapped(&login)}));
        desk.write(service(name, json!({"capture": capture, "connectUser": connect_user})));
    }
    hides("HUNTER_2");
    let script = desk.check(&["--sql"]);
    script.line(&["-- <client user> is the key password of Secret default/a-login"]);
    script.line(&["-- <client user 2> is the key password of Secret default/b-login"]);
    assert!(script.line(&["-- CREATE USER <client user 2> "]) < script.line(&["-- GRANT", "TO <client user 2>;"]));
}

fn live_statements(desk: &Desk) -> Vec<String> {
    let script = desk.check(&["--sql"]).out;
    script.lines().filter(|line| !line.is_empty() && !line.starts_with("-- ")).map(Into::into).collect()
}

#[test]
fn a_table_that_the_filter_leaves_out_gets_no_finding_and_no_sql() {
    let desk = Desk::new("single", &[]);
    for table in ["AUDIT_LOG", "FAST"] {
        desk.sim.ctl(&["table", "SALES", table, "--nologging"]);
    }
    let filtered = |filter: Value| {
        desk.write(service("orders", json!({"scope": {"tables": null, "schemas": ["SALES"], "clientFilter": filter}})));
    };
    filtered(json!({"exclude": ["SALES.AUDIT_*"]}));
    assert_eq!(findings(&desk), ["!NoLogging SALES.FAST"]);
    assert_eq!(live_statements(&desk), ["ALTER TABLE SALES.FAST LOGGING;"]);
    filtered(json!({"include": ["SALES.ORDER*"]}));
    desk.check(&[]).exits(0);
    filtered(json!({"include": ["SALES.ORDRE*"]}));
    desk.check(&[]).exits(3).line(&["blocking", "ClientFilter"]);
}

#[test]
fn key_only_logging_blocks_until_the_script_has_run_or_it_is_allowed() {
    let desk = Desk::new("single", &[]);
    desk.script(
        "ALTER DATABASE DROP SUPPLEMENTAL LOG DATA;\nALTER TABLE SALES.ORDERS ADD SUPPLEMENTAL LOG DATA (PRIMARY KEY) COLUMNS;",
    );
    desk.write(service("orders", json!({"allowFindings": ["KeyOnlyLogging"]})));
    desk.check(&[]).exits(0).line(&["allowed", "KeyOnlyLogging", "SALES.ORDERS"]);
    assert_eq!(live_statements(&desk), [""; 0]);

    desk.write(service("orders", json!({})));
    assert_eq!(findings(&desk), ["!KeyOnlyLogging SALES.ORDERS"]);
    let script = desk.check(&["--sql"]).out;
    assert_eq!(live_statements(&desk), [""; 0]);
    says(&script, &["while nothing writes"]);
    let held = script.lines().find(|line| line.starts_with("-- ALTER TABLE")).unwrap();
    desk.script(&held.trim_start_matches("-- ").replace("; ", ";\n"));
    desk.check(&[]).exits(0);

    desk.write(service("orders", json!({"scope": {"tables": null, "schemas": ["SALES"]}})));
    desk.script("ALTER TABLE SALES.CUSTOMERS ADD SUPPLEMENTAL LOG DATA (ALL) COLUMNS;");
    desk.check(&[]).exits(3).line(&["blocking", "FutureTables"]);
    assert_eq!(live_statements(&desk), ["ALTER DATABASE ADD SUPPLEMENTAL LOG DATA (ALL) COLUMNS;"]);
    desk.script(&desk.check(&["--sql"]).out);
    desk.check(&[]).exits(0);
}
