//! The record of a service's name, which goes on from one service to the next.

use std::collections::{BTreeMap, BTreeSet};

use yasim_model::{Millis, Scn, ServiceTruth};

use super::stream::Listed;
use crate::api::{DeletionPolicy, Key};

#[derive(Clone, Default)]
pub struct Name {
    /// When somebody else last changed it or attached to it, if ever.
    pub changed_at: Millis,
    /// The DBA has touched it, or a failover has undone something of it.
    pub meddled: bool,
    pub dropped_by_hand_at: Millis,
    /// The SCN of the CREATE of the service that the operator has last made or taken, until it plans the next.
    pub last_owned: Option<Scn>,
    /// The resources that may be its owner. Adoption takes no call, so there may be several.
    pub owners: BTreeMap<Key, Owner>,
    /// The policy of each resource that names it as last shown, and since when. It may change while CREATE is on its way.
    pub policies: BTreeMap<Key, (DeletionPolicy, Millis)>,
    /// Those that it may have been moved away from, and when each was shown to be going.
    pub left: BTreeMap<Key, Option<Millis>>,
    /// Every resource that has ever named it, by UID.
    pub namers: BTreeSet<String>,
    /// It was once declared with `action: Drop`.
    pub expiring: bool,
    pub offers: Offers,
    /// The tables that any spec has asked of it.
    pub wanted: BTreeSet<&'static str>,
    /// A spec has said `allTables`.
    pub all_tables: bool,
    /// A spec has had a pod, whose user alone may attach, or `adopt`.
    pub restricted: bool,
    /// A client has attached to a service of this name that may still have awaited a transaction.
    pub read_early: bool,
    /// One has attached while the last reading still showed such a transaction.
    pub seemed_early: bool,
    pub gaps: Listed,
    /// Each resource's acknowledgement, as last shown.
    pub annotations: BTreeMap<Key, Option<i64>>,
    pub acknowledgements: Vec<Acknowledgement>,
    /// A raised incarnation was lowered again.
    pub lowered: bool,
    /// When an owner had last been shown, as the operator sent its last DROP.
    pub declared_before_drop: Millis,
    /// The primary's SCN at the operator's last START.
    pub start_scn: Scn,
}

impl Name {
    /// When its owners were last shown. Of several candidates, the one that left first counts.
    pub fn declared_at(&self) -> Millis {
        self.owners.values().map(|owner| owner.shown_at).min().unwrap_or_default()
    }

    /// Whether more than one resource has named it.
    pub fn is_shared(&self) -> bool {
        self.namers.len() > 1
    }

    /// Whether this resource has made or taken the service, and is not just one that may have.
    pub fn is_surely_owned_by(&self, resource: &Key) -> bool {
        self.owners.get(resource).is_some_and(|owner| owner.certain)
    }
}

#[derive(Clone, Default)]
pub struct Owner {
    /// Its policy as last shown.
    pub policy: DeletionPolicy,
    pub policy_since: Millis,
    pub was_retained: bool,
    /// It has made or taken the service, and is not just one that may have.
    pub certain: bool,
    /// When it was last shown as deleted in good order.
    pub deleted_at: Option<Millis>,
    pub shown_at: Millis,
}

impl Owner {
    /// Whether it was so when it was last shown.
    pub fn is_deleted(&self) -> bool {
        self.deleted_at == Some(self.shown_at)
    }
}

#[derive(Clone)]
pub struct Acknowledgement {
    /// When the operator was first shown it.
    pub at: Millis,
    pub id: i64,
}

/// When clients could read under a name. A service is offered once the operator has let a client read from it.
#[derive(Clone, Default)]
pub struct Offers {
    /// The last one, until the next CREATE.
    pub last: Option<Offer>,
    /// The service of the last one was dropped for a raised incarnation, which accepts a gap.
    pub given_up: bool,
    /// The last one that the operator has planned, unless it was carried out.
    pub unsent: Option<UnsentOffer>,
    /// The incarnation in which a service was last shown open to a client, with or without an offer.
    pub open_in: Option<i64>,
    /// Every resource under which a client could read.
    pub resources: BTreeSet<Key>,
}

impl Offers {
    /// Whether this is the service that was last offered.
    pub fn last_was_of(&self, service: &ServiceTruth) -> bool {
        self.last.as_ref().is_some_and(|offer| offer.service == service.created)
    }

    /// Whether the last offer was for the resource with this UID.
    pub fn last_was_for(&self, uid: &str) -> bool {
        self.last.as_ref().is_some_and(|offer| offer.uid == uid)
    }

    /// The highest incarnation in which a client may have read.
    pub fn incarnation(&self) -> Option<i64> {
        self.last.as_ref().map(|offer| offer.incarnation).max(self.open_in)
    }
}

#[derive(Clone)]
pub struct Offer {
    /// The SCN of its CREATE.
    pub service: Scn,
    /// Of its resource.
    pub uid: String,
    pub incarnation: i64,
}

#[derive(Clone)]
pub struct UnsentOffer {
    pub resource: Key,
    pub incarnation: i64,
    pub by: Means,
    /// The DBA has dropped its service since.
    pub dropped_by_hand: bool,
}

/// The step that lets a client read.
#[derive(Clone)]
pub enum Means {
    /// Nothing shows later whether it was ever there.
    Pod,
    /// The service shows that it was never started, unless a failover may have undone that, or it is gone.
    Start,
}
