//! One service in the database: where it runs, how it differs from its spec, and how it is used.

use k8s_openapi::jiff::{SignedDuration, Timestamp};

use super::{Facts, Instance, Successor, preflight};
use crate::{
    api::{Finding, HeldArchives, Size},
    clock::Tick,
    plan::{
        difference::Difference,
        few::Few,
        ledger::{Claim, Ledger, Run, Service, Usage},
        resource::Resource,
        state::{ConnectorObstacle, DropRule, Kept, OpenTransactions},
    },
    yashan::{error::DbError, scope::Scope, view::Row},
};

pub struct ServiceFacts<'w> {
    pub successor: Option<Successor<'w>>,
    /// From its resource's spec. `None` if there is none, or if either side is not known.
    pub difference: Option<Difference>,
    pub edit_hold: Option<EditHold>,
    /// `None` once no client of this service has to wait.
    pub awaited: Option<Awaited>,
    pub assessment: Assessment,
    pub fate: Fate,
}

/// What becomes of a service if nothing changes.
pub enum Fate {
    Dropped(Due),
    Kept(Kept),
}

impl Fate {
    pub fn due(&self) -> Option<Due> {
        match self {
            Self::Dropped(due) => Some(*due),
            Self::Kept(_) => None,
        }
    }
}

/// Why an edit of the scope or of its filter waits.
pub enum EditHold {
    /// The spec is that of an earlier incarnation, so its tables may be too.
    OldSpec,
    Unchecked,
    Blocked(Few<Finding>),
    Connector(ConnectorObstacle),
}

/// What is known of the transactions that were open at the start point.
pub enum Awaited {
    /// The dictionary has not been read since.
    Unread,
    /// Without a view, none of the dictionary can be read.
    Unreadable {
        view: Option<&'static str>,
        error: DbError,
    },
    Open(OpenTransactions),
}

pub struct Assessment {
    pub held: Option<HeldArchives>,
    /// How fast that grows, in bytes an hour.
    pub growth: i64,
    /// A client is attached, or a pod is Ready, at this moment.
    pub present: bool,
    /// Why the time toward its drop stands still, if it does.
    pub pause: Option<Kept>,
}

impl Assessment {
    pub fn size(&self) -> Option<Size> {
        self.held.as_ref().map(|held| Size(held.bytes.unsigned_abs()))
    }
}

#[derive(Clone, Copy)]
pub struct Due {
    pub rule: DropRule,
    pub at: Tick,
    /// When it is near enough for the warning.
    pub warn_at: Tick,
    /// How long the service is watched for a late client, between its STOP and its DROP.
    pub watch: SignedDuration,
}

/// What is known of whether a service's tables can be captured.
pub enum Sight {
    /// This leader has yet to check them.
    Pending,
    Blind(Finding),
    Clear,
}

/// The record of a service that is seen for the first time. It was absent under the reset number on record.
pub fn new_record(row: &Row, ledger: &Ledger, primary: Option<Instance>, now: Timestamp) -> Service {
    let reset = match primary {
        Some(primary) if ledger.database_id != row.identity.database_id => primary.view.reset,
        _ => ledger.reset,
    };
    Service {
        identity: row.identity.clone(),
        reset,
        usage: Usage { position: row.applied.clone(), moved_at: now, ..Usage::default() },
        ..Service::default()
    }
}

/// The tables of one of our services that are watched for gaps: those that it really has, if that is known.
pub fn watched<'a>(claim: &Claim, row: &'a Row, owner: Option<&'a Resource>) -> Option<&'a Scope> {
    if !claim.may_have_run(row) {
        return None;
    }
    let declared = owner.and_then(|owner| owner.wanted.as_ref().ok()).map(|wanted| &wanted.config.scope);
    match row.config.as_ref().map(|config| &config.scope) {
        // A list that was emptied is not a wish for every table.
        Some(actual) if !actual.is_empty() || declared.is_none() => Some(actual),
        _ => declared,
    }
}

/// Whether the service's list of tables can be read, and every change of it has been taken in.
pub fn knows_list(claim: &Claim, row: &Row) -> bool {
    row.config.as_ref().is_some_and(|config| claim.history.scope == Some(config.scope.digest()))
}

impl<'w> Facts<'w> {
    /// For a row of the primary's.
    pub fn service(&self, row: &Row) -> Option<&ServiceFacts<'w>> {
        self.services.get(&row.name)
    }

    pub fn run(&self, row: &Row) -> &Run {
        self.ledger.service(row).map_or(&Run::Stopped, |service| &service.run)
    }

    /// The name of the instance that runs a service.
    pub fn locate(&self, row: &Row) -> Option<&'w str> {
        self.topology.locate(row, self.ledger.service(row))
    }

    /// That instance, if it can be read.
    pub fn runner(&self, row: &Row) -> Option<Instance<'w>> {
        self.topology.instance(self.locate(row)?)
    }

    /// Whether a client could be attached to it where we cannot look.
    pub fn is_unobserved(&self, row: &Row) -> bool {
        self.topology.may_hide_client(row, self.ledger.service(row))
    }

    /// How many seconds the change is old that a service's client last acknowledged.
    pub fn acknowledged_age(&self, row: &Row) -> Option<i64> {
        self.topology.acknowledged_age(row, self.primary()?)
    }

    /// The difference from the spec that is worth a stop, unless preflight holds it back.
    pub fn edit_to_make(&self, row: &Row) -> Option<&Difference> {
        let service = self.service(row)?;
        let is_tolerated = self.ledger.claim(row)?.drift.tolerated.is_some();
        if is_tolerated || service.edit_hold.is_some() { None } else { service.difference.as_ref() }
    }

    pub fn watched(&self, row: &'w Row) -> Option<&'w Scope> {
        watched(self.ledger.claim(row)?, row, self.ownership(row).owner())
    }

    pub fn sight(&self, row: &Row) -> Sight {
        if let Some(unread) = preflight::unread(&self.dictionary) {
            return Sight::Blind(unread);
        }
        let Some(audit) = self.memory.audits.get(&row.name).filter(|audit| audit.identity == row.identity) else {
            return Sight::Pending;
        };
        audit.blind_spot.clone().map_or(Sight::Clear, Sight::Blind)
    }
}
