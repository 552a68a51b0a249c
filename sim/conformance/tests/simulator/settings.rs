//! Editions, parameters, and the other ways in which one server differs from the next.

use serde_json::json;
use yasim_conformance::Session;
use yasim_model::{ADMIN, CAPTURE_USER, PASSWORD, SYS};

use crate::harness::{Sim, code};

fn parameter(sim: &Sim, instance: u16, name: &str) -> String {
    sim.admin(instance).value(&format!("SELECT VALUE FROM V$PARAMETER WHERE NAME = '{name}'")).unwrap()
}

#[test]
fn the_basic_edition_names_itself_and_lacks_the_package() {
    let sim = Sim::start("--edition basic");
    assert!(sim.admin(1).value("SELECT VERSION FROM V$INSTANCE").unwrap().starts_with("Basic Edition Release 23.4.7"));
    assert_eq!(code(sim.admin(1).call("CREATE('S')")), 38);
}

#[test]
fn an_instance_that_is_open_for_an_upgrade_takes_no_new_session() {
    let sim = Sim::start("");
    let session = sim.admin(1);
    sim.ctl("upgrade db-1");
    assert_eq!(session.value("SELECT STATUS FROM V$INSTANCE").unwrap(), "OPEN UPGRADE");
    assert_eq!(code(sim.login(1, ADMIN, PASSWORD)), 2078);
    sim.ctl("up db-1");
    assert_eq!(sim.admin(1).value("SELECT STATUS FROM V$INSTANCE").unwrap(), "OPEN");
}

#[test]
fn a_parameter_changes_on_its_instance_and_clean_up_on_its_cluster() {
    let sim = Sim::start("--topology cluster-standby");
    sim.sql("ALTER SYSTEM SET STREAM_POOL_SIZE = 0");
    sim.sql("ALTER SYSTEM SET ARCHIVELOG_DELETION_POLICY = 'BACKED UP 2 TIMES, SHIPPED TO ALL STANDBY'");
    assert_eq!([1, 2].map(|instance| parameter(&sim, instance, "STREAM_POOL_SIZE")), ["0", "50"]);
    let is_default = [1, 2, 3].map(|instance| parameter(&sim, instance, "ARCHIVELOG_DELETION_POLICY") == "DEFAULT");
    assert_eq!(is_default, [false, false, true]);
    for (setting, code) in [
        ("ARCHIVELOG_DELETION_POLICY = 'BACKED UP 16 TIMES'", 2492),
        ("ARCH_CLEAN_UPPER_THRESHOLD = 0", 15),
        ("SHARED_POOL_SIZE = 1G", 21),
    ] {
        assert_eq!(sim.script_code(SYS, &[&format!("ALTER SYSTEM SET {setting}")]), code, "{setting}");
    }
}

#[test]
fn the_share_pool_has_two_names_and_shrinks_only_at_a_restart() {
    let sim = Sim::start("--release 23.4.14");
    sim.sql("ALTER SYSTEM SET SHARED_POOL_SIZE = 1G");
    assert_eq!(sim.script_code(SYS, &["ALTER SYSTEM SET SHARE_POOL_SIZE = 512M"]), 15);
    sim.sql("ALTER SYSTEM SET SHARE_POOL_SIZE = 512M SCOPE = SPFILE");
    assert_eq!(parameter(&sim, 1, "SHARE_POOL_SIZE"), "1G");
    sim.ctl("down db-1");
    sim.ctl("up db-1");
    assert_eq!(parameter(&sim, 1, "SHARED_POOL_SIZE"), "512M");
}

#[test]
fn a_table_of_the_default_type_lsc_is_not_captured() {
    let sim = Sim::start("");
    sim.sql("ALTER SYSTEM SET DEFAULT_TABLE_TYPE = LSC");
    sim.sql("CREATE TABLE HR.UNNAMED (ID INTEGER)");
    sim.sql("CREATE TABLE HR.NAMED (ID INTEGER) ORGANIZATION HEAP");
    sim.admin(1).call("CREATE('S')").unwrap();
    sim.admin(1).call("ADD_TABLES('S', NULL, 'HR')").unwrap();
    assert_eq!(sim.service()["captures"], json!(["HR.EMPLOYEES", "HR.NAMED"]));
}

#[test]
fn a_disk_group_needs_its_grant_and_fills_with_each_copy_of_each_archive() {
    let sim = Sim::start("--topology cluster --archive-every 0 --archive-keep 600000");
    sim.ctl("disk-group 10240 --copies 2");
    sim.ctl("archive --bytes 1073741824");
    let sizes = "SELECT TOTAL_MB, FREE_MB, USABLE_FILE_MB FROM V$YFS_DISKGROUP WHERE NAME = 'DG0'";
    let session = sim.login(1, CAPTURE_USER, PASSWORD).unwrap();
    assert_eq!(code(session.query(sizes)), 2012);
    sim.sql("GRANT SELECT ON SYS.V_$YFS_DISKGROUP TO CDC");
    assert_eq!(session.query(sizes).unwrap(), [["10240", "4096", "2048"]]);
}

#[test]
fn a_garbled_cell_is_invalid_utf8_through_the_c_client() {
    let sim = Sim::start("");
    let Session::Client(connection) = sim.login_through_client(ADMIN).unwrap() else { unreachable!() };
    let cells = || {
        let mut result = connection.query("SELECT 'good', 'bad' FROM DUAL").unwrap();
        let row = result.fetch().unwrap().unwrap();
        [0_usize, 1].map(|column| row.get::<String>(column).unwrap().into_bytes())
    };
    sim.ctl("garble bad");
    assert_eq!(cells(), [&b"good"[..], b"bad\xFF"]);
    sim.ctl("fault clear");
    assert_eq!(cells(), [&b"good"[..], b"bad"]);
}
