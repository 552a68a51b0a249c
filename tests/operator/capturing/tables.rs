//! What preflight finds in a scope. The simulator's `captures` says whose rows really arrive.

use serde_json::json;

use super::*;

const NO_LOGGING: &str =
    "ALTER DATABASE DROP SUPPLEMENTAL LOG DATA; ALTER DATABASE DROP SUPPLEMENTAL LOG TABLE TYPE (HEAP, TAC)";

/// A table of schema ODD, the flag that spoils it, its check and its effect.
const SPOILED: [(&str, &str, &str, &str); 7] = [
    ("A", "--type=LSC", "TableType", "does not capture"),
    ("B", "--type=EXTERNAL", "TableType", "does not capture"),
    ("C", "--identity", "IdentityColumn", "no data is captured"),
    ("D", "--virtual", "VirtualColumn", "only its DDL"),
    ("E", "--encrypted", "Encrypted", "nothing is captured"),
    ("F", "--encrypted-column", "EncryptedColumn", "nothing is captured"),
    ("G", "--dictionary", "DictionaryEncoding", "nothing is captured"),
];

#[test]
fn a_table_that_cannot_be_captured_blocks_unless_it_is_left_out_or_accepted() {
    under_both_readings("single", &[], |stage| {
        for (table, flag, ..) in SPOILED {
            stage.sim.ctl(&["table", "ODD", table, flag]);
        }
        stage.sim.ctl(&["table", "ODD", "FINE", "--type=TAC"]);
        stage.sim.ctl(&["table", "MDSYS", "OWN", "--identity"]);
        let named = tables(&["A", "B", "C", "D", "E", "F", "G", "FINE"].map(|table| format!("odd.{table}")));
        stage.create(service("named", named.clone()));
        stage.run("warned", merged(named, json!({"preflight": "Warn"})));
        stage.create(service("schema", schemas(&["odd"])));
        stage.create(service("all", all_tables()));
        let filter = json!({"scope": {"clientFilter": {"exclude": ["odd.?"]}}});
        assert_eq!(stage.run("filtered", merged(schemas(&["odd"]), filter))["findings"], Value::Null);

        let blocking = SPOILED.map(|(table, _, check, _)| format!("!{check} ODD.{table}"));
        let findings = stage.finds("named", &blocking.each_ref().map(String::as_str));
        for (finding, (table, .., effect)) in items(&findings).iter().zip(SPOILED) {
            says(text(&finding["message"]), &[&format!("ODD.{table}"), effect]);
        }
        let line = stage.stalled("named", "PreflightFailed").message;
        says(&line, &["ODD.A", "1 of 7 findings"]);
        assert!(line.len() < 250, "{line}");
        for name in ["schema", "all"] {
            stage.finds(name, &blocking.each_ref().map(String::as_str));
            stage.stalled(name, "PreflightFailed");
        }
        stage.wait_condition("yss", "warned", "TablesCapturable", "False", Some("NotCapturable"));
        assert_eq!(stage.wait_event("warned", "NotCapturable").type_, "Warning");
        assert_eq!(items(&stage.gap("warned", "TableNotCaptured")["tables"]).len(), SPOILED.len());
        stage.wait_condition("yss", "filtered", "Complete", "True", Some("NoGaps"));
        assert_eq!(stage.stored("filtered").captures, ["ODD.FINE"]);
        assert_eq!(stage.history("named"), "");

        stage.fix(&findings);
        assert_eq!(stage.stored("filtered").captures, ["ODD.C", "ODD.D", "ODD.FINE"]);
        for finding in items(&findings).iter().filter(|finding| finding["sql"].is_null()) {
            says(text(&finding["message"]), &["rebuild it"]);
            stage.sim.ctl(&["table", "ODD", &text(&finding["object"])["ODD.".len()..]]);
        }
        for name in ["named", "schema", "all"] {
            stage.ready(name);
        }
        stage.wait_condition("yss", "named", "TablesCapturable", "True", None);
        assert_eq!(stage.stored("named").captures.len(), 8);
        stage.assert_clean();
    });
}

#[test]
fn a_name_that_does_not_exist_blocks_and_gets_a_suggestion() {
    let stage = watchful("single", &[]);
    stage.sim.ctl(&["table", "shop", "Items"]);
    stage.sim.ctl(&["table", "lower", "T"]);
    let scope = json!({"tables": ["shop.items", r#"SALES."orders""#, "SALES.LATER"], "schemas": ["lower"]});
    stage.create(service("orders", json!({"scope": scope})));
    let expected = [
        "!TableExists SALES.LATER",
        r#"!TableExists SALES."orders""#,
        "!TableExists SHOP.ITEMS",
        "!SchemaExists LOWER",
    ];
    let hints = [
        "add TableExists to spec.allowFindings",
        "mean 'SALES.ORDERS'?",
        r#"mean '"shop"."Items"'?"#,
        r#"mean '"lower"'?"#,
    ];
    for (finding, hint) in items(&stage.finds("orders", &expected)).iter().zip(hints) {
        says(text(&finding["message"]), &["nothing is captured", hint]);
    }
    stage.wait_condition("yss", "orders", "TablesCapturable", "False", None);
    stage.stalled("orders", "PreflightFailed");
    assert_eq!(stage.history("orders"), "");

    stage.edit("orders", json!({"scope": {"tables": [r#""shop"."Items""#, "SALES.LATER"], "schemas": [r#""lower""#]}}));
    stage.finds("orders", &expected[..1]);
    stage.edit("orders", json!({"allowFindings": ["TableExists"]}));
    stage.finds("orders", &["TableExists SALES.LATER"]);
    stage.ready("orders");
    stage.dba("CREATE TABLE SALES.LATER (ID INT)");
    stage.wait_condition("yss", "orders", "TablesCapturable", "True", None);
    assert_eq!(stage.stored("orders").captures, ["SALES.LATER", "lower.T", "shop.Items"]);
}

#[test]
fn a_schema_waits_for_the_databases_logging_which_takes_two_statements() {
    under_both_readings("single", &[], |stage| {
        stage.dba(NO_LOGGING);
        stage.sim.ctl(&["table", "HR", "COLUMNAR", "--type=TAC"]);
        stage.sim.ctl(&["table", "MDSYS", "OWN"]);
        stage.create(service("hr", schemas(&["HR"])));
        stage.create(service("all", all_tables()));
        let unlogged = ["!SupplementalLogging HR.COLUMNAR", "!SupplementalLogging HR.EMPLOYEES"];
        let findings = stage.finds("hr", &[&["!DatabaseLogging HR"], &unlogged[..]].concat());
        says(
            &stage.stalled("all", "PreflightFailed").message,
            &["4 table(s) in HR, SALES", "before the first service"],
        );

        let statements: Vec<_> = text(&findings[0]["sql"]).split("; ").collect();
        assert_eq!(statements.len(), 3);
        stage.dba(statements[0]);
        stage.dba(statements[1]);
        let findings = stage.finds("hr", &["!DatabaseLogging HR", unlogged[0]]);
        assert_eq!((text(&findings[0]["sql"]), stage.calls()), (statements[2], vec![]));
        stage.dba(statements[2]);
        for name in ["hr", "all"] {
            stage.ready(name);
            stage.wait_condition("yss", name, "TablesCapturable", "True", None);
        }
        assert_eq!(stage.stored("hr").captures, ["HR.COLUMNAR", "HR.EMPLOYEES"]);
    });
}

#[test]
fn a_noorder_sequence_is_found_on_a_cluster() {
    under_both_readings("cluster", &[], |stage| {
        stage.dba("CREATE SEQUENCE SALES.LOOSE; CREATE SEQUENCE SALES.STRICT ORDER; CREATE SEQUENCE HR.ELSEWHERE");
        stage.run("sales", schemas(&["SALES"]));
        stage.fix(&stage.finds("sales", &["SequenceOrder SALES.LOOSE"]));
        stage.annotate("yss", "sales", "retry", "1");
        stage.wait_condition("yss", "sales", "TablesCapturable", "True", None);
    });
}
