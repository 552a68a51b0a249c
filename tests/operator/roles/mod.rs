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
use xtask::testbed::Condition;

use crate::stage::{Stage, merged, resource};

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

    fn node(&self, instance: &str) -> Value {
        let state = self.sim.state();
        state["nodes"].as_array().unwrap().iter().find(|node| node["name"] == instance).unwrap().clone()
    }

    fn maintain(&self, name: &str, operation: &str, patch: Value) {
        let spec = json!({"databaseRef": {"name": "prod"}, "operation": operation});
        self.create(resource("YStreamMaintenance", name, merged(spec, patch)));
    }

    /// Waits for a maintenance's phase and reason, and returns its `Drained` condition.
    #[track_caller]
    fn reaches(&self, name: &str, phase: &str, reason: &str) -> Condition {
        let drained = |object: &Value| Condition::of(object, "Drained").filter(|it| it.reason == reason);
        let what = format!("{phase} ({reason})");
        let object = self.wait_for("ysm", name, &what, |it| it["status"]["phase"] == phase && drained(it).is_some());
        let condition = drained(&object).unwrap();
        assert_eq!(condition.status == "True", ["Drained", "Switching"].contains(&phase), "{condition:?}");
        condition
    }

    #[track_caller]
    fn drained(&self, name: &str) -> String {
        self.reaches(name, "Drained", "Drained").message
    }

    #[track_caller]
    fn completed(&self, name: &str) -> String {
        self.reaches(name, "Completed", "Completed").message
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

    /// Waits until a service streams from an instance that `fits`, with all its children pointing there.
    #[track_caller]
    fn streams_where(&self, name: &str, fits: impl Fn(&str) -> bool) -> String {
        let instance = self.wait(&format!("{name} streams where it should"), || {
            let (object, truth) = (self.get("yss", name)?, self.truth(name)?);
            let instance = truth["client"].as_str()?;
            let ready = Condition::of(&object, "Ready")?.status == "True";
            (ready && object["status"]["instance"] == instance && fits(instance)).then(|| instance.to_owned())
        });
        self.flows(name);
        let port = self.sim.instances().into_iter().find(|(it, _)| *it == instance).unwrap().1;
        let child = |kind, suffix| self.get(kind, &format!("{name}-{suffix}")).unwrap();
        assert_eq!(child("pod", "capture")["metadata"]["labels"]["ystream.dev/instance"], instance);
        assert_eq!(child("configmap", "ystream")["data"]["YSTREAM_PORT"], port.to_string());
        assert_eq!(child("service", "ystream")["spec"]["ports"][0]["port"], port);
        instance
    }

    #[track_caller]
    fn streams_on(&self, name: &str, instance: &str) {
        self.streams_where(name, |it| it == instance);
    }

    #[track_caller]
    fn streams_as(&self, name: &str, role: &str) -> String {
        self.streams_where(name, |it| self.node(it)["role"] == role)
    }

    #[track_caller]
    fn assert_stopped(&self, name: &str) {
        assert_eq!(self.truth(name).unwrap()["status"], "STOPPED", "{name}");
        assert_eq!(self.get("pod", &format!("{name}-capture")), None);
    }

    /// Each service was created once and had one pod at a time, which was gone at each STOP.
    #[track_caller]
    fn assert_orderly(&self, names: &[&str]) {
        self.assert_clean();
        for name in names {
            let pod = format!("{name}-capture");
            self.assert_no_overlap(&pod);
            let mut calls = self.calls();
            calls.retain(|call| call.args.first() == Some(&Some(name.to_uppercase())));
            assert_eq!(calls.iter().filter(|call| call.procedure == "CREATE").count(), 1);
            for stop in calls.iter().filter(|call| call.procedure == "STOP") {
                let mut runs = self.runs(&pod);
                runs.retain(|run| run.started_ms < stop.at && run.ended_ms.is_none_or(|end| end > stop.at));
                assert!(runs.is_empty(), "{stop:?} came during {runs:?}");
            }
        }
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
