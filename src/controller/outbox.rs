//! The statuses of YStreamServices are written beside the passes, and tried again there: anybody can make many of
//! them, or one that cannot be written, and that must cost the database nothing.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, Mutex},
    time::Duration,
};

use tokio::{sync::Semaphore, task::JoinSet, time::sleep};
use tracing::Instrument;

use super::{
    context::Context,
    lock,
    statuses::{self, Outcome},
};
use crate::{api::Key, plan::Report};

const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

/// By the UID of the resource.
type Slots = Arc<Mutex<BTreeMap<String, Slot>>>;

/// The statuses of one database's resources that are on their way.
#[derive(Default)]
pub struct Outbox {
    slots: Slots,
    /// By namespace, so that one waits for no other.
    lanes: BTreeMap<String, Arc<Semaphore>>,
    deliveries: JoinSet<()>,
}

#[derive(Default)]
struct Slot {
    /// What the last pass wants written.
    wanted: Option<Arc<Report>>,
    /// What is being written, or has been since the last pass read the cache.
    sent: Option<Arc<Report>>,
    has_delivery: bool,
    /// Its last write has failed.
    failing: bool,
}

impl Slot {
    /// Whether a pass that did not know of what was sent has come to another status.
    fn is_outdated(&self) -> bool {
        match (&self.sent, &self.wanted) {
            (None, _) => false,
            (Some(_), None) => true,
            (Some(sent), Some(wanted)) => !wanted.status.agrees(&sent.status),
        }
    }
}

impl Outbox {
    /// Before a pass reads the cache. Returns the UIDs of those whose last write has failed.
    pub fn begin(&mut self) -> BTreeSet<String> {
        while self.deliveries.try_join_next().is_some() {}
        // Each delivery holds its lane.
        self.lanes.retain(|_, lane| Arc::strong_count(lane) > 1);
        let mut slots = lock(&self.slots);
        slots.retain(|_, slot| slot.has_delivery);
        slots.iter().filter(|(_, slot)| slot.failing).map(|(uid, _)| uid.clone()).collect()
    }

    /// These take the place of all that still wait.
    pub fn replace(&mut self, context: &Arc<Context>, database: &Key, reports: Vec<Report>) {
        let mut slots = lock(&self.slots);
        for slot in slots.values_mut() {
            slot.wanted = None;
        }
        for report in reports {
            let report = Arc::new(report);
            let slot = slots.entry(report.object.uid.clone()).or_default();
            slot.wanted = Some(report.clone());
            // If something was sent that this pass did not see, the next pass decides what follows it.
            if slot.has_delivery || slot.sent.is_some() {
                continue;
            }
            slot.has_delivery = true;
            let lane = self.lanes.entry(report.object.key.namespace.clone());
            let delivery = Delivery {
                context: context.clone(),
                database: database.clone(),
                slots: self.slots.clone(),
                uid: report.object.uid.clone(),
                lane: lane.or_insert_with(|| Arc::new(Semaphore::new(statuses::AT_ONCE))).clone(),
            };
            self.deliveries.spawn(delivery.run().in_current_span());
        }
        if slots.values().any(|slot| !slot.has_delivery && slot.is_outdated()) {
            context.cache.wake(database.clone());
        }
    }
}

/// Writes what one slot wants, until that has worked or the slot wants nothing.
struct Delivery {
    context: Arc<Context>,
    database: Key,
    slots: Slots,
    uid: String,
    lane: Arc<Semaphore>,
}

impl Delivery {
    async fn run(self) {
        let mut pause = FIRST_PAUSE;
        let mut refused_before = false;
        loop {
            let turn = self.lane.acquire().await;
            let Some(report) = self.take_wanted() else { return };
            let outcome = Box::pin(statuses::write(&self.context, &report, refused_before)).await;
            drop(turn);
            if outcome == Outcome::Done {
                self.note_success();
                return;
            }
            self.note_failure();
            refused_before |= outcome == Outcome::Refused;
            sleep(pause).await;
            pause = (pause * 2).min(LONGEST_PAUSE);
        }
    }

    /// `None` ends the delivery.
    fn take_wanted(&self) -> Option<Arc<Report>> {
        let mut slots = lock(&self.slots);
        let slot = slots.get_mut(&self.uid)?;
        slot.sent = slot.wanted.clone();
        slot.has_delivery = slot.wanted.is_some();
        slot.wanted.clone()
    }

    fn note_success(&self) {
        let mut slots = lock(&self.slots);
        let Some(slot) = slots.get_mut(&self.uid) else { return };
        // Our own write of a status wakes no pass, and here one is needed.
        if slot.failing || slot.is_outdated() {
            self.context.cache.wake(self.database.clone());
        }
        slot.has_delivery = false;
        slot.failing = false;
    }

    fn note_failure(&self) {
        if let Some(slot) = lock(&self.slots).get_mut(&self.uid) {
            slot.sent = None;
            slot.failing = true;
        }
    }
}
