//! The pods and other children that exist, and the Secrets and ConfigMaps that they are made from.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use k8s_openapi::jiff::SignedDuration;

use super::{Facts, Resources};
use crate::{
    api::{Key, Kind, Source},
    clock::Tick,
    plan::{
        children::{self, Child, Pod, SecretFacts, Stamp},
        ledger::Claim,
        memory::Timer,
        names::Names,
        resource::{Part, Resource},
        world::World,
    },
    yashan::view::Row,
};

/// The fields are those of [`World`].
pub struct Children<'w> {
    pub pods: &'w BTreeMap<Key, Arc<Pod>>,
    pub others: &'w BTreeMap<(Kind, Key), Arc<Child>>,
    pub secrets: &'w BTreeMap<Source, Result<SecretFacts, String>>,
    pub followed: &'w BTreeMap<Part, Stamp>,
    pub unread: &'w BTreeSet<Key>,
    pub reserved: &'w BTreeMap<Key, Option<String>>,
}

impl<'w> Children<'w> {
    pub fn new(world: &'w World) -> Self {
        Self {
            pods: &world.pods,
            others: &world.children,
            secrets: &world.secrets,
            followed: &world.followed,
            unread: &world.unread,
            reserved: &world.reserved,
        }
    }

    pub fn pod(&self, owner: &Key) -> Option<&'w Pod> {
        self.pods.get(&Names::pod(owner)).map(|pod| &**pod).filter(|pod| pod.is_of(owner))
    }

    /// The same, unless it is terminating.
    pub fn working_pod(&self, owner: &Key) -> Option<&'w Pod> {
        self.pod(owner).filter(|pod| pod.grace.is_none())
    }

    /// The resource whose pod may be consuming a service. A resource that took the name of the
    /// service's last owner, for another service, has the same pod name; the pod says whose it is.
    pub fn consumer<'c>(&self, row: &Row, claim: &'c Claim, resources: &Resources) -> Option<&'c Key> {
        let is_reused = resources.get(&claim.owner).is_some_and(|resource| resource.name != row.name);
        let pod_is_for_it = || self.pod(&claim.owner).is_some_and(|pod| pod.service == row.name.0);
        (!is_reused || pod_is_for_it()).then_some(&claim.owner)
    }

    pub fn client_secret(&self, resource: &Resource) -> Option<&'w SecretFacts> {
        self.secrets.get(&resource.capture_secret()?)?.as_ref().ok()
    }

    /// Whether the trimmed copy of its Secret is known to be missing or wrong. A container that restarts reads it again.
    pub fn copy_is_broken(&self, resource: &Resource) -> bool {
        let Some(secret) = self.client_secret(resource).filter(|secret| secret.needs_copy(resource)) else {
            return false;
        };
        match self.secrets.get(&resource.trimmed_secret()) {
            Some(Ok(copy)) => copy.trimmed != secret.trimmed || copy.ends_in_newline,
            Some(Err(_)) => true,
            None => false,
        }
    }

    /// Whether that is so, a restore has left its pod without an owner, or the pod's stamps are not today's.
    pub fn needs_mending(&self, resource: &Resource) -> bool {
        let Some(pod) = self.working_pod(resource.key()) else { return false };
        let Some(secret) = self.client_secret(resource) else { return false };
        let sources = children::sources(resource, secret, self.followed);
        let has_old_stamps = sources.iter().any(|(name, stamp)| pod.sources.get(name) != Some(stamp));
        !pod.owned || self.copy_is_broken(resource) || has_old_stamps
    }
}

impl<'w> Facts<'w> {
    pub fn consumer(&self, row: &Row) -> Option<&Key> {
        self.children.consumer(row, self.ledger.claim(row)?, &self.resources)
    }

    pub fn consuming_pod(&self, row: &Row) -> Option<&'w Pod> {
        self.children.pod(self.consumer(row)?)
    }

    /// When a pod was first seen terminating with this grace period.
    pub fn ending_since(&self, pod: &Pod, grace: SignedDuration) -> Tick {
        self.since(&Timer::Ending(pod.id.uid.clone(), grace))
    }
}
