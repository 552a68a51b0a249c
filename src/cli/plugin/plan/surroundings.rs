//! Compares the Secrets, ConfigMaps and KafkaConnectors of the files with the cluster's, as far as streams follow them.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::Value;

use super::draft::Draft;
use crate::{
    access::{Secret, database_secrets},
    api::{Key, Kind, json::items},
    cli::{
        cluster::{Cluster, Error, object_name, parse},
        manifests::{Manifest, Manifests},
        plugin::stored::Reader,
    },
    connect::{Home, settings},
    plan::{
        predict::{Content, GivenConnector, Stored, Surroundings, login_parts, plan_command::Change},
        resource::{Part, Resource},
    },
};

/// A stream may follow an object of the files, and not be in them itself. Its database then needs a prediction too.
pub async fn add_followers(
    reader: &mut Reader<'_>,
    manifests: &Manifests,
    namespace: &str,
    draft: &mut Draft<'_>,
) -> Result<()> {
    let files = Files::new(manifests, namespace);
    let namespaces = files.0.keys().map(|(_, key)| key.namespace.clone()).collect();
    for body in reader.services(namespaces).await? {
        let Ok(resource) = parse(Kind::Service, &body).map(Resource::new) else { continue };
        let follows = parts(&resource).iter().any(|part| files.get(part.kind, &part.object).is_some());
        if follows || connector_key(&resource).is_some_and(|key| files.get(Kind::KafkaConnector, &key).is_some()) {
            draft.changes.entry(resource.database).or_default();
        }
    }
    Ok(())
}

pub async fn compare(
    cluster: &Cluster,
    manifests: &Manifests,
    stored: &Stored,
    change: &Change,
) -> Result<Surroundings> {
    let files = Files::new(manifests, &cluster.namespace);
    let resources: Vec<_> = stored.resources.iter().chain(&change.resources).collect();
    let mut surroundings = Surroundings::default();

    let mut wanted: BTreeSet<Part> = resources.iter().flat_map(|resource| parts(resource)).collect();
    if let Some(database) = &change.database {
        let secrets = database_secrets(&stored.key, &database.spec);
        wanted.extend(secrets.into_iter().map(|object| Part { kind: Kind::Secret, object, key: None }));
    }
    let mut versions = BTreeMap::new();
    for part in wanted {
        let Some(manifest) = files.get(part.kind, &part.object) else { continue };
        let id = (part.kind, part.object.clone());
        if !versions.contains_key(&id) {
            versions.insert(id.clone(), Versions::of(manifest, live(cluster, part.kind, &part.object).await?));
        }
        let content = versions[&id].content(part.key.as_deref());
        surroundings.parts.insert(part, content);
    }

    for resource in resources {
        if let Some(login) = resource.capture_secret()
            && let Some(manifest) = files.get(Kind::Secret, &login.secret).filter(|manifest| !manifest.is_encrypted())
            && let Ok(secret) = Secret::parse(&login.secret, manifest.with_plain_base64())
            && let Some(user) = secret.facts(&login.keys, "").ok().and_then(|facts| facts.user)
        {
            surroundings.users.insert(login, user);
        }
        if let (Some(id), Some(key)) = (resource.connector(), connector_key(resource))
            && let Some(manifest) = files.get(Kind::KafkaConnector, &key).filter(|manifest| !manifest.is_encrypted())
        {
            surroundings.connectors.insert(id, connector(cluster, &key, manifest).await?);
        }
    }
    Ok(surroundings)
}

/// The objects of the files that a stream can follow. Of two manifests for one object, kubectl applies the last.
struct Files<'a>(BTreeMap<(Kind, Key), &'a Manifest>);

impl<'a> Files<'a> {
    fn new(manifests: &'a Manifests, namespace: &str) -> Self {
        let mut files = BTreeMap::new();
        for kind in [Kind::Secret, Kind::ConfigMap, Kind::KafkaConnector] {
            files.extend(
                manifests.of(kind).filter_map(|manifest| Some(((kind, manifest.key(namespace).ok()?), manifest))),
            );
        }
        files.retain(|(_, key), _| object_name(&key.namespace).is_ok() && object_name(&key.name).is_ok());
        Self(files)
    }

    fn get(&self, kind: Kind, key: &Key) -> Option<&'a Manifest> {
        self.0.get(&(kind, key.clone())).copied()
    }
}

/// What replaces a resource's pod when it changes.
fn parts(resource: &Resource) -> Vec<Part> {
    let login = resource.capture_secret().into_iter().flat_map(|source| login_parts(&source));
    login.chain(resource.followed().map(|(part, _)| part)).collect()
}

fn connector_key(resource: &Resource) -> Option<Key> {
    let id = resource.connector()?;
    let Home::Strimzi(namespace) = &id.home else { return None };
    Some(Key::new(namespace, &id.name))
}

enum Live {
    Present(Value),
    Absent,
    Forbidden,
}

async fn live(cluster: &Cluster, kind: Kind, key: &Key) -> Result<Live> {
    match cluster.get(kind, key).await {
        Ok(Some(body)) => Ok(Live::Present(body)),
        // The files may also install Strimzi.
        Ok(None) | Err(Error::NotInstalled) => Ok(Live::Absent),
        Err(Error::Forbidden(_)) => Ok(Live::Forbidden),
        Err(other) => Err(other.into()),
    }
}

async fn connector(cluster: &Cluster, key: &Key, manifest: &Manifest) -> Result<GivenConnector> {
    let is_beta = manifest.body["apiVersion"] == Kind::BetaKafkaConnector.names().0;
    let kind = if is_beta { Kind::BetaKafkaConnector } else { Kind::KafkaConnector };
    let config = settings::config(&manifest.body["spec"]["config"]);
    let content = match live(cluster, kind, key).await? {
        Live::Present(body) if settings::config(&body["spec"]["config"]) != config => Content::Edited,
        Live::Present(_) | Live::Absent => Content::Same,
        Live::Forbidden => Content::Unknown,
    };
    Ok(GivenConnector { config, content })
}

/// The keys of a Secret or a ConfigMap, with their values in base64.
type Entries = BTreeMap<String, String>;

/// What a Secret or a ConfigMap has now, and would have.
enum Versions {
    Known { old: Option<Entries>, new: Entries },
    Unknown,
}

impl Versions {
    fn of(manifest: &Manifest, live: Live) -> Self {
        if manifest.is_encrypted() {
            return Self::Unknown;
        }
        let mut new = entries(&manifest.with_plain_base64());
        match live {
            Live::Forbidden => Self::Unknown,
            Live::Absent => Self::Known { old: None, new },
            Live::Present(body) => {
                let old = entries(&body);
                let removed = applied_keys(&body, &new);
                for (name, value) in old.iter().filter(|(name, _)| !removed.contains(name.as_str())) {
                    new.entry(name.clone()).or_insert_with(|| value.clone());
                }
                Self::Known { old: Some(old), new }
            }
        }
    }

    /// Of one key, or of the whole object.
    fn content(&self, key: Option<&str>) -> Content {
        let Self::Known { old, new } = self else { return Content::Unknown };
        let is_same = match key {
            Some(key) if !new.contains_key(key) => return Content::Missing,
            Some(key) => old.as_ref().is_some_and(|old| old.get(key) == new.get(key)),
            None => old.as_ref() == Some(new),
        };
        if is_same { Content::Same } else { Content::Edited }
    }
}

fn entries(body: &Value) -> Entries {
    let (encoded, plain) = if body["kind"] == "Secret" { ("data", "stringData") } else { ("binaryData", "data") };
    let texts = |field: &str| {
        let fields = body[field].as_object().into_iter().flatten();
        fields.map(|(name, value)| (name.clone(), value.as_str().unwrap_or_default().to_owned()))
    };
    texts(encoded).chain(texts(plain).map(|(name, text)| (name, STANDARD.encode(text)))).collect()
}

/// The keys that an apply removes if its manifest lacks them: those of the managers that have set one of `given`.
/// Other keys stay, such as those that a controller fills in.
fn applied_keys<'a>(live: &'a Value, given: &Entries) -> BTreeSet<&'a str> {
    let mut applied = BTreeSet::new();
    for entry in items(&live["metadata"]["managedFields"]) {
        let maps = ["f:data", "f:binaryData"].iter().filter_map(|field| entry["fieldsV1"][field].as_object());
        let keys: Vec<_> = maps.flat_map(|map| map.keys()).filter_map(|name| name.strip_prefix("f:")).collect();
        if keys.iter().any(|key| given.contains_key(*key)) {
            applied.extend(keys);
        }
    }
    applied
}
