//! What is particular to mysql mode. With `YSTREAM_TEST_MODE=mysql`, other tests run in that mode too.

use std::process::Command;

use testkit::workspace;

use super::*;

fn in_mysql_mode(sim_flags: &[&str], database: Value) -> Stage {
    let library = workspace::client_library();
    let flags = ["--client-library", library.to_str().unwrap(), "--preflight-interval", "1s"];
    let stage = Stage::bare(Bed::new(), "single", &[&["--mode", "mysql"], sim_flags].concat(), &flags);
    stage.add_database(database);
    stage
}

fn captured(stage: &Stage, name: &str) -> String {
    let mut names: Vec<_> = stage.stored(name).captures.iter().map(|name| name.to_lowercase()).collect();
    names.sort();
    names.join(" ")
}

fn names_match_in_any_case(dictionary: &str, matching: &str, entries: &str) {
    let readings = [
        format!("--reading=mysql-dictionary={dictionary}"),
        format!("--reading=mysql-match={matching}"),
        format!("--reading=mysql-entries={entries}"),
    ];
    let tenants = json!({"tenants": [{"namespaces": ["*"], "schemas": ["\"sales\"", "hr"]}]});
    let stage = in_mysql_mode(&readings.each_ref().map(String::as_str), tenants);
    let filter = json!({"exclude": ["\"sales\".\"Cust*\""]});
    let scope =
        json!({"tables": ["Sales.Orders", "\"SALES\".\"customers\""], "schemas": ["\"Hr\""], "clientFilter": filter});
    stage.stream("orders", json!({"scope": scope}));
    assert_eq!(captured(&stage, "orders"), "hr.employees sales.customers sales.orders");
    assert_eq!(stage.status("yasdb", "prod")["mode"], "mysql");
    stage.wait_condition("yss", "orders", "Complete", "True", None);
    let included = names::included(&stage, "orders");
    assert_eq!(["sales.orders", "hr.employees", "sales.customers"].map(included), [true, true, false]);

    stage.edit("orders", json!({"scope": {"tables": ["SALES.\"orders\"", "sales.CUSTOMERS"], "schemas": ["HR"]}}));
    stage.ready("orders");
    assert_eq!(stage.history("orders"), "CREATE ADD_TABLES SET_PARAMETER START TEST");
    stage.edit("orders", json!({"scope": {"tables": ["sales.orders"], "schemas": null, "clientFilter": null}}));
    stage.ready("orders");
    assert_eq!(captured(&stage, "orders"), "sales.orders");
    stage.assert_quiet();
    stage.assert_clean();
}

#[test]
fn names_match_in_any_case_however_the_database_spells_and_compares_them() {
    std::thread::scope(|scope| {
        for dictionary in ["lower", "upper"] {
            for (matching, entries) in [("exact", "as-given"), ("any-case", "as-given"), ("exact", "lower")] {
                scope.spawn(move || names_match_in_any_case(dictionary, matching, entries));
            }
        }
    });
}

#[test]
fn a_table_that_comes_later_is_captured_and_so_is_the_heartbeat() {
    for dictionary in ["mysql-dictionary=lower", "mysql-dictionary=upper"] {
        let stage =
            in_mysql_mode(&["--reading", dictionary], json!({"heartbeat": {"table": "sales.beat", "interval": "1s"}}));
        let missing = stage.finds("prod", &["Heartbeat SALES.BEAT"]);
        let patch = json!({"heartbeat": true, "allowFindings": ["TableExists"], "scope": {"tables": ["sales.later"]}});
        stage.run("orders", patch);
        stage.fix(&missing);
        stage.sim.ctl(&["table", "SALES", "LATER"]);
        stage.wait_condition("yasdb", "prod", "HeartbeatHealthy", "True", None);
        assert_eq!(captured(&stage, "orders"), "sales.beat sales.later");
    }
}

#[test]
fn connect_user_keeps_its_case_and_admits_no_namesake() {
    for reading in ["connect-user=installation", "connect-user=session"] {
        let stage = in_mysql_mode(&["--reading", reading], json!({}));
        stage.dba(
            r#"CREATE USER "cdc" IDENTIFIED BY yasim; GRANT CREATE SESSION TO "cdc"; GRANT YSTREAM_CAPTURE TO "cdc""#,
        );
        stage.dba(r#"GRANT SELECT_CATALOG_ROLE TO "cdc""#);
        stage.create(service("other", json!({"connectUser": "cdc", "capture": capture(&[])})));
        says(
            &stage.stalled("other", "PreflightFailed").message,
            &[r#"only connectUser "cdc" may attach"#, "the user CDC"],
        );

        stage.create(secret("lower", "\"cdc\"", "yasim"));
        stage.stream("orders", json!({"connectUser": "cdc", "capture": {"credentialsSecret": {"name": "lower"}}}));
        assert_eq!(stage.stored("orders").connect_user.as_deref(), Some("cdc"));
    }
}

#[test]
fn an_auto_increment_table_blocks_where_it_is_not_parsed_and_elsewhere_names_the_targets() {
    let old = in_mysql_mode(&["--release", "23.4.7", "--reading", "information-schema=mysql-syntax"], json!({}));
    old.sim.ctl(&["table", "SALES", "ITEMS", "--auto-increment"]);
    old.create(service("orders", schemas(&["sales"])));
    old.finds("orders", &["!AutoIncrement SALES.ITEMS"]);
    old.stalled("orders", "PreflightFailed");
    assert_eq!(old.calls(), []);

    let new = in_mysql_mode(&["--release", "23.4.14"], json!({}));
    new.sim.ctl(&["table", "SALES", "ITEMS", "--auto-increment"]);
    new.stream("orders", schemas(&["sales"]));
    says(
        text(&new.finds("orders", &["AutoIncrement SALES.ITEMS"])[0]["message"]),
        &["only if the changes go to MySQL"],
    );
    new.wait_condition("yss", "orders", "Complete", "True", None);
    new.wait_condition("yss", "orders", "TablesCapturable", "True", None);
}

#[test]
fn an_auto_increment_table_that_comes_later_opens_a_gap() {
    let stage = in_mysql_mode(&["--release", "23.4.7"], json!({}));
    stage.stream("orders", schemas(&["sales"]));
    stage.sim.ctl(&["table", "SALES", "ITEMS", "--auto-increment"]);
    assert_eq!(stage.gap("orders", "TableNotCaptured")["tables"], json!(["SALES.ITEMS"]));
}

#[test]
fn a_table_that_the_view_hides_is_not_taken_to_have_no_auto_increment_column() {
    let stage = in_mysql_mode(&["--release", "23.4.7", "--reading", "information-rows=readable"], json!({}));
    stage.create(service("orders", json!({})));
    stage.fix(&stage.finds("orders", &["!NotChecked INFORMATION_SCHEMA.TABLES"]));
    stage.ready("orders");
}

#[test]
fn a_service_made_by_hand_is_exported_and_adopted_and_an_entry_in_another_case_opens_a_gap() {
    let stage = in_mysql_mode(&[], json!({}));
    stage.by_hand("db-1", "CREATE('FEED')");
    stage.by_hand("db-1", r#"ADD_TABLES('FEED', '"sales"."orders",sales.customers', NULL)"#);
    stage.by_hand("db-1", "START('FEED')");
    stage.wait_condition("yasdb", "prod", "Ready", "True", None);
    let mut export = Command::new(OPERATOR);
    export.args(["export", "--database", &format!("{}/prod", stage.ns()), "--client-library"]);
    let output = export.arg(workspace::client_library()).env("KUBECONFIG", stage.cluster().kubeconfig()).output();
    let manifest = String::from_utf8(output.unwrap().stdout).unwrap();
    says(&manifest, &["- sales.customers\n", "- sales.orders\n"]);

    stage.apply(&manifest);
    stage.ready("feed");
    assert_eq!((stage.calls(), captured(&stage, "feed")), (vec![], "sales.orders".into()));
    let doubt = stage.finds("feed", &["NotChecked DBA_YSTREAM_TABLES"]);
    let message = text(&doubt[0]["message"]);
    says(message, &[r#"lists SALES.CUSTOMERS, but the dictionary has "sales"."customers""#]);
    let fix = &message[message.find("BEGIN ").unwrap()..message.find(" Then start").unwrap()];
    assert_eq!(stage.gap("feed", "TableNotCaptured")["tables"], json!(["SALES.CUSTOMERS"]));

    stage.edit("feed", json!({"state": "Stopped"}));
    stage.wait_condition("yss", "feed", "Started", "False", None);
    stage.sim.sql("db-1", fix);
    stage.edit("feed", json!({"state": "Running"}));
    stage.finds("feed", &[]);
    assert_eq!(captured(&stage, "feed"), "sales.customers sales.orders");
    stage.wait_for("yss", "feed", "the gap has an end, and stays", |it| it["status"]["gaps"][0]["toScn"].is_string());
}

#[test]
fn through_odbc_no_call_is_made_and_the_c_client_is_named() {
    for parameter in ["compat-parameter=listed", "compat-parameter=absent"] {
        let driver = workspace::odbc_driver();
        let flags = ["--mode", "mysql", "--reading", "mysql-odbc=connects", "--reading", parameter];
        let stage = Stage::bare(Bed::new(), "single", &flags, &["--odbc-driver", driver.to_str().unwrap()]);
        stage.add_database(json!({}));
        stage.create(service("orders", json!({})));
        says(&stage.stalled("orders", "DriverMissing").message, &["mysql mode", "C client", "--client-library"]);
        stage.wait_for("yasdb", "prod", "it has the mode", |it| it["status"]["mode"] == "mysql");
        assert_eq!(stage.calls(), []);
    }
}

#[test]
fn an_odbc_driver_that_refuses_the_mode_gets_the_same_advice() {
    let driver = workspace::odbc_driver();
    let stage = Stage::bare(Bed::new(), "single", &["--mode", "mysql"], &["--odbc-driver", driver.to_str().unwrap()]);
    stage.add_database(json!({}));
    says(&stage.wait_condition("yasdb", "prod", "Stalled", "True", None).message, &["mysql mode", "C client"]);
}

#[test]
fn without_alter_session_no_call_is_made_and_the_grant_is_named() {
    let library = workspace::client_library();
    let stage =
        Stage::bare(Bed::new(), "single", &["--mode", "mysql"], &["--client-library", library.to_str().unwrap()]);
    stage.dba("REVOKE ALTER SESSION FROM YSTREAM_ADMIN");
    stage.add_database(json!({}));
    stage.create(service("orders", json!({})));
    says(&stage.stalled("orders", "MissingGrant").message, &["run: GRANT ALTER SESSION TO YSTREAM_ADMIN"]);
    assert_eq!(stage.calls(), []);
    stage.fix(&stage.finds("prod", &["!ViewGrant YSTREAM_ADMIN"]));
    stage.ready("orders");
}
