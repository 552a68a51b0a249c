//! The heartbeat statements, as a DBA and another user run them.

use serde_json::json;

use crate::harness::{Sim, code};

pub fn prepare(sim: &Sim, table: &str) {
    sim.sql(&format!("CREATE TABLE {table} (ID INTEGER PRIMARY KEY, BEAT_AT TIMESTAMP)"));
    sim.sql(&format!("INSERT INTO {table} (ID, BEAT_AT) VALUES (1, SYSTIMESTAMP)"));
    sim.sql("COMMIT");
    sim.sql(&format!("ALTER TABLE {table} ADD SUPPLEMENTAL LOG DATA (ALL) COLUMNS"));
}

pub fn update(table: &str) -> String {
    format!("UPDATE {table} SET BEAT_AT = SYSTIMESTAMP WHERE ID = 1")
}

#[test]
fn each_statement_needs_its_grant_whatever_the_table_is_called() {
    let sim = Sim::start("");
    sim.sql(r#"CREATE USER "o.ps" IDENTIFIED BY secret"#);
    let session = sim.admin(1);
    for table in ["HR.BEAT", r#""o.ps"."beat 心跳""#, "HR.USER_BEAT", "SYS.BEAT"] {
        let select = format!("SELECT ID, TO_CHAR(BEAT_AT, 'YYYY-MM-DD HH24:MI:SS.FF6') FROM {table} WHERE ID = 1");
        prepare(&sim, table);
        assert_eq!([code(session.query(&select)), code(session.query(&update(table)))], [2012; 2]);
        sim.sql(&format!("GRANT SELECT ON {table} TO YSTREAM_ADMIN"));
        assert_eq!(session.value(&select).unwrap(), "1");
        assert_eq!(code(session.query(&update(table))), 2213);
        sim.sql(&format!("GRANT UPDATE ON {table} TO YSTREAM_ADMIN"));
        session.query(&update(table)).unwrap();
        sim.sql(&format!("REVOKE SELECT ON {table} FROM YSTREAM_ADMIN"));
        assert_eq!(code(session.query(&select)), 2213);
        sim.sql(&format!("DROP TABLE {table}"));
        assert_eq!(code(session.query(&update(table))), 2012);
    }
}

#[test]
fn a_missing_schema_or_column_is_refused() {
    let sim = Sim::start("");
    let refusal = |statement: &str| sim.try_ctl(&["sql", "db-1", statement]).unwrap_err();
    assert!(refusal("CREATE TABLE OPS.BEAT (ID INTEGER PRIMARY KEY, BEAT_AT TIMESTAMP)").contains("YAS-02010"));
    assert!(refusal(&update("SALES.ORDERS")).contains("YAS-04243"));
}

#[test]
fn updates_are_counted_apart_from_calls_and_a_fault_can_strike_one() {
    let sim = Sim::start("--topology cluster");
    prepare(&sim, "HR.BEAT");
    sim.sql("GRANT UPDATE ON HR.BEAT TO YSTREAM_ADMIN");
    sim.ctl("fault UPDATE --error 2050");
    let session = sim.admin(2);
    assert_eq!(code(session.query(&update("HR.BEAT"))), 2050);
    session.query(&update("HR.BEAT")).unwrap();
    let state = sim.state();
    assert_eq!((&state["updates"], &state["last_update"]), (&json!(1), &json!("db-2")));
    assert!(sim.calls().iter().all(|call| call["procedure"] == "LOGIN"));
}
