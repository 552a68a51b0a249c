//! The operator's table lists, with odd names and filters, in Debezium's real filter.

use std::io::{Seek, Write};

use serde_json::{Value, json};
use testkit::process::output;

use super::{Shared, rig::Rig};

const TABLES: [(&str, &str); 14] = [
    ("SALES", "ORDERS"),
    ("SALES", "ORDERS2"),
    ("SALES", "A$B"),
    ("SALES", "A.B"),
    ("SALES", "AXB"),
    ("SALES", "a,b"),
    ("SALES", r"(x|y)\d*[?]{1}^+"),
    ("SALES", "${HOME}"),
    ("SALES", "订单 "),
    ("SALES", "AUDIT_LOG"),
    ("SALES", "audit_log2"),
    ("SALESX", "ORDERS"),
    ("S.L", "T"),
    ("SXL", "T"),
];

/// Each scope, and the places in [`TABLES`] of the tables that a client is to read.
fn cases() -> Vec<(Value, Vec<usize>)> {
    let quoted = |index: usize| format!("\"{}\".\"{}\"", TABLES[index].0, TABLES[index].1);
    let odd = vec![0, 2, 3, 5, 6, 7, 8, 12];
    let filtered = |filter: Value| json!({"schemas": ["SALES"], "clientFilter": filter});
    vec![
        (json!({"tables": odd.iter().copied().map(quoted).collect::<Vec<_>>()}), odd),
        (json!({"schemas": ["SALES", "\"S.L\""]}), (0..=10).chain([12]).collect()),
        (json!({"allTables": true}), (0..TABLES.len()).collect()),
        (
            filtered(json!({"exclude": ["SALES.AUDIT_*", "SALES.ORDERS", quoted(5), quoted(7)]})),
            vec![1, 2, 3, 4, 6, 8, 10],
        ),
        (filtered(json!({"include": ["SALES.A?B", "SALES.ORDER*"], "exclude": ["SALES.A$B"]})), vec![0, 1, 3, 4]),
    ]
}

pub fn run(shared: &Shared) {
    let rig = Rig::new(shared);
    let table = |index: &usize| json!({"owner": TABLES[*index].0, "name": TABLES[*index].1});
    let (mut lists, mut expected) = (Vec::new(), Vec::new());
    for (number, (mut scope, taken)) in cases().into_iter().enumerate() {
        // A null takes the usual table away.
        scope["tables"] = scope["tables"].take();
        rig.run(&format!("s{number}"), json!({"scope": scope, "preflight": "Warn"}));
        let settings = rig.get("configmap", &format!("s{number}-ystream")).expect("it is Ready");
        lists.push(settings["data"]["table.include.list"].clone());
        expected.push(Value::from_iter(taken.iter().map(table)));
    }

    let mut input = tempfile::tempfile().expect("there is room");
    let tables = Value::from_iter((0..TABLES.len()).map(|index| table(&index)));
    write!(input, "{}", json!({"lists": lists, "tables": tables}))
        .and_then(|()| input.rewind())
        .expect("there is room");
    let answer =
        output(shared.java.command("dev.ystream.tools.Filter").stdin(input)).expect("Debezium takes the lists");
    let taken: Vec<Value> = serde_json::from_str(&answer).expect("it is JSON");
    assert_eq!(taken, expected, "{lists:#?}");
    shared.passed("Debezium's filter takes just the tables that are meant, with odd names and filters");
}
