//! From a database that nobody has prepared to a running stream.

use super::*;

/// Does what the script says, as a DBA who reads its comments would.
fn follow(desk: &Desk, script: &str) {
    let filled = script.lines().map(|line| match line.strip_prefix("-- ") {
        Some(held) if held.starts_with("CREATE USER ") || held.starts_with("GRANT ") => {
            held.replace("<password>", "\"yasim\"").replace("<user>", ADMIN).replace("<client user>", "CDC")
        }
        _ => line.to_owned(),
    });
    if script.contains("\n-- ALTER DATABASE ARCHIVELOG;\n") {
        desk.sim.ctl(&["mount", "db-1"]);
        desk.script("ALTER DATABASE ARCHIVELOG;\nALTER DATABASE OPEN;");
    }
    desk.script(&filled.collect::<Vec<_>>().join("\n"));
}

fn reaches_a_stream(desk: Desk, scope: Value, connect_user: Option<&str>) {
    desk.sim.ctl(&["table", "SALES", "START", "--nologging"]);
    desk.sim.ctl(&["table", "SALES", "ROWS"]);
    desk.write(secret("cdc", "CDC", "yasim"));
    let spec = json!({"connectUser": connect_user, "capture": capture(&[]), "parameters": {"checkpointInterval": 1}});
    desk.write(service("orders", merged(spec, json!({"scope": scope}))));
    // Nothing can be read before the user exists, so two is the least.
    for _ in 0..2 {
        follow(&desk, &desk.check(&["--sql"]).exits(3).out);
    }
    says(&desk.check(&[]).exits(0).out, &["No findings."]);

    let (bed, Desk { sim, folder, driver: (flag, path) }) = (Bed::new(), desk);
    bed.kubectl(&["apply", "-f", folder.path().to_str().unwrap()]).unwrap();
    let _operator = bed.operator(OPERATOR, &[flag, path.to_str().unwrap()]);
    let site = testkit::testbed::Site { sim, bed };
    site.flows("orders");
    site.wait_condition("yss", "orders", "TablesCapturable", "True", None);
    says(&site.stored("orders").captures.join(" "), &["SALES.ORDERS", "SALES.ROWS", "SALES.START"]);
    assert_eq!([&site.ready("orders")["findings"], &site.status("yasdb", "prod")["prerequisites"]], [&Value::Null; 2]);
    site.assert_clean();
}

fn unprepared(topology: &str, release: &str, readings: &str) -> Desk {
    Desk::new(topology, &["--unprepared", "--release", release, "--readings", readings])
}

fn listed() -> Value {
    json!({"tables": ["SALES.ORDERS", "SALES.START", "sales.rows"]})
}

fn whole_schema() -> Value {
    json!({"tables": null, "schemas": ["SALES"]})
}

#[test]
fn release_23_4_4() {
    reaches_a_stream(unprepared("standby", "23.4.4", "first"), listed(), None);
}

#[test]
fn release_23_4_7() {
    reaches_a_stream(unprepared("single", "23.4.7", "second").through_odbc(), whole_schema(), None);
}

#[test]
fn release_23_5_1() {
    reaches_a_stream(unprepared("cluster", "23.5.1", "second"), whole_schema(), Some("CDC"));
}

#[test]
fn release_23_5_2() {
    reaches_a_stream(unprepared("cascade", "23.5.2", "first").through_odbc(), listed(), Some("CDC"));
}

#[test]
fn a_heartbeat_in_a_new_schema_is_ready_after_one_script() {
    let desk = Desk::new("standby", &[]);
    desk.write(database("prod", &desk.sim, json!({"heartbeat": {"table": "OPS.YSTREAM_HEARTBEAT"}})));
    let script = desk.check(&["--sql"]).exits(3).out;
    assert!(script.lines().all(|line| line.is_empty() || line.starts_with("-- ")), "{script}");
    let statements = script.lines().filter(|line| line.ends_with(';')).map(|line| line[3..].replace("<password>", "x"));
    desk.script(&statements.collect::<Vec<_>>().join("\n"));
    says(&desk.check(&[]).exits(0).out, &["No findings."]);
    assert_eq!(desk.sim.state().updates, 0);
}
