//! What the instances' views add up to: who is primary, who is in sight, where a service runs.

use std::collections::BTreeMap;

use super::{
    ledger::{Known, Ledger, Rejections, Start},
    state::{Gate, Reason, State},
    text::{few, whole},
    world::World,
};
use crate::{
    api::{DatabaseSpec, RETRY},
    yashan::{
        error::{Class, DbError},
        view::{Role, Row, Status, View},
    },
};

#[derive(Clone, Copy)]
pub struct Node<'w> {
    pub name: &'w str,
    pub view: &'w View,
}

impl Node<'_> {
    pub fn is_primary(self) -> bool {
        self.view.role == Role::Primary
    }

    pub fn cut_off(self) -> bool {
        !self.is_primary() && self.view.lag.is_none()
    }

    pub fn attached(self, row: &Row) -> bool {
        self.view.same(row).is_some_and(|own| own.status == Status::Running)
    }

    /// Whether it too has the service as started, and on the same node.
    pub fn shows_start(self, row: &Row) -> bool {
        self.view.same(row).is_some_and(|own| own.started() && own.node_id == row.node_id)
    }

    /// Why it can be read and yet not be used.
    fn defect(self) -> Option<String> {
        match &self.view.services {
            _ if self.view.changing => Some("is changing its role".into()),
            _ if !self.view.open => Some("is not open".into()),
            _ if self.view.role == Role::LogicalStandby => {
                Some("is a logical standby, which has services of its own".into())
            }
            Err(error) => Some(format!("does not show its services: {}", error.with_cure())),
            Ok(_) => None,
        }
    }
}

pub struct Topology<'w> {
    world: &'w World,
    /// Every instance that answered.
    pub seen: Vec<Node<'w>>,
    /// Those of them that can run services.
    pub nodes: Vec<Node<'w>>,
    /// Every instance that has ever answered, as it last did.
    pub known: BTreeMap<&'w str, Known>,
    /// Why this database is not worked on at all.
    pub refusal: Option<State>,
    /// The instance whose catalogue is the truth, and that takes configuration calls.
    pub primary: Gate<Node<'w>>,
}

impl<'w> Topology<'w> {
    pub fn new(world: &'w World, spec: &'w DatabaseSpec, ledger: &Ledger) -> Self {
        let names = || spec.instances.iter().map(|instance| instance.name.as_str());
        let node = |name| Some(Node { name, view: world.views.get(name)?.as_ref().ok()? });
        let seen: Vec<_> = names().filter_map(node).collect();
        let known = names().filter_map(|name| {
            let now = node(name).map(|Node { view, .. }| Known {
                node_id: view.settings.node_id.clone(),
                number: view.number,
                role: view.role,
                startup: view.startup.clone(),
            });
            Some((name, now.or_else(|| out_of_sight(name, &seen, ledger))?))
        });
        let refusal = refusal(world, spec, &seen);
        let mut topology = Self {
            world,
            nodes: seen.iter().copied().filter(|node| node.defect().is_none()).collect(),
            known: known.collect(),
            primary: Err(Reason::NoPrimary.waiting("")),
            refusal,
            seen,
        };
        topology.primary = topology.refusal.clone().map_or_else(|| topology.elect(spec, ledger), Err);
        topology
    }

    pub fn node(&self, name: &str) -> Option<Node<'w>> {
        self.nodes.iter().copied().find(|node| node.name == name)
    }

    pub fn primaries(&self) -> impl Iterator<Item = Node<'w>> {
        self.nodes.iter().copied().filter(|node| node.is_primary())
    }

    pub fn changing(&self) -> bool {
        self.seen.iter().any(|node| node.view.changing)
    }

    /// Why an instance is not among [`Self::nodes`].
    pub fn absence(&self, name: &str) -> String {
        let address = self.world.database.as_ref().and_then(|it| it.spec.instance(name)).map(|it| it.address());
        match (self.world.views.get(name), address) {
            (Some(Ok(view)), _) => format!("{name} {}", Node { name, view }.defect().unwrap_or_default()),
            (Some(Err(error)), Some(address)) => format!("{name} ({address}) cannot be read: {}", error.with_cure()),
            _ => format!("{name} is not among the instances of YashanDatabase {}", self.world.key),
        }
    }

    /// Whether an instance, as it was last seen, is in one cluster with `node`.
    pub fn in_cluster_of(&self, node: Node, name: &str) -> bool {
        let Some(known) = self.known.get(name) else { return false };
        let alike = |view: &View| view.role == known.role && group(&view.settings.node_id) == group(&known.node_id);
        // Where all report one NODE_ID, the old primary of a failover looks like a member of the new one.
        let usurped = self.node(name).is_none()
            && self.nodes.iter().any(|other| alike(other.view) && other.view.number == known.number);
        node.view.settings.cluster && alike(node.view) && !usurped
    }

    /// Whether its cluster lists an instance as open, though we cannot reach it.
    pub fn open_to_peers(&self, name: &str) -> bool {
        self.known.get(name).is_some_and(|known| {
            let mut peers = self.nodes.iter().filter(|peer| peer.name != name && self.in_cluster_of(**peer, name));
            peers.any(|peer| peer.view.open_peers.as_ref().is_some_and(|open| open.contains(&known.number)))
        })
    }

    /// Where a started service runs: by NODE_ID, else by where RUNNING shows, else by the ledger.
    pub fn locate(&self, row: &Row, start: Option<&Start>) -> Option<&'w str> {
        if !row.started() {
            return None;
        }
        let matching: Vec<_> = self.known.iter().filter(|(_, known)| known.node_id == row.node_id).collect();
        if let [(name, _)] = matching[..] {
            return Some(name);
        }
        let attached = self.nodes.iter().find(|node| !node.cut_off() && node.attached(row));
        attached.map(|node| node.name).or_else(|| {
            let start = start.filter(|start| start.node_id.as_ref().is_none_or(|id| *id == row.node_id))?;
            let (name, known) = self.known.get_key_value(start.instance.as_str())?;
            (matching.is_empty() || known.node_id == row.node_id).then_some(*name)
        })
    }

    /// Why no login is being tried, if none is.
    pub fn login_problem(&self) -> Option<State> {
        let key = &self.world.key;
        if let Some(problem) = &self.world.secret_problem {
            return Some(Reason::CredentialsMissing.stalled(format!("YashanDatabase {key}: {problem}")));
        }
        let rejections = self.world.rejections.as_ref()?;
        let next = match rejections.next_try() {
            Some(at) => format!("try {} of {} is at {}", rejections.count + 1, Rejections::LIMIT, whole(at)),
            None => "it is not tried again".into(),
        };
        let secret = &self.world.database.as_ref()?.spec.credentials_secret.name;
        Some(Reason::CredentialsRejected.stalled(format!(
            "{} refused the login from Secret {}/{secret}: {}. So as not to lock the account, {next}, unless the \
             Secret changes or YashanDatabase {key} gets a new value in the annotation {RETRY}",
            rejections.instance, key.namespace, rejections.error
        )))
    }

    fn elect(&self, spec: &DatabaseSpec, ledger: &Ledger) -> Gate<Node<'w>> {
        if let Some(node) = self.seen.iter().find(|node| node.view.changing) {
            return Err(Reason::RoleChanging
                .waiting(format!("a role change is under way on {}; nothing starts until it ends", node.name)));
        }
        let open: Vec<_> = self.seen.iter().filter(|node| node.is_primary() && node.view.open).collect();
        // The instances of one cluster all report PRIMARY, with one history and different numbers.
        let rivals = |a: &View, b: &View| !a.settings.cluster || a.reset != b.reset || a.number == b.number;
        if let Some((a, b)) = pairs(&open).find(|(a, b)| rivals(a.view, b.view)) {
            let older = if a.view.reset < b.view.reset { a } else { b };
            let cure = if a.view.reset == b.view.reset { "one of them" } else { older.name };
            return Err(Reason::TwoPrimaries.stalled(format!(
                "{} and {} are both primary, so nothing is changed; shut {cure} down, or convert it to a standby",
                a.name, b.name
            )));
        }
        let Some(primary) = self.primaries().min_by_key(|node| !node.view.master) else {
            return Err(self.no_primary(spec));
        };
        let asked_again =
            self.world.database.as_ref().and_then(|it| it.meta.annotation(RETRY)) != ledger.retry.as_deref();
        let recorded = if ledger.database_id == primary.view.database_id && !asked_again { ledger.reset } else { 0 };
        if primary.view.reset < self.nodes.iter().map(|node| node.view.reset).fold(recorded, u64::max) {
            return Err(Reason::NoPrimary.waiting(format!(
                "{} says that it is primary, but a failover has left it behind; bring the newer primary back in sight. \
                 If the database was restored on purpose, give YashanDatabase {} a new value in the annotation {RETRY}",
                primary.name, self.world.key
            )));
        }
        Ok(primary)
    }

    fn no_primary(&self, spec: &DatabaseSpec) -> State {
        let errors = || {
            self.world
                .views
                .values()
                .filter_map(|view| view.as_ref().map_or_else(Some, |view| view.services.as_ref().err()))
        };
        let of_class = |class| errors().find(|error: &&DbError| error.class == class);
        if let Some(error) = of_class(Class::Driver) {
            return Reason::DriverMissing.stalled(format!("the ODBC driver cannot be loaded: {}", error.with_cure()));
        }
        if let Some(state) = of_class(Class::Withheld).or(of_class(Class::Rejected)).and_then(|_| self.login_problem())
        {
            return state;
        }
        if let Some(error) = of_class(Class::NoView) {
            return Reason::MissingGrant
                .stalled(format!("the operator's user cannot read the V$ views: {}", error.with_cure()));
        }
        let each = spec.instances.iter().map(|instance| match self.node(&instance.name) {
            Some(node) => format!("{} is a standby", node.name),
            None => self.absence(&instance.name),
        });
        let reason = if self.seen.is_empty() { Reason::DatabaseUnreachable } else { Reason::NoPrimary };
        reason.waiting(format!("no primary is in sight: {}", few(each, ". ")))
    }
}

/// An instance as it was last seen, but in the role that its cluster has taken since.
fn out_of_sight(name: &str, seen: &[Node], ledger: &Ledger) -> Option<Known> {
    let known = ledger.instances.get(name)?;
    let peer = seen.iter().find(|node| {
        let before = ledger.instances.get(node.name).filter(|_| node.view.settings.cluster && node.view.open);
        before.is_some_and(|it| {
            (it.role, group(&it.node_id)) == (known.role, group(&known.node_id)) && it.number != known.number
        })
    });
    Some(Known { role: peer.map_or(known.role, |node| node.view.role), ..known.clone() })
}

/// The part of a NODE_ID that the instances of one cluster share.
fn group(node_id: &str) -> Option<&str> {
    node_id.split('-').next()
}

fn pairs<T>(items: &[T]) -> impl Iterator<Item = (&T, &T)> {
    items.iter().enumerate().flat_map(|(index, a)| items[index + 1..].iter().map(move |b| (a, b)))
}

fn refusal(world: &World, spec: &DatabaseSpec, seen: &[Node]) -> Option<State> {
    let key = &world.key;
    if let Err(why) = &world.ledger {
        return Some(
            Reason::LedgerUnavailable
                .stalled(format!("nothing is changed without the ledger of YashanDatabase {key}: {why}")),
        );
    }
    let Some(database) = &world.database else {
        return Some(
            Reason::DatabaseNotFound
                .stalled(format!("there is no YashanDatabase {key}; create it, or correct databaseRef")),
        );
    };
    if let Some(node) = seen.iter().find(|node| node.view.settings.shared_nothing) {
        return Some(Reason::UnsupportedDeployment.stalled(format!(
            "{} belongs to a shared-nothing (ISC) deployment, which has no YStream; use a standalone database or a shared cluster",
            node.name
        )));
    }
    if let Some((a, b)) = pairs(seen).find(|(a, b)| a.view.database_id != b.view.database_id) {
        return Some(Reason::MixedDatabases.stalled(format!(
            "{} and {} are different databases (DATABASE_ID {} and {}); give each its own YashanDatabase",
            a.name, b.name, a.view.database_id, b.view.database_id
        )));
    }
    let marks = |view: &View| (view.settings.node_id.clone(), view.number, view.startup.clone(), view.role);
    let steady = |view: &View| view.open && !view.changing;
    if let Some((a, b)) = pairs(seen).find(|(a, b)| steady(a.view) && steady(b.view) && marks(a.view) == marks(b.view))
    {
        return Some(Reason::DuplicateInstance.stalled(format!(
            "{} and {} reach the same instance; list each once, under its own address and never a balanced one",
            a.name, b.name
        )));
    }
    // The one that claimed the id first keeps it. If both did at once, the older does.
    let id = Some(&seen.first()?.view.database_id);
    let claimed = database.status.database_id.as_ref() == id;
    let first = world.others.iter().find(|other| {
        other.status.database_id.as_ref() == id && (!claimed || other.meta.seniority() < database.meta.seniority())
    });
    first.filter(|_| !spec.is_copy).map(|other| {
        Reason::DuplicateDatabase.stalled(format!(
            "YashanDatabase {} already stands for this database; use that one, or set isCopy: true if this is a restored copy",
            other.meta.key()
        ))
    })
}
