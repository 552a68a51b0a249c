//! The object that applying a manifest would store.

use anyhow::{Result, anyhow, bail};
use k8s_openapi::jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::{
    api::{
        Key, Kind, Meta, Object, Ref,
        admission::{Admission, Fault},
    },
    cli::{
        cluster::{object_name, parse},
        manifests::{self, without_nulls},
    },
    plan::{resource, text::few},
};

const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

pub struct Applied<Spec, Status> {
    pub object: Object<Spec, Status>,
    /// The fields that the manifest leaves out, and that stay as somebody else has set them.
    pub kept: Vec<String>,
    /// The cluster has it already.
    pub exists: bool,
}

/// An error says why the API server would refuse it.
pub fn apply<Spec: DeserializeOwned + PartialEq, Status: DeserializeOwned + Default>(
    admission: &Admission,
    kind: Kind,
    key: &Key,
    manifest: &Value,
    live: Option<&Value>,
) -> Result<Applied<Spec, Status>> {
    object_name(&key.name).map_err(|_| anyhow!("metadata.name may have only lower-case letters, digits, - and ."))?;
    let mut body = without_nulls(manifest);
    check_top_level(&body)?;
    let mut kept = Vec::new();
    body["status"] = json!({});
    if let Some(live) = live {
        body["status"] = live["status"].clone();
        kept = keep_others(&mut body, live);
    }
    let spec: Spec = manifests::spec(kind, &body)?;
    check_admission(admission, kind, &body, live)?;

    let Ok(annotated) = serde_json::from_value(json!({"annotations": body["metadata"]["annotations"]})) else {
        bail!("the value of an annotation must be text, in quotes");
    };
    let given = Meta::new(kind, &annotated);
    let object = match live {
        Some(live) => {
            let old: Object<Spec, Status> = parse(kind, live)?;
            let generation = if old.spec == spec { old.meta.generation } else { old.meta.generation.saturating_add(1) };
            Object { meta: Meta { generation, annotations: given.annotations, ..old.meta }, spec, status: old.status }
        }
        None => {
            // A message may quote the UID in a command, which then works once the object exists.
            let uid = format!("$(kubectl get -n {} {kind} {} -o jsonpath={{.metadata.uid}})", key.namespace, key.name);
            let id = Ref { kind, key: key.clone(), uid };
            let meta = Meta { id, generation: 1, created: Timestamp::now(), ..given };
            Object { meta, spec, status: Status::default() }
        }
    };
    Ok(Applied { object, kept, exists: live.is_some() })
}

fn check_top_level(body: &Value) -> Result<()> {
    let Some(fields) = body.as_object() else { return Ok(()) };
    for field in fields.keys() {
        if !["apiVersion", "kind", "metadata", "spec", "status"].contains(&field.as_str()) {
            bail!("there is no field {field}; it may belong under spec or metadata");
        }
    }
    Ok(())
}

fn check_admission(admission: &Admission, kind: Kind, body: &Value, live: Option<&Value>) -> Result<()> {
    let faults = admission.faults(kind, body, live);
    if faults.is_empty() {
        return Ok(());
    }
    // The operator's own words for a name are clearer than a pattern.
    if faults.iter().all(|fault| matches!(fault, Fault::Pattern(_)))
        && let Ok(spec) = serde_json::from_value(body["spec"].clone())
        && let Err(why) = resource::wanted(&spec)
    {
        bail!(why);
    }
    bail!(few(faults.iter().map(Fault::message), "; "))
}

/// The names that lead to a field, from the root of an object.
type Path<'a> = Vec<&'a str>;

/// An apply removes only what it has set itself, so `body` gets what others have set in `live`. Returns a line for
/// each such field of the spec.
fn keep_others(body: &mut Value, live: &Value) -> Vec<String> {
    let last_applied = live["metadata"]["annotations"][LAST_APPLIED].as_str().unwrap_or_default();
    let last_applied: Value = serde_json::from_str(last_applied).unwrap_or_default();
    let mut kept = Vec::new();
    for entry in live["metadata"]["managedFields"].as_array().into_iter().flatten() {
        let fields = &entry["fieldsV1"];
        if is_of_applier(fields) {
            continue;
        }
        let manager = entry["manager"].as_str().unwrap_or("another");
        let mut paths = managed_paths(&fields["f:spec"], &["spec"]);
        paths.extend(managed_paths(&fields["f:metadata"]["f:annotations"], &["metadata", "annotations"]));
        for path in paths {
            let value = at(live, &path);
            let is_the_appliers = !at(body, &path).is_null() || !at(&last_applied, &path).is_null();
            // The fields of an object have paths of their own.
            if is_the_appliers || value.is_null() || value.is_object() {
                continue;
            }
            if path[0] == "spec" {
                kept.push(format!("{} stays {value}, because {manager} has set it", path.join(".")));
            }
            set(body, &path, value);
        }
    }
    kept
}

/// Whoever applies the object manages a field that it cannot lack.
fn is_of_applier(fields: &Value) -> bool {
    let spec = &fields["f:spec"];
    spec["f:databaseRef"].is_object() || spec["f:credentialsSecret"].is_object()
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

/// Null if there is no such field.
fn at<'a>(object: &'a Value, path: &[&str]) -> &'a Value {
    path.iter().fold(object, |value, name| &value[name])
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
