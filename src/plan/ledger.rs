//! The ledger: what the database cannot remember for us, and a status would lose in a restore.
//!
//! Every later release has to read what this one writes. Add fields with defaults, and raise
//! [`FORMAT`] only together with a migration.

use std::collections::BTreeMap;

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::state::Reason;
use crate::{
    api::{Key, Phase, PlacementRole},
    yashan::{
        names::{Scn, ServerName},
        view::{Identity, Role, Row},
    },
};

const FORMAT: u64 = 1;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Ledger {
    /// The YashanDatabase that it was written for. Any other only observes.
    pub database_uid: String,
    pub database_id: String,
    /// The highest reset number seen. A primary with a lower one was left behind by a failover.
    pub reset: u64,
    /// What each instance was when last seen.
    pub instances: BTreeMap<String, Known>,
    /// The services that are, or were, ours.
    pub services: BTreeMap<ServerName, Entry>,
    /// Every service in the database, ours or not.
    pub usage: BTreeMap<ServerName, Usage>,
    /// By the UID of the YStreamMaintenance.
    pub maintenances: BTreeMap<String, Progress>,
    pub rejections: Option<Rejections>,
    /// The last value of the database's retry annotation that was acted on.
    pub retry: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Known {
    pub node_id: String,
    pub number: u32,
    pub role: Role,
    pub startup: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Entry {
    pub owner: Key,
    pub incarnation: i64,
    pub retain: bool,
    /// `None` from the intent to create until the service has been seen.
    pub identity: Option<Identity>,
    /// The start SCNs of the CREATEs that may have worked. They tell our service from a stranger's.
    pub asked: Vec<Scn>,
    pub operator_chose_start: bool,
    /// How often this incarnation was begun again for a bad start point.
    pub bad_starts: u8,
    /// Why the start point is bad.
    pub invalid_start: Option<String>,
    /// A TEST may be under way, so RUNNING is no sign of a client.
    pub testing: bool,
    /// The start point has held: it was started, and tested if that was asked.
    pub proven: bool,
    /// A client may have read from it, so it is never created again unasked.
    pub offered: bool,
    pub start: Option<Start>,
    /// The digest of a difference from the spec that survived being corrected.
    pub tolerated: Option<String>,
    /// The generation whose configuration was last put in place, how often in a row, and when last.
    pub corrections: (i64, u8, Timestamp),
    /// It was declared `allTables`, and has had a list. Emptying that may capture nothing.
    pub narrowed: bool,
    pub failover: Option<Failover>,
    /// The intent to drop and, once the service is gone, its tombstone.
    pub end: Option<End>,
    /// The last value of the resource's retry annotation that was acted on.
    pub retry: Option<String>,
}

impl Entry {
    pub fn describes(&self, row: &Row) -> bool {
        self.identity.as_ref() == Some(&row.identity)
    }
}

/// The latest START: intended, made, or found.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Start {
    pub instance: String,
    /// The role that the spec asked for then.
    pub placement: PlacementRole,
    pub epoch: Option<Epoch>,
    /// The NODE_ID that the view showed for it.
    pub node_id: Option<String>,
    /// The instance itself has shown this start.
    pub shown: bool,
    /// A pod of ours has existed since, so a RUNNING with no pod is its echo.
    pub had_pod: bool,
    /// The fingerprint of the credentials that the last pod ran with.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret: Option<String>,
}

/// A start may not outlive any of these.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Epoch {
    pub role: Role,
    pub reset: u64,
    pub startup: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failover {
    pub at: Timestamp,
    /// There is evidence that redo was lost, and not just the chance.
    pub lost: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct End {
    pub cause: Cause,
    pub at: Timestamp,
    /// Where the stream stood, in words.
    pub position: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Cause {
    Deleted,
    Incarnation,
    BadStart,
    Idle,
    Size,
    Orphaned,
    Unmanaged,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Usage {
    pub identity: Identity,
    pub declared: bool,
    /// The acknowledged position and when it last moved. They are saved only in passing.
    pub position: String,
    pub moved_at: Timestamp,
    pub idle_since: Option<Timestamp>,
    /// The clocks stand while idleness cannot be judged.
    pub paused_at: Option<Timestamp>,
    pub warning: Option<Warning>,
    /// It has been reported as close to its size limit.
    pub near_size: bool,
    pub probe: Option<Probe>,
    /// We stopped a service that no resource will start again; this is where it ran.
    pub resume_on: Option<String>,
    /// It was stopped with `force`, so its stored status is no longer true.
    pub forced: bool,
    /// The intent to stop it with `force`, as the time at which its instance had started up. No view
    /// tells afterwards whether that worked. A failover that undoes a DROP leaves the same doubt.
    pub forcing: Option<String>,
}

/// A drop has been announced.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Warning {
    pub cause: Cause,
    pub at: Timestamp,
    /// The drop itself was reported, under `dryRun`.
    pub rehearsed: bool,
    /// It was given under `dryRun`, and so announced no real drop.
    #[serde(default)]
    pub dry_run: bool,
}

/// A collection has begun, and watches for a last sign of life.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Probe {
    /// Records sent, by instance, when it began.
    pub sent: BTreeMap<String, u64>,
    pub stopped_at: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Progress {
    pub phase: Phase,
    pub began: Timestamp,
    /// When `phase` or `reason` last changed.
    pub since: Timestamp,
    /// The primary instances when it began.
    pub primaries: Vec<String>,
    /// False if it ended before it held anything.
    pub holds: bool,
    /// The switchover statement may have been sent.
    pub issued: bool,
    /// Its drain took in every instance, and was complete with a primary in sight.
    #[serde(default)]
    pub all_stopped: bool,
    pub reason: Reason,
    pub message: String,
}

/// Logins that the database refused for one set of credentials. Ten in a row lock the account.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Rejections {
    pub fingerprint: String,
    pub count: u8,
    pub last: Timestamp,
    pub instance: String,
    pub error: String,
}

impl Rejections {
    pub const LIMIT: u8 = 3;
    const APART: SignedDuration = SignedDuration::from_mins(5);

    /// When the next login may be tried, if ever.
    pub fn next_try(&self) -> Option<Timestamp> {
        (self.count < Self::LIMIT).then(|| self.last + Self::APART)
    }
}

impl Ledger {
    pub fn parse(text: &str) -> Result<Self, String> {
        let value: serde_json::Value = serde_json::from_str(text).map_err(|error| error.to_string())?;
        match value["format"].as_u64() {
            Some(FORMAT) => serde_json::from_value(value).map_err(|error| error.to_string()),
            Some(newer) if newer > FORMAT => Err(format!("it has format {newer}, which needs a newer operator")),
            _ => Err("it has no known format".into()),
        }
    }

    pub fn print(&self) -> serde_json::Result<String> {
        #[derive(Serialize)]
        struct Stored<'a> {
            format: u64,
            #[serde(flatten)]
            ledger: &'a Ledger,
        }
        serde_json::to_string(&Stored { format: FORMAT, ledger: self })
    }

    /// The entry for this very service.
    pub fn entry_of(&self, row: &Row) -> Option<&Entry> {
        self.services.get(&row.name).filter(|entry| entry.describes(row))
    }

    pub fn usage_of(&self, row: &Row) -> Option<&Usage> {
        self.usage.get(&row.name).filter(|usage| usage.identity == row.identity)
    }

    /// Whether the two are the same, but for positions that moved.
    pub fn same_at_rest(&self, other: &Self) -> bool {
        let mut moved = self.clone();
        for (name, usage) in &mut moved.usage {
            if let Some(theirs) = other.usage.get(name) {
                (usage.position, usage.moved_at) = (theirs.position.clone(), theirs.moved_at);
            }
        }
        moved == *other
    }
}
