//! Standbys, failures and role changes.

use yasim_model::{Anomaly, Role, scn_at};

use crate::*;

#[test]
fn a_lagging_standby_shows_its_own_start_late_and_refuses_an_early_client() {
    let mut world = World::new(Topology::Standby);
    world.set_lag(DB2, 5000).unwrap();
    world.run(DB1, Call::create("S")).unwrap();
    assert_eq!(world.start(DB2), Err(Code::NO_SUCH_SERVICE));
    world.pass(6000);
    assert_eq!(world.current_scn(DB2), scn_at(world.now() - 5000));

    world.start(DB2).unwrap();
    assert_eq!([world.status(DB1), world.status(DB2)], [Status::Started, Status::Created]);
    assert_eq!(world.client(DB2, None), Err(Code::WRONG_STATUS));
    world.pass(6000);
    assert!(world.client(DB2, None).is_ok());
}

#[test]
fn a_cut_off_standby_stops_only_by_force_which_leaves_the_stored_status() {
    let mut world = World::new(Topology::Standby).started_on(DB2);
    let client = world.client(DB2, None).unwrap();
    world.cut(DB2).unwrap();
    assert_eq!(world.stop(DB2, false), Err(Code::CHECK_FAILED));
    world.stop(DB2, true).unwrap();
    assert!(world.receive(client).is_err());

    world.heal(DB2);
    assert_eq!([world.status(DB1), world.status(DB2)], [Status::Started; 2]);
    assert!(world.truth().services[0].force_stopped);
    assert_eq!(world.client(DB2, None), Err(Code::WRONG_STATUS));
}

#[test]
fn a_stop_on_the_primary_reaches_a_standbys_client_with_the_redo() {
    let mut world = World::new(Topology::Standby).started_on(DB2);
    let client = world.client(DB2, None).unwrap();
    world.cut(DB2).unwrap();
    world.stop(DB1, false).unwrap();
    world.pass(MINUTE);
    assert!(world.receive(client).is_ok());
    world.heal(DB2);
    assert!(world.receive(client).is_err());
}

#[test]
fn a_peer_may_stop_a_service_once_its_instance_is_down() {
    let mut world = World::new(Topology::Cluster).started_on(DB2);
    world.isolate(DB2);
    assert_eq!(world.stop(DB1, true), Err(Code::STARTED_ELSEWHERE));
    world.down(DB2);
    assert_eq!(world.stop(DB1, false), Ok(()));
}

#[test]
fn a_restart_leaves_a_service_started_or_stopped() {
    for (second, status) in [(false, Status::Started), (true, Status::Stopped)] {
        let mut world = World::reading(Topology::Single, Point::RestartStops, second).started_on(DB1);
        world.down(DB1);
        world.up(DB1);
        assert_eq!(world.status(DB1), status);
        assert_eq!(world.client(DB1, None).is_ok(), !second);
    }
}

#[test]
fn a_switchover_goes_through_its_statuses_and_takes_no_calls_meanwhile() {
    let mut world = World::new(Topology::ClusterStandby);
    let statuses = |world: &World| [DB1, DB3].map(|instance| world.database(instance).switchover_status);
    world.set_switch_time(2000);
    world.switchover(DB3).unwrap();
    assert_eq!(statuses(&world), ["DEMOTING", "WAIT PRIMARY DEMOTE"]);
    assert_eq!(world.switchover(DB3).unwrap_err().code, Code::SWITCHOVER_UNDER_WAY);
    assert_eq!(world.run(DB1, Call::create("S")), Err(Code::CHANGING_ROLE));
    world.pass(1000);
    assert_eq!(statuses(&world), ["DEMOTING", "PROMOTING"]);
    world.pass(1000);
    assert_eq!(statuses(&world), ["TO PRIMARY", "TO STANDBY"]);

    world.cut(DB1).unwrap();
    assert_eq!(world.switchover(DB1).unwrap_err().code, Code::SWITCHOVER_LINK_DOWN);
}

#[test]
fn a_failover_that_loses_redo_leaves_the_client_ahead() {
    for lose_redo in [false, true] {
        let mut world = World::new(Topology::Standby).started_on(DB1);
        world.set_lag(DB2, 5000).unwrap();
        let client = world.client(DB1, None).unwrap();
        world.pass(MINUTE);
        let offset = world.consume(client);
        world.failover(DB2, lose_redo).unwrap();
        assert!(world.database(DB2).reset_point.starts_with("1-"));

        world.stop(DB2, false).unwrap();
        world.start(DB2).unwrap();
        let client = world.client(DB2, Some(offset)).unwrap();
        let repeat = Anomaly::Repeat { had: 600, resumed: 550 };
        assert_eq!(offset.check(&world.receive(client).unwrap()), lose_redo.then_some(repeat));
    }
}

#[test]
fn an_unconverted_old_primary_goes_its_own_way_until_it_is_restarted() {
    let mut world = World::new(Topology::Standby).started_on(DB1);
    world.failover(DB2, false).unwrap();
    world.up_as_primary(DB1).unwrap();
    world.stop(DB2, false).unwrap();
    assert_eq!((world.role(DB1), world.status(DB1)), (Role::Primary, Status::Started));
    world.down(DB1);
    world.up(DB1);
    assert_eq!((world.role(DB1), world.status(DB1)), (Role::Standby, Status::Stopped));
}
