//! Reading what the cluster has of one database, to predict what the operator would do with it.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, anyhow, bail};
use k8s_openapi::jiff::Timestamp;
use serde_json::Value;

use crate::{
    api::{Key, Kind, Maintenance, json::metadata},
    cli::cluster::{Cluster, Error, if_permitted, object_name, parse, parse_ledger},
    plan::{ledger::Ledger, names::Names, predict::Stored, resource::Resource, text::plain},
};

/// Lists each kind once, however many databases ask.
pub struct Reader<'a> {
    cluster: &'a Cluster,
    /// By kind and namespace. `None` for a list that is forbidden.
    lists: BTreeMap<(Kind, Option<String>), Option<Vec<Value>>>,
    /// What a lack of permission leaves out.
    pub notes: BTreeSet<String>,
}

/// The error for a request that has to be permitted.
pub fn needs(verb: &str, kind: Kind, place: &str) -> anyhow::Error {
    anyhow!("no permission to {verb} {} {place}; kubectl ystream plan --help lists what is needed", kind.names().2)
}

impl<'a> Reader<'a> {
    pub fn new(cluster: &'a Cluster) -> Self {
        Self { cluster, lists: BTreeMap::new(), notes: BTreeSet::new() }
    }

    /// In one namespace, or in all. `None` if that is forbidden.
    async fn list(&mut self, kind: Kind, namespace: Option<&str>) -> Result<Option<&[Value]>, Error> {
        let scope = (kind, namespace.map(String::from));
        if !self.lists.contains_key(&scope) {
            self.lists.insert(scope.clone(), if_permitted(self.cluster.list(kind, namespace).await)?);
        }
        Ok(self.lists[&scope].as_deref())
    }

    pub async fn get(&self, kind: Kind, key: &Key) -> Result<Option<Value>> {
        match self.cluster.get(kind, key).await {
            Err(Error::Forbidden(_)) => Err(needs("get", kind, &format!("named {key}"))),
            answer => Ok(answer?),
        }
    }

    /// `namespaces` are more of those whose services may use the database.
    pub async fn stored(&mut self, key: &Key, namespaces: &BTreeSet<String>) -> Result<Stored> {
        let database = match self.get(Kind::Database, key).await? {
            Some(body) => Some(parse(Kind::Database, &body)?),
            None => None,
        };
        let ledger = match self.get(Kind::ConfigMap, &Names::ledger(key)).await {
            Ok(Some(config_map)) => parse_ledger(config_map)?,
            Ok(None) => Ledger::default(),
            // A ledger outlasts its YashanDatabase, so it cannot be taken to be empty.
            Err(error) if database.is_none() => bail!(
                "YashanDatabase {key} is not in the cluster. If a prefix or a namespace has renamed it, its streams \
                 would lose their services. If it is new: {error}"
            ),
            Err(error) => return Err(error),
        };
        let mut namespaces = namespaces.clone();
        namespaces.insert(key.namespace.clone());
        namespaces.extend(ledger.claims.values().map(|claim| claim.owner.namespace.clone()));
        let Listed { bodies, hidden_namespaces } = self.list_services(namespaces).await?;

        let mut unseen = self.hidden_owners(&ledger, &hidden_namespaces);
        let mut resources = Vec::new();
        for body in bodies.iter().filter(|body| body["spec"]["databaseRef"]["name"] == *key.name) {
            match parse(Kind::Service, body).map(Resource::new) {
                Ok(resource) if resource.database == *key => resources.push(resource),
                Ok(_) => {}
                Err(error) => {
                    self.notes.insert(plain(&error.to_string()));
                    unseen.insert(Key::of(&metadata(body)));
                }
            }
        }
        let maintenances = self.maintenances(key).await?;
        Ok(Stored { key: key.clone(), now: Timestamp::now(), database, ledger, resources, unseen, maintenances })
    }

    /// The YStreamServices of these namespaces, as far as they may be listed.
    pub async fn services(&mut self, namespaces: BTreeSet<String>) -> Result<Vec<Value>> {
        let mut bodies = self.list_services(namespaces.clone()).await?.bodies;
        bodies.retain(|body| namespaces.contains(&Key::of(&metadata(body)).namespace));
        Ok(bodies)
    }

    /// The YStreamServices of all namespaces, or else those of these.
    async fn list_services(&mut self, namespaces: BTreeSet<String>) -> Result<Listed> {
        let mut listed = Listed::default();
        if let Some(all) = self.list(Kind::Service, None).await? {
            listed.bodies = all.to_vec();
            return Ok(listed);
        }
        for namespace in namespaces.into_iter().filter(|name| object_name(name).is_ok()) {
            if let Some(bodies) = self.list(Kind::Service, Some(&namespace)).await? {
                listed.bodies.extend_from_slice(bodies);
            } else {
                listed.hidden_namespaces.insert(namespace);
            }
        }
        Ok(listed)
    }

    /// The resources in these namespaces that declare a service, by the ledger. Each namespace of theirs gets a note.
    fn hidden_owners(&mut self, ledger: &Ledger, hidden_namespaces: &BTreeSet<String>) -> BTreeSet<Key> {
        let mut owners = BTreeSet::new();
        for (name, claim) in &ledger.claims {
            let namespace = &claim.owner.namespace;
            let is_declared = ledger.services.get(name).is_some_and(|service| service.usage.declared);
            if is_declared && hidden_namespaces.contains(namespace) {
                owners.insert(claim.owner.clone());
                self.notes.insert(format!(
                    "you have no permission to list the YStreamServices of namespace {namespace}, so what happens to \
                     them is not shown"
                ));
            }
        }
        owners
    }

    /// Those that may be listed, and that parse.
    async fn maintenances(&mut self, database: &Key) -> Result<Vec<Maintenance>> {
        let bodies = self.list(Kind::Maintenance, Some(&database.namespace)).await?.unwrap_or_default();
        let mut maintenances: Vec<Maintenance> =
            bodies.iter().filter_map(|body| parse(Kind::Maintenance, body).ok()).collect();
        maintenances.retain(|maintenance| maintenance.spec.database_ref.name == database.name);
        Ok(maintenances)
    }
}

#[derive(Default)]
struct Listed {
    bodies: Vec<Value>,
    /// Those that may not be listed.
    hidden_namespaces: BTreeSet<String>,
}
