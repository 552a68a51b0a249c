//! What has happened to a stream. Events expire in an hour, and a status does not survive a restore.

use k8s_openapi::jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    plan::text::{stored, whole},
    yashan::{names::Scn, view::Row},
};

/// These two bound the ledger, which has to fit a ConfigMap.
pub const ENTRIES: usize = 20;
pub const MESSAGE_BYTES: usize = 300;

/// Such fields are left out, since the ledger is written before each call, and that takes longer the larger it is.
pub(super) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct History {
    /// The newest last.
    #[serde(skip_serializing_if = "is_default")]
    pub entries: Vec<Entry>,
    /// How far the client had acknowledged when the service was last seen. `None` once its end has an entry.
    #[serde(skip_serializing_if = "is_default")]
    pub reached: Option<Scn>,
    /// What `reached` was when the list of tables could last be read. `None` while it can.
    #[serde(skip_serializing_if = "is_default")]
    pub unread_since: Option<Scn>,
    /// The digest of the scope, as of its last entry. An empty one matches no scope.
    #[serde(skip_serializing_if = "is_default")]
    pub scope: Option<String>,
    /// The entry for a change of scope that we have begun. It is added once the database shows a change.
    #[serde(skip_serializing_if = "is_default")]
    pub changing: Option<String>,
    /// The digests of the scopes that the calls for that change lead to. The spec may have changed again since.
    #[serde(skip_serializing_if = "is_default")]
    pub aims: Vec<String>,
    /// What the next service leaves out, unless it starts early enough.
    #[serde(skip_serializing_if = "is_default")]
    #[serde(rename = "gap")]
    pub skipped: Option<Skipped>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Skipped {
    After(Scn),
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub at: Timestamp,
    pub scn: Option<Scn>,
    pub event: Event,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Event {
    Created,
    Adopted,
    Moved,
    ScopeChanged,
    Failover,
    DatabaseRestored,
    Acknowledged,
    Dropped,
    Lost,
    Restored,
    Gap,
    Recreated,
}

impl History {
    pub fn add(&mut self, at: Timestamp, scn: Option<Scn>, event: Event, message: &str) {
        self.entries.push(Entry { at: whole(at), scn, event, message: stored(message, MESSAGE_BYTES) });
        if self.entries.len() > ENTRIES {
            // A run of edits must not push out a failover or a gap.
            let is_edit = |entry: &Entry| entry.event == Event::ScopeChanged;
            let edits = self.entries.iter().filter(|entry| is_edit(entry)).count();
            let oldest_edit = self.entries.iter().position(is_edit);
            self.entries.remove(if edits > ENTRIES / 4 { oldest_edit.unwrap_or(0) } else { 0 });
        }
    }

    /// Keeps only the last few entries.
    pub fn shorten(&mut self) {
        const LAST: usize = 2;
        self.entries.drain(..self.entries.len().saturating_sub(LAST));
    }

    /// The first entry of a service, after that of any gap before it. `scn` is where its stream begins.
    pub fn begin(&mut self, at: Timestamp, scn: Option<Scn>, event: Event, row: &Row, message: &str) {
        match self.skipped.take() {
            Some(Skipped::After(end)) if scn.is_none_or(|start| end < start) => {
                self.add(
                    at,
                    Some(end),
                    Event::Gap,
                    "changes between this SCN and the SCN of the next entry are not captured",
                );
            }
            Some(Skipped::Unknown) => {
                let message = "the last position of the earlier service is not known; changes up to the next entry may be \
                     missing";
                self.add(at, None, Event::Gap, message);
            }
            _ => {}
        }
        self.add(at, scn, event, message);
        self.reached = row.acknowledged().or(Some(row.start_scn));
    }

    /// For the next service of this name. `offered` says that a client may have read from this one.
    pub fn carried_on(&self, offered: bool) -> Self {
        let end = self
            .last_of_life()
            .filter(|entry| matches!(entry.event, Event::Dropped | Event::Lost))
            .and_then(|entry| entry.scn);
        let skipped = offered.then(|| end.or(self.reached).map_or(Skipped::Unknown, Skipped::After));
        Self { entries: self.entries.clone(), skipped: self.skipped.or(skipped), ..Self::default() }
    }

    /// The last entry on whether the service is there.
    pub fn last_of_life(&self) -> Option<&Entry> {
        use Event::{Adopted, Created, Dropped, Lost, Recreated, Restored};
        self.entries
            .iter()
            .rfind(|entry| matches!(entry.event, Created | Recreated | Adopted | Dropped | Lost | Restored))
    }

    /// Whether the reading that first missed the service also showed a restore of the database.
    pub fn was_lost_in_restore(&self) -> bool {
        let Some(lost) = self.last_of_life().filter(|entry| entry.event == Event::Lost) else { return false };
        self.entries.iter().any(|entry| entry.event == Event::DatabaseRestored && entry.at == lost.at)
    }

    /// The SCN at which the last service began, if its entry is still here.
    pub fn began(&self) -> Option<Scn> {
        self.last_of_life()?.scn
    }

    /// Whether the service is one that we created, and has been through no failover and no restore.
    pub fn is_unbroken(&self) -> bool {
        use Event::{Adopted, Created, DatabaseRestored, Failover, Recreated, Restored};
        let mut events = self.entries.iter().map(|entry| entry.event);
        let last = events
            .rfind(|event| matches!(event, Created | Recreated | Adopted | Restored | Failover | DatabaseRestored));
        matches!(last, Some(Created | Recreated))
    }

    /// START may move a start point, so the entry of a creation follows it.
    pub fn follow_start(&mut self, start: Scn) {
        if let Some(last) = self.entries.last_mut()
            && matches!(last.event, Event::Created | Event::Recreated)
        {
            last.scn = Some(start);
        }
    }
}
