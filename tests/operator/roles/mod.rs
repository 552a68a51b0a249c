//! Placement, maintenance, and role changes that nobody announced.

/// Runs a function of a [`Stage`] as one test for each of these settings.
macro_rules! on {
    ($test:ident: $($setting:ident),+) => {
        mod $test {
            $(#[test]
            fn $setting() {
                super::$test(crate::roles::setting(stringify!($setting)));
            })+
        }
    };
}

mod failover;
mod holds;
mod placement;
mod refusals;
mod shutdown;
mod switchover;
mod unannounced;

use serde_json::{Value, json};
use testkit::{simulator::Node, testbed::Condition};

use crate::stage::Stage;

/// A topology, then `_second` for the second readings or `_shared` for one NODE_ID on every node.
fn setting(name: &str) -> Stage {
    let (topology, flags): (_, &[&str]) = match name.rsplit_once('_') {
        Some((topology, "second")) => (topology, &["--readings", "second"]),
        Some((topology, "shared")) => (topology, &["--reading", "node-ids=shared"]),
        _ => (name, &[]),
    };
    Stage::new(&topology.replace('_', "-"), flags)
}

fn placed(placement: Value) -> Value {
    json!({"placement": placement})
}

fn role(role: &str) -> Value {
    placed(json!({"role": role, "failoverDelay": "1s"}))
}

impl Stage {
    /// The first instances of the primary and of the standby, as the simulator starts.
    fn sites(&self) -> (&'static str, &'static str) {
        ("db-1", if self.sim.instances().len() == 4 { "db-3" } else { "db-2" })
    }

    fn node(&self, instance: &str) -> Node {
        self.sim.state().node(instance).clone()
    }

    /// Waits until an object is not Ready for this reason, with a message that has this part.
    #[track_caller]
    fn awaits(&self, kind: &str, name: &str, reason: &str, part: &str) -> String {
        let found = |object: &Value| {
            Condition::of(object, "Ready")
                .filter(|it| it.status == "False" && it.reason == reason && it.message.contains(part))
        };
        found(&self.wait_for(kind, name, &format!("{reason}: {part}"), |it| found(it).is_some())).unwrap().message
    }

    #[track_caller]
    fn streams_as(&self, name: &str, role: &str) -> String {
        self.streams_where(name, |it| self.node(it).role == role)
    }

    fn count(&self, procedure: &str) -> usize {
        self.calls().iter().filter(|call| call.procedure == procedure).count()
    }

    /// Kills the operator and starts another, under a new Lease so as not to wait out the old one.
    fn crash(&mut self) {
        let lease = format!("{}-after-{}", self.ns(), self.operator.pid());
        self.operator.kill();
        self.operator.env("YSTREAM_LEASE_NAME", lease).start();
    }

    /// A service that the operator knows nothing of.
    fn start_unmanaged(&self, name: &str, instance: &str) {
        self.by_hand("db-1", &format!("CREATE('{name}')"));
        self.by_hand(instance, &format!("START('{name}')"));
    }
}
