//! Capture clients: one in each Ready pod, and some outside the cluster.

use yasim_model::{Anomaly, CAPTURE_USER, Client, Database, Instance, Millis, Offset, PASSWORD};

use super::{
    Sim,
    checker::Checker,
    cluster::{LivePod, instance},
};
use crate::plan::children::Health;

/// How long a client waits between two turns.
const PAUSE: Millis = 300;

/// What is known of one service's client. Its offset outlives its pods, as on a volume.
#[derive(Default)]
pub struct Consumer {
    attached: Option<Attached>,
    /// It runs outside the cluster, and finds the instance by itself.
    pub outside: bool,
    offset: Option<Offset>,
    turn_at: Millis,
}

struct Attached {
    client: Client,
    /// The UID of its pod. One outside the cluster has none.
    pod: Option<String>,
}

impl Sim {
    pub(super) fn consume(&mut self) {
        for live in self.cluster.pods.values() {
            if !self.consumers.contains_key(&live.service.0) {
                self.consumers.insert(live.service.0.clone(), Consumer::default());
            }
        }
        for (name, consumer) in &mut self.consumers {
            let runs = |live: &&LivePod| live.service.0 == *name && !live.lost && live.pod.health == Health::Ready;
            let pod = self.cluster.pods.values().find(runs);
            consumer.detach_if_ended(&mut self.database, pod);
            if (pod.is_none() && !consumer.outside) || self.now < consumer.turn_at {
                continue;
            }
            consumer.turn_at = self.now + PAUSE;
            if consumer.attached.is_none() {
                consumer.attach(&mut self.database, &mut self.checker, name, pod);
            }
            consumer.receive(&mut self.database, &mut self.checker, name, self.now);
        }
    }
}

impl Consumer {
    /// `pod` is the one that runs now.
    fn detach_if_ended(&mut self, database: &mut Database, pod: Option<&LivePod>) {
        let Some(attached) = &self.attached else { return };
        let still_runs = match pod {
            Some(live) => attached.pod.as_ref() == Some(&live.pod.id.uid),
            None => attached.pod.is_none() && self.outside,
        };
        if !still_runs {
            database.detach(attached.client);
            self.attached = None;
        }
    }

    fn attach(&mut self, database: &mut Database, checker: &mut Checker, name: &str, pod: Option<&LivePod>) {
        let places: Vec<Instance> = match pod {
            Some(live) => vec![instance(&live.pod.instance)],
            None => database.config().topology.instances().collect(),
        };
        for place in places {
            if !database.is_hung(place)
                && let Ok(client) = database.attach(place, name, (CAPTURE_USER, PASSWORD), self.offset)
            {
                self.attached = Some(Attached { client, pod: pod.map(|live| live.pod.id.uid.clone()) });
                checker.attached(database, name, pod.is_none());
                return;
            }
        }
    }

    fn receive(&mut self, database: &mut Database, checker: &mut Checker, name: &str, now: Millis) {
        let Some(Attached { client, .. }) = self.attached else { return };
        let Ok(batch) = database.receive(client) else {
            self.attached = None;
            return;
        };
        checker.received(database, name, client, &batch);
        checker.used(batch.to.origin, batch.rows, now);
        if let Some(gap @ Anomaly::Gap { .. }) = self.offset.and_then(|offset| offset.check(&batch)) {
            checker.check_client_gap(batch.to.origin, name, format!("the client of {name} reports: {gap}"));
        }
        self.offset = Some(batch.to);
        if batch.rows > 0 {
            database.acknowledge(client, batch.to.scn).unwrap();
        }
    }
}
