//! Capture clients: one in each Ready pod, and some outside the cluster.

use yasim_model::{Anomaly, CAPTURE_USER, Client, Instance, Millis, Offset, PASSWORD};

use super::{Sim, cluster::instance};
use crate::plan::children::Health;

/// What is known of one service's client. Its offset outlives its pods, as on a volume.
#[derive(Default)]
pub struct Consumer {
    /// With the UID of its pod, or empty for one outside the cluster.
    pub client: Option<(Client, String)>,
    /// It runs outside the cluster, and finds the instance by itself.
    pub outside: bool,
    offset: Option<Offset>,
    turn_at: Millis,
}

impl Sim {
    pub(super) fn consume(&mut self) {
        for live in self.cluster.pods.values() {
            if !self.consumers.contains_key(&live.service.0) {
                self.consumers.insert(live.service.0.clone(), Consumer::default());
            }
        }
        let (database, now) = (&mut self.database, self.now);
        for (name, consumer) in &mut self.consumers {
            let pod = self
                .cluster
                .pods
                .values()
                .find(|live| live.service.0 == *name && !live.lost && live.pod.health == Health::Ready);
            let home = pod.map(|live| live.pod.id.uid.as_str()).or(consumer.outside.then_some(""));
            if let Some((client, _)) = consumer.client.take_if(|(_, own)| Some(own.as_str()) != home) {
                database.detach(client);
            }
            let Some(home) = home.filter(|_| now >= consumer.turn_at) else { continue };
            consumer.turn_at = now + 300;
            if consumer.client.is_none() {
                let mut places: Vec<Instance> = pod.map_or_else(
                    || database.config().topology.instances().collect(),
                    |live| vec![instance(&live.pod.instance)],
                );
                places.retain(|place| !database.is_hung(*place));
                let attach = |place| database.attach(place, name, (CAPTURE_USER, PASSWORD), consumer.offset).ok();
                consumer.client = places.into_iter().find_map(attach).map(|client| (client, home.into()));
                consumer.client.iter().for_each(|_| self.checker.attached(database, name, pod.is_none()));
            }
            let Some((client, _)) = consumer.client else { continue };
            let Ok(batch) = database.receive(client) else {
                consumer.client = None;
                continue;
            };
            self.checker.received(database, name, client, &batch);
            self.checker.used(batch.to.origin, batch.rows, now);
            if let Some(gap @ Anomaly::Gap { .. }) = consumer.offset.and_then(|offset| offset.check(&batch)) {
                self.checker.check_gap(batch.to.origin, name, format!("the client of {name} reports: {gap}"));
            }
            consumer.offset = Some(batch.to);
            if batch.rows > 0 {
                database.acknowledge(client, batch.to).unwrap();
            }
        }
    }
}
