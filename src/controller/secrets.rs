//! The Secrets that one database's passes need, and the ConfigMaps that its pods follow.
//! Each is read again only when it has changed.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use serde_json::{Value, json};

use super::{
    cache::Item,
    context::Context,
    requests::Kubernetes,
    world::{Named, Purpose},
};
use crate::{
    access::{Secret, SecretError, database_secrets},
    api::{Key, Kind, Source},
    plan::{
        children::{SecretFacts, Stamp},
        resource::Part,
        step::Fault,
        world::World,
    },
    yashan::session::Credentials,
};

/// The login that a Secret has now, past the watch.
pub async fn read_login(kubernetes: &Kubernetes, source: &Source) -> Result<Credentials, Fault> {
    let key = &source.secret;
    let secret = match kubernetes.get(Kind::Secret, key).await? {
        Some(object) => Secret::parse(key, object),
        None => Err(SecretError::Missing(key.clone())),
    };
    let credentials = secret.and_then(|secret| secret.credentials(&source.keys));
    credentials.map_err(|error| Fault::Refused(error.to_string()))
}

pub struct Secrets {
    context: Arc<Context>,
    database: Key,
    /// By the kind that each is watched as.
    held: BTreeMap<(Kind, Key), Held>,
}

/// What is asked of one object.
#[derive(Default, PartialEq)]
struct Need {
    /// The keys of each login.
    logins: BTreeSet<[String; 2]>,
    /// The keys that pods follow. `None` is all together.
    parts: BTreeSet<Option<String>>,
    /// Only of the database's own, since the others are anybody's, and may be large.
    content: bool,
}

/// What is kept of one object, to meet its need.
#[derive(Default)]
struct Held {
    need: Need,
    /// The resourceVersion that was read, or `None` for one that does not exist.
    version: Option<u64>,
    logins: BTreeMap<[String; 2], Result<SecretFacts, String>>,
    /// Of those parts that it has.
    stamps: BTreeMap<Option<String>, Stamp>,
    /// It is a Secret with nothing secret in it.
    public: bool,
    content: Option<Result<Secret, String>>,
}

impl Secrets {
    pub fn new(context: Arc<Context>, database: Key) -> Self {
        Self { context, database, held: BTreeMap::new() }
    }

    /// Tells `world` of the Secrets that its database, its maintenances and its admitted resources need.
    pub async fn refresh(&mut self, world: &mut World, named: Vec<Named>) {
        let needs = self.needs(world, &named);
        self.forget_all_but(&needs);
        for (id, need) in needs {
            self.fetch(id, need).await;
        }
        self.add_facts(world);
        self.add_reserved(world, named);
    }

    /// One of the database's own Secrets.
    pub fn content(&self, name: &str) -> Result<&Secret, String> {
        let held = self.secret(&self.database.sibling(name));
        match held.and_then(|held| held.content.as_ref()) {
            Some(content) => content.as_ref().map_err(Clone::clone),
            None => Err(format!("Secret {name} could not be read")),
        }
    }

    fn secret(&self, key: &Key) -> Option<&Held> {
        self.held.get(&(Kind::Secret, key.clone()))
    }

    fn needs(&self, world: &World, named: &[Named]) -> BTreeMap<(Kind, Key), Need> {
        let mut needs = BTreeMap::<_, Need>::new();
        if let Some(database) = &world.database {
            for key in database_secrets(&world.key, &database.spec) {
                needs.entry((Kind::Secret, key)).or_default().content = true;
            }
        }
        // It has to be known whether these are public.
        for ca in named.iter().filter(|named| named.purpose == Purpose::Ca) {
            needs.entry((Kind::Secret, ca.secret.clone())).or_default();
        }
        for Source { secret, keys } in self.logins(world) {
            needs.entry((Kind::Secret, secret)).or_default().logins.insert(keys);
        }
        for (part, _) in world.admitted().flat_map(|resource| resource.followed()) {
            let watched_as = if part.kind == Kind::Secret { Kind::Secret } else { Kind::AnyConfigMap };
            needs.entry((watched_as, part.object)).or_default().parts.insert(part.key);
        }
        needs
    }

    /// The logins of the maintenances and of the capture pods.
    fn logins(&self, world: &World) -> Vec<Source> {
        let mut logins = Vec::new();
        for maintenance in &world.maintenances {
            if let Some(secret) = &maintenance.spec.credentials_secret {
                logins.push(secret.source(&world.key));
            }
        }
        for resource in world.admitted() {
            let Some(login) = resource.capture_secret() else { continue };
            // A trimmed copy is read from the pass after the one that found the newline.
            if self.ends_in_newline(&login) {
                logins.push(resource.trimmed_secret());
            }
            logins.push(login);
        }
        logins
    }

    fn ends_in_newline(&self, login: &Source) -> bool {
        let facts = self.secret(&login.secret).and_then(|held| held.logins.get(&login.keys));
        matches!(facts, Some(Ok(facts)) if facts.ends_in_newline)
    }

    fn forget_all_but(&mut self, needs: &BTreeMap<(Kind, Key), Need>) {
        for (id, _) in self.held.extract_if(.., |id, _| !needs.contains_key(id)) {
            self.context.cache.unfollow(&id, &self.database);
        }
    }

    /// Reads an object, unless it is held in the version that the watch shows.
    async fn fetch(&mut self, id: (Kind, Key), need: Need) {
        let (kind, key) = &id;
        let held = self.held.get(&id);
        if held.is_none() {
            self.context.cache.follow(&id, &self.database);
        }
        let version = match self.context.cache.get(*kind, key) {
            Some(Item::Version(version)) => Some(version),
            _ => None,
        };
        if held.is_some_and(|held| held.version == version && held.need == need) {
            return;
        }
        let object = match self.context.kubernetes.get(*kind, key).await.map_err(Fault::from) {
            Ok(Some(object)) => Ok(object),
            Ok(None) => Err(SecretError::Missing(key.clone()).to_string()),
            // It stays as it was last read.
            Err(Fault::Unavailable(error)) => {
                tracing::warn!("cannot read {kind} {key}: {error}");
                return;
            }
            Err(fault) => Err(fault.to_string()),
        };
        let salt = format!("{}/{key}", self.context.fence.lease());
        let mut held = Held { need, version, ..Held::default() };
        if let Ok(object) = &object {
            held.take_stamps(object, &salt);
        }
        if *kind == Kind::Secret {
            let secret = object.and_then(|object| Secret::parse(key, object).map_err(|error| error.to_string()));
            held.take_secret(secret, &salt);
        }
        self.held.insert(id, held);
    }

    fn add_facts(&self, world: &mut World) {
        for ((watched_as, key), held) in &self.held {
            for (keys, facts) in &held.logins {
                world.secrets.insert(Source { secret: key.clone(), keys: keys.clone() }, facts.clone());
            }
            let kind = if *watched_as == Kind::Secret { Kind::Secret } else { Kind::ConfigMap };
            for (part, stamp) in &held.stamps {
                world.followed.insert(Part { kind, object: key.clone(), key: part.clone() }, stamp.clone());
            }
        }
    }

    /// No pod may get a Secret of a database or a maintenance, unless it holds only a CA certificate.
    fn add_reserved(&self, world: &mut World, named: Vec<Named>) {
        for Named { secret, by, purpose } in named {
            match (purpose, self.secret(&secret)) {
                (Purpose::Ca, Some(held)) if held.public => {}
                (Purpose::Ca, None) => {
                    world.reserved.entry(secret).or_insert(None);
                }
                _ => {
                    world.reserved.insert(secret, Some(by));
                }
            }
        }
    }
}

impl Drop for Secrets {
    fn drop(&mut self) {
        for id in self.held.keys() {
            self.context.cache.unfollow(id, &self.database);
        }
    }
}

impl Held {
    fn take_stamps(&mut self, object: &Value, salt: &str) {
        for part in &self.need.parts {
            if let Some(stamp) = stamp(object, part.as_deref(), salt) {
                self.stamps.insert(part.clone(), stamp);
            }
        }
    }

    fn take_secret(&mut self, secret: Result<Secret, String>, salt: &str) {
        for keys in &self.need.logins {
            let facts = match &secret {
                Ok(secret) => secret.facts(keys, salt).map_err(|error| error.to_string()),
                Err(why) => Err(why.clone()),
            };
            self.logins.insert(keys.clone(), facts);
        }
        self.public = match &secret {
            Ok(secret) => secret.is_public(),
            // One that does not exist gives nothing away.
            Err(_) => self.version.is_none(),
        };
        if self.need.content {
            self.content = Some(secret);
        }
    }
}

/// Of one key of a Secret or a ConfigMap, or of all.
fn stamp(object: &Value, key: Option<&str>, salt: &str) -> Option<Stamp> {
    let text = &object["data"];
    let binary = &object["binaryData"];
    let content = match key {
        Some(key) => text.get(key).or(binary.get(key))?,
        None => &json!([text, binary]),
    };
    let uid = object["metadata"]["uid"].as_str()?;
    Some(Stamp::new([uid, salt], content))
}
