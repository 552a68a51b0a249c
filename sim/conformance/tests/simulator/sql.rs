//! Queries, grants and a DBA's statements.

use serde_json::json;
use yasim_conformance::Session;
use yasim_model::{ADMIN, CAPTURE_USER, PASSWORD};

use crate::harness::{Sim, code};

#[test]
fn a_wrong_column_fails_quoted_or_not() {
    let sim = Sim::start("");
    let session = sim.admin(1);
    assert_eq!(session.value(r#"SELECT "DATABASE_ROLE" FROM SYS.V$DATABASE"#).unwrap(), "PRIMARY");
    assert_eq!(code(session.query("SELECT ROLE FROM V$DATABASE")), 4243);
    assert_eq!(code(session.query(r#"SELECT "ROLE" FROM V$DATABASE"#)), 4243);
    assert_eq!(code(session.query("SELECT * FROM SESSION_PRIVS")), 2012);
    assert_eq!(code(session.query("SELECT * FROM sqlite_master")), 2012);
    assert_eq!(code(session.query("WITH A AS (SELECT 1 FROM DUAL) DELETE FROM DUAL")), 4209);
    assert_eq!(code(session.query("SELECT 'open FROM DUAL")), 4209);
}

#[test]
fn archives_add_up_by_thread() {
    let sim = Sim::start("--topology cluster --archive-every 0");
    sim.admin(1).call("CREATE('S')").unwrap();
    sim.ctl("archive --bytes 8192");
    sim.ctl("archive --bytes 4096");
    let sql = "select a.thread#, max(a.SEQUENCE#) last, sum(blocks * block_size) from v$archived_log a \
               where deleted in ('NO') group by a.thread# order by 1";
    assert_eq!(sim.admin(2).query(sql).unwrap(), [["1", "2", "12288"], ["2", "2", "12288"]]);
    assert_eq!(sim.state()["nodes"][0]["archive_bytes"], 24576);
}

#[test]
fn a_value_longer_than_the_buffer_arrives_whole() {
    let text = "订单".repeat(2000);
    let rows = Sim::start("").admin(1).query(&format!("SELECT '{text}', NULL, 1 FROM DUAL"));
    assert_eq!(rows.unwrap(), [[&*text, "", "1"]]);
}

#[test]
fn ten_thousand_tables_can_be_listed_and_joined() {
    let sim = Sim::start("");
    sim.ctl("tables BIG 10000");
    let session = sim.admin(1);
    session.call("CREATE('S')").unwrap();
    let names: Vec<_> = (1..=10_001).map(|number| format!("BIG.T{number:05}")).collect();
    for batch in names.chunks(350) {
        session.call(&format!("ADD_TABLES('S', '{}', NULL)", batch.join(","))).unwrap();
    }
    let missing = "SELECT Y.TABLE_NAME FROM DBA_YSTREAM_TABLES Y WHERE NOT EXISTS \
                   (SELECT 1 FROM DBA_TAB_COLS C WHERE C.OWNER = Y.SCHEMA AND C.TABLE_NAME = Y.TABLE_NAME)";
    assert_eq!(session.column(missing).unwrap(), ["T10001"]);
    sim.ctl("table BIG T10001");
    assert!(session.column(missing).unwrap().is_empty());
}

#[test]
fn a_view_without_its_grant_does_not_exist() {
    let sim = Sim::start("");
    let login = || sim.login(1, CAPTURE_USER, PASSWORD).unwrap();
    let can_read = |session: &Session| {
        ["V$DATABASE", "DBA_TABLES"].map(|view| session.query(&format!("SELECT * FROM {view}")).is_ok())
    };
    sim.sql("REVOKE SELECT ON SYS.V_$DATABASE FROM cdc");
    let (session, readable) = (login(), || can_read(&login()));
    assert!(!sim.admin(1).query("SELECT * FROM DBA_TABLES").unwrap().is_empty());
    assert_eq!(readable(), [false, false]);
    assert!(session.query("SELECT * FROM ALL_TABLES").unwrap().is_empty());
    sim.sql("GRANT SELECT_CATALOG_ROLE TO cdc");
    // A role counts from the next login, and a privilege at once.
    assert_eq!((readable(), can_read(&session)), ([true, false], [false, false]));
    sim.sql("GRANT SELECT ANY DICTIONARY TO cdc");
    assert_eq!((readable(), can_read(&session)), ([true, true], [true, true]));
    sim.sql("REVOKE SELECT ANY DICTIONARY, SELECT_CATALOG_ROLE, YSTREAM_CAPTURE FROM cdc");
    sim.sql("GRANT SELECT ON SYS.V_$DATABASE TO cdc");
    assert_eq!(readable(), [true, false]);
    assert_eq!(code(session.call("CREATE('S')")), 2213);
}

#[test]
fn ten_failed_logins_lock_an_account_until_a_dba_unlocks_it() {
    let sim = Sim::start("");
    for _ in 0..10 {
        assert_eq!(code(sim.login(1, ADMIN, "mistaken")), 2143);
    }
    assert_eq!(code(sim.login(1, ADMIN, PASSWORD)), 2193);
    sim.sql("ALTER USER ystream_admin ACCOUNT UNLOCK");
    assert!(sim.login(1, ADMIN, PASSWORD).is_ok());
    assert!(!sim.ctl("calls").contains("mistaken"));
}

#[test]
fn a_new_user_needs_create_session() {
    let sim = Sim::start("");
    sim.sql("CREATE USER ann IDENTIFIED BY Secret1");
    assert_eq!(code(sim.login(1, "ann", "Secret1")), 2245);
    sim.sql("GRANT CONNECT TO ann");
    assert!(sim.login(1, "ann", "Secret1").is_ok());
}

#[test]
fn database_logging_cannot_be_enabled_once_a_service_exists() {
    let sim = Sim::start("");
    let session = sim.admin(1);
    let fixes = [
        "ALTER DATABASE ADD SUPPLEMENTAL LOG DATA (ALL) COLUMNS",
        "ALTER DATABASE ADD SUPPLEMENTAL LOG TABLE TYPE (HEAP)",
    ];
    sim.sql("ALTER DATABASE DROP SUPPLEMENTAL LOG DATA");
    sim.sql("ALTER DATABASE DROP SUPPLEMENTAL LOG TABLE TYPE (HEAP, TAC)");
    session.call("CREATE('S')").unwrap();
    assert_eq!(fixes.map(|fix| code(session.query(fix))), [2751, 2751]);
    sim.sql("ALTER TABLE hr.employees ADD SUPPLEMENTAL LOG DATA (PRIMARY KEY) COLUMNS");
    assert_eq!(sim.service()["captures"], json!(["HR.EMPLOYEES"]));

    session.call("DROP('S')").unwrap();
    assert_eq!(fixes.map(|fix| session.query(fix).is_ok()), [true, true]);
    let shown = sim.sql("SELECT SUPPLEMENTAL_LOG_DATA_ALL a, SUPPLEMENTAL_LOG_TABLE_TYPE t FROM V$DATABASE");
    assert_eq!(shown, json!([{"A": "YES", "T": "HEAP"}]));
}

#[test]
fn the_views_tell_all_columns_from_the_key() {
    let sim = Sim::start("");
    let database = "SELECT SUPPLEMENTAL_LOG_DATA_PK k, SUPPLEMENTAL_LOG_DATA_ALL a FROM V$DATABASE";
    assert_eq!(sim.sql(database), json!([{"K": "NO", "A": "YES"}]));
    sim.sql("ALTER DATABASE DROP SUPPLEMENTAL LOG DATA");
    sim.sql("ALTER DATABASE ADD SUPPLEMENTAL LOG DATA (PRIMARY KEY) COLUMNS");
    assert_eq!(sim.sql(database), json!([{"K": "YES", "A": "NO"}]));

    sim.sql("ALTER TABLE hr.employees ADD SUPPLEMENTAL LOG DATA (PRIMARY KEY) COLUMNS");
    sim.sql("ALTER TABLE sales.orders ADD SUPPLEMENTAL LOG DATA (ALL) COLUMNS");
    let whole = sim.sql("SELECT TABLE_NAME t FROM DBA_LOG_GROUPS WHERE LOG_GROUP_TYPE LIKE 'ALL%'");
    assert_eq!(whole, json!([{"T": "ORDERS"}]));
}

#[test]
fn a_table_that_is_made_again_without_logging_is_not_captured() {
    let sim = Sim::start("");
    let session = sim.admin(1);
    session.call("CREATE('S')").unwrap();
    session.call("ADD_TABLES('S', 'HR.EMPLOYEES', '')").unwrap();
    session.call("START('S')").unwrap();
    sim.sql("DROP TABLE hr.employees");
    sim.sql("CREATE TABLE hr.employees (ID INT PRIMARY KEY) NOLOGGING");
    assert_eq!(sim.service()["captures"], json!([]));
    sim.sql("ALTER TABLE hr.employees LOGGING");
    assert_eq!(sim.service()["captures"], json!(["HR.EMPLOYEES"]));
}

#[test]
fn an_open_transaction_shows_its_session() {
    let sim = Sim::start("");
    let open = "SELECT SID FROM GV$TRANSACTION WHERE STATUS = 'OPEN'";
    sim.ctl("transaction open");
    sim.ctl("transaction open");
    assert_eq!(sim.sql(open), json!([{"SID": "41"}, {"SID": "42"}]));
    sim.ctl("transaction close");
    assert_eq!(sim.sql(open), json!([]));
}

#[test]
fn the_other_cures_show_in_the_views() {
    let sim = Sim::start("");
    sim.ctl("sequence SALES numbers");
    sim.sql(r#"ALTER SEQUENCE SALES."numbers" ORDER"#);
    sim.sql("ALTER SYSTEM SET STREAM_POOL_SIZE = 512M");
    let sql = "SELECT ORDER_FLAG FROM DBA_SEQUENCES UNION ALL \
               SELECT VALUE FROM V$PARAMETER WHERE NAME = 'STREAM_POOL_SIZE'";
    assert_eq!(sim.admin(1).column(sql).unwrap(), ["Y", "512M"]);
}

#[test]
fn a_shared_nothing_deployment_has_a_group_and_no_ystream() {
    let sim = Sim::start("--topology isc");
    let session = sim.admin(1);
    assert_ne!(session.value("SELECT USERENV('GROUP_ID') FROM DUAL").unwrap(), "0");
    assert_eq!(code(session.call("CREATE('S')")), 4243);
}

#[test]
fn a_release_has_only_its_own_features() {
    for (release, has) in [("23.4.4", [false; 3]), ("23.4.7", [true, true, false]), ("23.5.1", [false, false, true])] {
        let sim = Sim::start(&format!("--release {release}"));
        let statements = [
            "GRANT SELECT ANY DICTIONARY TO CDC",
            "SELECT VIRTUAL_COLUMN FROM DBA_TAB_COLS",
            "SELECT CDB FROM V$DATABASE",
        ];
        assert_eq!(statements.map(|it| sim.try_ctl(&["sql", "db-1", it]).is_ok()), has, "{release}");
    }
}

#[test]
fn a_reserved_word_is_a_name_only_in_quotes() {
    let sim = Sim::start("");
    sim.ctl("table SALES START");
    assert!(sim.try_ctl(&["sql", "db-1", "ALTER TABLE SALES.START NOLOGGING"]).unwrap_err().contains("YAS-042"));
    sim.sql(r#"ALTER TABLE SALES."START" NOLOGGING"#);
    assert_eq!(sim.admin(1).column("SELECT TABLE_NAME FROM DBA_TABLES WHERE LOGGING = 'N'").unwrap(), ["START"]);
}
