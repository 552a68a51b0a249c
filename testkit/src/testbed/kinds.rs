//! The kinds that tests name, and where the API serves them.

const CORE: &str = "v1";
const YSTREAM: &str = "ystream.dev/v1alpha1";

/// Short name, kind, API version and plural.
const KINDS: [(&str, &str, &str, &str); 14] = [
    ("yss", "YStreamService", YSTREAM, "ystreamservices"),
    ("yasdb", "YashanDatabase", YSTREAM, "yashandatabases"),
    ("ysm", "YStreamMaintenance", YSTREAM, "ystreammaintenances"),
    ("pod", "Pod", CORE, "pods"),
    ("configmap", "ConfigMap", CORE, "configmaps"),
    ("service", "Service", CORE, "services"),
    ("secret", "Secret", CORE, "secrets"),
    ("serviceaccount", "ServiceAccount", CORE, "serviceaccounts"),
    ("namespace", "Namespace", CORE, "namespaces"),
    ("resourcequota", "ResourceQuota", CORE, "resourcequotas"),
    ("endpointslice", "EndpointSlice", "discovery.k8s.io/v1", "endpointslices"),
    ("lease", "Lease", "coordination.k8s.io/v1", "leases"),
    ("event", "Event", "events.k8s.io/v1", "events"),
    ("kafkaconnector", "KafkaConnector", "kafka.strimzi.io/v1", "kafkaconnectors"),
];

pub(super) struct Kind {
    pub name: &'static str,
    pub api_version: &'static str,
    plural: &'static str,
}

impl Kind {
    /// By its short name or its full one.
    #[track_caller]
    pub fn named(word: &str) -> Self {
        match KINDS.into_iter().find(|(short, name, ..)| word == *short || word == *name) {
            Some((_, name, api_version, plural)) => Self { name, api_version, plural },
            None => panic!("the kind {word:?} is none of {:?}; use kubectl", KINDS.map(|k| k.0)),
        }
    }

    pub fn collection(&self, namespace: &str) -> String {
        let Self { api_version, plural, .. } = self;
        let root = if *api_version == CORE { "api" } else { "apis" };
        match self.name {
            "Namespace" => format!("/{root}/{api_version}/{plural}"),
            _ => format!("/{root}/{api_version}/namespaces/{namespace}/{plural}"),
        }
    }

    pub fn path(&self, namespace: &str, name: &str) -> String {
        format!("{}/{name}", self.collection(namespace))
    }
}
