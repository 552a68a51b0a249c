//! The installation's replicas, and which of them leads.

use xtask::testbed::{Namespace, Operator, Signal};

use super::build::Build;
use super::case::Trial;

/// They are given no Lease name, so both versions have to arrive at the same one.
pub struct Replicas {
    old_leader: Operator,
    pub old_standby: Operator,
    pub new: Operator,
    home: Namespace,
}

impl Replicas {
    /// Starts two replicas of the release.
    pub fn start(old: &Build, new: &Build, trials: &[Trial]) -> Self {
        let (bed, others) = (&trials[0].site.bed, &trials[1..]);
        // A held call has to stay under way until the other trials are prepared too.
        let mut args = vec!["--call-timeout", "5m"];
        args.extend(others.iter().flat_map(|trial| ["--namespace", trial.site.ns()]));
        let start_old = || {
            let mut operator = bed.stopped_operator(&old.operator, &args);
            // Release 07128eb closes no cursor, and could not be run at all on a driver that insists.
            operator.env("YASIM_OPEN_CURSORS", "allowed").start();
            operator
        };
        let old_leader = start_old();
        bed.wait_until("the first replica leads", || old_leader.leads());
        let mut old_standby = start_old();
        old_standby.wait_ready();
        let new = bed.stopped_operator(&new.operator, &args);
        Self { old_leader, old_standby, new, home: bed.in_namespace(bed.ns()) }
    }

    /// As in a rolling update, the new replica is ready before an old one goes.
    pub fn add_new(&mut self) {
        self.new.start();
        self.new.wait_ready();
    }

    /// The others are frozen first, so that the test sees what was left, and chooses who takes over.
    pub fn end_old_leader(&mut self) {
        assert!(self.old_leader.leads() && !self.new.leads(), "the new replica did not stand by");
        self.old_standby.signal(Signal::STOP);
        self.new.signal(Signal::STOP);
        assert!(self.old_leader.terminate().success());
    }

    pub fn let_new_lead(&mut self) {
        self.new.signal(Signal::CONT);
        self.home.wait_until("the new replica leads", || self.new.leads());
        self.old_standby.signal(Signal::CONT);
    }

    pub fn assert_old_stood_by(&self) {
        assert_eq!(self.old_standby.http("/readyz").0, 200);
        assert!(self.new.leads() && !self.old_standby.leads(), "the old replica did not stand by");
    }

    pub fn roll_back(&mut self) {
        assert!(self.new.terminate().success());
        self.home.wait_until("the old replica leads", || self.old_standby.leads());
    }

    pub fn upgrade_again(&mut self) {
        self.add_new();
        assert!(self.old_standby.terminate().success());
        self.home.wait_until("the new replica leads again", || self.new.leads());
    }

    pub fn print_logs_about(&self, namespace: &str) {
        let prefix = format!("{namespace}/");
        for (name, replica) in
            [("old leader", &self.old_leader), ("new", &self.new), ("old standby", &self.old_standby)]
        {
            let log = replica.log();
            let lines: Vec<_> = log.lines().filter(|line| line.contains(&prefix)).collect();
            eprintln!("---- {name}, about {namespace} ----\n{}", lines[lines.len().saturating_sub(20)..].join("\n"));
        }
    }
}
