//! A database in mysql mode.

use serde_json::json;
use yasim_model::{ADMIN, CAPTURE_USER, PASSWORD, SYS};

use crate::harness::{Sim, code};

const SWITCH: &str = "ALTER SESSION SET COMPAT_VECTOR = yashan";

#[test]
fn double_quotes_make_a_string_until_the_session_switches() {
    let sim = Sim::start("--mode mysql");
    let session = sim.login_through_client(ADMIN).unwrap();
    session.call("CREATE('S')").unwrap();
    assert_eq!(
        session.query(r#"SELECT "TYPE", `TYPE`, 'a\'b' FROM V$YSTREAM_SERVER"#).unwrap(),
        [["TYPE", "API", "a'b"]]
    );
    assert_eq!(code(session.query("ALTER DATABASE SWITCHOVER")), 4209);

    session.query(SWITCH).unwrap();
    assert_eq!(session.value(r#"SELECT "TYPE" FROM V$YSTREAM_SERVER"#).unwrap(), "API");
    assert_eq!(code(session.query("ALTER DATABASE SWITCHOVER")), 2402);
    let other = sim.login_through_client(CAPTURE_USER).unwrap();
    assert_eq!(code(other.query(SWITCH)), 2213);
    assert_eq!(other.value(r#"SELECT "mysql" FROM DUAL"#).unwrap(), "mysql");
}

#[test]
fn the_empty_text_is_not_null() {
    let query = "SELECT NVL('', 'null') TEXT FROM DUAL";
    assert_eq!(Sim::start("").sql(query), json!([{"TEXT": "null"}]));
    assert_eq!(Sim::start("--mode mysql").sql(query), json!([{"TEXT": null}]));
}

#[test]
fn odbc_is_refused_before_the_login_or_gets_mysql_syntax() {
    let sim = Sim::start("--mode mysql");
    assert_eq!(code(sim.login(1, ADMIN, PASSWORD)), 4);
    assert!(sim.calls().is_empty());

    let sim = Sim::start("--mode mysql --reading mysql-odbc=connects");
    assert_eq!(sim.admin(1).value(r#"SELECT "TYPE" FROM DUAL"#).unwrap(), "TYPE");
}

#[test]
fn a_script_is_one_session_which_gets_no_help_with_case() {
    let sim = Sim::start("--mode mysql");
    let log = |table| format!("ALTER TABLE {table} ADD SUPPLEMENTAL LOG DATA (ALL) COLUMNS");
    assert_eq!(sim.script_code(SYS, &[&log("`sales`.`orders`")]), 4209);
    assert_eq!(sim.script_code(SYS, &[SWITCH, &log("sales.orders")]), 2012);
    sim.script(SYS, &[SWITCH, &log(r#""sales"."orders""#)]).unwrap();
    sim.sql(&log("HR.EMPLOYEES"));
    assert_eq!(sim.sql("SELECT COUNT(*) N FROM DBA_LOG_GROUPS WHERE OWNER IN ('sales', 'hr')"), json!([{"N": "2"}]));
}

#[test]
fn a_user_that_is_created_in_mysql_syntax_keeps_its_case_and_may_connect() {
    let sim = Sim::start("--mode mysql");
    sim.script(SYS, &["CREATE USER Ann IDENTIFIED BY 'yasim'"]).unwrap();
    assert_eq!(code(sim.login_through_client("Ann")), 2143);
    sim.login_through_client(r#""Ann""#).unwrap();
}

#[test]
fn entries_find_their_tables_as_the_readings_say() {
    for (readings, expected) in [
        ("", json!(["hr.employees"])),
        ("--reading mysql-dictionary=upper", json!(["SALES.ORDERS"])),
        ("--reading mysql-match=any-case", json!(["hr.employees", "sales.orders"])),
        ("--reading mysql-dictionary=upper --reading mysql-entries=lower", json!(["HR.EMPLOYEES", "SALES.ORDERS"])),
    ] {
        let sim = Sim::start(&format!("--mode mysql {readings}"));
        sim.sql("BEGIN DBMS_YSTREAM_ADM.CREATE('S'); END;");
        sim.sql(r#"BEGIN DBMS_YSTREAM_ADM.ADD_TABLES('S', 'sales.orders', '"hr"'); END;"#);
        assert_eq!(sim.service()["captures"], expected, "{readings}");
    }
}

#[test]
fn only_later_releases_parse_an_auto_increment_table() {
    for (release, parses) in [("23.4.7", false), ("23.5.1", false), ("23.4.14", true), ("23.5.4", true)] {
        let sim = Sim::start(&format!("--mode mysql --release {release}"));
        sim.ctl("table SHOP CARTS --auto-increment");
        sim.sql("BEGIN DBMS_YSTREAM_ADM.CREATE('S'); END;");
        assert_eq!(sim.service()["captures"].as_array().unwrap().contains(&json!("shop.carts")), parses, "{release}");
        let listed = sim.sql("SELECT TABLE_NAME FROM INFORMATION_SCHEMA.TABLES WHERE AUTO_INCREMENT IS NOT NULL");
        assert_eq!(listed, json!([{"TABLE_NAME": "carts"}]));
    }
}

#[test]
fn each_mode_refuses_the_tables_of_the_other() {
    assert!(Sim::start("--mode mysql").try_ctl(&["table", "HR", "T", "--type", "TAC"]).unwrap_err().contains("HEAP"));
    assert!(Sim::start("").try_ctl(&["table", "HR", "T", "--auto-increment"]).unwrap_err().contains("mysql mode"));
}
