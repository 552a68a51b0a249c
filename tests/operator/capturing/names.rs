//! Names as people write them, and lists as long as they get.

use std::collections::BTreeSet;

use fancy_regex::Regex;
use serde_json::json;
use testkit::operator::in_mysql_mode;

use super::*;

/// As written, and the schema and table that it means.
const NAMES: [(&str, &str, &str); 8] = [
    ("销售.订单", "销售", "订单"),
    ("app$1.log#2", "APP$1", "LOG#2"),
    (r#""sales"."Order Items""#, "sales", "Order Items"),
    (r#"odd."a,b""#, "ODD", "a,b"),
    (r#""x.y"."z.(*)""#, "x.y", "z.(*)"),
    (r#"odd." it's $(A) ""#, "ODD", " it's $(A) "),
    ("\u{3000} sales . orders\t\n", "SALES", "ORDERS"),
    ("odd.order", "ODD", "ORDER"),
];

/// Reads the ConfigMap's `table.include.list` as Debezium does: split at commas, trimmed, matched whole. Only mysql mode
/// needs the case to be ignored.
pub fn included(stage: &Stage, name: &str) -> impl Fn(&str) -> bool + use<> {
    let settings = stage.get("configmap", &format!("{name}-ystream")).unwrap();
    let entries: Vec<_> = text(&settings["data"]["table.include.list"]).split(',').map(str::trim).collect();
    let flags = if in_mysql_mode() { "(?i)" } else { "" };
    let all = Regex::new(&format!("{flags}^(?:{})$", entries.join("|"))).unwrap();
    move |table| all.is_match(table).unwrap()
}

/// The tables that the operator has sent to ADD_TABLES, each list checked for its length.
fn sent(stage: &Stage) -> usize {
    let adds = stage.calls().into_iter().filter(|call| call.procedure == "ADD_TABLES");
    let lists: Vec<_> = adds.filter_map(|call| call.args[1].clone()).collect();
    assert!(lists.iter().all(|list| list.len() < 4096));
    lists.iter().map(|list| list.split(',').count()).sum()
}

fn numbered(schema: &str, count: usize) -> Vec<String> {
    (1..=count).map(|number| format!("{schema}.T{number:05}")).collect()
}

#[test]
fn awkward_names_survive_the_call_the_read_back_and_the_debezium_expression() {
    under_both_readings("single", &[], |stage| {
        stage.dba("ALTER DATABASE DROP SUPPLEMENTAL LOG DATA");
        for (_, schema, table) in NAMES {
            stage.sim.ctl(&["table", schema, table]);
        }
        stage.sim.ctl(&["table", "人事, 部", "T", "--logging"]);
        let scope = json!({"tables": NAMES.map(|(written, ..)| written), "schemas": [r#" "人事, 部" "#]});
        stage.apply(&service("orders", json!({"scope": scope, "allowFindings": ["FutureTables"]})).to_string());
        stage.stalled("orders", "PreflightFailed");
        stage.fix(&stage.status("yss", "orders")["findings"]);
        stage.ready("orders");
        stage.wait_condition("yss", "orders", "TablesCapturable", "True", None);

        let mut meant = BTreeSet::from(NAMES.map(|(_, schema, table)| format!("{schema}.{table}")));
        meant.insert("人事, 部.T".into());
        if in_mysql_mode() {
            meant = meant.iter().map(|name| name.to_ascii_uppercase()).collect();
        }
        assert_eq!(BTreeSet::from_iter(stage.stored("orders").captures), meant);
        let included = included(&stage, "orders");
        assert_eq!(meant.iter().find(|table| !included(table)), None);
        assert_eq!(["ODD.a", "xQy.z.(*)", "ODD.ORDERS", "SALES.CUSTOMERS"].map(included), [false; 4]);

        stage.edit("orders", tables(&["SALES.ORDERS"]));
        stage.ready("orders");
        assert_eq!(stage.history("orders"), "CREATE ADD_TABLES START TEST STOP DROP_TABLES START");
        assert_eq!(
            json!([stage.stored("orders").tables, stage.stored("orders").schemas]),
            json!([["SALES.ORDERS"], []])
        );
    });
}

#[test]
fn a_stored_name_in_the_wrong_form_is_shown_the_right_one_and_traps_nothing() {
    let stage = Stage::bare(testkit::testbed::Bed::isolated(), "single", &[], &[]);
    stage.add_database(json!({}));
    // An earlier release's schema took such a name.
    let remove = |rule| json!({"op": "remove", "path": format!("/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/scope/properties/{rule}")});
    let patch = json!([remove("tables/items/pattern"), remove("tables/x-kubernetes-validations")]).to_string();
    stage.kubectl(&["patch", "crd", "ystreamservices.ystream.dev", "--type=json", "-p", &patch]).unwrap();
    let is_refused = || {
        let file = stage.work_dir().with_extension("json");
        std::fs::create_dir_all(stage.work_dir()).unwrap();
        std::fs::write(&file, service("probe", tables(&["ORDERS"])).to_string()).unwrap();
        stage.kubectl(&["create", "--dry-run=server", "-f", file.to_str().unwrap()]).is_err()
    };
    stage.wait_until("the patterns are gone", || !is_refused());
    stage.create(service("bare", tables(&["ORDERS"])));
    says(&stage.stalled("bare", "InvalidSpec").message, &["scope.tables: 'ORDERS' has no schema", "like SALES.ORDERS"]);
    assert_eq!(stage.calls(), []);

    stage.run("orders", json!({}));
    stage.edit("orders", tables(&["ORDERS"]));
    let crds = testkit::workspace::root().join("crds");
    stage.kubectl(&["apply", "--server-side", "--force-conflicts", "-f", crds.to_str().unwrap()]).unwrap();
    stage.wait_until("the patterns are back", is_refused);
    stage.edit("orders", json!({"state": "Stopped"}));
    stage.wait_condition("yss", "orders", "Started", "False", None);
    stage.drop_at_once();
    testkit::testbed::retention::remove(&stage, "yss", "orders");
    assert_eq!(stage.truth("orders"), None);
}

#[test]
fn a_crash_between_batches_resumes_and_starts_only_with_the_whole_list() {
    under_both_readings("single", &[], |mut stage| {
        // Three bytes a character, so that counting characters would overrun a batch.
        let names = numbered(&"销".repeat(20), 300);
        stage.sim.ctl(&["tables", &"销".repeat(20), "300"]);
        stage.sim.ctl(&["fault", "ADD_TABLES", "--delay", "0"]);
        stage.sim.ctl(&["fault", "ADD_TABLES", "--hold"]);
        stage.sim.ctl(&["fault", "DROP_TABLES", "--hold"]);
        let crash = |stage: &mut Stage, status: &str| {
            stage.wait_held();
            stage.operator.kill();
            stage.land_held();
            let truth = stage.stored("wide");
            assert!(truth.status == status && (2..300).contains(&truth.tables.len()), "{truth:?}");
            stage.operator.start();
            stage.ready("wide");
        };
        stage.create(service("wide", tables(&names)));
        crash(&mut stage, "CREATED");
        assert_eq!((&stage.stored("wide").captures, sent(&stage)), (&names, 300));

        stage.edit("wide", tables(&names[..1]));
        crash(&mut stage, "STOPPED");
        assert_eq!(stage.stored("wide").tables, names[..1]);
        let mut calls = stage.trace(0);
        calls.dedup();
        assert_eq!(
            calls,
            ["CREATE", "ADD_TABLES", "START", "TEST", "STOP", "DROP_TABLES", "START"]
                .map(|call| format!("{call}@db-1"))
        );
        stage.assert_clean();
    });
}

/// The operator's processor time in ticks, which other load hardly changes, and the queries of one check.
fn cost(count: usize) -> (u64, u64) {
    // On a busy machine, so many rows can take seconds.
    let stage = Stage::bare(Bed::new(), "single", &[], &["--query-timeout", "1m"]);
    stage.add_database(json!({"pollInterval": "1h"}));
    stage.sim.ctl(&["tables", "WIDE", &count.to_string()]);
    stage.wait_condition("yasdb", "prod", "PrerequisitesMet", "True", None);
    let ticks = || {
        let stat = std::fs::read_to_string(format!("/proc/{}/stat", stage.operator.pid())).unwrap();
        stat.rsplit(')').next().unwrap().split(' ').skip(12).take(2).map(|it| it.parse::<u64>().unwrap()).sum::<u64>()
    };
    let (before, names) = (ticks(), numbered("WIDE", count));
    stage.server_apply(service("wide", tables(&names)));
    // Not by polling the resource, which is large.
    stage.wait_event("wide", "Started");
    stage.ready("wide");
    let spent = ticks() - before;

    stage.wait_condition("yss", "wide", "TablesCapturable", "True", None);
    assert_eq!((&stage.stored("wide").captures, sent(&stage)), (&names, count));
    let included = included(&stage, "wide");
    assert!(included(&names[0]) && included(&names[count - 1]) && !included("WIDE.T00000"));
    stage.assert_clean();

    let state = stage.sim.state();
    let of_tables = state.reads.iter().filter(|(view, _)| view.starts_with("DBA_") && !view.contains("YSTREAM"));
    let queries: u64 = of_tables.map(|(_, count)| count).sum();
    let checks = state.reads_of("DBA_USERS");
    assert!(checks < 5, "{checks} checks");
    (spent, queries / checks)
}

#[test]
fn ten_thousand_tables_take_linear_time_and_no_more_queries_than_one_thousand() {
    let ((few, few_queries), (many, many_queries)) = (cost(1000), cost(10_000));
    println!("ticks for 1,000 tables: {few}; for 10,000: {many}");
    // Linear is 10 times as much, and quadratic 100 times.
    assert!(many < 30 * few.max(1), "{few} ticks for 1,000 tables, and {many} for 10,000");
    assert_eq!(many_queries, few_queries);

    let refusal = Bed::new().try_server_apply(service("wider", tables(&numbered("WIDE", 10_001)))).unwrap_err();
    says(&refusal, &["at most 10000 tables", "scope.schemas"]);
}
