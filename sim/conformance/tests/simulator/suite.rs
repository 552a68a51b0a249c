//! The conformance suite passes on the simulator, and sees the readings that it was given.

use std::fs;

use yasim_model::{ADMIN, Point, Readings, Release, SECURITOR, SYS, Topology};

use crate::harness::{Sim, Way};

/// Seeing these takes a capture client, a restart, a damaged instance, or something else that the suite may not do
/// to a real server; the model's tests do.
const BEYOND_SQL: [Point; 16] = [
    Point::EmptiedScopeIsNothing,
    Point::DroppedTableContinues,
    Point::OpenTransactionDelivered,
    Point::RestartStops,
    Point::SomeNodesHold,
    Point::MountLooksLikeWrongPassword,
    Point::FailuresPerSite,
    Point::DamagedLagGrows,
    Point::DamagedStandbyWrites,
    Point::AbnormalReadsReadOnly,
    Point::AbnormalAllowsDrop,
    Point::RecycleBinHidden,
    Point::EarlyPositionRefused,
    Point::UnlistedLockAccepted,
    Point::EmptyPoolFailsClient,
    Point::ArchiveSequenceRepeats,
];

const ONLY_IN_MYSQL_MODE: [Point; 8] = [
    Point::OdbcConnectsToMysql,
    Point::CompatShowsInstallation,
    Point::ConnectUserFollowsSession,
    Point::MysqlStoresUpper,
    Point::MysqlMatchesAnyCase,
    Point::MysqlEntriesLower,
    Point::InformationNeedsMysqlSyntax,
    Point::InformationOnlyReadable,
];

/// The one way in through which a point shows, if there is only one.
fn only_through(point: Point) -> Option<Way> {
    use Point::*;
    match point {
        CallEscapeAccepted | BlockMarkersAccepted | PasswordUnescaped => Some(Way::Odbc),
        NativeErrorCode | NoErrorPosition | SpecificSqlstate | OdbcConnectsToMysql => Some(Way::Odbc),
        IntegersAsNumber => Some(Way::Client),
        _ => None,
    }
}

fn conforms(way: Way, topology: Topology, flags: &str, readings: Readings) {
    let sim = Sim::start(&format!("--topology {} {flags}", topology.name()));
    let is_mysql = flags.contains("--mode mysql");
    let granter = if flags.contains("--separate-duties") { SECURITOR } else { SYS };
    sim.try_ctl(&["sql", "db-1", "GRANT CREATE TABLE TO YSTREAM_ADMIN", "--user", granter]).unwrap();
    sim.ctl("sequence SALES NUMBERS");
    sim.ctl("logical-standby NOT_OURS");
    if topology.has_standby() {
        sim.ctl(&format!("lag {} 50", topology.instances().last().unwrap()));
    }
    let (services, tables) = (sim.state()["services"].take(), sim.sql("SELECT * FROM DBA_TABLES"));

    let output =
        sim.suite_through(way, topology.instances().count(), ADMIN).arg("--allow-role-changes").output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{report}");

    for &point in Point::ALL {
        let seen = report.contains(&format!("reading  {}={}\n", point.name(), readings.value(point)));
        let unseen = report.contains(&format!("not seen {}\n", point.name()));
        let may_miss = topology != Topology::ClusterStandby
            || BEYOND_SQL.contains(&point)
            || (!is_mysql && ONLY_IN_MYSQL_MODE.contains(&point))
            || (point == Point::CompatShowsInstallation && readings.has(Point::NoCompatParameter))
            || only_through(point).is_some_and(|it| it != way);
        assert!(seen || (unseen && may_miss), "{point:?} in:\n{report}");
    }
    let other_way = if way == Way::Odbc { "needs the C client" } else { "needs the ODBC driver" };
    let is_expected = |line: &str| {
        line.ends_with(other_way)
            || line.ends_with("without a standby")
            || (!is_mysql && line.ends_with("needs mysql mode"))
    };
    let skipped = report.lines().any(|line| line.starts_with("not run") && !is_expected(line));
    assert_eq!(report.contains("ok       only_the_bound_instance"), topology == Topology::Cluster, "{report}");
    assert_eq!(skipped, topology != Topology::ClusterStandby, "{report}");
    assert_eq!(sim.state()["services"], services);
    assert_eq!(sim.sql("SELECT * FROM DBA_TABLES"), tables);
    assert_eq!(sim.state()["nodes"][0]["role"], "PRIMARY");
}

fn conforms_under_both_readings(topology: Topology) {
    for way in [Way::Odbc, Way::Client] {
        conforms(way, topology, "--readings first", Readings::FIRST);
        conforms(way, topology, "--readings second", Readings::SECOND);
    }
}

#[test]
fn a_single_instance_conforms() {
    conforms_under_both_readings(Topology::Single);
}

#[test]
fn a_primary_with_a_standby_conforms() {
    conforms_under_both_readings(Topology::Standby);
}

#[test]
fn a_cascade_conforms() {
    conforms_under_both_readings(Topology::Cascade);
}

#[test]
fn each_release_conforms() {
    for release in Release::ALL {
        conforms(Way::Client, Topology::Single, &format!("--release {}", release.name()), Readings::FIRST);
    }
}

#[test]
fn a_cluster_conforms() {
    conforms_under_both_readings(Topology::Cluster);
}

#[test]
fn a_cluster_with_a_standby_cluster_conforms() {
    conforms_under_both_readings(Topology::ClusterStandby);
}

#[test]
fn mysql_mode_conforms() {
    let conforms = |way, flags: &str, readings| {
        conforms(way, Topology::ClusterStandby, &format!("--mode mysql --release 23.5.4 {flags}"), readings);
    };
    conforms(Way::Client, "--readings first", Readings::FIRST);
    conforms(Way::Client, "--readings second", Readings::SECOND);
    conforms(
        Way::Odbc,
        "--readings second --reading compat-parameter=listed",
        Readings::SECOND.with(Point::NoCompatParameter, false),
    );
}

#[test]
fn a_hardened_database_in_gbk_conforms() {
    conforms(Way::Client, Topology::Standby, "--separate-duties --charset gbk", Readings::FIRST);
}

#[test]
fn readings_that_are_asked_for_by_name_are_seen() {
    let readings = Readings::FIRST.with(Point::SharedNodeIds, true).with(Point::NoVirtualColumn, true);
    conforms(
        Way::Odbc,
        Topology::ClusterStandby,
        "--reading node-ids=shared --reading virtual-column=absent",
        readings,
    );
}

#[test]
fn a_database_that_misbehaves_fails_the_suite_which_changes_no_role_unasked() {
    let sim = Sim::start("--topology standby");
    sim.sql("GRANT CREATE TABLE TO YSTREAM_ADMIN");
    sim.ctl("fault SET_PARAMETER --ignore --times 100");
    let output = sim.suite(2, ADMIN).output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(!output.status.success());
    assert!(report.contains("FAILED   parameters_have_their_defaults_and_ranges"), "{report}");
    assert!(sim.calls().iter().all(|call| call["procedure"] != "SWITCHOVER"));
    assert!(sim.service().is_null());
}

#[test]
fn a_client_connects_with_the_right_ca_or_none_but_not_with_another() {
    let home = tempfile::tempdir().unwrap();
    let file = |name: &str, content: &str| {
        fs::write(home.path().join(name), content).unwrap();
        home.path().join(name).display().to_string()
    };
    fs::create_dir(home.path().join("client")).unwrap();
    let sim = Sim::start(&format!("--ca {}", file("server.crt", "right")));
    sim.sql("GRANT CREATE TABLE TO YSTREAM_ADMIN");
    let connects = || sim.suite(1, ADMIN).env("YASDB_HOME", home.path()).output().unwrap().status.success();

    assert!(connects());
    file("client/yasc_env.ini", &format!("ssl_root_cer = {}\n", file("ca.crt", "right")));
    assert!(connects());
    file("ca.crt", "wrong");
    assert!(!connects());
}
