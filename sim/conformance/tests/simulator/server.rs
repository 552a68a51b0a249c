//! `serve` and `ctl` as programs.

use std::{fs, process::Command};

use yasim_model::Point;

use crate::harness::{BUILT, Sim};

#[test]
fn serve_fails_on_a_taken_port_and_ends_on_sigterm() {
    let mut sim = Sim::start("");
    let second = Command::new(&BUILT.yasim).args(["serve", "--port", &sim.port.to_string()]).output().unwrap();
    assert!(!second.status.success() && second.stdout.is_empty());
    assert!(sim.process.terminate().success());
}

#[test]
fn a_command_that_cannot_be_carried_out_says_why() {
    let sim = Sim::start("--topology standby");
    for (args, reason) in [
        (&["down", "db-3"][..], "no instance db-3"),
        (&["switchover", "db-1"], "is a primary"),
        (&["up", "db-1", "--as-primary"], "failover"),
        (&["password", "NOBODY", "x"], "does not exist"),
        (&["fault", "START"], "give one of"),
        (&["fault", "STRAT", "--hold"], "no procedure STRAT"),
        (&["sql", "db-2", "DROP TABLE HR.EMPLOYEES"], "YAS-06010"),
    ] {
        let message = sim.try_ctl(args).unwrap_err();
        assert!(message.contains(reason), "{args:?}: {message}");
    }
}

#[test]
fn the_manual_lists_every_reading() {
    let manual = fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/simulator.md")).unwrap();
    for point in Point::ALL {
        let [first, second] = point.values();
        let row = format!("| `{}` | `{first}` | `{second}` |", point.name());
        assert!(manual.contains(&row), "{row}");
    }
}
