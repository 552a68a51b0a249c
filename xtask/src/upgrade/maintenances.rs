//! A maintenance in each phase.

use serde_json::json;
use testkit::testbed::Site;

use super::case::{Case, Step, hold};

pub const CASES: &[Case] = &[DRAINING, DRAINED_AND_PENDING, SWITCHING, RESUMING, COMPLETED_AND_FAILED];

const DRAINING: Case = Case {
    name: "Draining",
    topology: "standby",
    prepare: |site| switch_over_until(site, "STOP", "Draining"),
    left: |site| assert_phase(site, "planned", "Draining"),
    carry_on: Step(completes, &["SWITCHOVER@db-2", "START ORDERS@db-2"]),
    started: &["orders-capture"],
    ..Case::AT_REST
};

const DRAINED_AND_PENDING: Case = Case {
    name: "Drained, and Pending behind it",
    topology: "standby",
    prepare: |site| {
        site.stream("orders", json!({}));
        site.maintain("manual", "Switchover", json!({"promote": "db-2"}));
        site.drained("manual");
        site.maintain("queued", "Switchover", json!({"promote": "db-1", "execute": true}));
        site.reaches("queued", "Pending", "Queued");
    },
    left: |site| site.assert_stopped("orders"),
    finish: Step(
        |site| {
            assert_phase(site, "manual", "Drained");
            assert_phase(site, "queued", "Pending");
            site.sim.ctl(&["switchover", "db-2"]);
            site.completed("manual");
            site.completed("queued");
            site.streams_on("orders", "db-1");
        },
        &["START ORDERS@db-2", "STOP ORDERS@db-2", "SWITCHOVER@db-1", "START ORDERS@db-1"],
    ),
    ..Case::AT_REST
};

const SWITCHING: Case = Case {
    name: "Switching",
    topology: "standby",
    prepare: |site| switch_over_until(site, "SWITCHOVER", "Switching"),
    left: |site| assert_phase(site, "planned", "Switching"),
    carry_on: Step(completes, &["START ORDERS@db-2"]),
    started: &["orders-capture"],
    ..Case::AT_REST
};

const RESUMING: Case = Case {
    name: "Resuming",
    topology: "standby",
    prepare: |site| switch_over_until(site, "START", "Resuming"),
    left: |site| assert_phase(site, "planned", "Resuming"),
    carry_on: Step(completes, &[]),
    started: &["orders-capture"],
    ..Case::AT_REST
};

/// db-2 ends as a standby, so `there` and `late` would both stop the service if they ran again.
const COMPLETED_AND_FAILED: Case = Case {
    name: "Completed and Failed",
    topology: "standby",
    prepare: |site| {
        site.stream("orders", json!({}));
        for (name, promote) in [("there", "db-2"), ("back", "db-1")] {
            site.maintain(name, "Switchover", json!({"promote": promote, "execute": true}));
            site.completed(name);
        }
        site.maintain("late", "Switchover", json!({"promote": "db-2", "timeout": "2s"}));
        site.reaches("late", "Failed", "TimedOut");
        site.streams_on("orders", "db-1");
    },
    left: stay_finished,
    finish: Step(stay_finished, &[]),
    ..Case::AT_REST
};

fn switch_over_until(site: &Site, procedure: &str, phase: &str) {
    site.stream("orders", json!({}));
    hold(site, procedure, || site.maintain("planned", "Switchover", json!({"promote": "db-2", "execute": true})));
    site.reaches("planned", phase, phase);
}

fn completes(site: &Site) {
    site.completed("planned");
    site.streams_on("orders", "db-2");
}

fn stay_finished(site: &Site) {
    assert_phase(site, "there", "Completed");
    assert_phase(site, "late", "Failed");
}

#[track_caller]
fn assert_phase(site: &Site, name: &str, phase: &str) {
    assert_eq!(site.status("ysm", name)["phase"], phase, "{name}");
}
