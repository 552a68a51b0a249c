//! The little that is kept of the children that exist.

use std::hash::{DefaultHasher, Hash, Hasher};

use k8s_openapi::{api::core::v1::PodStatus, apimachinery::pkg::apis::meta::v1::ObjectMeta, jiff::SignedDuration};
use sha2::{Digest, Sha256};

use super::pin::{INCLUDE_LIST, INSTANCE_LABEL, PIN, SERVER, TEMPLATE};
use crate::{
    api::{Key, Kind, Ref},
    plan::step::Manifest,
};

fn id(kind: Kind, meta: &ObjectMeta) -> Ref {
    Ref { kind, key: Key::of(meta), uid: meta.uid.clone().unwrap_or_default() }
}

/// The name of the YStreamService that owns an object.
pub fn owner(meta: &ObjectMeta) -> Option<String> {
    meta.owner_references.iter().flatten().find(|it| it.kind == Kind::Service.names().1).map(|it| it.name.clone())
}

/// Two resources can have names that give their children one name. The first to make the child keeps it.
pub fn taken(kind: Kind, key: &Key, owner: &str) -> String {
    format!(
        "{kind} {key} belongs to YStreamService {owner}, whose name gives it the same name as this resource's; rename \
         one of the two, with spec.movedFrom if it has a service"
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
    pub owner: Option<String>,
}

impl Child {
    /// `None` for a pod.
    pub fn new(manifest: &Manifest) -> Option<Self> {
        let (hasher, mut list) = (&mut DefaultHasher::new(), None);
        let meta = match manifest {
            Manifest::Pod(_) => return None,
            Manifest::ConfigMap(it) => {
                for (name, value) in it.data.iter().flatten() {
                    if name == INCLUDE_LIST {
                        list = Some(Sha256::digest(value).into())
                    } else {
                        (name, value).hash(hasher)
                    }
                }
                &it.metadata
            }
            Manifest::Service(it) => {
                if let Some(spec) = &it.spec {
                    (&spec.type_, &spec.external_name).hash(hasher);
                    spec.ports.iter().flatten().for_each(|port| port.port.hash(hasher));
                }
                &it.metadata
            }
            Manifest::EndpointSlice(it) => {
                it.endpoints.iter().for_each(|endpoint| endpoint.addresses.hash(hasher));
                it.ports.iter().flatten().for_each(|port| port.port.hash(hasher));
                &it.metadata
            }
        };
        meta.owner_references.iter().flatten().for_each(|owner| owner.uid.hash(hasher));
        Some(Self { id: id(manifest.kind(), meta), content: hasher.finish(), list, owner: owner(meta) })
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Pod {
    pub id: Ref,
    pub owner: Option<String>,
    /// Once it is deleted, its grace period. The end of that is a time on the API server's clock, not on ours.
    pub grace: Option<SignedDuration>,
    pub instance: String,
    pub service: String,
    pub pin: String,
    pub template: String,
    pub health: Health,
    /// Of all its containers together.
    pub restarts: i32,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Health {
    Ready,
    /// With the end of a sentence that says why, or nothing.
    Starting(String),
    Failing(String),
    Ended {
        why: String,
        evicted: bool,
    },
}

impl Pod {
    /// For a pod that has the name of this resource's.
    pub fn is_of(&self, resource: &Key) -> bool {
        self.owner.as_ref().is_none_or(|name| *name == resource.name)
    }

    pub fn new(meta: &ObjectMeta, status: &PodStatus) -> Self {
        let annotation = |name| meta.annotations.as_ref().and_then(|all| all.get(name)).cloned().unwrap_or_default();
        let grace = SignedDuration::from_secs(meta.deletion_grace_period_seconds.unwrap_or_default());
        Self {
            id: id(Kind::Pod, meta),
            owner: owner(meta),
            grace: meta.deletion_timestamp.as_ref().map(|_| grace),
            instance: meta.labels.as_ref().and_then(|all| all.get(INSTANCE_LABEL)).cloned().unwrap_or_default(),
            service: annotation(SERVER),
            pin: annotation(PIN),
            template: annotation(TEMPLATE),
            health: health(status),
            restarts: status
                .container_statuses
                .iter()
                .flatten()
                .fold(0, |sum, it| sum.saturating_add(it.restart_count)),
        }
    }
}

fn health(status: &PodStatus) -> Health {
    let condition =
        |type_: &str, is: &str| status.conditions.iter().flatten().find(|it| it.type_ == type_ && it.status == is);
    if let Some(phase @ ("Failed" | "Succeeded")) = status.phase.as_deref() {
        let why = status.reason.as_deref().unwrap_or(phase);
        return Health::Ended { evicted: why == "Evicted", why: why.into() };
    }
    if condition("Ready", "True").is_some() {
        return Health::Ready;
    }
    let failing =
        status.init_container_statuses.iter().chain(&status.container_statuses).flatten().find_map(|container| {
            let waiting = container.state.as_ref()?.waiting.as_ref()?;
            let reason = waiting
                .reason
                .as_deref()
                .filter(|reason| !["ContainerCreating", "PodInitializing"].contains(reason))?;
            // A back-off's message holds its current length, which would change the status at each try.
            let detail = waiting.message.as_ref().filter(|_| reason != "CrashLoopBackOff").map(|it| format!(" ({it})"));
            Some(format!("container {} is in {reason}{}", container.name, detail.unwrap_or_default()))
        });
    let unscheduled =
        condition("PodScheduled", "False").and_then(|it| it.message.as_ref()).map(|why| format!(": {why}"));
    failing.map_or_else(|| Health::Starting(unscheduled.unwrap_or_default()), Health::Failing)
}
