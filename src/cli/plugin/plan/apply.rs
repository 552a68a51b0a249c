//! The object that applying a manifest would store.

use anyhow::Result;
use k8s_openapi::jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::{
    api::{Key, Kind, Meta, Object, Ref, json::items},
    cli::{
        cluster::parse,
        manifests::{self, without_nulls},
    },
};

const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
/// For all annotations of an object. Without `--server-side`, kubectl keeps the whole manifest in one.
pub const ANNOTATION_BYTES: usize = 256 << 10;

pub struct Applied {
    /// The manifest, with what others have set.
    pub body: Value,
    pub remarks: Vec<String>,
}

/// The names that lead to a field, from the root of an object.
type Path<'a> = Vec<&'a str>;

/// An apply removes only what it has set itself.
pub fn merge(manifest: &Value, live: Option<&Value>) -> Applied {
    let mut applied = Applied { body: without_nulls(manifest), remarks: Vec::new() };
    if manifest.to_string().len() > ANNOTATION_BYTES {
        applied.remarks.push("it is so long that kubectl apply needs --server-side".into());
    }
    let Some(live) = live else { return applied };
    let last_applied = last_applied(live);
    for (path, manager) in set_by_others(live) {
        let is_the_appliers = at(manifest, &path).is_some() || at(&last_applied, &path).is_some();
        // The fields of an object have paths of their own.
        let Some(value) = at(live, &path).filter(|value| !value.is_object() && !is_the_appliers) else { continue };
        if path[0] == "spec" {
            applied.remarks.push(format!("{} stays {value}, because {manager} has set it", path.join(".")));
        }
        set(&mut applied.body, &path, value);
    }
    applied
}

/// The manifest that `kubectl apply` gave last, unless that was with `--server-side`.
pub fn last_applied(live: &Value) -> Value {
    serde_json::from_str(live["metadata"]["annotations"][LAST_APPLIED].as_str().unwrap_or_default()).unwrap_or_default()
}

/// The entries of an object's managed fields that belong to whoever applies it. They have a field that it cannot lack.
pub fn appliers(live: &Value) -> impl Iterator<Item = &Value> {
    items(&live["metadata"]["managedFields"]).iter().filter(|entry| {
        let spec = &entry["fieldsV1"]["f:spec"];
        spec["f:databaseRef"].is_object() || spec["f:credentialsSecret"].is_object()
    })
}

/// The fields of the spec and the annotations, each with who has set it.
fn set_by_others(live: &Value) -> Vec<(Path<'_>, &str)> {
    let mut paths = Vec::new();
    for entry in items(&live["metadata"]["managedFields"]) {
        if appliers(live).all(|applier| applier != entry) {
            let manager = entry["manager"].as_str().unwrap_or("another");
            let managed = managed_paths(&entry["fieldsV1"]["f:spec"], &["spec"]);
            paths.extend(managed.into_iter().map(|path| (path, manager)));
        }
    }
    // The plugin leaves what it sets without a manager.
    let is_applied = |path: &[&str]| appliers(live).any(|applier| at(&applier["fieldsV1"], path).is_some());
    let state = vec!["spec", "state"];
    if live["spec"]["state"] == "Stopped"
        && !is_applied(&["f:spec", "f:state"])
        && paths.iter().all(|(path, _)| *path != state)
    {
        paths.push((state, "kubectl ystream stop"));
    }
    for name in live["metadata"]["annotations"].as_object().into_iter().flat_map(|annotations| annotations.keys()) {
        if name != LAST_APPLIED && !is_applied(&["f:metadata", "f:annotations", &format!("f:{name}")]) {
            paths.push((vec!["metadata", "annotations", name], "another"));
        }
    }
    paths
}

/// Every field in a part of `fieldsV1`, which is at `parent`.
fn managed_paths<'a>(fields: &'a Value, parent: &[&'a str]) -> Vec<Path<'a>> {
    let mut paths = Vec::new();
    for (name, inner) in fields.as_object().into_iter().flatten() {
        let Some(name) = name.strip_prefix("f:") else { continue };
        let path = [parent, &[name]].concat();
        let below = managed_paths(inner, &path);
        paths.push(path);
        paths.extend(below);
    }
    paths
}

fn at<'a>(object: &'a Value, path: &[&str]) -> Option<&'a Value> {
    path.iter().try_fold(object, |value, name| value.get(name))
}

/// Makes the objects on the way. Does nothing if something else is in the way.
fn set(object: &mut Value, path: &[&str], value: &Value) {
    let mut place = object;
    for name in path {
        if !place.is_object() && !place.is_null() {
            return;
        }
        place = &mut place[name];
    }
    *place = value.clone();
}

/// `body` has been accepted.
pub fn object<Spec: DeserializeOwned + PartialEq, Status: DeserializeOwned + Default>(
    kind: Kind,
    key: &Key,
    body: &Value,
    live: Option<&Value>,
) -> Result<Object<Spec, Status>> {
    let spec: Spec = manifests::spec(kind, body)?;
    let given = Meta::of(kind, &json!({"metadata": {"annotations": body["metadata"]["annotations"]}}));
    let Some(live) = live else {
        // A message may quote the UID in a command, which then works once the object exists.
        let uid = format!("$(kubectl get -n {} {kind} {} -o jsonpath={{.metadata.uid}})", key.namespace, key.name);
        let meta = Meta { id: Ref { kind, key: key.clone(), uid }, generation: 1, created: Timestamp::now(), ..given };
        return Ok(Object { meta, spec, status: Status::default() });
    };
    let old: Object<Spec, Status> = parse(kind, live)?;
    let generation = if old.spec == spec { old.meta.generation } else { old.meta.generation.saturating_add(1) };
    Ok(Object { meta: Meta { generation, annotations: given.annotations, ..old.meta }, spec, status: old.status })
}
