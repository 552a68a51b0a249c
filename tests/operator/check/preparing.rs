//! From a database that nobody has prepared to a running stream.

use super::*;

/// How the DBA knows that the database was installed.
#[derive(Clone, Copy, PartialEq)]
enum Server {
    Plain,
    Mysql,
    SeparateDuties,
}

/// Does what the script says, as a DBA who reads its comments would.
fn follow(desk: &Desk, server: Server, script: &str) {
    if script.contains("\n-- ALTER DATABASE ARCHIVELOG;\n") {
        desk.sim.ctl(&["mount", "db-1"]);
        desk.script("ALTER DATABASE ARCHIVELOG;\nALTER DATABASE OPEN;");
    }
    let mut parts = vec![("SYS", String::new())];
    for line in script.lines() {
        let held = line.strip_prefix("-- ").unwrap_or_default();
        if let Some((_, user)) = held.split_once("PART: ").and_then(|(_, rest)| rest.split_once("run as "))
            && server == Server::SeparateDuties
        {
            parts.push((user.split(['.', ' ']).next().unwrap(), String::new()));
        }
        let needs_a_user =
            ["CREATE USER ", "GRANT ", "CREATE TABLE OPS.", "INSERT INTO OPS.", "COMMIT;", "ALTER TABLE OPS."];
        let is_taken = needs_a_user.iter().any(|start| held.starts_with(start))
            || (server == Server::Mysql && held.starts_with("ALTER SESSION "));
        let statement = if is_taken { held } else { line };
        let filled =
            statement.replace("<password>", "\"yasim\"").replace("<user>", ADMIN).replace("<client user>", "CDC");
        parts.last_mut().unwrap().1 += &format!("{filled}\n");
    }
    for (user, statements) in parts {
        desk.script_as(user, &statements);
    }
}

fn reaches_a_stream(desk: Desk, server: Server, scope: Value, connect_user: Option<&str>) {
    desk.sim.ctl(&["table", "SALES", "START", "--nologging"]);
    desk.sim.ctl(&["table", "SALES", "ROWS"]);
    desk.write(secret("cdc", "CDC", "yasim"));
    let spec = json!({"connectUser": connect_user, "capture": capture(&[]), "parameters": {"checkpointInterval": 1}});
    desk.write(service("orders", merged(spec, json!({"scope": scope}))));
    // Nothing can be read before the user exists, so two is the least.
    // In mysql mode, the second finds the mode and asks only for the grant that it needs.
    for _ in 0..if server == Server::Mysql { 3 } else { 2 } {
        follow(&desk, server, &desk.check(&["--sql"]).exits(3).out);
    }
    // The optional parts were run too.
    let verdict = desk.check(&[]).exits(0).out;
    assert!(verdict.contains("No findings.") && !verdict.contains("More grants"), "{verdict}");

    let (bed, Desk { sim, folder, driver: (flag, path) }) = (Bed::new(), desk);
    bed.kubectl(&["apply", "-f", folder.path().to_str().unwrap()]).unwrap();
    let _operator = bed.operator(OPERATOR, &[flag, path.to_str().unwrap()]);
    let site = testkit::testbed::Site { sim, bed };
    site.flows("orders");
    site.wait_condition("yss", "orders", "TablesCapturable", "True", None);
    says(&site.stored("orders").captures.join(" ").to_uppercase(), &["SALES.ORDERS", "SALES.ROWS", "SALES.START"]);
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
    reaches_a_stream(unprepared("standby", "23.4.4", "first"), Server::Plain, listed(), None);
}

#[test]
fn release_23_4_7() {
    reaches_a_stream(unprepared("single", "23.4.7", "second").through_odbc(), Server::Plain, whole_schema(), None);
}

#[test]
fn release_23_5_1() {
    reaches_a_stream(unprepared("cluster", "23.5.1", "second"), Server::Plain, whole_schema(), Some("CDC"));
}

#[test]
fn release_23_5_2() {
    reaches_a_stream(unprepared("cascade", "23.5.2", "first").through_odbc(), Server::Plain, listed(), Some("CDC"));
}

fn installed(topology: &str, flags: &[&str], readings: &str) -> Desk {
    let desk = Desk::new(topology, &[flags, &["--unprepared", "--readings", readings]].concat());
    desk.write(database("prod", &desk.sim, json!({"heartbeat": {"table": "OPS.BEAT"}})));
    desk
}

#[test]
fn mysql_mode() {
    let desk = installed("standby", &["--mode", "mysql"], "first");
    reaches_a_stream(desk, Server::Mysql, listed(), None);
}

#[test]
fn mysql_mode_under_the_other_readings() {
    let desk = installed("single", &["--mode", "mysql"], "second");
    reaches_a_stream(desk, Server::Mysql, whole_schema(), Some("CDC"));
}

#[test]
fn separation_of_duties() {
    let desk = installed("standby", &["--separate-duties", "--release", "23.4.14"], "first");
    reaches_a_stream(desk, Server::SeparateDuties, listed(), None);
}

#[test]
fn separation_of_duties_under_the_other_readings() {
    let desk = installed("cluster", &["--separate-duties", "--release", "23.5.4"], "second").through_odbc();
    reaches_a_stream(desk, Server::SeparateDuties, whole_schema(), Some("CDC"));
}

#[test]
fn no_findings_names_the_snapshot_and_the_switchover_until_their_grants_are_given() {
    let desk = Desk::new("standby", &["--release", "23.4.14"]);
    desk.script("REVOKE ALTER DATABASE FROM YSTREAM_ADMIN;\nCREATE USER READER IDENTIFIED BY x;");
    desk.write(service("orders", json!({"connectUser": "READER"})));
    desk.script(&desk.check(&["--sql"]).exits(3).out);
    says(
        &desk.check(&[]).exits(0).out,
        &["No findings. More grants are needed for a client's snapshot and a switchover"],
    );

    let script = desk.check(&["--sql"]).exits(0).out;
    let offered = ["ALTER DATABASE TO YSTREAM_ADMIN", "SELECT ANY TABLE TO READER", "LOCK ANY TABLE TO READER"];
    says(&script, &offered.map(|grant| format!("\n-- GRANT {grant};\n")).each_ref().map(String::as_str));
    follow(&desk, Server::Plain, &script);
    assert!(!desk.check(&[]).exits(0).out.contains("More grants"));
}

#[test]
fn a_heartbeat_in_a_new_schema_is_ready_after_one_script_whatever_the_default_table_type() {
    let desk = Desk::new("standby", &[]);
    desk.script("ALTER SYSTEM SET DEFAULT_TABLE_TYPE = LSC;");
    desk.write(database("prod", &desk.sim, json!({"heartbeat": {"table": "OPS.YSTREAM_HEARTBEAT"}})));
    let script = desk.check(&["--sql"]).exits(3).out;
    assert!(script.lines().all(|line| line.is_empty() || line.starts_with("-- ")), "{script}");
    let statements = script.lines().filter(|line| line.ends_with(';')).map(|line| line[3..].replace("<password>", "x"));
    desk.script(&statements.collect::<Vec<_>>().join("\n"));
    says(&desk.check(&[]).exits(0).out, &["No findings."]);
    assert_eq!(desk.sim.state().updates, 0);
}
