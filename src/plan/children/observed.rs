//! The little that is kept of the children that exist.

use std::hash::{DefaultHasher, Hash, Hasher};

use k8s_openapi::{
    api::core::v1::PodStatus,
    apimachinery::pkg::apis::meta::v1::{ObjectMeta, OwnerReference},
    jiff::SignedDuration,
};
use serde::Deserialize;
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::{
    health::{self, Exits, Health},
    marks,
    pin::{INSTANCE_LABEL, MANAGED_LABEL, PIN, SERVER, SERVICE_LABEL, SOURCES, TEMPLATE},
    stamp::Sources,
};
use crate::{
    api::{Key, Kind, Ref},
    plan::{include_list::INCLUDE_LIST, names::Names, step::Manifest},
};

fn id(kind: Kind, meta: &ObjectMeta) -> Ref {
    Ref { kind, key: Key::of(meta), uid: meta.uid.clone().unwrap_or_default() }
}

/// The object's reference to a YStreamService.
fn reference(meta: &ObjectMeta) -> Option<&OwnerReference> {
    meta.owner_references.iter().flatten().find(|it| it.kind == Kind::Service.names().1)
}

fn label<'m>(meta: &'m ObjectMeta, name: &str) -> Option<&'m String> {
    meta.labels.as_ref()?.get(name)
}

/// The name of the YStreamService that owns an object.
pub fn owner(meta: &ObjectMeta) -> Option<String> {
    match reference(meta) {
        Some(reference) => Some(reference.name.clone()),
        None => owner_by_label(meta),
    }
}

/// A restore may drop owner references. It keeps labels and names.
fn owner_by_label(meta: &ObjectMeta) -> Option<String> {
    let has_controller = meta.owner_references.iter().flatten().any(|it| it.controller == Some(true));
    if has_controller || label(meta, MANAGED_LABEL).is_none() {
        return None;
    }
    let key = Key::of(meta);
    let service_label = label(meta, SERVICE_LABEL)?;
    // The label of a long name is cut. The object's own name, less its suffix, may have the whole.
    let (stem, _suffix) = key.name.rsplit_once('-')?;
    for candidate in [service_label.as_str(), stem] {
        let names = Names::of(&key.sibling(candidate));
        if names.label == *service_label && [names.pod, names.config_map, names.service].contains(&key) {
            return Some(candidate.into());
        }
    }
    None
}

/// Two resources can have names that give their children one name. The first to make the child keeps it.
pub fn taken(kind: Kind, key: &Key, owner: &str) -> String {
    format!(
        "{kind} {key} belongs to YStreamService {owner}, and this resource needs the same name; rename one \
         of the two resources. If it has a service, use spec.movedFrom"
    )
}

/// A ConfigMap, Service or EndpointSlice.
#[derive(Debug, PartialEq)]
pub struct Child {
    pub id: Ref,
    /// A hash of what we set, leaving out what the API server adds.
    pub content: u64,
    /// That of a ConfigMap's list of tables, which is apart since it may be long.
    pub list: Option<[u8; 32]>,
    /// It is deleted, and a finalizer keeps it.
    pub deleting: bool,
    pub owner: Option<String>,
}

impl Child {
    /// `None` for a pod.
    pub fn new(manifest: &Manifest) -> Option<Self> {
        let mut hasher = DefaultHasher::new();
        let mut list = None;
        let meta = match manifest {
            Manifest::Pod(_) => return None,
            Manifest::ConfigMap(config_map) => {
                for (name, value) in config_map.data.iter().flatten() {
                    if name == INCLUDE_LIST {
                        list = Some(Sha256::digest(value).into());
                    } else {
                        (name, value).hash(&mut hasher);
                    }
                }
                &config_map.metadata
            }
            Manifest::Service(service) => {
                if let Some(spec) = &service.spec {
                    spec.type_.hash(&mut hasher);
                    spec.external_name.hash(&mut hasher);
                    for port in spec.ports.iter().flatten() {
                        port.port.hash(&mut hasher);
                    }
                }
                &service.metadata
            }
            Manifest::EndpointSlice(slice) => {
                for endpoint in &slice.endpoints {
                    endpoint.addresses.hash(&mut hasher);
                }
                for port in slice.ports.iter().flatten() {
                    port.port.hash(&mut hasher);
                }
                &slice.metadata
            }
        };
        reference(meta).map(|owner| &owner.uid).hash(&mut hasher);
        marks::in_place(meta).hash(&mut hasher);
        Some(Self {
            id: id(manifest.kind(), meta),
            content: hasher.finish(),
            list,
            deleting: meta.deletion_timestamp.is_some(),
            owner: owner(meta),
        })
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Pod {
    pub id: Ref,
    pub owner: Option<String>,
    /// It has an owner reference, and not only our labels.
    pub owned: bool,
    /// Once it is deleted, its grace period. The end of that is a time on the API server's clock, not on ours.
    pub grace: Option<SignedDuration>,
    pub instance: String,
    pub service: String,
    pub pin: String,
    pub template: String,
    pub sources: Sources,
    pub health: Health,
    pub exits: Exits,
}

impl Pod {
    /// For a pod that has the name of this resource's.
    pub fn is_of(&self, resource: &Key) -> bool {
        self.owner.as_ref().is_none_or(|name| *name == resource.name)
    }

    /// `body` has its spec and its status, as far as they are known.
    pub fn new(meta: &ObjectMeta, body: &Value) -> Self {
        let status = PodStatus::deserialize(&body["status"]).unwrap_or_default();
        let (health, exits) = health::read(&body["spec"], &status);
        let annotation = |name| meta.annotations.as_ref().and_then(|all| all.get(name)).cloned().unwrap_or_default();
        let grace = SignedDuration::from_secs(meta.deletion_grace_period_seconds.unwrap_or_default());
        Self {
            id: id(Kind::Pod, meta),
            owner: owner(meta),
            grace: meta.deletion_timestamp.is_some().then_some(grace),
            instance: label(meta, INSTANCE_LABEL).cloned().unwrap_or_default(),
            service: annotation(SERVER),
            pin: annotation(PIN),
            template: annotation(TEMPLATE),
            owned: reference(meta).is_some(),
            sources: serde_json::from_str(&annotation(SOURCES)).unwrap_or_default(),
            health,
            exits,
        }
    }
}
