//! Changes a world as a step that works would change it.

use std::sync::Arc;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde::Deserialize;
use serde_json::Value;

use crate::{
    api::{FINALIZER, Key, Kind, Mode, Ref},
    connect::{Act, Connector, Offset, RunState},
    plan::{
        children::{Child, Health, Pod},
        step::{Manifest, Step},
        world::World,
    },
    yashan::{
        call::Call,
        names::{Scn, ServerName},
        view::{Identity, Row, Status, View},
    },
};

/// Stands for an SCN that is only known when the call is made.
pub const FUTURE_SCN: Scn = Scn(i64::MAX);

/// The views of the instances that could be read.
pub fn views_mut(world: &mut World) -> impl Iterator<Item = &mut View> {
    world.views.values_mut().flatten().map(Arc::make_mut)
}

pub fn apply_step(world: &mut World, step: &Step) {
    match step {
        Step::Call { instance, service, call } => apply_call(world, instance, service, call),
        Step::Drop { instance, service, .. } => apply_call(world, instance, service, &Call::Drop),
        Step::Finalizer { object, keep: true, .. } => add_finalizer(world, object),
        Step::Finalizer { object, keep: false, .. } => remove_resource(world, object),
        Step::Create(key, Manifest::Pod(pod)) => create_pod(world, key, pod),
        Step::Create(key, manifest) | Step::Replace(key, manifest) => {
            if let Some(child) = Child::new(manifest) {
                world.children.insert((manifest.kind(), key.clone()), Arc::new(child));
            }
        }
        Step::ReadConnector(id) | Step::Steer { connector: id, .. } => {
            let Some(reading) = world.connectors.get_mut(id) else { return };
            reading.at = world.clock.now;
            if let (Ok(Some(connector)), Step::Steer { act, .. }) = (&mut reading.found, step) {
                steer(connector, act);
            }
        }
        Step::MendPod(pod, metadata) => mend_pod(world, &pod.key, metadata),
        Step::Delete(object) if object.kind == Kind::Maintenance => {
            world.maintenances.retain(|maintenance| maintenance.meta.id != *object);
        }
        Step::Delete(object) if object.kind != Kind::Pod => {
            world.children.remove(&(object.kind, object.key.clone()));
        }
        Step::Delete(pod) | Step::Hurry(pod, _) => {
            world.pods.remove(&pod.key);
        }
        _ => {}
    }
}

/// Kafka Connect shows the result at once.
fn steer(connector: &mut Connector, act: &Act) {
    if let Act::Configure(changes) | Act::Resume(changes) = act {
        connector.settings = Arc::new(connector.settings.with(changes));
    }
    match act {
        Act::Stop => connector.state = RunState::Stopped,
        Act::Resume(_) | Act::Restart => connector.state = RunState::Running,
        Act::ResetOffsets(_) => connector.offset = Offset::Empty,
        Act::Configure(_) => {}
    }
}

fn add_finalizer(world: &mut World, object: &Ref) {
    if let Some(resource) = world.resources.iter_mut().find(|it| it.meta.id == *object) {
        Arc::make_mut(resource).meta.finalizers.push(FINALIZER.into());
    }
}

/// A resource goes once its finalizer is released, and its pod goes with it.
fn remove_resource(world: &mut World, object: &Ref) {
    for gone in world.resources.extract_if(.., |it| it.meta.id == *object) {
        world.pods.remove(&gone.children.pod);
    }
}

/// The pod is Ready at once.
pub fn create_pod(world: &mut World, key: &Key, manifest: &Value) {
    let metadata = ObjectMeta::deserialize(&manifest["metadata"]).unwrap_or_default();
    let pod = Pod { health: Health::Ready, ..Pod::new(&metadata, &Value::Null) };
    world.pods.insert(key.clone(), Arc::new(pod));
}

fn mend_pod(world: &mut World, key: &Key, metadata: &ObjectMeta) {
    let Some(pod) = world.pods.get_mut(key) else { return };
    let pod = Arc::make_mut(pod);
    let mended = Pod::new(metadata, &Value::Null);
    pod.owned = true;
    pod.template = mended.template;
    pod.sources = mended.sources;
}

/// Every instance shows the result at once.
fn apply_call(world: &mut World, instance: &str, service: &ServerName, call: &Call) {
    let node_id = match world.views.get(instance) {
        Some(Ok(view)) => view.settings.node_id.clone(),
        _ => String::new(),
    };
    for view in views_mut(world) {
        let mode = view.settings.naming.mode;
        match call {
            Call::Create { scn, .. } => create_service(view, service, *scn),
            Call::Drop => {
                if let Ok(rows) = &mut view.services {
                    rows.remove(service);
                }
            }
            _ => {
                if let Ok(rows) = &mut view.services
                    && let Some(row) = rows.get_mut(service)
                {
                    change_service(row, call, &node_id, mode);
                }
            }
        }
    }
}

fn create_service(view: &mut View, name: &ServerName, start_scn: Scn) {
    let Ok(rows) = &mut view.services else { return };
    let row = Row {
        name: name.clone(),
        identity: Identity { database_id: view.database_id.clone(), ..Identity::default() },
        status: Status::Created,
        node_id: String::new(),
        start_scn,
        restart_scn: Some(FUTURE_SCN),
        capture_scn: None,
        applied: String::new(),
        error: String::new(),
        internal: false,
        config: Some(Arc::default()),
        listed_at: view.at,
        sent: Some(Default::default()),
    };
    rows.insert(name.clone(), row);
}

/// `node_id` is that of the instance that takes the call.
fn change_service(row: &mut Row, call: &Call, node_id: &str, mode: Mode) {
    let config = row.config.as_mut().map(Arc::make_mut);
    match (call, config) {
        (Call::Start, _) => {
            row.status = Status::Started;
            row.node_id = node_id.into();
        }
        (Call::Stop { force: false }, _) => row.status = Status::Stopped,
        (Call::AddTables(added), Some(config)) => {
            config.set_entries(config.entries().plus(added), mode);
        }
        (Call::DropTables(removed), Some(config)) => config.set_entries(config.entries().minus(removed), mode),
        (Call::SetParameter(parameter, value), Some(config)) => {
            config.parameters.insert(*parameter, *value);
        }
        _ => {}
    }
}
