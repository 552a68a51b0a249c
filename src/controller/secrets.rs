//! The Secrets that one database's passes need. Each is read again only when it has changed.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use k8s_openapi::api::core::v1::Secret;
use secrecy::{ExposeSecret, SecretString};

use super::{cache::Item, context::Context, kubernetes::Kubernetes, world::Named};
use crate::{
    api::{Key, Kind},
    plan::{children::SecretFacts, step::Fault, world::World},
    yashan::session::Credentials,
};

/// The keys of a Secret that the operator knows.
pub struct Content {
    key: Key,
    uid: String,
    values: BTreeMap<String, Option<SecretString>>,
    /// It holds a CA certificate and nothing else, so nothing in it is secret.
    public: bool,
}

impl Content {
    pub async fn read(kubernetes: &Kubernetes, key: &Key) -> Result<Self, Fault> {
        let object: serde_json::Value =
            kubernetes.get(Kind::Secret, key).await?.ok_or_else(|| Fault::Refused(missing(key)))?;
        Self::parse(key, object).map_err(Fault::Refused)
    }

    /// A manifest may also have `stringData`, which wins over `data`.
    pub fn parse(key: &Key, object: serde_json::Value) -> Result<Self, String> {
        // The parser's own message could quote a value.
        let secret: Secret = serde_json::from_value(object).map_err(|_| {
            format!("Secret {key} cannot be read; write each value under data as base64, and each under stringData in quotes")
        })?;
        let data = secret.data.into_iter().flatten().map(|(name, value)| (name, String::from_utf8(value.0).ok()));
        let all = data.chain(secret.string_data.into_iter().flatten().map(|(name, value)| (name, Some(value))));
        let all: Vec<_> = all.collect();
        let public = all
            .iter()
            .all(|(name, value)| name == "ca.crt" && value.as_ref().is_some_and(|it| !it.contains("PRIVATE KEY")));
        let known = all.into_iter().filter(|(name, _)| ["username", "password", "ca.crt"].contains(&name.as_str()));
        let values = known.map(|(name, value)| (name, value.map(Into::into))).collect();
        Ok(Self { key: key.clone(), uid: secret.metadata.uid.unwrap_or_default(), values, public })
    }

    pub fn text(&self, name: &str) -> Result<&str, String> {
        let key = &self.key;
        match self.values.get(name) {
            None => Err(format!("Secret {key} has no key {name}; add it")),
            Some(None) => Err(format!(
                "{name} in Secret {key} is not UTF-8 text; a value under data must be base64, or use stringData"
            )),
            Some(Some(value)) if value.expose_secret().trim().is_empty() => {
                Err(format!("{name} in Secret {key} is empty; fill it in"))
            }
            Some(Some(value)) => Ok(value.expose_secret()),
        }
    }

    /// `echo` and editors end a value with a newline that is no part of it.
    pub fn credentials(&self) -> Result<(Credentials, SecretFacts), String> {
        let values = [self.text("username")?, self.text("password")?];
        let [user, password] = values.map(|value| value.trim_end_matches(['\r', '\n']));
        if [user, password].iter().any(|value| value.contains('\0')) {
            return Err(format!("Secret {} holds a NUL byte, as UTF-16 text does; save its values as UTF-8", self.key));
        }
        Ok((Credentials { user: user.into(), password: password.into() }, SecretFacts::new(&self.uid, values)))
    }
}

fn missing(key: &Key) -> String {
    format!("Secret {key} does not exist; create it")
}

pub struct Secrets {
    context: Arc<Context>,
    database: Key,
    held: BTreeMap<Key, Held>,
}

struct Held {
    /// The resourceVersion that was read, or `None` for one that does not exist.
    version: Option<u64>,
    facts: Result<SecretFacts, String>,
    public: bool,
    /// Only of the database's own, since the others are anybody's, and may be large.
    content: Option<Result<Content, String>>,
}

impl Secrets {
    pub fn new(context: Arc<Context>, database: Key) -> Self {
        Self { context, database, held: BTreeMap::new() }
    }

    /// Tells `world` of the Secrets that its database, its maintenances and its admitted resources need.
    pub async fn refresh(&mut self, world: &mut World, named: Vec<Named>) {
        let own = world.database.iter().flat_map(|it| it.spec.ca_secret.iter().chain([&it.spec.credentials_secret]));
        let own: BTreeSet<_> = own.map(|secret| world.key.sibling(&secret.name)).collect();
        let logins =
            world.maintenances.iter().flat_map(|it| &it.spec.credentials_secret).map(|it| world.key.sibling(&it.name));
        let authorities = named.iter().filter(|it| it.as_ca).map(|it| it.secret.clone());
        let captures = world.admitted().filter_map(|resource| resource.capture_secret());
        self.fetch(own.iter().cloned().chain(logins).chain(authorities).chain(captures).collect(), &own).await;
        world.secrets = self.held.iter().map(|(key, held)| (key.clone(), held.facts.clone())).collect();
        for Named { secret, by, as_ca } in named {
            match self.held.get(&secret).map(|held| held.public) {
                Some(true) if as_ca => {}
                None if as_ca => _ = world.reserved.entry(secret).or_default(),
                _ => _ = world.reserved.insert(secret, Some(by)),
            }
        }
    }

    /// A Secret that cannot be fetched now stays as it was last read.
    async fn fetch(&mut self, wanted: BTreeSet<Key>, own: &BTreeSet<Key>) {
        let cache = &self.context.cache;
        for (key, _) in self.held.extract_if(.., |key, _| !wanted.contains(key)) {
            cache.follow_secret(&key, &self.database, false);
        }
        for key in wanted {
            if !self.held.contains_key(&key) {
                cache.follow_secret(&key, &self.database, true);
            }
            let version = cache.read(|store| match store.get(Kind::Secret, &key) {
                Some(Item::Secret(version)) => Some(*version),
                _ => None,
            });
            if self.held.get(&key).is_some_and(|it| it.version == version && it.content.is_some() == own.contains(&key))
            {
                continue;
            }
            match Content::read(&self.context.kubernetes, &key).await {
                Err(Fault::Unavailable(error)) => tracing::warn!("cannot read Secret {key}: {error}"),
                content => {
                    let content = content.map_err(|fault| fault.to_string());
                    let facts = content.as_ref().map_err(Clone::clone).and_then(|it| Ok(it.credentials()?.1));
                    let public = content.as_ref().map_or(version.is_none(), |it| it.public);
                    let content = own.contains(&key).then_some(content);
                    self.held.insert(key, Held { version, facts, public, content });
                }
            }
        }
    }

    pub fn get(&self, key: &Key) -> Option<Result<&Content, String>> {
        Some(self.held.get(key)?.content.as_ref()?.as_ref().map_err(Clone::clone))
    }
}

impl Drop for Secrets {
    fn drop(&mut self) {
        self.held.keys().for_each(|key| self.context.cache.follow_secret(key, &self.database, false));
    }
}
