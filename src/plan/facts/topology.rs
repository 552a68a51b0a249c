//! What the instances' views add up to: who is primary, who is reachable, where a service runs.

use std::collections::BTreeMap;

use super::{
    instance::{Instance, group},
    refusal::{pairs, refusal},
};
use crate::{
    api::{DatabaseSpec, RETRY, condition},
    plan::{
        ledger::{Intended, Known, Ledger},
        state::{Reason, State},
        text::few,
        world::World,
    },
    yashan::{
        error::{Class, DbError},
        view::{Row, View},
    },
};

pub struct Topology<'w> {
    world: &'w World,
    /// Every instance that answered.
    pub seen: Vec<Instance<'w>>,
    /// Those of them that can run services.
    pub usable: Vec<Instance<'w>>,
    /// Every instance that has ever answered, as it last did.
    pub known: BTreeMap<&'w str, Known>,
    /// Why this database is not worked on at all.
    pub refusal: Option<State>,
    /// The instance whose catalogue is the truth and that takes configuration calls, or why there is none.
    pub primary: Result<Instance<'w>, State>,
    /// A primary that is not believed, because a failover has left it behind.
    pub left_behind: Option<&'w str>,
}

impl<'w> Topology<'w> {
    pub fn new(world: &'w World, spec: &'w DatabaseSpec, ledger: &Ledger) -> Self {
        let names = || spec.instances.iter().map(|instance| instance.name.as_str());
        let answered = |name| Some((name, &**world.views.get(name)?.as_ref().ok()?));
        let seen = Instance::all(&names().filter_map(answered).collect::<Vec<_>>());
        let known = names().filter_map(|name| {
            let now = seen.iter().find(|it| it.name == name).map(|instance| Known {
                node_id: instance.view.settings.node_id.clone(),
                number: instance.view.number,
                role: instance.view.role,
                startup: instance.view.startup.clone(),
                cut_off: instance.cut_off(),
            });
            Some((name, now.or_else(|| last_seen(name, &seen, ledger))?))
        });
        let mut topology = Self {
            world,
            usable: seen.iter().copied().filter(|instance| instance.defect().is_none()).collect(),
            known: known.collect(),
            refusal: refusal(world, &seen, ledger),
            primary: Err(Reason::NoPrimary.waiting("")),
            left_behind: None,
            seen,
        };
        topology.primary = topology.refusal.clone().map_or_else(|| topology.elect(spec), Err);
        if let Some(stale) = topology.primary.as_ref().ok().filter(|it| topology.is_left_behind(**it, ledger)) {
            topology.left_behind = Some(stale.name);
            topology.primary = Err(Reason::NoPrimary.waiting(format!(
                "{} reports that it is primary, but a failover has replaced it; make the new primary reachable. If \
                 the database was restored on purpose, annotate YashanDatabase {} with a new value of {RETRY}",
                stale.name, world.key
            )));
        }
        if let Some(new) = topology.primary.as_ref().ok().filter(|it| topology.awaits_answer(**it, ledger)) {
            let message = format!("the switchover to {} has no answer yet; nothing starts until it ends", new.name);
            topology.primary = Err(Reason::RoleChanging.waiting(message));
        }
        topology
    }

    /// An instance may read as the primary before our SWITCHOVER returns. Only that answer tells it from a failover.
    fn awaits_answer(&self, primary: Instance, ledger: &Ledger) -> bool {
        let mut calls = ledger.intents.iter().filter(|(subject, _)| self.world.busy.contains(subject));
        primary.view.reset != ledger.reset && calls.any(|(_, intent)| intent.call == Intended::Switchover)
    }

    pub fn instance(&self, name: &str) -> Option<Instance<'w>> {
        self.usable.iter().copied().find(|instance| instance.name == name)
    }

    pub fn primaries(&self) -> impl Iterator<Item = Instance<'w>> {
        self.usable.iter().copied().filter(|instance| instance.is_primary())
    }

    pub fn changing(&self) -> bool {
        self.seen.iter().any(|instance| instance.view.changing)
    }

    /// Why an instance is not among [`Self::usable`].
    pub fn absence(&self, name: &str) -> String {
        let address = self.world.database.as_ref().and_then(|it| it.spec.instance(name)).map(|it| it.address());
        if let Some(instance) = self.seen.iter().find(|it| it.name == name) {
            return format!("{name} {}", instance.defect().unwrap_or_default());
        }
        let refusals = self.world.refusing.get(name).filter(|_| self.world.rejections.is_none());
        match (self.world.views.get(name), address.map(|address| (address, refusals))) {
            (Some(Err(DbError { class: Class::Rejected | Class::Withheld, .. })), Some((_, Some(refusals)))) => {
                format!(
                    "{name} refuses a login that another instance accepts. It may be in MOUNT, or may not have \
                 replayed a new password yet. To avoid locking the account, {}. To try now, annotate YashanDatabase \
                 {} with a new value of {RETRY}",
                    refusals.outlook(),
                    self.world.key
                )
            }
            (Some(Err(error)), Some((address, _))) => {
                format!("{name} ({address}) cannot be read: {}", error.with_fix())
            }
            _ => format!("{name} is not listed in spec.instances of YashanDatabase {}", self.world.key),
        }
    }

    /// Whether an instance may well be open, and only its views or its login fail us.
    pub fn unreadable(&self, name: &str) -> bool {
        match self.world.views.get(name) {
            Some(Ok(view)) => view.open && view.services.is_err(),
            Some(Err(error)) => !matches!(error.class, Class::NoAnswer | Class::Busy),
            None => false,
        }
    }

    /// Whether an instance, as it was last seen, is in one cluster with `peer`.
    pub fn in_cluster_of(&self, peer: Instance, name: &str) -> bool {
        let Some(known) = self.known.get(name) else { return false };
        let alike = |view: &View| view.role == known.role && group(&view.settings.node_id) == group(&known.node_id);
        // Where all report one NODE_ID, the old primary of a failover looks like a member of the new one.
        let replaced = self.instance(name).is_none()
            && self.seen.iter().any(|it| it.name != name && alike(it.view) && it.view.number == known.number);
        peer.view.settings.cluster && alike(peer.view) && !replaced
    }

    /// Why an instance that we cannot use has to be taken as open, if its cluster gives a reason.
    pub fn open_to_peers(&self, name: &str) -> Option<String> {
        let number = self.known.get(name)?.number;
        let peers = self.usable.iter().filter(|peer| peer.name != name && self.in_cluster_of(**peer, name));
        match peers.map(|peer| &peer.view.open_peers).min_by_key(|open| open.is_err())? {
            Ok(open) => open.contains(&number).then(|| "other instances of its cluster list it as open".into()),
            Err(error) => {
                Some(format!("the instance may be open, and GV$INSTANCE cannot be read ({})", error.with_fix()))
            }
        }
    }

    /// Whether no instance that was ever seen has the NODE_ID of this start.
    pub fn is_foreign(&self, row: &Row) -> bool {
        self.known.values().all(|known| known.node_id != row.node_id)
    }

    /// Where a started service runs: by NODE_ID, else by where RUNNING shows, else where it is `believed` to.
    pub fn locate(&self, row: &Row, believed: Option<&str>) -> Option<&'w str> {
        let mut matching = self.known.iter().filter(|(_, known)| known.node_id == row.node_id);
        match (matching.next(), matching.next()) {
            _ if !row.started() => None,
            (Some((name, _)), None) => Some(name),
            (first, _) => {
                let attached = self.usable.iter().find(|it| it.linked() && it.attached(row));
                attached.map(|instance| instance.name).or_else(|| {
                    let (name, known) = self.known.get_key_value(believed?)?;
                    (first.is_none() || known.node_id == row.node_id).then_some(*name)
                })
            }
        }
    }

    /// Why no login is being tried, if none is.
    pub fn login_problem(&self) -> Option<State> {
        let key = &self.world.key;
        if let Some(problem) = &self.world.secret_problem {
            return Some(Reason::CredentialsMissing.stalled(format!("YashanDatabase {key}: {problem}")));
        }
        let rejections = self.world.rejections.as_ref()?;
        let next = rejections.outlook();
        let secret = &self.world.database.as_ref()?.spec.credentials_secret.name;
        Some(Reason::CredentialsRejected.stalled(format!(
            "{} refused the login from Secret {}/{secret}: {}. To avoid locking the account, {next}. To try now, \
             change the Secret, or annotate YashanDatabase {key} with a new value of {RETRY}",
            rejections.instance, key.namespace, rejections.error
        )))
    }

    fn elect(&self, spec: &DatabaseSpec) -> Result<Instance<'w>, State> {
        if let Some(instance) = self.seen.iter().find(|instance| instance.view.changing) {
            return Err(Reason::RoleChanging
                .waiting(format!("a role change is in progress on {}; nothing starts until it ends", instance.name)));
        }
        let open: Vec<_> = self.seen.iter().filter(|it| it.is_primary() && it.view.open).collect();
        // The instances of one cluster all report PRIMARY, with one history and different numbers.
        let rivals = |a: &View, b: &View| !a.settings.cluster || a.reset != b.reset || a.number == b.number;
        if let Some((a, b)) = pairs(&open).find(|(a, b)| rivals(a.view, b.view)) {
            let older = if a.view.reset < b.view.reset { a } else { b };
            let which = if a.view.reset == b.view.reset { "one of them" } else { older.name };
            return Err(Reason::TwoPrimaries.stalled(format!(
                "{} and {} are both primary, so the operator changes nothing; shut down {which}, or convert it to a \
                 standby",
                a.name, b.name
            )));
        }
        self.primaries().min_by_key(|instance| !instance.view.master).ok_or_else(|| self.no_primary(spec))
    }

    fn is_left_behind(&self, primary: Instance, ledger: &Ledger) -> bool {
        // The annotation has other uses, so it counts only as the answer to a status that names this primary.
        let accepted = self.world.database.as_ref().is_some_and(|database| {
            let ready = condition(&database.status.conditions, "Ready");
            database.meta.annotation(RETRY).is_some_and(|value| ledger.retry.as_deref() != Some(value))
                && ledger.left_behind.as_deref() == Some(primary.name)
                && ready.is_some_and(|ready| ready.reason == Reason::NoPrimary.name())
        });
        let recorded = (ledger.database_id == primary.view.database_id && !accepted).then_some(ledger.highest_reset);
        self.seen.iter().map(|it| it.view.reset).chain(recorded).any(|reset| reset > primary.view.reset)
    }

    /// An error of this class that keeps an instance, or its services, from being read.
    pub fn error_of(&self, class: Class) -> Option<&'w DbError> {
        let views = self.world.views.values();
        views
            .filter_map(|view| view.as_ref().map_or_else(Some, |view| view.services.as_ref().err()))
            .find(|it| it.class == class)
    }

    /// Whether the operator's login works there, even if nothing can be read.
    pub fn reachable(&self, name: &str) -> bool {
        self.world.views.get(name).is_some_and(|view| view.as_ref().err().is_none_or(DbError::login_worked))
    }

    fn no_primary(&self, spec: &DatabaseSpec) -> State {
        let (views, of_class) = (|| self.world.views.values(), |class| self.error_of(class));
        if let Some(error) = of_class(Class::Driver) {
            return Reason::DriverMissing.stalled(format!("the driver cannot be loaded: {}", error.with_fix()));
        }
        if let Some(state) = of_class(Class::Withheld).or(of_class(Class::Rejected)).and_then(|_| self.login_problem())
        {
            return state;
        }
        if let Some(error) = of_class(Class::NoView) {
            let what =
                if views().flatten().any(|view| view.services.is_err()) { "V$YSTREAM_SERVER" } else { "the V$ views" };
            return Reason::MissingGrant
                .stalled(format!("the operator's user cannot read {what}: {}", error.with_fix()));
        }
        let each = spec.instances.iter().map(|instance| match self.instance(&instance.name) {
            Some(standby) => format!("{} is a standby", standby.name),
            None => self.absence(&instance.name),
        });
        let reached = spec.instances.iter().any(|it| self.reachable(&it.name));
        let reason = if reached { Reason::NoPrimary } else { Reason::DatabaseUnreachable };
        reason.waiting(format!("no primary can be read: {}", few(each, ". ")))
    }
}

/// An instance as it was last seen, but in the role that its cluster has taken since.
fn last_seen(name: &str, seen: &[Instance], ledger: &Ledger) -> Option<Known> {
    let known = ledger.instances.get(name)?;
    let peer = seen.iter().find(|peer| {
        let before = ledger.instances.get(peer.name).filter(|_| peer.view.settings.cluster && peer.view.open);
        before.is_some_and(|it| {
            (it.role, group(&it.node_id)) == (known.role, group(&known.node_id)) && it.number != known.number
        })
    });
    Some(Known { role: peer.map_or(known.role, |peer| peer.view.role), cut_off: false, ..known.clone() })
}
