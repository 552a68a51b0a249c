//! The ledger: what the database cannot remember for us, and a status would lose in a restore.
//!
//! Every later release has to read what this one writes. Add fields with defaults, and raise
//! [`FORMAT`] only together with a migration.

mod calls;
mod connector;
mod format_1;
mod format_2;
mod gaps;
mod history;
mod service;

use std::collections::BTreeMap;

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

pub use self::{calls::*, connector::*, gaps::*, history::*, service::*};
use super::{reason::Reason, step::Subject, text::whole};
use crate::{
    api::{Phase, mark},
    clock::shifted,
    yashan::{
        names::{Naming, Scn, ServerName},
        view::{Identity, Role, Row},
    },
};

const FORMAT: u64 = 3;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Ledger {
    /// The YashanDatabase that it was written for. Any other only observes.
    pub database_uid: String,
    pub database_id: String,
    #[serde(skip_serializing_if = "history::is_default")]
    pub naming: Naming,
    /// The reset number of the primary that was last believed.
    pub reset: u64,
    /// The highest that any instance has shown. A primary with a lower one was left behind by a failover.
    pub highest_reset: u64,
    /// Such a primary, while the database's status names it.
    pub left_behind: Option<String>,
    /// The instance that a switchover of ours has promoted since a primary was last read.
    pub promoted: Option<String>,
    /// What each instance was when last seen.
    pub instances: BTreeMap<String, Known>,
    /// The last SCN that each instance was known to share with the primary. A failover to it loses nothing before that,
    /// and only a restore takes it back further.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub shared: BTreeMap<String, Scn>,
    /// The services that are, or were, ours.
    pub claims: BTreeMap<ServerName, Claim>,
    /// Every service in the database, ours or not.
    pub services: BTreeMap<ServerName, Service>,
    /// The calls whose outcome is not yet known.
    pub intents: BTreeMap<Subject, Intent>,
    /// Those that are given up, and would still do harm if they landed.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub strays: BTreeMap<ServerName, Stray>,
    /// By the UID of the YStreamMaintenance.
    pub maintenances: BTreeMap<String, Progress>,
    /// The logins that were refused since one last worked, on any instance.
    pub rejections: Option<Rejections>,
    /// Those that each instance has refused since it last accepted one. A standby may keep a count of its own.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub refusing: BTreeMap<String, Rejections>,
    /// The heartbeat table that services get. It follows the spec only once that is known to name no other kind of table.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub heartbeat: Option<String>,
    /// The generation of the YashanDatabase under which a primary was last read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reached: Option<i64>,
    /// The last value of the database's retry annotation that was acted on.
    pub retry: Option<String>,
    /// The leader that saw the wall clock step, and by how much the times here have moved with it.
    pub stepped: Option<(Timestamp, SignedDuration)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Known {
    pub node_id: String,
    pub number: u32,
    pub role: Role,
    pub startup: String,
    /// It got no redo while its primary worked, so promoting it loses some.
    #[serde(default)]
    pub cut_off: bool,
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
    /// False while something blocks its beginning, or if it ended before it held anything.
    pub holds: bool,
    /// Its drain took in every instance, and was complete on a reading of the primary.
    #[serde(default)]
    pub all_stopped: bool,
    /// For a Drop: those of its services that were known when it was asked, as they were then.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub targets: BTreeMap<ServerName, Target>,
    pub reason: Reason,
    pub message: String,
}

impl Progress {
    pub const MESSAGE_BYTES: usize = 2000;
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Target {
    pub identity: Identity,
    pub position: String,
    /// It has had a client since the Drop was requested.
    #[serde(default, skip_serializing_if = "history::is_default")]
    pub used: bool,
}

/// Logins that the database refused for one set of credentials. Ten in a row lock the account.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Rejections {
    /// A digest of the credentials, salted with the UID of their Secret.
    pub fingerprint: String,
    /// The same with the UID of the Lease, which stays when the Secret is made again.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub lease_fingerprint: String,
    pub count: u8,
    pub last: Timestamp,
    pub instance: String,
    pub error: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub code: Option<u32>,
}

impl Rejections {
    pub const LIMIT: u8 = 3;

    /// How long the next login waits, if there is to be one. A restart is often over within the first wait.
    pub fn pause(&self) -> Option<SignedDuration> {
        match self.count {
            Self::LIMIT.. => None,
            0 | 1 => Some(SignedDuration::from_mins(1)),
            _ => Some(SignedDuration::from_mins(5)),
        }
    }

    pub fn outlook(&self) -> String {
        let Some(pause) = self.pause() else { return "the login is not tried again".into() };
        let until = whole(shifted(self.last, pause));
        format!("attempt {} of {} waits until {until}", self.count + 1, Self::LIMIT)
    }
}

impl Ledger {
    pub fn parse(text: &str) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Header {
            format: Option<u64>,
        }
        let header: Header = serde_json::from_str(text).map_err(|error| error.to_string())?;
        let read = match header.format {
            Some(1) => format_1::migrate(text),
            Some(2) => format_2::migrate(text),
            Some(FORMAT) => serde_json::from_str(text),
            Some(newer) if newer > FORMAT => {
                return Err(format!("it has format {newer}, which needs a newer operator"));
            }
            _ => return Err("it has no known format".into()),
        };
        let mut ledger: Self = read.map_err(|error| error.to_string())?;
        // Format 1 kept these whole, however long.
        ledger.retry = ledger.retry.as_deref().map(mark);
        for claim in ledger.claims.values_mut() {
            claim.retry = claim.retry.as_deref().map(mark);
        }
        Ok(ledger)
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

    /// The claim on this very service.
    pub fn claim(&self, row: &Row) -> Option<&Claim> {
        self.claims.get(&row.name).filter(|claim| claim.is_on(row))
    }

    /// The record of this very service.
    pub fn service(&self, row: &Row) -> Option<&Service> {
        self.services.get(&row.name).filter(|service| service.identity == row.identity)
    }

    /// Whether the claim on a name is on the service that had it when the database was last read.
    pub fn is_live(&self, name: &ServerName) -> bool {
        let Some(claim) = self.claims.get(name) else { return false };
        let Some(service) = self.services.get(name) else { return false };
        matches!(&claim.life, Life::Live(identity) if *identity == service.identity)
    }

    /// The services of ours that the database had when it was last read. An ended one with a record may not have been dropped.
    pub fn existing(&self) -> impl Iterator<Item = &ServerName> {
        self.claims.iter().filter_map(|(name, claim)| {
            let service = self.services.get(name)?;
            claim.knows(&service.identity).then_some(name)
        })
    }

    /// Whether a resource that is applied again would have to be told of a service that is gone.
    pub fn remembers_stream(&self) -> bool {
        self.claims.values().any(|claim| claim.offered)
    }

    /// Every time that a wait is counted from.
    pub fn clocks(&mut self) -> impl Iterator<Item = &mut Timestamp> {
        let mut clocks = Vec::new();
        for service in self.services.values_mut() {
            let usage = &mut service.usage;
            clocks.push(&mut usage.moved_at);
            clocks.extend(&mut usage.idle_since);
            clocks.extend(&mut usage.unused_since);
            clocks.extend(&mut usage.paused_at);
            if let Some(probe) = &mut usage.probe {
                clocks.extend(&mut probe.stopped_at);
            }
        }
        for claim in self.claims.values_mut() {
            clocks.push(&mut claim.drift.corrections.last);
            if let Some(Steered { restarts: Some(restarts), .. }) = &mut claim.connector {
                clocks.push(&mut restarts.last);
            }
        }
        for progress in self.maintenances.values_mut() {
            clocks.push(&mut progress.began);
            clocks.push(&mut progress.since);
        }
        clocks.into_iter()
    }

    /// Whether the two are the same, but for positions that moved.
    pub fn same_at_rest(&self, other: &Self) -> bool {
        self == other || self.with_positions_of(other) == *other
    }

    /// Entries are paired in their order. If the names differ, the two ledgers differ anyway.
    fn with_positions_of(&self, other: &Self) -> Self {
        let mut moved = self.clone();
        for (own, theirs) in moved.services.values_mut().zip(other.services.values()) {
            own.usage.position.clone_from(&theirs.usage.position);
            own.usage.moved_at = theirs.usage.moved_at;
            own.usage.restart = theirs.usage.restart;
            own.had_client = theirs.had_client;
        }
        for (own, theirs) in moved.claims.values_mut().zip(other.claims.values()) {
            // A first position is news, and is saved at once.
            if own.history.reached.is_some() && theirs.history.reached.is_some() {
                own.history.reached = theirs.history.reached;
            }
            own.gaps.checked = theirs.gaps.checked;
        }
        for (own, theirs) in moved.shared.values_mut().zip(other.shared.values()) {
            *own = *theirs;
        }
        moved
    }
}
