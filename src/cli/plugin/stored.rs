//! Reading what the cluster has of one database, to foresee what the operator would do with it.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, anyhow};
use k8s_openapi::jiff::Timestamp;
use serde_json::Value;

use crate::{
    api::{Database, Key, Kind, Maintenance, json::metadata},
    cli::cluster::{Cluster, Error, if_permitted, object_name, parse, parse_ledger},
    plan::{foresee::Stored, names::Names, resource::Resource, text::plain},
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
        if_permitted(self.cluster.get(kind, key).await)?.ok_or_else(|| needs("get", kind, &format!("named {key}")))
    }

    /// `namespaces` are more of those whose services may use the database.
    pub async fn stored(&mut self, key: &Key, namespaces: &BTreeSet<String>) -> Result<Stored> {
        let database: Option<Database> =
            self.get(Kind::Database, key).await?.map(|it| parse(Kind::Database, &it)).transpose()?;
        let ledger = match self.get(Kind::ConfigMap, &Names::ledger(key)).await? {
            Some(object) => parse_ledger(object)?,
            None => Default::default(),
        };
        let (mut bodies, mut hidden) = (Vec::new(), BTreeSet::new());
        if let Some(all) = self.list(Kind::Service, None).await? {
            bodies = all.to_vec();
        } else {
            let owners = ledger.claims.values().map(|claim| &claim.owner.namespace);
            let all: BTreeSet<_> =
                owners.chain(namespaces).chain([&key.namespace]).filter_map(|it| object_name(it).ok()).collect();
            for namespace in all {
                match self.list(Kind::Service, Some(&namespace)).await? {
                    Some(some) => bodies.extend_from_slice(some),
                    None => _ = hidden.insert(namespace),
                }
            }
        }
        let (mut resources, mut unreadable) = (Vec::new(), BTreeSet::new());
        for body in bodies.iter().filter(|body| body["spec"]["databaseRef"]["name"] == *key.name) {
            match parse(Kind::Service, body) {
                Ok(object) => resources.extend(Some(Resource::new(object)).filter(|it| it.database == *key)),
                Err(error) => {
                    self.notes.insert(plain(&error.to_string()));
                    unreadable.insert(Key::of(&metadata(body)));
                }
            }
        }
        let declared =
            ledger.claims.iter().filter(|(name, _)| ledger.services.get(name).is_some_and(|it| it.usage.declared));
        let unseen: BTreeSet<_> =
            declared.map(|(_, it)| it.owner.clone()).filter(|it| hidden.contains(&it.namespace)).collect();
        for Key { namespace, .. } in &unseen {
            self.notes.insert(format!(
                "you have no permission to list the YStreamServices of namespace {namespace}, so what happens to \
                 them is not shown"
            ));
        }
        let all = self.list(Kind::Maintenance, Some(&key.namespace)).await?.unwrap_or_default();
        let mut maintenances: Vec<Maintenance> =
            all.iter().filter_map(|it| parse(Kind::Maintenance, it).ok()).collect();
        maintenances.retain(|it| it.spec.database_ref.name == key.name);
        Ok(Stored {
            key: key.clone(),
            now: Timestamp::now(),
            database,
            ledger,
            resources,
            unseen: &unseen | &unreadable,
            maintenances,
        })
    }
}
