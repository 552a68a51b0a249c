//! A resource as the operator keeps it: the spec, the status and the little metadata that matters.

use std::{collections::BTreeMap, fmt};

use k8s_openapi::{apimachinery::pkg::apis::meta::v1::ObjectMeta, jiff::Timestamp};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;
use sha2::{Digest, Sha256};

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Key {
    pub namespace: String,
    pub name: String,
}

impl Key {
    pub fn new(namespace: impl Into<String>, name: impl Into<String>) -> Self {
        Self { namespace: namespace.into(), name: name.into() }
    }

    pub fn of(meta: &ObjectMeta) -> Self {
        Self::new(meta.namespace.clone().unwrap_or_default(), meta.name.clone().unwrap_or_default())
    }

    /// Another name in the same namespace.
    pub fn sibling(&self, name: impl Into<String>) -> Self {
        Self::new(&self.namespace, name)
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.namespace, self.name)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Database,
    /// The same kind, watched without `--selector`.
    AnyDatabase,
    Service,
    Maintenance,
    Pod,
    ConfigMap,
    /// The same kind, whoever has made it. Only its metadata is watched.
    AnyConfigMap,
    Secret,
    /// The core `Service`, named apart from the YStream one.
    DnsService,
    EndpointSlice,
    Event,
    Lease,
    /// Strimzi's. It is not watched.
    KafkaConnector,
    /// The same kind, before Strimzi 1.0.
    BetaKafkaConnector,
}

impl Kind {
    pub const WATCHED: [Self; 9] = [
        Self::Database,
        Self::Service,
        Self::Maintenance,
        Self::Pod,
        Self::ConfigMap,
        Self::AnyConfigMap,
        Self::DnsService,
        Self::EndpointSlice,
        Self::Secret,
    ];

    /// API version, kind and plural.
    pub fn names(self) -> (&'static str, &'static str, &'static str) {
        const OURS: &str = "ystream.dev/v1alpha1";
        match self {
            Self::Database | Self::AnyDatabase => (OURS, "YashanDatabase", "yashandatabases"),
            Self::Service => (OURS, "YStreamService", "ystreamservices"),
            Self::Maintenance => (OURS, "YStreamMaintenance", "ystreammaintenances"),
            Self::Pod => ("v1", "Pod", "pods"),
            Self::ConfigMap | Self::AnyConfigMap => ("v1", "ConfigMap", "configmaps"),
            Self::Secret => ("v1", "Secret", "secrets"),
            Self::DnsService => ("v1", "Service", "services"),
            Self::EndpointSlice => ("discovery.k8s.io/v1", "EndpointSlice", "endpointslices"),
            Self::Event => ("v1", "Event", "events"),
            Self::Lease => ("coordination.k8s.io/v1", "Lease", "leases"),
            Self::KafkaConnector => ("kafka.strimzi.io/v1", "KafkaConnector", "kafkaconnectors"),
            Self::BetaKafkaConnector => ("kafka.strimzi.io/v1beta2", "KafkaConnector", "kafkaconnectors"),
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (_, kind, _) = self.names();
        f.write_str(kind)
    }
}

/// One object, and never a later one of the same name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ref {
    pub kind: Kind,
    pub key: Key,
    pub uid: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Meta {
    pub id: Ref,
    pub generation: i64,
    pub created: Timestamp,
    pub deleting: bool,
    pub finalizers: Vec<String>,
    /// Only those under `ystream.dev/`. A long value is shortened, and stays different from other values.
    pub annotations: BTreeMap<String, String>,
    pub origin: Origin,
}

/// The names under which the two programs write, as an object's managed fields show them.
pub const OPERATOR_MANAGER: &str = "ystream-operator";
pub const PLUGIN_MANAGER: &str = "kubectl-ystream";

/// Where an object comes from, and so whether something may create it again once it is deleted.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Origin {
    /// The plugin has made it, and only the operator has written to it since.
    Plugin,
    /// It may be in Git.
    #[default]
    Unknown,
}

impl Origin {
    /// A label or an annotation would not do: it stays in a copy that somebody commits.
    pub fn of(object: &Value) -> Self {
        let managers = super::json::items(&object["metadata"]["managedFields"]).iter().map(|entry| &entry["manager"]);
        let mut others = managers.filter(|manager| **manager != OPERATOR_MANAGER).peekable();
        if others.peek().is_some() && others.all(|manager| *manager == PLUGIN_MANAGER) {
            Self::Plugin
        } else {
            Self::Unknown
        }
    }
}

impl Meta {
    pub fn of(kind: Kind, object: &Value) -> Self {
        Self::new(kind, &super::json::metadata(object))
    }

    pub fn new(kind: Kind, meta: &ObjectMeta) -> Self {
        let mut annotations = BTreeMap::new();
        for (name, value) in meta.annotations.iter().flatten() {
            if name == super::RETRY {
                annotations.insert(name.clone(), mark(value));
            } else if name.starts_with("ystream.dev/") {
                annotations.insert(name.clone(), shorten(value));
            }
        }
        Self {
            id: Ref { kind, key: Key::of(meta), uid: meta.uid.clone().unwrap_or_default() },
            generation: meta.generation.unwrap_or_default(),
            created: meta.creation_timestamp.as_ref().map(|time| time.0).unwrap_or_default(),
            deleting: meta.deletion_timestamp.is_some(),
            finalizers: meta.finalizers.clone().unwrap_or_default(),
            annotations,
            origin: Origin::Unknown,
        }
    }

    pub fn key(&self) -> &Key {
        &self.id.key
    }

    pub fn annotation(&self, name: &str) -> Option<&str> {
        self.annotations.get(name).map(String::as_str)
    }

    pub fn has_finalizer(&self) -> bool {
        self.finalizers.iter().any(|finalizer| finalizer == super::FINALIZER)
    }

    pub fn is_abandoned(&self) -> bool {
        self.annotation(super::ABANDON) == Some("true")
    }

    /// Whether both are of one object, and no user has edited, annotated or deleted it in between.
    pub fn asks_the_same(&self, other: &Self) -> bool {
        self.id == other.id
            && self.generation == other.generation
            && self.deleting == other.deleting
            && self.annotations == other.annotations
    }

    /// Orders objects by who came first.
    pub fn seniority(&self) -> (Timestamp, &Key) {
        (self.created, self.key())
    }
}

fn hash(value: &str) -> String {
    Sha256::digest(value).iter().take(16).map(|byte| format!("{byte:02x}")).collect()
}

fn shorten(value: &str) -> String {
    const BYTES: usize = 512;
    if value.len() <= BYTES {
        value.into()
    } else {
        value[..value.floor_char_boundary(BYTES)].to_owned() + &hash(value)
    }
}

/// What the ledger keeps of a retry annotation. It must be the same in every release, and the mark of a mark is itself.
pub fn mark(value: &str) -> String {
    if value.len() <= 64 && !value.contains(char::is_control) { value.into() } else { hash(value) }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Object<Spec, Status> {
    pub meta: Meta,
    pub spec: Spec,
    pub status: Status,
}

impl<Spec: DeserializeOwned, Status: DeserializeOwned + Default> Object<Spec, Status> {
    /// A status that does not parse counts as empty: the next pass writes it again.
    pub fn parse(meta: Meta, body: &Value) -> serde_json::Result<Self> {
        let spec = Spec::deserialize(&body["spec"])?;
        Ok(Self { meta, spec, status: Status::deserialize(&body["status"]).unwrap_or_default() })
    }
}

pub type Database = Object<super::DatabaseSpec, super::DatabaseStatus>;
pub type Maintenance = Object<super::MaintenanceSpec, super::MaintenanceStatus>;
