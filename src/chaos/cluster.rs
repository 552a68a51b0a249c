//! Kubernetes in memory: objects, finalizers, and a kubelet's timing.

use std::{collections::BTreeMap, sync::Arc};

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use serde_json::json;
use yasim_model::{Instance, Millis, Topology};

use crate::{
    api::{Database, Key, Kind, Maintenance, Meta, Object, Ref, ServiceSpec, ServiceStatus},
    plan::{
        children::{Child, Health, Pod},
        resource::Resource,
    },
    yashan::names::ServerName,
};

pub const NAMESPACE: &str = "cdc";
pub const START: Millis = 1_800_000_000_000;
/// The grace of an orphan, and the idle timeout of an unmanaged service named `TMP_*`.
pub const COLLECT_AFTER: Millis = 20_000;
pub const HEARTBEAT_EVERY: Millis = 15_000;
/// The operator's `--call-timeout` and `--late-call-limit`.
pub const CALL_TIMEOUT: Millis = 20_000;
pub const LATE_CALL_LIMIT: Millis = 30_000;
const GRACE: Millis = 4000;

#[derive(Clone)]
pub struct Cluster {
    pub database: Arc<Database>,
    pub resources: BTreeMap<Key, Arc<Resource>>,
    pub maintenances: BTreeMap<Key, Arc<Maintenance>>,
    pub pods: BTreeMap<Key, LivePod>,
    pub children: BTreeMap<(Kind, Key), Arc<Child>>,
    /// How often the clients' Secret has got new content.
    pub secret_version: u32,
    uids: u32,
}

#[derive(Clone)]
pub struct LivePod {
    pub pod: Arc<Pod>,
    pub service: ServerName,
    pub owner: Ref,
    /// Once it is deleted, the end of its grace period.
    pub deadline: Option<Millis>,
    /// When it becomes Ready or, once deleted, goes.
    pub change_at: Option<Millis>,
    /// Its node is lost: nothing runs, and the object stays.
    pub lost: bool,
}

pub fn key(name: &str) -> Key {
    Key::new(NAMESPACE, name)
}

/// As the API server gives it. The checker knows the name of a service that was moved, and the spec may not say it.
pub fn as_stored(resource: &Arc<Resource>) -> Arc<Resource> {
    let Resource { meta, spec, status, .. } = &**resource;
    match spec.server_name {
        Some(_) => resource.clone(),
        None => Resource::new(Object { meta: meta.clone(), spec: spec.clone(), status: status.clone() }).into(),
    }
}

pub fn time(millis: Millis) -> Timestamp {
    Timestamp::from_millisecond(millis).unwrap()
}

pub fn instance(name: &str) -> Instance {
    Instance(name.trim_start_matches("db-").parse::<usize>().unwrap() - 1)
}

impl Cluster {
    pub fn new(topology: Topology) -> Self {
        let instances: Vec<_> = topology
            .instances()
            .map(|it| json!({"name": it.to_string(), "host": format!("{it}.example.com")}))
            .collect();
        let after = format!("{COLLECT_AFTER}ms");
        let spec = json!({
            "instances": instances,
            "credentialsSecret": {"name": "admin"},
            "garbageCollection": {"orphanGrace": after, "unmanaged": {"namePattern": "TMP_*", "idleTimeout": after}},
        });
        let meta = meta(Kind::Database, "prod", 0, START);
        Self {
            database: Arc::new(Object::parse(meta, &json!({"spec": spec})).unwrap()),
            resources: BTreeMap::new(),
            maintenances: BTreeMap::new(),
            pods: BTreeMap::new(),
            children: BTreeMap::new(),
            secret_version: 0,
            uids: 0,
        }
    }

    pub fn new_meta(&mut self, kind: Kind, name: &str, now: Millis) -> Meta {
        self.uids += 1;
        meta(kind, name, self.uids, now)
    }

    /// No UID is given out twice.
    pub fn go_back_to(&mut self, earlier: Self) {
        *self = Self { uids: self.uids, ..earlier };
    }

    pub fn edit_resource(&mut self, key: &Key, edit: impl FnOnce(&mut Object<ServiceSpec, ServiceStatus>)) {
        let Some(old) = self.resources.remove(key) else { return };
        let mut object = Object { meta: old.meta.clone(), spec: old.spec.clone(), status: old.status.clone() };
        edit(&mut object);
        if object.spec != old.spec || object.meta.deleting != old.meta.deleting {
            object.meta.generation += 1;
        }
        if !is_gone(&object.meta) {
            self.resources.insert(key.clone(), Arc::new(Resource { name: old.name.clone(), ..Resource::new(object) }));
        }
    }

    /// Edits the metadata of this very object, of whichever kind.
    pub fn edit_meta(&mut self, object: &Ref, edit: impl FnOnce(&mut Meta)) {
        let edit = |meta: &mut Meta| {
            if meta.id == *object {
                edit(meta);
            }
        };
        match object.kind {
            Kind::Database => edit(&mut Arc::make_mut(&mut self.database).meta),
            Kind::Service => self.edit_resource(&object.key, |it| edit(&mut it.meta)),
            _ => {
                if let Some(maintenance) = self.maintenances.get_mut(&object.key) {
                    edit(&mut Arc::make_mut(maintenance).meta);
                }
            }
        }
        self.maintenances.retain(|_, it| !is_gone(&it.meta));
    }

    /// `takes` is how long its process needs to end.
    pub fn delete_pod(&mut self, key: &Key, now: Millis, takes: Millis) {
        if let Some(live) = self.pods.get_mut(key).filter(|live| live.deadline.is_none()) {
            Arc::make_mut(&mut live.pod).grace = Some(SignedDuration::from_millis(GRACE));
            live.deadline = Some(now + GRACE);
            live.change_at = Some(now + takes.min(GRACE));
        }
    }

    pub fn next_change(&self) -> Option<Millis> {
        self.pods.values().filter(|live| !live.lost).filter_map(|live| live.change_at).min()
    }

    /// Also the garbage collector. Returns whether anything changed.
    pub fn run_kubelet(&mut self, now: Millis) -> bool {
        let owned = |live: &LivePod| self.resources.get(&live.owner.key).is_some_and(|it| it.meta.id == live.owner);
        let mut orphans = Vec::new();
        for (key, live) in &self.pods {
            if !owned(live) && live.deadline.is_none() {
                orphans.push(key.clone());
            }
        }
        let mut changed = !orphans.is_empty();
        for key in &orphans {
            self.delete_pod(key, now, 500);
        }
        self.pods.retain(|_, live| {
            if live.lost || live.change_at.take_if(|at| *at <= now).is_none() {
                return true;
            }
            changed = true;
            Arc::make_mut(&mut live.pod).health = Health::Ready;
            live.deadline.is_none()
        });
        changed
    }

    pub fn pod_of(&self, resource: &Resource) -> Option<&LivePod> {
        self.pods.get(&resource.children.pod)
    }

    /// Takes over what a watch on that kind would deliver.
    pub fn sync(&mut self, kind: Kind, from: &Self) {
        match kind {
            Kind::Database => self.database = from.database.clone(),
            Kind::Service => self.resources = from.resources.clone(),
            Kind::Maintenance => self.maintenances = from.maintenances.clone(),
            Kind::Pod => self.pods = from.pods.clone(),
            _ => self.children = from.children.clone(),
        }
    }
}

fn is_gone(meta: &Meta) -> bool {
    meta.deleting && meta.finalizers.is_empty()
}

fn meta(kind: Kind, name: &str, uid: u32, now: Millis) -> Meta {
    Meta {
        id: Ref { kind, key: key(name), uid: uid.to_string() },
        generation: 1,
        created: time(now / 1000 * 1000),
        deleting: false,
        finalizers: Vec::new(),
        annotations: BTreeMap::new(),
        origin: Default::default(),
    }
}
