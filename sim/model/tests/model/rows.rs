//! Records and snapshots.

use std::collections::BTreeMap;

use yasim_model::{Ddl, Logging, ObjectName, Operation, Record, SYS, Scn, Table, Values};

use super::*;

fn orders() -> ObjectName {
    ObjectName::new("SALES", "ORDERS")
}

impl World {
    fn client_at(&mut self, position: Scn) -> Result<Client, Code> {
        self.attach_at(DB1, "S", (CAPTURE_USER, PASSWORD), position).map_err(|error| error.code)
    }

    fn read(&mut self, client: Client, table: &str) -> Vec<Record> {
        let batch = self.receive(client).unwrap();
        self.records(client, &batch).into_iter().filter(|record| record.table == table).collect()
    }

    fn rows_now(&self, table: &ObjectName) -> BTreeMap<String, Values> {
        let contents = self.contents(DB1, SYS, table, self.current_scn(DB1)).unwrap();
        contents.rows.into_iter().map(|row| (row["ID"].clone(), row)).collect()
    }
}

fn apply(rows: &mut BTreeMap<String, Values>, records: Vec<Record>) {
    for Record { operation, mut old, new, .. } in records {
        old.extend(new);
        match operation {
            Operation::Insert => assert_eq!(rows.insert(old["ID"].clone(), old), None),
            Operation::Update => assert!(rows.insert(old["ID"].clone(), old).is_some()),
            Operation::Delete => assert!(rows.remove(&old["ID"]).is_some()),
            Operation::Truncate => rows.clear(),
        }
    }
}

#[test]
fn a_snapshot_and_the_records_after_it_give_the_table() {
    for wait in (0..1000).step_by(50) {
        let mut world = World::new(Topology::Single).started_on(DB1);
        world.pass(wait);
        let mut rows = world.rows_now(&orders());
        let position = world.current_scn(DB1) + 1;
        world.pass(730);
        let client = world.client_at(position).unwrap();
        apply(&mut rows, world.read(client, "ORDERS"));
        assert_eq!(rows, world.rows_now(&orders()));

        world.pass(wait);
        world.alter(DB1, SYS, &Ddl::Truncate(orders())).unwrap();
        world.pass(1200);
        apply(&mut rows, world.read(client, "ORDERS"));
        assert_eq!(rows, world.rows_now(&orders()));
        assert!((4..=7).contains(&rows.len()), "{rows:?}");
    }
}

#[test]
fn a_new_table_begins_empty() {
    let mut world = World::new(Topology::Single).started_on(DB1);
    let client = world.client_at(world.current_scn(DB1) + 1).unwrap();
    world.pass(1250);
    let table = ObjectName::new("SALES", "NEW");
    world.alter(DB1, SYS, &Ddl::CreateTable(table.clone(), Table::default())).unwrap();
    let mut rows = world.rows_now(&table);
    assert!(rows.is_empty());
    world.pass(1000);
    apply(&mut rows, world.read(client, "NEW"));
    assert_eq!(rows, world.rows_now(&table));
    assert!(!rows.is_empty());
}

#[test]
fn key_only_logging_leaves_out_the_unchanged_columns() {
    let mut world = World::new(Topology::Single);
    world.alter(DB1, SYS, &Ddl::DropDatabaseLogging(None)).unwrap();
    world.alter(DB1, SYS, &Ddl::AddDatabaseLogging(Logging::PrimaryKey)).unwrap();
    let mut world = world.started_on(DB1);
    let client = world.client_at(world.current_scn(DB1) + 1).unwrap();
    world.pass(400);
    let update = world.read(client, "ORDERS").pop().unwrap();
    assert_eq!(update.operation, Operation::Update);
    assert_eq!(update.old.into_keys().collect::<Vec<_>>(), ["DATA", "ID"]);
}

#[test]
fn a_position_before_the_start_is_skipped_or_refused() {
    for refused in [false, true] {
        let mut world = World::reading(Topology::Single, Point::EarlyPositionRefused, refused);
        let early = world.current_scn(DB1) + 1;
        world.pass(1000);
        let mut world = world.started_on(DB1);
        world.pass(100);
        match world.client_at(early) {
            Ok(client) => assert_eq!((refused, world.read(client, "ORDERS").len()), (false, 1)),
            Err(code) => assert_eq!((refused, code), (true, Code::CHECK_FAILED)),
        }
    }
}

#[test]
fn a_snapshot_needs_its_grants_and_its_undo() {
    let mut world = World::new(Topology::Single);
    let scn = world.current_scn(DB1);
    let read = |world: &World| world.contents(DB1, CAPTURE_USER, &orders(), scn).map(drop).map_err(|error| error.code);
    for (grant, refusal) in [("SELECT ANY TABLE", Code::NO_SUCH_TABLE), ("FLASHBACK ANY TABLE", Code::NO_PRIVILEGE)] {
        assert_eq!(read(&world), Err(refusal));
        world.alter(DB1, SYS, &Ddl::Grant { grants: vec![grant.into()], user: CAPTURE_USER.into() }).unwrap();
    }
    assert_eq!(read(&world), Ok(()));
    world.pass(6 * MINUTE);
    assert_eq!(read(&world), Err(Code::SNAPSHOT_TOO_OLD));
}
