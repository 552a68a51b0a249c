//! One state that a release can leave, and the checks that all such states share.

use std::sync::Arc;

use serde_json::{Value, json};
use testkit::cluster::Cluster;
use testkit::testbed::manifests::{capture, merged, service};
use testkit::testbed::{Bed, Operator, QUIET, Site};

use super::snapshot::Snapshot;

/// Every case ends with a service `orders` that streams.
pub struct Case {
    pub name: &'static str,
    pub topology: &'static str,
    /// Has the release bring the state about.
    pub prepare: fn(&Site),
    /// The part of that which starts a clock, and so has to come just before the hand-over.
    pub last_moment: fn(&Site),
    /// Checks the state while no operator leads.
    pub left: fn(&Site),
    /// Waits for what the new operator does unasked.
    pub carry_on: Step,
    /// The pods that it starts, and the services that it drops, while it does so.
    pub started: &'static [&'static str],
    pub dropped: &'static [&'static str],
    /// Takes the state to its end.
    pub finish: Step,
}

/// What the test does or waits for, and every call that the operator makes meanwhile.
pub struct Step(pub fn(&Site), pub &'static [&'static str]);

impl Case {
    /// The rest of a case in which nothing happens.
    pub const AT_REST: Self = Self {
        name: "",
        topology: "single",
        prepare: |_| {},
        last_moment: |_| {},
        left: |_| {},
        carry_on: Step(|_| {}, &[]),
        started: &[],
        dropped: &[],
        finish: Step(|_| {}, &[]),
    };
}

/// A case on its own database.
pub struct Trial {
    pub case: &'static Case,
    pub site: Site,
    /// Taken when the release has prepared the state, and again when the release has ended.
    before: Snapshot,
}

impl Trial {
    pub fn new(case: &'static Case, cluster: &Arc<Cluster>) -> Self {
        // A service is idle only once it no longer reads RUNNING. A held CREATE holds no archive, so none is written.
        let site = Site::new(Bed::on(cluster.clone()), case.topology, &["--linger", "200", "--archive-every", "0"]);
        Self { case, site, before: Snapshot::default() }
    }

    pub fn prepare(&mut self) {
        self.site.add_database(json!({}));
        (self.case.prepare)(&self.site);
        self.before = Snapshot::take(&self.site);
    }

    /// A call that was held lands now, so the release never learns that it worked.
    pub fn record(&mut self) {
        let site = &self.site;
        assert_eq!(self.before.calls_since(site), [""; 0], "the release's calls under the new CRDs");
        self.before.assert_pods_kept(site, &[]);
        site.land_held();
        (self.case.left)(site);
        self.before = Snapshot::take(site);
    }

    pub fn carry_on(&mut self, leader: &Operator) {
        let Step(wait, calls) = self.case.carry_on;
        self.wait_seen_by(leader);
        wait(&self.site);
        self.assert_only(calls);
        self.before.assert_pods_kept(&self.site, self.case.started);
        self.before.assert_positions_kept(&self.site, self.case.dropped);
    }

    pub fn finish(&mut self) {
        let (site, Step(act, calls)) = (&self.site, &self.case.finish);
        act(site);
        site.ready("orders");
        site.flows("orders");
        assert_eq!(self.before.calls_since(site), [self.case.carry_on.1, calls].concat());
        self.before.assert_positions_kept(site, self.case.dropped);
        site.assert_orderly(&["orders"]);
    }

    /// A status may be the last leader's, so only the metrics tell that this one has made a pass.
    fn wait_seen_by(&self, leader: &Operator) {
        let label = format!("database=\"{}/prod\"", self.site.ns());
        self.site.wait_until("the leader has made a pass", || leader.http("/metrics").1.contains(&label));
    }

    /// These are the calls since the change of leader, and no other follows.
    #[track_caller]
    fn assert_only(&self, calls: &[&str]) {
        // Twice as long as usual, since a new leader makes no call at all in its first seconds.
        self.site.stays_for(2 * QUIET, "there is no other call", || {
            assert_eq!(self.before.calls_since(&self.site), calls, "the calls since the change of leader");
            true
        });
    }
}

/// Applies `orders` with a capture pod, and waits for nothing.
pub fn declare_orders(site: &Site, patch: Value) {
    let spec = json!({"capture": capture(&[]), "parameters": {"checkpointInterval": 1}});
    site.create(service("orders", merged(spec, patch)));
}

/// Has `cause` lead to a call of `procedure`, which stays under way until the release has ended.
pub fn hold(site: &Site, procedure: &str, cause: impl FnOnce()) {
    site.sim.ctl(&["fault", procedure, "--hold"]);
    cause();
    site.wait_until(&format!("{procedure} is held"), || held(site) == 1);
}

fn held(site: &Site) -> usize {
    site.sim.state().held.len()
}
