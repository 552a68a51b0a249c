//! What the instances' views add up to: who is reachable, who shares a cluster, where a service runs.

use std::collections::BTreeMap;

use super::instance::{Instance, group};
use crate::{
    api::{DatabaseSpec, Mode},
    plan::{
        ledger::{Known, Ledger, Service},
        state::{Absence, Absent, MayBeOpen},
        world::World,
    },
    yashan::{
        error::{Class, DbError},
        names::ServerName,
        view::{Identity, Row, Status, View},
    },
};

pub struct Topology<'w> {
    world: &'w World,
    spec: &'w DatabaseSpec,
    /// Every instance that answered.
    pub seen: Vec<Instance<'w>>,
    /// Those of them that can run services.
    pub usable: Vec<Instance<'w>>,
    /// Every instance that has ever answered, as it last did.
    pub known: BTreeMap<&'w str, Known>,
}

impl<'w> Topology<'w> {
    pub fn new(world: &'w World, spec: &'w DatabaseSpec, ledger: &Ledger) -> Self {
        let names = || spec.instances.iter().map(|instance| instance.name.as_str());
        let answer = |name| Some((name, &**world.views.get(name)?.as_ref().ok()?));
        let seen = Instance::all(&names().filter_map(answer).collect::<Vec<_>>());
        let mut known = BTreeMap::new();
        for name in names() {
            let last = match seen.iter().find(|instance| instance.name == name) {
                Some(instance) => Some(as_known(*instance)),
                None => last_seen(name, &seen, ledger),
            };
            known.extend(last.map(|last| (name, last)));
        }
        let usable = seen.iter().copied().filter(|instance| instance.defect().is_none()).collect();
        Self { world, spec, seen, usable, known }
    }

    /// The names in `spec.instances`.
    pub fn names(&self) -> impl Iterator<Item = &'w str> + use<'w> {
        self.spec.instances.iter().map(|instance| instance.name.as_str())
    }

    /// One of [`Self::usable`].
    pub fn instance(&self, name: &str) -> Option<Instance<'w>> {
        self.usable.iter().copied().find(|instance| instance.name == name)
    }

    /// One of [`Self::seen`].
    pub fn answered(&self, name: &str) -> Option<Instance<'w>> {
        self.seen.iter().copied().find(|instance| instance.name == name)
    }

    pub fn primaries(&self) -> impl Iterator<Item = Instance<'w>> {
        self.usable.iter().copied().filter(|instance| instance.is_primary())
    }

    pub fn all_are_usable(&self) -> bool {
        self.usable.len() == self.spec.instances.len()
    }

    pub fn changing(&self) -> bool {
        self.seen.iter().any(|instance| instance.view.changing)
    }

    /// For an instance that is not among [`Self::usable`].
    pub fn absence(&self, name: &str) -> Absence {
        let cause = self.answered(name).and_then(Instance::defect).unwrap_or_else(|| self.silence(name));
        Absence { instance: name.into(), cause: cause.into() }
    }

    /// Why an instance has not answered.
    fn silence(&self, name: &str) -> Absent {
        let database = self.world.key.clone();
        let (Some(Err(error)), Some(listed)) = (self.world.views.get(name), self.spec.instance(name)) else {
            return Absent::NotListed { database };
        };
        let others_accept = self.world.rejections.is_none();
        if let Some(refusals) = self.world.refusing.get(name)
            && others_accept
            && matches!(error.class, Class::Rejected | Class::Withheld)
        {
            return Absent::RefusesLogin { refusals: refusals.clone(), database };
        }
        Absent::Unreadable { address: listed.address(), error: error.clone() }
    }

    /// Whether an instance may well be open, and only its views or its login fail us.
    pub fn unreadable(&self, name: &str) -> bool {
        match self.world.views.get(name) {
            Some(Ok(view)) => view.open && view.services.is_err(),
            Some(Err(error)) => !matches!(error.class, Class::NoAnswer | Class::Busy),
            None => false,
        }
    }

    /// Whether the operator's login works there, even if nothing can be read.
    pub fn reachable(&self, name: &str) -> bool {
        match self.world.views.get(name) {
            Some(Ok(_)) => true,
            Some(Err(error)) => error.login_worked(),
            None => false,
        }
    }

    /// The mode that a session has found before its reading failed.
    pub fn mode_in_errors(&self) -> Option<Mode> {
        self.world.views.values().find_map(|view| view.as_ref().err()?.mode)
    }

    /// An error of this class that keeps an instance, or its services, from being read.
    pub fn error_of(&self, class: Class) -> Option<&'w DbError> {
        let mut errors = self.world.views.values().filter_map(|view| match view {
            Ok(view) => view.services.as_ref().err(),
            Err(error) => Some(error),
        });
        errors.find(|error| error.class == class)
    }

    /// Whether an instance, as it was last seen, is in one cluster with `peer`.
    pub fn in_cluster_of(&self, peer: Instance, name: &str) -> bool {
        let Some(known) = self.known.get(name) else { return false };
        let is_alike = |view: &View| view.role == known.role && group(&view.settings.node_id) == group(&known.node_id);
        // Where all report one NODE_ID, the old primary of a failover looks like a member of the new one.
        let has_its_place =
            |other: &Instance| other.name != name && is_alike(other.view) && other.view.number == known.number;
        let is_replaced = self.instance(name).is_none() && self.seen.iter().any(has_its_place);
        peer.view.settings.cluster && is_alike(peer.view) && !is_replaced
    }

    /// Why an instance that we cannot use has to be taken as open, if its cluster gives a reason.
    pub fn open_to_peers(&self, name: &str) -> Option<MayBeOpen> {
        let number = self.known.get(name)?.number;
        let peers = self.usable.iter().filter(|peer| peer.name != name && self.in_cluster_of(**peer, name));
        match peers.map(|peer| &peer.view.open_peers).min_by_key(|open| open.is_err())? {
            Ok(open) => open.contains(&number).then_some(MayBeOpen::ListedByPeers),
            Err(error) => Some(MayBeOpen::PeersUnreadable(error.clone())),
        }
    }

    /// Whether no instance that was ever seen has the NODE_ID of this start.
    pub fn is_foreign(&self, row: &Row) -> bool {
        self.known.values().all(|known| known.node_id != row.node_id)
    }

    /// Whether such a start is in the primary's cluster, and an instance may be open there that was never seen.
    pub fn may_be_on_unknown_member(&self, primary: Instance, row: &Row) -> bool {
        let settings = &primary.view.settings;
        if !settings.cluster || !self.is_foreign(row) || group(&row.node_id) != group(&settings.node_id) {
            return false;
        }
        let Ok(open) = &primary.view.open_peers else { return true };
        let members = || self.known.iter().filter(|(name, _)| self.in_cluster_of(primary, name));
        open.iter().any(|number| members().all(|(_, known)| known.number != *number))
    }

    /// Where a started service runs: by NODE_ID, else by where RUNNING shows, else by its record.
    pub fn locate(&self, row: &Row, record: Option<&Service>) -> Option<&'w str> {
        if !row.started() {
            return None;
        }
        let mut matching = self.known.iter().filter(|(_, known)| known.node_id == row.node_id);
        if let (Some((only, _)), None) = (matching.next(), matching.next()) {
            return Some(only);
        }
        if let Some(instance) = self.usable.iter().find(|instance| instance.linked() && instance.attached(row)) {
            return Some(instance.name);
        }
        let record = record.filter(|record| record.run.start().is_some_and(|start| start.may_be(row)))?;
        let (name, known) = self.known.get_key_value(record.instance.as_deref()?)?;
        (known.node_id == row.node_id || self.is_foreign(row)).then_some(*name)
    }

    /// Whether a client could be attached to a service where we cannot look.
    pub fn may_hide_client(&self, row: &Row, record: Option<&Service>) -> bool {
        if !row.started() {
            return false;
        }
        match self.locate(row, record) {
            Some(name) => self.instance(name).is_none_or(|instance| !instance.linked()),
            // It runs on an instance that is not listed, or that cannot be told from another.
            None => !self.all_are_usable() || self.is_foreign(row),
        }
    }

    /// The service as each usable instance shows it.
    pub fn copies(&self, row: &Row) -> impl Iterator<Item = &'w Row> {
        self.usable.iter().filter_map(|instance| instance.view.same(row))
    }

    pub fn attached_anywhere(&self, row: &Row) -> bool {
        self.usable.iter().any(|instance| instance.attached(row))
    }

    /// Whether any instance that answered shows a client on this service. It needs no primary to say so.
    pub fn shows_client(&self, name: &ServerName, identity: &Identity) -> bool {
        let mut copies = self.seen.iter().filter_map(|instance| instance.view.service(name));
        copies.any(|row| row.identity == *identity && row.status == Status::Running)
    }

    /// Whether a client that came and went between two polls would leave no trace.
    pub fn is_uncounted(&self, row: &Row) -> bool {
        self.copies(row).any(|copy| copy.sent.is_none())
    }

    pub fn acknowledged_age(&self, row: &Row, primary: Instance) -> Option<i64> {
        let newest = self.copies(row).filter_map(Row::acknowledged).max()?;
        Some(primary.view.scn.seconds_since(newest) as i64)
    }
}

fn as_known(instance: Instance) -> Known {
    Known {
        node_id: instance.view.settings.node_id.clone(),
        number: instance.view.number,
        role: instance.view.role,
        startup: instance.view.startup.clone(),
        cut_off: instance.cut_off(),
    }
}

/// An instance as it was last seen, but in the role that its cluster has taken since.
fn last_seen(name: &str, seen: &[Instance], ledger: &Ledger) -> Option<Known> {
    let known = ledger.instances.get(name)?;
    let was_its_peer = |other: &Known| {
        other.role == known.role && group(&other.node_id) == group(&known.node_id) && other.number != known.number
    };
    let mut members = seen.iter().filter(|instance| instance.view.settings.cluster && instance.view.open);
    let peer = members.find(|member| ledger.instances.get(member.name).is_some_and(was_its_peer));
    Some(Known { role: peer.map_or(known.role, |peer| peer.view.role), cut_off: false, ..known.clone() })
}
