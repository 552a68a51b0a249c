//! Instances that are not well.

use yasim_model::{Health, ObjectName, SYS, Table, Usage};

use crate::*;

#[test]
fn a_mounted_instance_lets_only_sys_in() {
    for (second, code) in [(false, Code::NOT_OPEN), (true, Code::WRONG_PASSWORD)] {
        let mut world = World::reading(Topology::Single, Point::MountLooksLikeWrongPassword, second);
        world.mount(DB1);
        assert_eq!(world.login(DB1, ADMIN, PASSWORD).unwrap_err().code, code);
        assert_eq!((world.failed_logins(ADMIN), world.login(DB1, SYS, PASSWORD).is_ok()), (second.into(), true));
    }
}

#[test]
fn a_standby_may_count_failed_logins_by_itself() {
    for second in [false, true] {
        let mut world = World::reading(Topology::Standby, Point::FailuresPerSite, second);
        world.login(DB2, ADMIN, "wrong").unwrap_err();
        world.login(DB1, ADMIN, PASSWORD).unwrap();
        assert_eq!(world.failed_logins(ADMIN), second.into());
    }
}

#[test]
fn a_standby_that_needs_repair_stays_connected_and_replays_nothing() {
    for (readings, second) in [(Readings::FIRST, false), (Readings::SECOND, true)] {
        let mut world = World::with(Topology::Standby, readings).started_on(DB2);
        let before = world.current_scn(DB2);
        world.spoil(DB2, Health::NeedRepair).unwrap();
        world.pass(MINUTE);
        let link = &world.replication(DB2)[0];
        assert_eq!((link.connection, link.status, link.apply_lag > 0), ("CONNECTED", "NEED REPAIR", second));
        assert_eq!((world.current_scn(DB2), world.stop(DB2, false).is_ok()), (before, second));
        assert_eq!(world.switchover(DB2).unwrap_err().code, Code::STANDBY_NOT_NORMAL);
    }
}

#[test]
fn a_cascade_standby_looks_well_while_its_upstream_is_cut_off() {
    let mut world = World::new(Topology::Cascade);
    assert!(world.switchover(DB3).is_err());
    world.cut(DB2).unwrap();
    let before = world.current_scn(DB3);
    world.pass(MINUTE);
    let link = &world.replication(DB3)[0];
    assert_eq!((link.connection, link.peer_role, link.apply_lag), ("CONNECTED", "STANDBY", 0));
    assert_eq!(world.current_scn(DB3), before);
}

#[test]
fn an_abnormal_primary_refuses_writes_and_perhaps_not_those_that_end_a_service() {
    for (readings, mode, ends) in [(Readings::FIRST, "READ_WRITE", false), (Readings::SECOND, "READ_ONLY", true)] {
        let mut world = World::with(Topology::Single, readings).started_on(DB1);
        world.spoil(DB1, Health::Abnormal).unwrap();
        assert_eq!(world.run(DB1, Call::create("T")), Err(Code::READ_ONLY_AFTER_FAULT));
        assert_eq!((world.database(DB1).open_mode, world.stop(DB1, false).is_ok()), (mode, ends));
    }
}

#[test]
fn the_recycle_bin_may_be_listed() {
    for hidden in [false, true] {
        let mut world = World::reading(Topology::Single, Point::RecycleBinHidden, hidden);
        let (before, name) = (world.tables(DB1).len(), ObjectName { owner: "SALES".into(), name: "BIN$1".into() });
        world.put_tables(vec![(name, Table { usage: Usage::Recycled, ..Table::default() })]).unwrap();
        assert_eq!(world.tables(DB1).len() - before, usize::from(!hidden));
    }
}
