//! A database and its pods at one moment, to judge what has happened since.

use std::collections::BTreeMap;

use serde_json::Value;
use testkit::api::text;
use testkit::simulator::Service;
use testkit::testbed::{Call, Site};

#[derive(Default)]
pub struct Snapshot {
    calls: usize,
    /// The UID of each pod, by name.
    pods: BTreeMap<String, String>,
    /// The simulator's account of each service.
    services: Vec<Service>,
}

impl Snapshot {
    pub fn take(site: &Site) -> Self {
        Self { calls: site.calls().len(), pods: pods(site), services: site.sim.state().services }
    }

    /// The operator's calls since then, each like `START ORDERS@db-1`.
    pub fn calls_since(&self, site: &Site) -> Vec<String> {
        let describe = |Call { procedure, args, instance, .. }: &Call| match args.first() {
            Some(Some(service)) => format!("{procedure} {service}@{instance}"),
            _ => format!("{procedure}@{instance}"),
        };
        site.calls()[self.calls..].iter().map(describe).collect()
    }

    /// Each pod is still the same one, and there is no other but those in `started`.
    #[track_caller]
    pub fn assert_pods_kept(&self, site: &Site, started: &[&str]) {
        let (kept, others): (BTreeMap<_, _>, _) =
            pods(site).into_iter().partition(|(name, _)| self.pods.contains_key(name));
        assert_eq!(kept, self.pods, "a pod was ended or replaced");
        assert_eq!(others.keys().collect::<Vec<_>>(), started, "the pods that were started");
    }

    /// Each service but those in `dropped` is still the same one, and no client has missed a change.
    #[track_caller]
    pub fn assert_positions_kept(&self, site: &Site, dropped: &[&str]) {
        for before in &self.services {
            let name = before.name.as_str();
            let expected = (!dropped.contains(&name)).then_some(&before.create_scn);
            assert_eq!(site.truth(name).as_ref().map(|now| &now.create_scn), expected, "the create SCN of {name}");
        }
        site.assert_clean();
    }
}

fn pods(site: &Site) -> BTreeMap<String, String> {
    let identity = |pod: &Value| (text(&pod["metadata"]["name"]).into(), text(&pod["metadata"]["uid"]).into());
    site.list("pod").iter().filter(|pod| pod["metadata"]["deletionTimestamp"].is_null()).map(identity).collect()
}
