//! A small world to plan in, and the plans that follow from it as text.
//!
//! Most helpers only change the world, as `apply`, `annotate`, `delete` and `row` do. The operator runs in `play`,
//! and in the helpers that call it: `given`, `then`, `after`, `later`, `status`, `reason` and `golden!`.

use std::{collections::BTreeMap, fmt::Write, sync::Arc};

use k8s_openapi::jiff::SignedDuration;
use serde::Serialize;
use serde_json::{Value, json};

use crate::{
    api::{Database, FINALIZER, FINISHED, Key, Kind, Meta, Object, Ref, ServiceStatus, Span, condition},
    clock::{Clock, Tick},
    plan::{
        Plan, Save, Status,
        children::{Pod, SecretFacts},
        ledger::Ledger,
        memory::Memory,
        plan,
        predict::{Stored, apply_step},
        resource::Resource,
        step::{Fault, Job, Manifest, Step, StepKind, Subject},
        world::World,
    },
    yashan::{
        call::Call,
        dictionary::Dictionary,
        error::DbError,
        names::{Ident, Scn, ServerName},
        view::{Link, Logging, Role, Row, Settings, View},
    },
};

/// Compares what the scene has played since [`Scene::given`] with the file of the test's name.
macro_rules! golden {
    ($scene:expr) => {
        golden_text!($scene.play().text)
    };
}

/// Compares a text with the file of the test's name.
macro_rules! golden_text {
    ($text:expr) => {
        in_snapshot_folder!(insta::with_settings!({omit_expression => true}, { insta::assert_snapshot!($text) }))
    };
}

/// Makes an assertion of `insta` use `snapshots/<test>.snap`. So no two tests with a snapshot may share a name.
macro_rules! in_snapshot_folder {
    ($assertion:expr) => {
        insta::with_settings!({
            snapshot_path => concat!(env!("CARGO_MANIFEST_DIR"), "/src/plan/tests/snapshots"),
            prepend_module_to_snapshot => false,
        }, { $assertion })
    };
}

pub struct Scene {
    pub world: World,
    memory: Memory,
    /// What the next reading of the dictionary gives.
    pub dictionary: Dictionary,
    /// Each strikes the next step of its kind.
    faults: Vec<(StepKind, Fault)>,
    /// The next job with a step of this kind stays under way, until [`Self::release`].
    pub slow: Option<StepKind>,
    held: Vec<Job>,
    /// Steps of this kind answer that all is well, and do nothing.
    pub ignored: Option<StepKind>,
    /// Whether each reading of the dictionary is told.
    pub tells_readings: bool,
    /// The answer to each try of a client's login, and how many tries there have been. One that works is not told.
    pub client_login: Result<(), DbError>,
    pub client_logins: usize,
    /// What has been told so far, by path.
    told: BTreeMap<String, String>,
    serial: i64,
    pods_made: usize,
    pub text: String,
}

pub fn key(name: &str) -> Key {
    name.split_once('/').map_or_else(|| Key::new("cdc", name), |(namespace, name)| Key::new(namespace, name))
}

pub fn yas(code: i32, text: &str) -> DbError {
    let grants = (code == 2012).then(|| "SELECT ANY DICTIONARY".into());
    DbError { grants: grants.into_iter().collect(), ..DbError::from_driver(code, text) }
}

pub fn with_pod(spec: Value) -> Value {
    let template = json!({"spec": {"containers": [{"image": "client"}]}});
    merged(json!({"capture": {"credentialsSecret": {"name": "cdc"}, "template": template}}), spec)
}

fn merged(mut base: Value, patch: Value) -> Value {
    let (Value::Object(fields), Value::Object(changes)) = (&mut base, &patch) else { return patch };
    for (name, value) in changes {
        let old = fields.remove(name).unwrap_or_default();
        fields.extend((!value.is_null()).then(|| (name.clone(), merged(old, value.clone()))));
    }
    base
}

fn edit<S: Serialize + serde::de::DeserializeOwned>(meta: &mut Meta, spec: &mut S, patch: Value) {
    meta.generation += 1;
    *spec = serde_json::from_value(merged(json!(spec), patch)).unwrap();
}

fn flatten(path: String, value: &Value, into: &mut BTreeMap<String, String>) {
    match value {
        Value::Object(it) if it.contains_key("lastTransitionTime") => {
            let [type_, status, reason, message] =
                ["type", "status", "reason", "message"].map(|field| it[field].as_str().unwrap());
            // These two repeat the message of Ready.
            let text = if ["Reconciling", "Stalled"].contains(&type_) {
                status.into()
            } else {
                format!("{status} {reason}: {message}")
            };
            into.insert(format!("{} {type_}", &path[..path.find(".conditions").unwrap()]), text);
        }
        Value::Object(it) if it.contains_key("event") => {
            let [at, scn, event, message] =
                ["at", "scn", "event", "message"].map(|field| value[field].as_str().unwrap_or("-"));
            into.insert(path, format!("{at} {scn} {event}: {message}"));
        }
        Value::Object(fields) => fields.iter().for_each(|(name, it)| flatten(format!("{path}.{name}"), it, into)),
        Value::Array(items) => {
            items.iter().enumerate().for_each(|(index, it)| flatten(format!("{path}[{index}]"), it, into))
        }
        Value::Null | Value::Bool(false) => {}
        other => drop(into.insert(path, other.as_str().map_or_else(|| other.to_string(), Into::into))),
    }
}

impl Scene {
    /// A YashanDatabase `prod` whose instances `db-1`, `db-2`… have these roles. Several primaries are a cluster.
    pub fn new(roles: &[Role]) -> Self {
        let clock = Clock::new(Tick(SignedDuration::ZERO), "2030-01-01T00:00:00Z".parse().unwrap());
        let tables = ["SALES.ORDERS", "SALES.ITEMS", "HR.STAFF"].map(|name| name.parse().unwrap());
        let world = World::new(key("prod"), clock);
        let client = Ident::stored("CDC");
        let dictionary = Dictionary {
            users: Ok([(client.clone(), "OPEN".into())].into()),
            grants: Ok(["DBA", "YSTREAM_CAPTURE"].map(|role| (client.clone(), Ident::stored(role))).into()),
            ..Dictionary::of(clock.now, tables)
        };
        let mut scene = Self {
            world,
            memory: Memory::default(),
            dictionary,
            faults: Vec::new(),
            slow: None,
            ignored: None,
            tells_readings: false,
            client_login: Ok(()),
            client_logins: 0,
            held: Vec::new(),
            told: BTreeMap::new(),
            serial: 0,
            pods_made: 0,
            text: String::new(),
        };
        let cluster = roles.iter().filter(|role| **role == Role::Primary).count() > 1;
        let mut instances = Vec::new();
        for (index, role) in roles.iter().enumerate() {
            let (name, primary) = (format!("db-{}", index + 1), *role == Role::Primary);
            let number = if cluster { index as u32 % 2 + 1 } else { 1 };
            let node_id = if cluster { format!("{}-{number}", index / 2 + 1) } else { format!("1-{}", index + 1) };
            let view = View {
                at: clock.now,
                database_id: "7".into(),
                database_name: "yashandb".into(),
                role: *role,
                open: true,
                upgrading: false,
                changing: false,
                abnormal: false,
                scn: Scn(1000 << 22),
                reset: 1,
                archiving: true,
                logging: Logging::All,
                logged_types: "HEAP".into(),
                number,
                master: number == 1,
                startup: "first".into(),
                version: "23.4.7.100".into(),
                settings: Settings {
                    cluster,
                    shared_nothing: Some(false),
                    node_id,
                    container: Some(false),
                    ..Settings::default()
                },
                link: if primary { Link::NotNeeded } else { Link::Connected(SignedDuration::ZERO) },
                upstream: None,
                roles: None,
                open_peers: Ok(vec![1, 2]),
                services: Ok(BTreeMap::new()),
                config_error: None,
                archives: Ok(Arc::default()),
            };
            instances.push(json!({"name": name, "host": format!("{name}.example.com")}));
            scene.world.views.insert(name, Ok(view.into()));
        }
        scene.world.database = Some(
            scene
                .object(Kind::Database, "prod", json!({"instances": instances, "credentialsSecret": {"name": "admin"}}))
                .into(),
        );
        // Most scenes are not about the grace, and would each have to wait for it. See `with_default_grace`.
        let database = Arc::make_mut(scene.world.database.as_mut().unwrap());
        database.spec.garbage_collection.deletion_grace = Span::seconds(0);
        scene.world.user = Some("OPERATOR".into());
        scene.world.secrets.insert(super::login("cdc"), Ok(SecretFacts::new(["1", "lease"], ["CDC", "password"])));
        scene.given().after(5);
        scene.given();
        scene
    }

    pub fn single() -> Self {
        Self::new(&[Role::Primary])
    }

    pub fn standby() -> Self {
        Self::new(&[Role::Primary, Role::Standby])
    }

    pub fn with_default_grace() -> Self {
        let mut scene = Self::single();
        scene.configure(json!({"garbageCollection": {"deletionGrace": null}})).given();
        scene
    }

    /// Once the scene has been played.
    pub fn status(&mut self, name: &str) -> &ServiceStatus {
        &self.play().world.resources.iter().find(|it| *it.key() == key(name)).unwrap().status
    }

    /// The reason of one of a resource's conditions.
    pub fn reason(&mut self, name: &str, type_: &str) -> String {
        condition(&self.status(name).conditions, type_).unwrap().reason.clone()
    }

    /// Lets time pass in the database too.
    pub fn later(&mut self, seconds: i64) -> &mut Self {
        self.after(seconds).view("db", |view| view.scn = view.scn.earlier(-seconds))
    }

    /// Makes just these tables NOLOGGING, and waits for the next check. That opens a gap, or ends it.
    pub fn nologging(&mut self, names: &[&str]) -> &mut Self {
        self.later(10).dictionary.nologging = Ok(super::tables(names).tables);
        self.play()
    }

    pub fn object<Spec: serde::de::DeserializeOwned, Status: serde::de::DeserializeOwned + Default>(
        &mut self,
        kind: Kind,
        name: &str,
        spec: Value,
    ) -> Object<Spec, Status> {
        self.serial += 1;
        let (id, created) =
            (Ref { kind, key: key(name), uid: format!("uid-{}", self.serial) }, self.world.clock.wall());
        let meta = Meta { id, generation: 1, created, ..Meta::new(kind, &Default::default()) };
        Object::parse(meta, &json!({"spec": spec})).unwrap()
    }

    /// Applies a YStreamService for SALES.ORDERS, or edits it. Its service has its name in upper case.
    pub fn apply(&mut self, name: &str, patch: Value) -> &mut Self {
        if let Some(old) = self.world.resources.iter_mut().find(|it| *it.key() == key(name)) {
            let Resource { mut meta, mut spec, status, .. } = (**old).clone();
            edit(&mut meta, &mut spec, patch);
            *old = Resource::new(Object { meta, spec, status }).into();
        } else {
            let (database, service) = (json!({"name": "prod", "namespace": "cdc"}), key(name).name.to_uppercase());
            let spec = json!({"databaseRef": database, "serverName": service, "scope": {"tables": ["SALES.ORDERS"]}});
            let object = self.object(Kind::Service, name, merged(spec, patch));
            self.world.resources.push(Resource::new(object).into());
        }
        self
    }

    pub fn maintain(&mut self, name: &str, spec: Value) -> &mut Self {
        let object = self.object(Kind::Maintenance, name, merged(json!({"databaseRef": {"name": "prod"}}), spec));
        self.world.maintenances.push(object.into());
        self
    }

    pub fn configure(&mut self, patch: Value) -> &mut Self {
        let Database { meta, spec, .. } = Arc::make_mut(self.world.database.as_mut().unwrap());
        edit(meta, spec, patch);
        self
    }

    /// Edits the metadata of the object of this name, of whichever kind.
    pub fn meta(&mut self, name: &str, edit: impl FnOnce(&mut Meta)) -> &mut Self {
        let World { database, resources, maintenances, .. } = &mut self.world;
        let others = database
            .iter_mut()
            .map(|it| &mut Arc::make_mut(it).meta)
            .chain(maintenances.iter_mut().map(|it| &mut Arc::make_mut(it).meta));
        others
            .chain(resources.iter_mut().map(|it| &mut Arc::make_mut(it).meta))
            .find(|meta| *meta.key() == key(name))
            .map(edit);
        let gone = |meta: &Meta| meta.deleting && meta.finalizers.is_empty();
        database.take_if(|it| gone(&it.meta));
        resources.retain(|it| !gone(&it.meta));
        maintenances.retain(|it| !gone(&it.meta));
        self
    }

    pub fn annotate(&mut self, name: &str, annotation: &str, value: &str) -> &mut Self {
        self.meta(name, |meta| drop(meta.annotations.insert(annotation.into(), value.into())))
    }

    pub fn delete(&mut self, name: &str) -> &mut Self {
        self.meta(name, |meta| meta.deleting = true)
    }

    /// Deletes it behind the operator's back.
    pub fn strip(&mut self, name: &str) -> &mut Self {
        self.meta(name, |meta| (meta.deleting, meta.finalizers) = (true, Vec::new()))
    }

    /// Edits the views of the instances whose names begin with `name`.
    pub fn view(&mut self, name: &str, edit: impl Fn(&mut View)) -> &mut Self {
        let views = self.world.views.iter_mut().filter(|(it, _)| it.starts_with(name));
        views.filter_map(|(_, view)| view.as_mut().ok()).for_each(|view| edit(Arc::make_mut(view)));
        self
    }

    pub fn row(&mut self, instance: &str, service: &str, edit: impl Fn(&mut Row)) -> &mut Self {
        let name = ServerName(service.into());
        self.view(instance, |view| view.services.iter_mut().filter_map(|rows| rows.get_mut(&name)).for_each(&edit))
    }

    /// Returns what the instance showed, for [`Self::up`].
    pub fn down(&mut self, instance: &str) -> Arc<View> {
        self.world.views.insert(instance.into(), Err(DbError::unreachable("no answer"))).unwrap().unwrap()
    }

    pub fn up(&mut self, instance: &str, view: Arc<View>) -> &mut Self {
        self.world.views.insert(instance.into(), Ok(view));
        self
    }

    /// Makes this standby the primary, and every other instance a standby.
    pub fn promote(&mut self, instance: &str) -> &mut Self {
        self.view("db", |view| (view.role, view.link) = (Role::Standby, Link::Connected(SignedDuration::ZERO)));
        self.view(instance, |view| (view.role, view.link) = (Role::Primary, Link::NotNeeded))
    }

    pub fn pod(&mut self, name: &str, edit: impl FnOnce(&mut Pod)) -> &mut Self {
        edit(Arc::make_mut(self.world.pods.get_mut(&key(name)).unwrap()));
        self
    }

    pub fn ledger(&mut self) -> &mut Ledger {
        Arc::make_mut(self.world.ledger.as_mut().unwrap().as_mut().unwrap())
    }

    pub fn by_hand(&mut self, instance: &str, service: &str, calls: impl IntoIterator<Item = Call>) -> &mut Self {
        calls.into_iter().for_each(|call| self.run(&Step::call(instance, &ServerName(service.into()), call)));
        self
    }

    /// A started service that is not ours.
    pub fn unmanaged(&mut self, instance: &str, service: &str) -> &mut Self {
        let scope =
            crate::yashan::scope::Scope { tables: ["SALES.ORDERS".parse().unwrap()].into(), ..Default::default() };
        self.by_hand(instance, service, [Call::Create { user: None, scn: Scn(5) }, Call::AddTables(scope), Call::Start])
    }

    pub fn fail(&mut self, kind: StepKind, fault: impl Into<Fault>) -> &mut Self {
        self.faults.push((kind, fault.into()));
        self
    }

    /// A new leader.
    pub fn restart(&mut self) -> &mut Self {
        (self.memory, self.world.clock) =
            (Memory::default(), Clock::new(self.world.clock.now, self.world.clock.wall()));
        self
    }

    /// Plays what has been set up, and leaves that out of the text.
    pub fn given(&mut self) -> &mut Self {
        self.play().text.clear();
        self
    }

    /// Plays, and then lets time pass.
    pub fn after(&mut self, seconds: i64) -> &mut Self {
        self.play().world.clock.now.0 += SignedDuration::from_secs(seconds);
        writeln!(self.text, "--- {seconds} s later").unwrap();
        self
    }

    /// Plays, and then begins a new part of the text.
    pub fn then(&mut self, heading: &str) -> &mut Self {
        writeln!(self.play().text, "--- {heading}").unwrap();
        self
    }

    /// Carries out plans until one changes nothing, and tells where that has led.
    pub fn play(&mut self) -> &mut Self {
        for _ in 0..40 {
            let now = self.world.clock.now;
            self.view("db", |view| view.at = now);
            let plan = plan(&self.world, &self.memory);
            if plan.jobs.is_empty()
                && plan.given_up.is_empty()
                && plan.notices.is_empty()
                && plan.reports.is_empty()
                && plan.save == Save::Nothing
            {
                self.tell(&plan);
                self.memory = plan.memory;
                // The controller, too, keeps what is saved only in passing.
                if self.world.ledger().is_some() {
                    self.world.ledger = Ok(Some(plan.ledger));
                }
                return self;
            }
            self.carry_out(plan);
        }
        panic!("{}\nplanning again never gives nothing", self.text)
    }

    pub fn carry_out(&mut self, plan: Plan) {
        self.memory = plan.memory;
        // What is saved has to read back the same.
        assert_eq!(Ledger::parse(&plan.ledger.print().unwrap()).unwrap(), *plan.ledger);
        if plan.save != Save::Nothing || self.world.ledger().is_some() {
            self.world.ledger = Ok((plan.save != Save::Delete).then_some(plan.ledger));
        }
        if plan.save != Save::Nothing {
            (self.world.storage.protected, self.world.storage.behind) = (plan.save == Save::Write, false);
        }
        if matches!(plan.save, Save::Release | Save::Delete) {
            writeln!(self.text, "the ledger: {:?}", plan.save).unwrap();
        }
        for it in plan.notices.iter().chain(plan.reports.iter().flat_map(|report| &report.notices)) {
            let kind = if it.warning { "warning" } else { "event" };
            writeln!(self.text, "{kind} on {}: {}: {}", it.about.key.name, it.reason, it.message).unwrap();
        }
        for report in plan.reports {
            let World { database, resources, maintenances, .. } = &mut self.world;
            match report.status {
                Status::Database(status) => Arc::make_mut(database.as_mut().unwrap()).status = *status,
                Status::Service(status) => {
                    Arc::make_mut(resources.iter_mut().find(|it| it.meta.id == report.object).unwrap()).status = *status
                }
                Status::Maintenance(status) => {
                    Arc::make_mut(maintenances.iter_mut().find(|it| it.meta.id == report.object).unwrap()).status =
                        status
                }
            }
        }
        for job in self.held.extract_if(.., |job| plan.given_up.contains(&job.subject)) {
            writeln!(self.text, "given up: {}", job.why).unwrap();
            self.world.busy.remove(&job.subject);
            self.memory.finish(&job, &Err((job.steps.len() - 1, Fault::given_up())), self.world.clock.now);
        }
        for job in plan.jobs {
            if self.slow.take_if(|kind| job.steps.iter().any(|step| step.kind() == *kind)).is_some() {
                self.world.busy.insert(job.subject.clone());
                self.held.push(job);
            } else {
                self.run_job(&job);
            }
        }
    }

    /// Once the scene has been played.
    pub fn slow_steps(&mut self) -> Vec<Step> {
        self.play().held.iter().flat_map(|job| job.steps.clone()).collect()
    }

    /// The slow job's steps take effect, and it stays under way.
    pub fn land(&mut self) -> &mut Self {
        self.then("the slow job's call lands, and no answer comes");
        self.slow_steps().iter().for_each(|step| self.run(step));
        self
    }

    pub fn release(&mut self) -> &mut Self {
        self.then("the slow job ends").world.busy.clear();
        std::mem::take(&mut self.held).iter().for_each(|job| self.run_job(job));
        self
    }

    fn run_job(&mut self, job: &Job) {
        // A reading that works happens every few seconds, and shows in what follows from it.
        if job.subject == Subject::Dictionary && !self.tells_readings && self.faults.is_empty() {
            job.steps.iter().for_each(|step| self.run(step));
            return self.memory.finish(job, &Ok(()), self.world.clock.now);
        }
        if matches!(job.subject, Subject::ClientLogin(_)) {
            self.client_logins += 1;
            let Err(error) = self.client_login.clone() else {
                return self.memory.finish(job, &Ok(()), self.world.clock.now);
            };
            self.fail(StepKind::ClientLogin, error);
        }
        writeln!(self.text, "job: {}", job.why).unwrap();
        let result = job.steps.iter().enumerate().try_for_each(|(index, step)| {
            let fault =
                self.faults.iter().position(|(kind, _)| *kind == step.kind()).map(|at| self.faults.remove(at).1);
            let name = match step {
                Step::Confirm(check) => format!("confirm {}", format!("{check:?}").split([' ', '(']).next().unwrap()),
                Step::Finalizer { keep, .. } => format!("finalizer: {keep}"),
                Step::CheckPod { .. } => "try the pod".into(),
                other => other.to_string(),
            };
            writeln!(self.text, "  {name}{}", fault.as_ref().map(|it| format!(" FAILS: {it}")).unwrap_or_default())
                .unwrap();
            if fault.is_none() && self.ignored != Some(step.kind()) {
                self.run(step);
            }
            fault.map_or(Ok(()), |fault| Err((index, fault)))
        });
        self.memory.finish(job, &result, self.world.clock.now);
    }

    fn run(&mut self, step: &Step) {
        match step {
            Step::Finalizer { object, keep, .. } => {
                self.meta(&object.key.to_string(), |meta| {
                    meta.finalizers = keep.then(|| FINALIZER.into()).into_iter().collect()
                });
            }
            Step::MarkFinished(object, phase) => {
                self.annotate(&object.key.name, FINISHED, &format!("{phase:?}"));
            }
            Step::Switchover { instance, .. } => {
                self.promote(instance);
            }
            Step::ReadDictionary { instance, owners, heartbeat } => {
                let scn = self.world.views[instance].as_ref().unwrap().scn;
                let (at, owners) = (self.world.clock.now, owners.clone());
                let heartbeat = self.dictionary.heartbeat.clone().or(heartbeat.clone().map(|table| (table, Ok(true))));
                let read = Dictionary { at, scns: scn..scn, owners, heartbeat, ..self.dictionary.clone() };
                self.world.dictionary = Some(read.into());
            }
            _ => apply_step(&mut self.world, step),
        }
        if let Step::Create(pod, Manifest::Pod(_)) = step {
            self.pods_made += 1;
            let uid = format!("pod-{}", self.pods_made);
            self.pod(&pod.to_string(), |pod| pod.id.uid = uid);
        }
        if let Step::Call { service, call: Call::Create { scn, .. }, .. } = step {
            self.serial += 1;
            let serial = self.serial;
            self.row("db", &service.0, |row| (row.identity.server_id, row.restart_scn) = (serial, Some(*scn)));
        }
    }

    /// Adds what has changed in the statuses and the metrics, and what the plan waits for.
    fn tell(&mut self, plan: &Plan) {
        let (world, mut now) = (&self.world, BTreeMap::new());
        world.database.iter().for_each(|it| flatten("prod".into(), &json!(it.status), &mut now));
        for resource in &world.resources {
            let Key { name, namespace } = resource.key();
            let is_namesake = |other: &Key| other.name == *name && other.namespace != *namespace;
            let is_ambiguous = world.resources.iter().any(|other| is_namesake(other.key()));
            let shown = if is_ambiguous { resource.key().to_string() } else { name.clone() };
            flatten(shown, &json!(resource.status), &mut now);
        }
        world.maintenances.iter().for_each(|it| flatten(it.meta.key().name.clone(), &json!(it.status), &mut now));
        now.retain(|path, _| {
            !["observedGeneration", "figuresAt", "operatorVersion"].iter().any(|end| path.ends_with(end))
        });
        now.retain(|path, _| !path.ends_with("configDigest") && !path.ends_with("switchoverGranted"));
        now.retain(|path, _| !path.ends_with("startupTime"));
        now.extend(plan.wake.map(|at| ("the next pass".into(), format!("in {:#}", at - world.clock.now))));
        now.extend(plan.vacated.iter().map(|name| (format!("no session on {name}"), "true".into())));
        now.extend(plan.deferred.then(|| ("deferred".into(), "true".into())));
        for (path, value) in now.iter().filter(|(path, value)| self.told.get(*path) != Some(value)) {
            writeln!(self.text, "{path} = {value}").unwrap();
        }
        let gone: Vec<_> = self.told.keys().filter(|path| !now.contains_key(*path)).collect();
        if !gone.is_empty() {
            writeln!(self.text, "gone: {}", crate::plan::text::few(gone, ", ")).unwrap();
        }
        self.told = now;
    }

    /// What the cluster has of the scene, less its maintenances.
    pub fn stored(&self) -> Stored {
        let world = &self.world;
        Stored {
            key: world.key.clone(),
            now: world.clock.wall(),
            database: world.database.as_deref().cloned(),
            ledger: world.ledger().unwrap().clone(),
            resources: world.resources.iter().map(|resource| (**resource).clone()).collect(),
            unseen: Default::default(),
            maintenances: Vec::new(),
        }
    }

    pub fn plan(&self) -> Plan {
        plan(&self.world, &self.memory)
    }
}
