//! Maintenances, and where a [`Site`]'s services stream.

use serde_json::{Value, json};

use super::manifests::{merged, resource};
use super::{Condition, Site};

impl Site {
    pub fn maintain(&self, name: &str, operation: &str, patch: Value) {
        let spec = json!({"databaseRef": {"name": "prod"}, "operation": operation});
        self.create(resource("YStreamMaintenance", name, merged(spec, patch)));
    }

    /// Waits for a maintenance's phase and reason, and returns its `Drained` condition.
    #[track_caller]
    pub fn reaches(&self, name: &str, phase: &str, reason: &str) -> Condition {
        let drained = |object: &Value| Condition::of(object, "Drained").filter(|it| it.reason == reason);
        let what = format!("{phase} ({reason})");
        let object = self.wait_for("ysm", name, &what, |it| it["status"]["phase"] == phase && drained(it).is_some());
        let condition = drained(&object).unwrap();
        assert_eq!(condition.status == "True", ["Drained", "Switching"].contains(&phase), "{condition:?}");
        condition
    }

    #[track_caller]
    pub fn drained(&self, name: &str) -> String {
        self.reaches(name, "Drained", "Drained").message
    }

    #[track_caller]
    pub fn completed(&self, name: &str) -> String {
        self.reaches(name, "Completed", "Completed").message
    }

    /// Waits until a service streams from an instance that `fits`, with all its children pointing there.
    #[track_caller]
    pub fn streams_where(&self, name: &str, fits: impl Fn(&str) -> bool) -> String {
        let instance = self.wait(&format!("{name} streams where it should"), || {
            let (object, truth) = (self.get("yss", name)?, self.truth(name)?);
            let instance = truth.client.as_deref()?;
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
    pub fn streams_on(&self, name: &str, instance: &str) {
        self.streams_where(name, |it| it == instance);
    }

    #[track_caller]
    pub fn assert_stopped(&self, name: &str) {
        assert_eq!(self.stored(name).status, "STOPPED", "{name}");
        assert_eq!(self.get("pod", &format!("{name}-capture")), None);
    }

    /// Each service was created once and had one pod at a time, which was gone at each STOP.
    #[track_caller]
    pub fn assert_orderly(&self, names: &[&str]) {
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
}
