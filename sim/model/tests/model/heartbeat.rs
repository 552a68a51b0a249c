//! Heartbeat tables, and what their updates deliver.

use yasim_model::{Access, Ddl, Health, Logging, ObjectName, SYS, Table, Timestamp};

use crate::*;

fn table() -> ObjectName {
    ObjectName::new("HR", "BEAT")
}

/// The table is there on every instance, and the application is quiet.
fn quiet(topology: Topology) -> World {
    let mut world = World::new(topology);
    world.set_traffic(false);
    world.create_heartbeat(&table()).unwrap();
    world
}

impl World {
    fn beat(&mut self, instance: Instance) -> Result<bool, Code> {
        self.update(instance, ADMIN, &table()).map_err(|error| error.code)
    }

    fn shown(&self, instance: Instance) -> Option<Timestamp> {
        self.beat_at(instance, SYS, &table()).unwrap()
    }

    fn revoke(&mut self, access: Access) {
        self.alter(DB1, SYS, &Ddl::SetAccess { table: table(), user: ADMIN.into(), access, held: false }).unwrap();
    }
}

#[test]
fn beats_release_the_archives_of_quiet_tables() {
    let files = [false, true].map(|beating| {
        let mut world = quiet(Topology::Single).started_on(DB1);
        let client = world.client(DB1, None).unwrap();
        for _ in 0..30 {
            world.pass(MINUTE);
            assert!(!beating || world.beat(DB1).unwrap());
            let batch = world.receive(client).unwrap();
            assert_eq!(batch.rows, i64::from(beating));
            if batch.rows > 0 {
                world.acknowledge(client, batch.to.scn).unwrap();
            }
        }
        world.truth().instances[0].archive_files
    });
    assert!(files[0] >= 30 && files[1] <= 3, "{files:?}");
}

#[test]
fn the_application_leaves_the_table_alone_and_beats_break_no_stream() {
    let mut world = quiet(Topology::Single).started_on(DB1);
    world.set_traffic(true);
    let client = world.client(DB1, None).unwrap();
    let offset = world.consume(client);
    world.pass(1000);
    world.beat(DB1).unwrap();
    world.detach(client);
    world.set_traffic(false);
    world.pass(MINUTE);
    let client = world.client(DB1, Some(offset)).unwrap();
    let batch = world.receive(client).unwrap();
    assert_eq!((batch.rows, offset.check(&batch)), (3 * 10 + 1, None));
}

#[test]
fn a_beat_outside_the_scope_or_without_logging_is_not_delivered() {
    for (listed, logged) in [("HR.EMPLOYEES", true), ("HR.BEAT", false), ("HR.BEAT", true)] {
        let mut world = quiet(Topology::Single);
        world.alter(DB1, SYS, &Ddl::DropDatabaseLogging(None)).unwrap();
        world.alter(DB1, SYS, &Ddl::SetTableLogging(table(), None)).unwrap();
        world.alter(DB1, SYS, &Ddl::SetTableLogging(table(), logged.then_some(Logging::All))).unwrap();
        world.run(DB1, Call::create("S")).unwrap();
        world.run(DB1, Call::AddTables { name: "S".into(), tables: listed.into(), schemas: String::new() }).unwrap();
        world.start(DB1).unwrap();
        let client = world.client(DB1, None).unwrap();
        world.beat(DB1).unwrap();
        assert_eq!(world.receive(client).unwrap().rows, i64::from(logged && listed == "HR.BEAT"));
    }
}

#[test]
fn a_standby_shows_and_delivers_a_beat_once_it_is_replayed() {
    let mut world = quiet(Topology::Standby).started_on(DB2);
    let client = world.client(DB2, None).unwrap();
    world.set_lag(DB2, 5000).unwrap();
    world.pass(1000);
    world.beat(DB1).unwrap();
    assert!(world.receive(client).unwrap().rows == 0 && world.shown(DB2) < world.shown(DB1));
    world.pass(5001);
    assert!(world.receive(client).unwrap().rows == 1 && world.shown(DB2) == world.shown(DB1));
}

#[test]
fn a_failover_undoes_the_beats_and_grants_that_it_loses() {
    let mut world = quiet(Topology::Standby);
    let before = world.shown(DB1);
    world.cut(DB2).unwrap();
    world.pass(1000);
    world.beat(DB1).unwrap();
    world.revoke(Access::Update);
    world.failover(DB2, true).unwrap();
    world.up(DB1);
    assert_eq!([world.shown(DB1), world.shown(DB2)], [before; 2]);
    assert_eq!(world.beat(DB2), Ok(true));
    assert_eq!((world.truth().updates, world.truth().last_update), (2, Some(DB2)));
}

#[test]
fn only_a_primary_that_is_well_takes_a_beat() {
    let mut world = quiet(Topology::Standby);
    assert_eq!(world.beat(DB2), Err(Code::NOT_READ_WRITE));
    world.spoil(DB1, Health::Abnormal).unwrap();
    assert_eq!(world.beat(DB1), Err(Code::READ_ONLY_AFTER_FAULT));
    world.heal(DB1);
    world.set_switch_time(1000);
    world.switchover(DB2).unwrap();
    assert_eq!(world.beat(DB1), Err(Code::CHANGING_ROLE));
    assert_eq!(world.truth().updates, 0);
}

#[test]
fn a_beat_needs_its_grant_which_goes_with_the_table() {
    let mut world = quiet(Topology::Single);
    world.revoke(Access::Update);
    assert_eq!(world.beat(DB1), Err(Code::NO_PRIVILEGE));
    assert_eq!(world.update(DB1, "HR", &table()), Ok(true));
    world.alter(DB1, SYS, &Ddl::DropTable(table())).unwrap();
    world.alter(DB1, SYS, &Ddl::CreateTable(table(), Table { heartbeat: true, ..Table::default() })).unwrap();
    assert_eq!(world.beat(DB1), Err(Code::NO_SUCH_TABLE));
}

#[test]
fn there_is_one_row_or_none_and_without_it_a_beat_does_nothing() {
    let mut world = quiet(Topology::Single).started_on(DB1);
    let client = world.client(DB1, None).unwrap();
    assert_eq!(world.insert(DB1, SYS, &table()).unwrap_err().code, Code::DUPLICATE_KEY);
    world.delete(DB1, SYS, &table()).unwrap();
    assert_eq!(world.receive(client).unwrap().rows, 1);
    assert_eq!(world.beat(DB1), Ok(false));
    assert_eq!((world.receive(client).unwrap().rows, world.shown(DB1), world.truth().updates), (0, None, 0));
}
