//! Faults and events, as a session meets them.

use std::{os::unix::process::ExitStatusExt, thread};

use serde_json::json;
use yasim_model::{ADMIN, PASSWORD};

use crate::harness::{Sim, code, wait};

#[test]
fn an_error_strikes_only_its_service_and_only_so_often() {
    let sim = Sim::start("");
    sim.ctl("fault CREATE --service B --times 2 --error YAS-02020");
    let session = sim.admin(1);
    session.call("CREATE('A')").unwrap();
    let outcomes = [(); 3].map(|()| session.call("CREATE('B', NULL)").err().map(|error| error.code()));
    assert_eq!(outcomes, [Some(2020), Some(2020), None]);
    let call = &sim.calls()[2];
    assert_eq!((&call["args"], &call["error"], &call["user"]), (&json!(["B", null]), &json!(2020), &json!(ADMIN)));
}

#[test]
fn a_call_whose_answer_is_lost_has_worked() {
    let sim = Sim::start("");
    sim.ctl("fault CREATE --lose-answer");
    assert_eq!(code(sim.admin(1).call("CREATE('S')")), 406);
    assert_eq!(sim.service()["status"], "CREATED");
}

#[test]
fn an_ignored_call_has_not_and_a_cleared_fault_does_not_strike() {
    let sim = Sim::start("");
    sim.ctl("fault CREATE --ignore --times 9");
    sim.admin(1).call("CREATE('S')").unwrap();
    assert!(sim.service().is_null());
    sim.ctl("fault clear");
    sim.ctl("fault CREATE --delay 50");
    sim.admin(1).call("CREATE('S')").unwrap();
    assert_eq!(sim.service()["status"], "CREATED");
}

#[test]
fn a_held_call_lands_at_its_release_even_after_its_session_was_cut() {
    let sim = Sim::start("");
    sim.ctl("fault CREATE --hold");
    thread::scope(|scope| {
        let caller = scope.spawn(|| code(sim.admin(1).call("CREATE('S')")));
        wait("the call to be held", || sim.state()["held"][0]["procedure"] == "CREATE");
        sim.ctl("isolate db-1");
        assert_eq!(caller.join().unwrap(), 406);
    });
    assert!(sim.service().is_null());
    sim.ctl("release");
    wait("the call to land", || sim.service()["status"] == "CREATED");
}

#[test]
fn a_crash_of_the_driver_takes_its_process() {
    let sim = Sim::start("");
    sim.ctl("fault SELECT --crash-driver");
    let folder = tempfile::tempdir().unwrap();
    let output = sim.suite(1, ADMIN).current_dir(&folder).output().unwrap();
    // The process that loads the driver is the child of the one that was started.
    assert_eq!((output.status.code(), output.status.signal()), (Some(1), None));
    assert_eq!((output.stdout.len(), output.stderr.len()), (0, 0));
}

#[test]
fn a_hung_instance_answers_once_it_is_up() {
    let sim = Sim::start("--topology cluster");
    // Both connect first: unixODBC lets one connection attempt of a process block all the others.
    let (peer, hung) = (sim.admin(1), sim.admin(2));
    sim.ctl("hang db-2");
    let caller = thread::spawn(move || hung.call("CREATE('S')"));
    assert_eq!(peer.column("SELECT INST_ID FROM GV$INSTANCE").unwrap(), ["1", "2"]);
    assert!(sim.service().is_null() && !caller.is_finished());
    sim.ctl("up db-2");
    caller.join().unwrap().unwrap();
}

#[test]
fn peers_miss_an_instance_that_is_down_but_not_one_that_is_isolated() {
    let sim = Sim::start("--topology cluster");
    for (event, peers) in [("isolate", "2"), ("down", "1")] {
        let session = sim.admin(2);
        assert_eq!(sim.state()["nodes"][1]["sessions"], json!({ADMIN: 1}));
        sim.ctl(&format!("{event} db-2"));
        assert_eq!(code(session.query("SELECT 1 FROM DUAL")), 406);
        assert_eq!(code(sim.login(2, ADMIN, PASSWORD)), 402);
        assert_eq!(sim.admin(1).value("SELECT COUNT(*) FROM GV$INSTANCE").unwrap(), peers);
        sim.ctl("up db-2");
    }
}

#[test]
fn a_switchover_by_sql_returns_when_it_is_done() {
    let sim = Sim::start("--topology standby");
    let standby = sim.admin(2);
    sim.ctl("arbiter on");
    assert_eq!(code(standby.query("ALTER DATABASE SWITCHOVER")), 2484);
    sim.ctl("arbiter off");
    sim.ctl("switch-time 200");
    standby.query("ALTER DATABASE SWITCHOVER").unwrap();
    assert_eq!(standby.value("SELECT DATABASE_ROLE FROM V$DATABASE").unwrap(), "PRIMARY");
}
