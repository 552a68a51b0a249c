//! Writes a YStreamService's children, and keeps what other tools have put into their metadata.

use std::collections::BTreeMap;

use k8s_openapi::{api::core::v1::Secret, apimachinery::pkg::apis::meta::v1::ObjectMeta};
use secrecy::ExposeSecret;
use serde_json::{Value, json};

use super::{requests::Kubernetes, secrets::read_login};
use crate::{
    api::{DEFAULT_KEYS, Key, Kind, Ref, Source, json::metadata},
    kubernetes::Error,
    plan::{
        children::{self, marks, owner, preset},
        step::Fault,
    },
};

/// Whether the API server would take this pod in place of the one that runs.
pub async fn check_pod(kubernetes: &Kubernetes, key: &Key, pod: &Value) -> Result<(), Fault> {
    // The working pod has the real name. A fixed one keeps the API server's message the same.
    let stem = key.name[..key.name.floor_char_boundary(240)].trim_end_matches(['-', '.']);
    let trial_name = format!("{stem}-trial");
    let mut pod = pod.clone();
    pod["metadata"]["name"] = json!(trial_name);
    match could_create(kubernetes, Kind::Pod, key, &pod).await.map_err(Fault::from) {
        // The API server quotes the name, and the user knows only the real one.
        Err(Fault::Refused(answer)) => Err(Fault::Refused(answer.replace(&trial_name, &key.name))),
        Err(Fault::Unavailable(answer)) => Err(Fault::Unavailable(answer.replace(&trial_name, &key.name))),
        result => result,
    }
}

/// Once the object that it is to replace has gone.
async fn could_create(kubernetes: &Kubernetes, kind: Kind, key: &Key, object: &Value) -> Result<(), Error> {
    match kubernetes.dry_run(kind, key, object).await {
        // The old one's share of the quota is freed before the new one needs it. A quota has no code of its own.
        Err(Error::Forbidden(answer)) if answer.contains("exceeded quota") => Ok(()),
        // A name is checked last, so a clash means that all else has passed.
        Err(Error::Conflict(_)) => Ok(()),
        result => result,
    }
}

/// Copies a login, less its trailing newline and also escaped if need be, into a Secret with the metadata `copy`.
pub async fn trim_secret(kubernetes: &Kubernetes, from: &Source, copy: &ObjectMeta) -> Result<(), Fault> {
    let credentials = read_login(kubernetes, from).await?;
    let login = [credentials.user.as_str(), credentials.password.expose_secret()];
    let mut values = BTreeMap::from_iter(DEFAULT_KEYS.map(String::from).into_iter().zip(login.map(String::from)));
    if login.into_iter().any(children::expands) {
        values.extend(preset::ESCAPED_KEYS.map(String::from).into_iter().zip(login.map(preset::escaped)));
    }
    let secret = Secret { metadata: copy.clone(), string_data: Some(values), ..Secret::default() };
    create(kubernetes, Kind::Secret, &Key::of(copy), &json!(secret)).await
}

/// An object of that name that is not the same resource's is left alone.
pub async fn create(kubernetes: &Kubernetes, kind: Kind, key: &Key, object: &Value) -> Result<(), Fault> {
    match kubernetes.create(kind, key, object).await {
        Ok(_) => return Ok(()),
        Err(Error::Conflict(_)) => {}
        Err(error) => return Err(error.into()),
    }
    let Some(found) = kubernetes.metadata(kind, key).await? else { return Err(unwatched(kind, key)) };
    let Some(its_owner) = owner(&found) else {
        let why = format!("{kind} {key} exists and is not managed by the operator; delete or rename it");
        return Err(Fault::Refused(why));
    };
    if Some(&its_owner) != owner(&metadata(object)).as_ref() {
        return Err(Fault::Refused(children::taken(kind, key, &its_owner)));
    }
    // A pod cannot be written over.
    if kind == Kind::Pod {
        return Err(unwatched(kind, key));
    }
    Ok(write_over(kubernetes, kind, found, object).await?)
}

/// For an object that exists, though the watch did not show it.
fn unwatched(kind: Kind, key: &Key) -> Fault {
    Fault::Outdated(format!(
        "{kind} {key} exists; if it lacks the label ystream.dev/managed=true, add that label or delete it"
    ))
}

pub async fn replace(kubernetes: &Kubernetes, kind: Kind, key: &Key, object: &Value) -> Result<(), Fault> {
    let Some(found) = kubernetes.metadata(kind, key).await? else {
        return Err(Fault::Outdated(format!("{kind} {key} has gone")));
    };
    match write_over(kubernetes, kind, found.clone(), object).await {
        // An address family, for one, cannot be changed in place.
        Err(Error::Invalid(_)) => recreate(kubernetes, kind, key, found, object).await,
        result => Ok(result?),
    }
}

async fn recreate(
    kubernetes: &Kubernetes,
    kind: Kind,
    key: &Key,
    found: ObjectMeta,
    object: &Value,
) -> Result<(), Fault> {
    let ObjectMeta { name, namespace, labels, annotations, owner_references, uid, .. } =
        marks::merge(found, metadata(object));
    let kept = ObjectMeta { name, namespace, labels, annotations, owner_references, ..ObjectMeta::default() };
    let object = with_metadata(object, kept);
    // A policy refuses with the same code as a field that cannot change, and would refuse the new object too.
    could_create(kubernetes, kind, key, &object).await?;
    kubernetes.delete(&Ref { kind, key: key.clone(), uid: uid.unwrap_or_default() }, None).await?;
    create(kubernetes, kind, key, &object).await
}

async fn write_over(kubernetes: &Kubernetes, kind: Kind, found: ObjectMeta, object: &Value) -> Result<(), Error> {
    let key = Key::of(&found);
    let old_owners = found.owner_references.clone();
    let merged = marks::merge(found, metadata(object));
    match kubernetes.replace(kind, &key, &with_metadata(object, merged.clone())).await {
        Ok(_) => Ok(()),
        // Some clusters let only those change an owner who may delete the object. The operator deletes no Secret.
        Err(Error::Forbidden(_)) if kind == Kind::Secret && old_owners != merged.owner_references => {
            let object = with_metadata(object, ObjectMeta { owner_references: old_owners, ..merged });
            kubernetes.replace(kind, &key, &object).await?;
            Ok(())
        }
        Err(error) => Err(error),
    }
}

fn with_metadata(object: &Value, metadata: ObjectMeta) -> Value {
    let mut object = object.clone();
    object["metadata"] = json!(metadata);
    object
}

/// Adds the annotations and the owner in `ours` to a pod.
pub async fn mend_pod(kubernetes: &Kubernetes, pod: &Ref, ours: &ObjectMeta) -> Result<(), Fault> {
    let found = match kubernetes.metadata(Kind::Pod, &pod.key).await? {
        Some(found) if found.uid.as_ref() == Some(&pod.uid) => found,
        _ => return Err(Fault::Outdated(format!("pod {} has gone", pod.key))),
    };
    let ObjectMeta { resource_version, owner_references, .. } = marks::merge(found, ours.clone());
    let metadata = ObjectMeta { resource_version, owner_references, ..ours.clone() };
    Ok(kubernetes.merge(pod, &json!({"metadata": metadata})).await?)
}
