//! Long lists of tables, many archives and slow queries.

use serde_json::{Value, json};
use testkit::{simulator::State, testbed::Bed};

use crate::stage::*;

fn names(numbers: std::ops::RangeInclusive<usize>) -> Vec<String> {
    numbers.map(|number| format!("WIDE.T{number:05}")).collect()
}

fn reads_between(before: &State, after: &State, view: &str) -> u64 {
    after.reads_of(view) - before.reads_of(view)
}

/// The rows that the operator reads in each poll of an instance, at rest.
///
/// It measures a stretch of whole polls and nothing else, in which every poll has read the same views. A check of
/// the tables, or a poll that is half done, leaves some view with another count, and the stretch is not used.
fn rows_a_poll(stage: &Stage) -> u64 {
    stage.assert_quiet();
    stage.wait("a stretch of whole polls", || {
        let before = stage.sim.state();
        let (after, polls) = stage.wait("four more polls", || {
            let after = stage.sim.state();
            let polls = after.readings() - before.readings();
            (polls >= 4).then_some((after, polls))
        });
        let only_polls = after.reads.keys().all(|view| reads_between(&before, &after, view).is_multiple_of(polls));
        only_polls.then_some((after.rows - before.rows) / polls)
    })
}

#[track_caller]
fn wait_for_list(stage: &Stage, list: &[String]) {
    stage.wait_until("the list is as declared, and started", || {
        stage.truth("wide").is_some_and(|it| it.tables == list && it.status == "STARTED")
    });
}

#[test]
fn a_long_list_is_not_read_at_each_poll_and_every_change_to_it_is_found() {
    let stage = Stage::bare(Bed::new(), "standby", &[], &["--preflight-interval", "1h"]);
    stage.sim.ctl(&["tables", "WIDE", "1002"]);
    stage.add_database(json!({}));
    stage.run("wide", json!({"scope": {"tables": names(1..=1000)}, "placement": {"role": "Standby"}}));
    let rows = rows_a_poll(&stage);
    assert!(rows < 50, "{rows}");

    // An edit that keeps its size, on a standby that replays both calls between two readings.
    stage.sim.ctl(&["lag", "db-2", "1500"]);
    stage.edit("wide", json!({"scope": {"tables": names(2..=1001)}}));
    wait_for_list(&stage, &names(2..=1001));
    stage.ready("wide");
    stage.sim.ctl(&["lag", "db-2", "0"]);

    stage.edit("wide", json!({"state": "Stopped"}));
    stage.ready("wide");
    let restored = || stage.wait_until("the list is repaired", || stage.stored("wide").tables == names(2..=1001));
    stage.by_hand("db-1", "ADD_TABLES('WIDE', 'HR.EMPLOYEES', NULL)");
    restored();
    stage.assert_clean();
}

#[test]
fn a_change_by_hand_that_keeps_the_size_of_a_long_list_is_found_within_the_preflight_interval() {
    let mut stage = Stage::bare(Bed::new(), "single", &[], &["--preflight-interval", "5s"]);
    stage.sim.ctl(&["tables", "WIDE", "200"]);
    stage.add_database(json!({}));
    stage.run("wide", json!({"scope": {"tables": names(1..=200)}}));
    // No reading comes between these.
    stage.operator.signal(testkit::testbed::Signal::STOP);
    for call in [
        "STOP('WIDE')",
        "DROP_TABLES('WIDE', 'WIDE.T00007', NULL)",
        "ADD_TABLES('WIDE', 'HR.EMPLOYEES', NULL)",
        "START('WIDE')",
    ] {
        stage.by_hand("db-1", call);
    }
    stage.operator.signal(testkit::testbed::Signal::CONT);
    wait_for_list(&stage, &names(1..=200));
}

#[test]
fn a_dictionary_that_is_read_in_parts_has_every_table() {
    let stage = Stage::bare(Bed::new(), "single", &[], &[]);
    let large = ["FIRST", "SECOND"];
    for schema in large {
        stage.sim.ctl(&["tables", schema, "10001"]);
    }
    stage.add_database(json!({}));
    let tables = ["FIRST.T10001", "SALES.ORDERS", "SECOND.T10001"];
    stage.run("wide", json!({"scope": {"tables": tables}}));
    stage.wait_condition("yss", "wide", "Complete", "True", Some("NoGaps"));

    for table in tables {
        stage.sim.sql("db-1", &format!("ALTER TABLE {table} NOLOGGING"));
    }
    stage.patch("yss", "wide", json!({"metadata": {"annotations": {"ystream.dev/refresh": "1"}}}));
    stage.wait_for("yss", "wide", "each table has a gap", |it| {
        tables.iter().all(|table| it["status"]["gaps"].to_string().contains(table))
    });
}

#[test]
fn spare_sessions_are_closed_although_every_poll_checks_the_tables() {
    let stage = Stage::bare(Bed::new(), "single", &[], &[]);
    stage.add_database(json!({"pollInterval": "10s"}));
    stage.sim.ctl(&["fault", "START", "--times", "3", "--delay", "2000"]);
    for name in ["a", "b", "c"] {
        stage.create(service(name, json!({})));
    }
    stage.wait_until("each slow call has a session", || workers(&stage.operator).len() >= 3);
    stage.wait_until("one session is left", || workers(&stage.operator).len() == 1);
}

#[test]
fn one_long_queue_of_calls_after_another_uses_the_same_sessions() {
    const SERVICES: usize = 12;
    let stage = Stage::bare(Bed::new(), "single", &["--latency", "10"], &[]);
    // No poll closes a session meanwhile.
    stage.add_database(json!({"pollInterval": "5m"}));
    let names = Vec::from_iter((0..SERVICES).map(|number| format!("s{number}")));
    for name in &names {
        stage.run(name, json!({}));
    }
    for round in 0..10 {
        for name in &names {
            stage.by_hand("db-1", &format!("STOP('{}')", name.to_uppercase()));
        }
        stage.patch("yasdb", "prod", json!({"metadata": {"annotations": {"ystream.dev/retry": round.to_string()}}}));
        stage.wait_until("all are started", || names.iter().all(|name| stage.stored(name).status == "STARTED"));
    }
    // On a busy machine every call is slow, and gets a session. A reading and a check of the tables may need two more.
    let sessions = workers(&stage.operator).len();
    assert!(sessions <= SERVICES + 2, "{sessions} sessions");
}

#[test]
fn the_rows_of_a_poll_do_not_grow_with_the_archives_and_the_figures_are_exact() {
    let stage = Stage::bare(Bed::new(), "single", &["--archive-every", "0"], &["--figures-interval", "1s"]);
    stage.add_database(json!({}));
    let write = |times: &str| stage.sim.ctl(&["archive", "--bytes", "8192", "--times", times]);
    let holds = |name, files: i64, freed: i64| {
        let expected = json!([files, files * 8192, freed * 8192]);
        let held =
            |it: &Value| json!(["files", "bytes", "freedByDrop"].map(|field| &it["status"]["heldArchives"][field]));
        stage.wait_for("yss", name, &expected.to_string(), |it| held(it) == expected);
    };
    stage.run("old", json!({}));
    write("3");
    holds("old", 3, 3);
    let few = rows_a_poll(&stage);
    write("2997");
    holds("old", 3000, 3000);
    assert_eq!(rows_a_poll(&stage), few);
    stage.run("new", json!({}));
    write("500");
    holds("old", 3500, 3000);
    holds("new", 500, 0);
}

#[test]
fn a_poll_that_times_out_on_an_instance_that_is_up_does_not_blame_its_address() {
    let stage = Stage::bare(Bed::new(), "standby", &[], &["--query-timeout", "2s"]);
    stage.add_database(json!({}));
    stage.run("orders", json!({}));
    stage.sim.ctl(&["fault", "SELECT", "--view", "V$DATABASE", "--times", "1000", "--delay", "3000"]);
    let slow = stage
        .wait_for("yasdb", "prod", "it is reported as slow", |it| it["status"].to_string().contains("--query-timeout"));
    assert!(slow["status"]["instances"].as_array().unwrap().iter().any(|it| it["reachable"] == true), "{slow}");
    stage.sim.ctl(&["fault", "clear"]);
    stage.wait_condition("yasdb", "prod", "Ready", "True", None);
    says(&stage.operator.log(), &["no answer within 2s"]);
    assert!(!stage.operator.log().contains("host and port"), "{}", stage.operator.log());
}
