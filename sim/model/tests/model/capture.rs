//! Clients, and what reaches them.

use yasim_model::{Anomaly, Ddl, Logging, ObjectName, SYS, Table, TableType};

use crate::*;

fn add(tables: &str) -> Call {
    Call::AddTables { name: "S".into(), tables: tables.into(), schemas: String::new() }
}

fn remove(tables: &str) -> Call {
    Call::DropTables { name: "S".into(), tables: tables.into(), schemas: String::new() }
}

fn listing(mut world: World, tables: &str) -> World {
    world.run(DB1, Call::create("S")).unwrap();
    world.run(DB1, add(tables)).unwrap();
    world
}

#[test]
fn one_client_attaches_and_only_where_the_service_was_started() {
    let mut world = World::new(Topology::Cluster).started_on(DB2);
    assert_eq!(world.client(DB1, None), Err(Code::STARTED_ELSEWHERE));
    world.client(DB2, None).unwrap();
    assert_eq!(world.client(DB2, None), Err(Code::WRONG_STATUS));
    assert_eq!([world.status(DB1), world.status(DB2)], [Status::Started, Status::Running]);
}

#[test]
fn running_lingers_for_a_while_and_a_crash_shows_until_the_next_start() {
    let mut world = World::new(Topology::Single).started_on(DB1);
    let client = world.client(DB1, None).unwrap();
    world.crash(client);
    world.pass(29_999);
    assert_eq!(world.client(DB1, None), Err(Code::WRONG_STATUS));
    world.pass(1);
    let client = world.client(DB1, None).unwrap();
    assert!(world.servers(DB1)[0].error.is_some());

    world.stop(DB1, false).unwrap();
    assert!(world.receive(client).is_err());
    world.start(DB1).unwrap();
    assert_eq!(world.servers(DB1)[0].error, None);
}

#[test]
fn changes_that_another_client_acknowledged_are_a_gap() {
    let mut world = World::new(Topology::Single).started_on(DB1);
    let client = world.client(DB1, None).unwrap();
    world.pass(1000);
    let old = world.consume(client);
    world.pass(1000);
    world.consume(client);
    world.detach(client);
    world.pass(MINUTE);
    let client = world.client(DB1, Some(old)).unwrap();
    assert_eq!(old.check(&world.receive(client).unwrap()), Some(Anomaly::Gap { had: 10, resumed: 20 }));
}

#[test]
fn quiet_tables_send_no_rows_while_the_position_moves() {
    let mut world = World::new(Topology::Single).started_on(DB1);
    world.set_traffic(false);
    let client = world.client(DB1, None).unwrap();
    world.pass(MINUTE);
    let batch = world.receive(client).unwrap();
    assert!(batch.rows == 0 && batch.to.scn > batch.from.scn);
}

#[test]
fn a_table_that_cannot_be_captured_sends_nothing_and_raises_nothing() {
    let plain = Table::default();
    for (table, rows) in [
        (plain, 10),
        (Table { kind: TableType::Lsc, ..plain }, 0),
        (Table { identity: true, ..plain }, 0),
        (Table { virtual_column: true, ..plain }, 0),
        (Table { encrypted: true, ..plain }, 0),
        (Table { encrypted_column: true, ..plain }, 0),
        (Table { kind: TableType::Tac, dictionary_encoded: true, ..plain }, 0),
    ] {
        let mut world = listing(World::new(Topology::Single), "A.T");
        world.put_tables(vec![(ObjectName::new("A", "T"), table)]).unwrap();
        world.start(DB1).unwrap();
        let client = world.client(DB1, None).unwrap();
        world.pass(1000);
        assert_eq!(world.receive(client).unwrap().rows, rows, "{table:?}");
    }
}

#[test]
fn an_emptied_scope_is_everything_or_nothing() {
    for (second, tables) in [(false, 3), (true, 0)] {
        let mut world = listing(World::reading(Topology::Single, Point::EmptiedScopeIsNothing, second), "HR.EMPLOYEES");
        world.run(DB1, remove("HR.EMPLOYEES")).unwrap();
        assert_eq!(world.captures("S").len(), tables);
    }
}

#[test]
fn a_dropped_table_may_go_on_being_captured() {
    for (second, tables) in [(false, 1), (true, 2)] {
        let world = World::reading(Topology::Single, Point::DroppedTableContinues, second);
        let mut world = listing(world, "HR.EMPLOYEES,SALES.ORDERS");
        world.start(DB1).unwrap();
        world.stop(DB1, false).unwrap();
        world.run(DB1, remove("HR.EMPLOYEES")).unwrap();
        world.start(DB1).unwrap();
        assert_eq!(world.captures("S").len(), tables);
    }
}

#[test]
fn a_table_added_to_a_started_service_counts_once_its_logging_is_switched_on() {
    let mut world = listing(World::new(Topology::Single), "HR.EMPLOYEES");
    world.start(DB1).unwrap();
    world.run(DB1, add("SALES.ORDERS")).unwrap();
    assert_eq!(world.captures("S").len(), 1);
    let logging = Ddl::SetTableLogging(ObjectName::new("SALES", "ORDERS"), Some(Logging::All));
    world.alter(DB1, SYS, &logging).unwrap();
    assert_eq!(world.captures("S").len(), 2);
}

#[test]
fn a_started_service_of_all_tables_cannot_be_narrowed() {
    let mut world = World::new(Topology::Single).started_on(DB1);
    assert_eq!(world.run(DB1, add("SALES.ORDERS")), Err(Code::WRONG_STATUS));
}

#[test]
fn a_transaction_that_was_open_at_the_start_may_be_skipped() {
    for (second, rows) in [(false, 0), (true, 3)] {
        let mut world = World::reading(Topology::Single, Point::OpenTransactionDelivered, second);
        world.open_transaction();
        let mut world = world.started_on(DB1);
        let client = world.client(DB1, None).unwrap();
        world.close_transactions();
        assert_eq!(world.receive(client).unwrap().rows, rows);
    }
}
