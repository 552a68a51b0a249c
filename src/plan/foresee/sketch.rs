//! A world made of what the cluster stores, for a program that cannot read the database.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use k8s_openapi::jiff::{SignedDuration, Timestamp};

use crate::{
    api::{Database, Instance, Key, ListedService, Maintenance, Ownership, Preflight},
    clock::{Clock, Tick},
    plan::{
        children::{Pin, PodPlan, SecretFacts},
        imagine::{imagine, views},
        ledger::{Admits, Known, Ledger, Life, Service},
        moves,
        resource::Resource,
        step::{Manifest, Step},
        world::World,
    },
    yashan::{
        archives::Archive,
        dictionary::Dictionary,
        error::DbError,
        names::{Ident, Scn, ServerName, TableName},
        scope::Scope,
        view::{Config, Link, Logging, Role, Row, Settings, Status, View},
    },
};

/// The SCN of the newest archive. Only the order of SCNs matters here.
const NEWEST: i64 = 1000;

/// What the cluster has of one database.
pub struct Stored {
    pub key: Key,
    pub now: Timestamp,
    pub database: Option<Database>,
    pub ledger: Ledger,
    pub resources: Vec<Resource>,
    /// Owners in the ledger that may exist, and may not be read.
    pub unseen: BTreeSet<Key>,
    pub maintenances: Vec<Maintenance>,
}

/// Stands for a list of tables of which only the digest is known. No spec can name it.
pub fn unknown_table() -> TableName {
    TableName::stored("", "")
}

impl Stored {
    /// The database and the pods as they are, under these specs. What needs the dictionary is taken to be well.
    /// `others` are more specs that a service's tables may match.
    pub fn world(&self, database: Option<&Database>, resources: &[Resource], others: &[Resource]) -> World {
        let mut world = World::new(self.key.clone(), Clock::new(Tick::default(), self.now));
        let ledger = Ledger { intents: BTreeMap::new(), ..self.ledger.clone() };
        (world.ledger, world.unseen) = (Ok(Some(ledger.into())), self.unseen.clone());
        world.database = database.cloned().map(Arc::new);
        world.resources = self.resources.iter().cloned().map(Arc::new).collect();
        let as_it_is = moves::name_services(&world).into_owned();

        let scopes = self.resources.iter().chain(others).filter_map(|it| Some(&it.wanted.as_ref().ok()?.config.scope));
        let scopes = self.by_digest(scopes);
        let row = |(name, service): (&ServerName, &Service)| {
            let owner = as_it_is.resources.iter().find(|it| it.name == *name).map(|it| &**it);
            (name.clone(), self.row(name, service, &scopes, owner))
        };
        let rows: BTreeMap<_, _> = self.ledger.services.iter().map(row).collect();
        for (index, instance) in database.iter().flat_map(|it| &it.spec.instances).enumerate() {
            world.views.insert(instance.name.clone(), self.view(index, instance, &rows).map(Arc::new));
        }
        as_it_is.resources.iter().for_each(|resource| _ = self.add_pod(&mut world, resource, &rows));

        world.resources.clear();
        let mut users = BTreeMap::new();
        for mut resource in resources.iter().filter(|it| !it.meta.deleting || it.meta.has_finalizer()).cloned() {
            resource.spec.preflight = Preflight::Warn;
            if let Some(source) = resource.capture_secret() {
                let user = self.client_user(&resource, resources);
                users.insert(user.clone(), String::new());
                world.secrets.insert(source, Ok(SecretFacts { user: Some(user), ..SecretFacts::default() }));
            }
            world.followed.extend(resource.followed().map(|(part, _)| (part, Default::default())));
            world.resources.push(resource.into());
        }
        world.resources.sort_by(|a, b| a.meta.seniority().cmp(&b.meta.seniority()));
        let beats = database.and_then(|it| it.spec.heartbeat.as_ref()?.table.parse().ok());
        let dictionary = Dictionary::of(world.clock.now + SignedDuration::from_hours(24), []);
        world.dictionary =
            Some(Dictionary { heartbeat: beats.map(|table| (table, Ok(true))), users: Ok(users), ..dictionary }.into());
        world
    }

    /// A capture Secret cannot be read here. It is taken to have the user that a service with this Secret admits.
    fn client_user(&self, resource: &Resource, all: &[Resource]) -> Ident {
        let admitted = |other: &Resource| {
            let owners = [Some(other.key().clone()), other.moved_from()];
            let mut claims = self.ledger.claims.iter().filter(|(name, claim)| {
                self.ledger.is_live(name) && (**name == other.name || owners.contains(&Some(claim.owner.clone())))
            });
            claims.find_map(|(_, claim)| match claim.admits.as_ref()? {
                Admits::Only(user) => user.parse().ok(),
                Admits::Anyone => None,
            })
        };
        let mut sharing = all.iter().filter(|other| other.capture_secret() == resource.capture_secret());
        sharing.find_map(admitted).unwrap_or_else(|| Ident::stored("<the user in the Secret>"))
    }

    /// Each of these lists, with the heartbeat table and without, and the empty one.
    fn by_digest<'a>(&self, scopes: impl Iterator<Item = &'a Scope>) -> BTreeMap<String, Scope> {
        let beats: Option<TableName> = self.ledger.heartbeat.as_ref().and_then(|table| table.parse().ok());
        let both = |scope: &Scope| {
            let mut beating = scope.clone();
            beating.tables.extend(beats.clone());
            [scope.clone(), beating]
        };
        scopes.flat_map(both).chain([Scope::default()]).map(|scope| (scope.digest(), scope)).collect()
    }

    fn listed(&self) -> &[ListedService] {
        self.database.as_ref().map_or(&[], |it| &it.status.services)
    }

    /// What services hold, from the least on. Holds overlap, so each is the one before and one more archive.
    fn holds(&self) -> BTreeSet<i64> {
        self.listed().iter().filter_map(|it| Some(it.held_archives.as_ref()?.bytes)).chain([0]).collect()
    }

    fn row(
        &self,
        name: &ServerName,
        service: &Service,
        scopes: &BTreeMap<String, Scope>,
        owner: Option<&Resource>,
    ) -> Row {
        let listed = self.listed().iter().find(|it| it.name == name.0);
        let held = listed.and_then(|it| it.held_archives.as_ref()).map_or(0, |it| it.bytes);
        let unknown = || Scope { tables: [unknown_table()].into(), ..Scope::default() };
        let find = |digest: &str| scopes.get(digest).cloned().unwrap_or_else(unknown);
        let config = listed.and_then(|it| Config::from_digest(it.config_digest.as_ref()?, find));
        let config = config.or_else(|| Some(owner?.wanted.as_ref().ok()?.config.clone()));
        let config = config.unwrap_or_else(|| Config { scope: unknown(), ..Config::default() });
        let status = Status::ALL.into_iter().find(|status| listed.is_some_and(|it| it.server_status == status.name()));
        let known = service.instance.as_ref().and_then(|name| self.ledger.instances.get(name));
        let node_id = service.run.start().and_then(|it| it.node_id.as_ref()).or(known.map(|it| &it.node_id));
        Row {
            name: name.clone(),
            identity: service.identity.clone(),
            status: match (service.run.start(), status) {
                (Some(_), Some(Status::Running)) => Status::Running,
                (Some(_), _) => Status::Started,
                (None, Some(Status::Created)) => Status::Created,
                (None, _) => Status::Stopped,
            },
            node_id: node_id.cloned().unwrap_or_default(),
            start_scn: Scn::default(),
            restart_scn: Some(Scn(NEWEST - self.holds().range(..held).count() as i64)),
            capture_scn: None,
            applied: service.usage.position.clone(),
            error: String::new(),
            internal: listed.is_some_and(|it| it.ownership == Ownership::LogicalStandby),
            config: Some(config.into()),
            listed_at: Tick::default(),
            sent: Some(Default::default()),
        }
    }

    /// An instance that was never read is taken for a standby, or for the primary if it is the first of all.
    fn view(&self, index: usize, instance: &Instance, rows: &BTreeMap<ServerName, Row>) -> Result<View, DbError> {
        let (ledger, before) = (&self.ledger, self.database.as_ref());
        let same = before.and_then(|it| it.spec.instances.iter().find(|it| it.address() == instance.address()));
        let name = &same.unwrap_or(instance).name;
        // While no primary is read, no plan could be made from what is read.
        let status = before.map(|it| &it.status).filter(|it| it.primary.is_some() && same.is_some());
        let seen = status.and_then(|it| it.instances.iter().find(|it| it.name == *name));
        if seen.is_some_and(|it| it.role.is_none()) {
            return Err(DbError::unreachable("according to the YashanDatabase's status"));
        }
        let Known { node_id, number, role, startup, .. } =
            ledger.instances.get(name).cloned().unwrap_or_else(|| Known {
                node_id: format!("new-{index}"),
                number: 0,
                role: if ledger.instances.is_empty() && index == 0 { Role::Primary } else { Role::Standby },
                startup: String::new(),
                cut_off: false,
            });
        let mut rows = rows.clone();
        for row in rows.values_mut().filter(|row| row.status == Status::Running) {
            if ledger.service(row).is_none_or(|service| service.instance.as_ref() != Some(name)) {
                row.status = Status::Started;
            }
        }
        let holds = self.holds();
        let archive = |(older, (less, more)): (usize, (&i64, &i64))| {
            let last_scn = NEWEST - older as i64;
            Archive::file(last_scn.unsigned_abs(), Scn(last_scn), more.abs_diff(*less))
        };
        let mut archives: Vec<_> = holds.iter().zip(holds.iter().skip(1)).enumerate().map(archive).collect();
        archives.reverse();
        Ok(View {
            at: Tick::default(),
            database_id: ledger.database_id.clone(),
            database_name: String::new(),
            role,
            open: true,
            changing: false,
            abnormal: false,
            scn: Scn(NEWEST),
            reset: ledger.highest_reset,
            archiving: true,
            logging: Logging::All,
            logged_types: "HEAP".into(),
            number,
            master: true,
            startup,
            version: String::new(),
            settings: Settings {
                cluster: before.is_some_and(|it| it.status.deployment.as_deref() == Some("Cluster")),
                node_id,
                ..Settings::default()
            },
            link: match (role, seen.and_then(|it| it.connected)) {
                (Role::Primary, _) => Link::NotNeeded,
                (_, Some(false)) => Link::Broken,
                _ => Link::Connected(SignedDuration::ZERO),
            },
            upstream: None,
            roles: None,
            open_peers: Ok(Vec::new()),
            services: Ok(rows),
            config_error: None,
            archives: Ok(archives.into()),
        })
    }

    /// The pod that a resource has by its stored spec, if its service is started.
    fn add_pod(&self, world: &mut World, resource: &Resource, rows: &BTreeMap<ServerName, Row>) -> Option<()> {
        // No pod is at an address that never answered. The change is taken to put the earlier one back.
        let reached = |it: &&Database| self.ledger.reached.is_none_or(|generation| generation == it.meta.generation);
        let database = self.database.as_ref().filter(|it| reached(it) || it.status.primary.is_some());
        let database = database.or(world.database.as_deref())?.clone();
        let row = rows.get(&resource.name).filter(|row| row.started())?;
        let claim =
            self.ledger.claim(row).filter(|it| it.owner == *resource.key() && matches!(it.life, Life::Live(_)))?;
        let instance = database.spec.instance(self.ledger.service(row)?.instance.as_ref()?)?;
        let pin = Pin {
            resource,
            instance,
            database_name: "",
            incarnation: claim.incarnation,
            start_scn: row.start_scn,
            filter: &claim.filter,
        };
        let (secret, followed) =
            (SecretFacts::default(), resource.followed().map(|(part, _)| (part, Default::default())).collect());
        let mut plan = PodPlan::new(&pin, resource.spec.capture.as_ref()?, &secret, &followed).ok()?;
        // Under `suspend` the pod may be older than the spec. One that would go for a stop need not be.
        let pending = |what| resource.status.pending_steps.iter().any(|step| step.starts_with(what));
        if pending("delete Pod") && !pending("DBMS_YSTREAM_ADM.STOP(") {
            plan.template.clear();
        }
        imagine(world, &Step::Create(resource.children.pod.clone(), Manifest::Pod(plan.render().ok()?)));
        Some(())
    }
}

/// Gives a service this status wherever it has that one.
pub fn relabel(world: &mut World, name: &ServerName, from: Status, to: Status) {
    let rows = views(world).filter_map(|view| view.services.as_mut().ok()?.get_mut(name));
    rows.filter(|row| row.status == from).for_each(|row| row.status = to);
}
