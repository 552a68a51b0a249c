//! Archives and start points.

use crate::*;

fn files(world: &World) -> Vec<i64> {
    world.truth().instances.iter().map(|instance| instance.archive_files).collect()
}

#[test]
fn a_service_holds_archives_in_every_status_until_it_is_dropped() {
    let mut world = World::new(Topology::Cluster).started_on(DB1);
    world.pass(10 * MINUTE);
    world.stop(DB1, false).unwrap();
    world.pass(10 * MINUTE + 30_000);
    assert_eq!(files(&world), [40, 40]);
    world.run(DB1, Call::Drop { name: "S".into() }).unwrap();
    assert_eq!(files(&world), [0, 0]);
}

#[test]
fn the_hold_moves_at_the_checkpoint_after_an_acknowledgement() {
    let mut world = World::new(Topology::Single).started_on(DB1);
    let client = world.client(DB1, None).unwrap();
    world.pass(5 * MINUTE + 30_000);
    world.consume(client);
    world.pass(2999);
    assert_eq!(files(&world), [5]);
    world.pass(1);
    assert_eq!(files(&world), [0]);
}

#[test]
fn a_year_passes_in_one_step() {
    let mut world = World::new(Topology::Single).started_on(DB1);
    world.pass(365 * 24 * 60 * MINUTE);
    assert_eq!(files(&world), [525_600]);
}

#[test]
fn a_standby_that_holds_nothing_cannot_take_a_service_over() {
    for (second, outcome) in [(false, Ok(())), (true, Err(Code::LOG_GONE))] {
        let mut world = World::reading(Topology::Standby, Point::SomeNodesHold, second).started_on(DB1);
        world.pass(10 * MINUTE);
        world.stop(DB1, false).unwrap();
        assert_eq!(world.start(DB2), outcome);
    }
}

#[test]
fn a_lost_archive_refuses_the_client_and_shows_as_an_error() {
    let mut world = World::new(Topology::Single).started_on(DB1);
    world.archive(None).unwrap();
    world.purge(DB1);
    assert_eq!(world.client(DB1, None), Err(Code::LOG_GONE));
    assert!(world.servers(DB1)[0].error.as_ref().unwrap().contains("YAS-02122"));
}

#[test]
fn a_first_start_long_after_create_is_too_old() {
    for (generic, code) in [(false, Code::SNAPSHOT_TOO_OLD), (true, Code::CHECK_FAILED)] {
        let mut world = World::reading(Topology::Single, Point::GenericPackageErrors, generic);
        world.run(DB1, Call::create("S")).unwrap();
        world.pass(6 * MINUTE);
        assert_eq!(world.start(DB1), Err(code));
    }
}

#[test]
fn redo_from_before_archiving_was_on_cannot_be_parsed() {
    let mut world = World::new(Topology::Single);
    world.set_archiving(false);
    assert_eq!(world.run(DB1, Call::create("S")), Err(Code::ARCHIVING_OFF));
    let scn = world.current_scn(DB1);
    world.set_archiving(true);
    world.create_at(scn);
    assert_eq!(world.start(DB1), Err(Code::REDO_NOT_ARCHIVED));
}

#[test]
fn only_a_test_that_reaches_its_commit_finds_a_start_inside_ddl() {
    let mut world = World::new(Topology::Single);
    let inside = world.ddl_transaction();
    world.create_at(inside);
    world.start(DB1).unwrap();
    assert_eq!(world.captures("S").len(), 2, "SALES.ORDERS is silently missing");

    let test = |target_scn| Call::Test { name: "S".into(), target_scn };
    assert_eq!(world.run(DB1, test(inside)), Ok(()));
    world.set_test_time(5000);
    let now = world.current_scn(DB1);
    assert_eq!(world.run(DB1, test(now)), Err(Code::START_INSIDE_DDL));
    assert_eq!(world.status(DB1), Status::Running);
    world.pass(5000);
    assert_eq!(world.status(DB1), Status::Started);
}
