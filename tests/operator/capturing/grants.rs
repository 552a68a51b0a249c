//! The grants of `docs/preparing.md`, and what the lack of each costs.

use std::collections::BTreeSet;

use serde_json::json;

use super::*;

const USER: &str = "YSTREAM_OPERATOR";

/// The statements in the page's SQL blocks.
fn documented() -> Vec<&'static str> {
    let blocks = include_str!("../../../docs/preparing.md").split("```sql").skip(1);
    blocks.flat_map(|block| block.split("```").next().unwrap().lines()).filter(|line| line.ends_with(';')).collect()
}

/// A database prepared as the page says, less the statements that name one of `withheld`.
fn prepared(topology: &str, readings: &[&str], withheld: &[&str]) -> Stage {
    let stage = Stage::bare(Bed::new(), topology, readings, &["--preflight-interval", "1s"]);
    stage.dba("ALTER DATABASE DROP SUPPLEMENTAL LOG DATA; ALTER DATABASE DROP SUPPLEMENTAL LOG TABLE TYPE (HEAP, TAC)");
    let given =
        documented().into_iter().filter(|line| !withheld.iter().any(|view| line.contains(&format!(" SYS.{view} "))));
    given.for_each(|statement| stage.dba(statement));
    stage.server_apply(secret("admin", USER, "change me"));
    stage.server_apply(secret("cdc", "ORDERS_CLIENT", "change me"));
    stage.add_database(json!({}));
    stage
}

fn grant(stage: &Stage, view: &str) {
    stage.dba(&format!("GRANT SELECT ON {view} TO {USER}"));
}

#[test]
fn the_documented_grants_are_enough_and_none_is_spare() {
    for readings in READINGS {
        let stage = prepared("cluster-standby", &readings, &[]);
        let spec = json!({"connectUser": "orders_client", "placement": {"role": "Standby"}});
        stage.stream("orders", merged(spec, schemas(&["SALES"])));
        stage.wait_condition("yss", "orders", "TablesCapturable", "True", None);
        stage.edit("orders", merged(tables(&["HR.EMPLOYEES"]), json!({"parameters": {"parallelism": 2}})));
        stage.ready("orders");
        assert_eq!((stage.finds("orders", &[]), stage.finds("prod", &[])), (Value::Null, Value::Null));
        stage.drop_at_once();
        stage.delete("yss", "orders");
        stage.wait_gone("yss", "orders");
        assert_eq!(stage.truth("orders"), None);
        assert!(stage.sim.calls().iter().all(|call| call.user != USER || call.error.is_none()));

        let granted = documented()
            .into_iter()
            .filter_map(|line| line.strip_prefix("GRANT SELECT ON SYS.")?.strip_suffix(" TO YSTREAM_OPERATOR;"));
        let granted: BTreeSet<_> = granted.map(|view| view.replace("V_$", "V$")).collect();
        let state = stage.sim.state();
        let read = state.reads.keys().filter(|view| view.contains("V$") || view.starts_with("DBA_"));
        assert_eq!(read.cloned().collect::<BTreeSet<_>>(), granted);
    }
}

#[test]
fn a_client_s_grants_that_cannot_be_checked_block_nothing_and_the_findings_lead_to_a_client_that_starts() {
    let stage = prepared("single", &[], &["DBA_TAB_PRIVS"]);
    stage.dba("REVOKE SELECT ON SYS.V_$YSTREAM_SERVER FROM ORDERS_CLIENT");
    stage.run("orders", json!({"connectUser": "orders_client"}));
    let unknown = stage.finds("orders", &["NotChecked DBA_TAB_PRIVS"]);
    stage.wait_condition("yss", "orders", "TablesCapturable", "True", None);
    stage.finds("prod", &[]);

    stage.fix(&unknown);
    let lacking = stage.finds("orders", &["ConnectUser ORDERS_CLIENT"]);
    assert_eq!(lacking[0]["sql"], "GRANT SELECT ON SYS.V_$YSTREAM_SERVER TO ORDERS_CLIENT");
    stage.ready("orders");
    stage.edit("orders", json!({"capture": capture(&[])}));
    stage.wait_until("the client fails", || {
        stage.cluster().kubelet().log(stage.ns(), "orders-capture").contains("cannot read SYS.V_$YSTREAM_SERVER")
    });

    stage.fix(&lacking);
    stage.finds("orders", &[]);
    stage.flows("orders");
}

#[test]
fn without_the_views_that_confirm_a_scope_nothing_is_created() {
    let stage = prepared("single", &[], &["V_$DATABASE", "V_$YSTREAM_SERVER", "DBA_YSTREAM_TABLES"]);
    stage.create(service("orders", json!({"preflight": "Warn"})));
    let fix = format!("GRANT SELECT ANY DICTIONARY TO {USER}");
    says(&stage.stalled("orders", "MissingGrant").message, &[&fix]);
    grant(&stage, "V_$DATABASE");
    stage.stays_for(QUIET / 3, "it waits for the other", || {
        stage.stalled("orders", "MissingGrant").message.contains(&fix)
    });
    grant(&stage, "V_$YSTREAM_SERVER");
    says(&stage.stalled("orders", "PreflightFailed").message, &["DBA_YSTREAM_TABLES", &fix]);
    assert_eq!(stage.truth("orders"), None);
    stage.dba(&fix);
    stage.ready("orders");

    // Once it runs, the same lack stops nothing.
    let before = stage.sim.calls().len();
    stage.dba(&format!("REVOKE SELECT ANY DICTIONARY FROM {USER}"));
    says(&stage.stalled("orders", "MissingGrant").message, &["cannot be checked or changed", &fix]);
    grant(&stage, "DBA_YSTREAM_TABLES");
    stage.ready("orders");
    assert!(stage.sim.calls()[before..].iter().all(|call| call.procedure == "LOGIN"));
}

#[test]
fn a_check_that_cannot_be_made_blocks_if_it_could_hide_a_loss() {
    let views = [
        "DBA_TABLES",
        "DBA_USERS",
        "DBA_TAB_COLS",
        "DBA_LOG_GROUPS",
        "DBA_TAB_ENCRYPTED",
        "DBA_ENCRYPTED_COLUMNS",
        "DBA_SEQUENCES",
        "DBA_ROLE_PRIVS",
        "V_$ARCHIVED_LOG",
        "V_$YSTREAM_STAT",
        "V_$REPLICATION_STATUS",
        "GV_$INSTANCE",
        "V_$TRANSACTION",
        "GV_$TRANSACTION",
    ];
    let stage = prepared("cluster-standby", &[], &views);
    let not_checked = |name: &str, blocking: &[&str], others: &[&str]| {
        let mut expected: Vec<_> = blocking.iter().map(|view| format!("!NotChecked {view}")).collect();
        expected.extend(others.iter().map(|view| format!("NotChecked {view}")));
        stage.finds(name, &expected.iter().map(String::as_str).collect::<Vec<_>>())
    };
    stage.sim.ctl(&["table", "SALES", "COLUMNAR", "--type", "TAC"]);
    stage.create(service("orders", merged(tables(&["SALES.COLUMNAR"]), json!({"connectUser": "CDC"}))));
    not_checked("orders", &["DBA_TABLES"], &["DBA_USERS"]);
    says(&stage.stalled("orders", "PreflightFailed").message, &["GV$TRANSACTION", "1 of 2 findings"]);
    let condition = stage.wait_condition("yss", "orders", "TablesCapturable", "Unknown", Some("NotChecked"));
    says(&condition.message, &["could not be checked", "DBA_TABLES", "run: GRANT"]);
    stage.wait_condition("yasdb", "prod", "PrerequisitesMet", "False", None);
    grant(&stage, "GV_$TRANSACTION");
    not_checked("prod", &[], &["V$ARCHIVED_LOG", "V$YSTREAM_STAT", "V$REPLICATION_STATUS", "GV$INSTANCE"]);
    says(&stage.wait_condition("yasdb", "prod", "PrerequisitesMet", "True", None).message, &["1 of 4 findings"]);

    views[..2].iter().for_each(|view| grant(&stage, view));
    let columns = ["IDENTITY_COLUMN", "VIRTUAL_COLUMN", "COLUMN_ENCODING"].map(|it| format!("DBA_TAB_COLS.{it}"));
    let encryption = ["DBA_TAB_ENCRYPTED", "DBA_ENCRYPTED_COLUMNS"];
    let blocking = [&["DBA_LOG_GROUPS"], &columns.each_ref().map(String::as_str)[..], &encryption].concat();
    not_checked("orders", &blocking, &["DBA_SEQUENCES", "DBA_ROLE_PRIVS or DBA_SYS_PRIVS"]);
    views[2..].iter().for_each(|view| grant(&stage, view));
    stage.finds("orders", &["!SupplementalLogging SALES.COLUMNAR"]);
    stage.finds("prod", &[]);
    assert_eq!(stage.calls(), []);

    stage.dba(&format!("REVOKE SELECT ON DBA_USERS FROM {USER}"));
    stage.create(service("all", all_tables()));
    let unknown = "!NotChecked DBA_USERS.DATABASE_MAINTAINED";
    stage.finds("all", &[unknown, "!DatabaseLogging SALES", "!SupplementalLogging SALES.COLUMNAR"]);
}

#[test]
fn a_dictionary_that_stumbles_is_read_again_and_one_that_never_answers_blocks_only_a_new_service() {
    let stage = Stage::new("single", &["--reading", "virtual-column=absent"]);
    stage.wait_condition("yasdb", "prod", "PrerequisitesMet", "True", None);
    stage.sim.ctl(&["table", "SALES", "SECRETS", "--encrypted"]);
    stage.sim.ctl(&["fault", "SELECT", "--view", "DBA_TAB_ENCRYPTED", "--times", "2", "--error", "2050"]);
    stage.create(service("secrets", tables(&["SALES.SECRETS"])));
    stage.finds("secrets", &["!NotChecked DBA_TAB_COLS.VIRTUAL_COLUMN", "!Encrypted SALES.SECRETS"]);
    assert_eq!(stage.history("secrets"), "");
    stage.stream("orders", json!({"allowFindings": ["NotChecked"]}));

    stage.sim.ctl(&["fault", "SELECT", "--view", "DBA_TABLES", "--times", "1000", "--lose-answer"]);
    stage.create(service("late", json!({})));
    stage.finds("late", &["!NotChecked the dictionary"]);
    stage.finds("orders", &["NotChecked the dictionary"]);
    stage.finds("prod", &["NotChecked the dictionary"]);
    stage.wait_condition("yss", "orders", "Complete", "Unknown", Some("NotChecked"));
    stage.flows("orders");
    assert_eq!(stage.history("late"), "");
    stage.sim.ctl(&["fault", "clear"]);
    stage.finds("orders", &["NotChecked DBA_TAB_COLS.VIRTUAL_COLUMN"]);
}
