//! Asks the real API server what the last checks want to know.

use std::{collections::BTreeSet, sync::Arc};

use serde_json::Value;

use super::{
    cache::{Item, Scope},
    confirm::Fresh,
    context::Context,
};
use crate::{
    api::{Key, Kind, Meta, Object},
    kubernetes::ledger,
    plan::{children::Pod, ledger::Ledger, names::Names, resource::Resource, step::Fault},
};

impl Fresh for Context {
    async fn meta(&self, kind: Kind, key: &Key) -> Result<Option<Meta>, Fault> {
        Ok(self.kubernetes.metadata(kind, key).await?.map(|metadata| Meta::new(kind, &metadata)))
    }

    async fn pod(&self, key: &Key) -> Result<Option<Pod>, Fault> {
        let Some(metadata) = self.kubernetes.metadata(Kind::Pod, key).await? else { return Ok(None) };
        let pod = Pod::new(&metadata, &Value::Null);
        Ok(pod.owner.is_some().then_some(pod))
    }

    async fn resource(&self, key: &Key) -> Result<Option<Resource>, Fault> {
        let parsed = self.read_resource(key).await?.transpose();
        parsed.map_err(|_| Fault::Outdated(format!("YStreamService {key} cannot be read")))
    }

    async fn resources(&self, namespaces: Option<&BTreeSet<String>>) -> Result<Vec<Arc<Resource>>, Fault> {
        let mut resources = Vec::new();
        for namespace in self.watched_among(namespaces) {
            let scope = Scope { kind: Kind::Service, namespace };
            for meta in self.census.take(self.source(&scope)).await?.iter() {
                match self.cache.get(Kind::Service, meta.key()) {
                    Some(Item::Resource(cached)) if cached.meta.asks_the_same(meta) => resources.push(cached),
                    Some(Item::Unreadable(cached)) if cached.meta.asks_the_same(meta) => {}
                    _ => resources.extend(self.read_resource(meta.key()).await?.and_then(Result::ok).map(Arc::new)),
                }
            }
        }
        Ok(resources)
    }

    async fn ledger(&self, database: &Key) -> Result<Option<Ledger>, Fault> {
        let found = self.kubernetes.get(Kind::ConfigMap, &Names::ledger(database)).await?;
        found.as_ref().map(ledger::parse).transpose().map_err(Fault::Unavailable)
    }
}

impl Context {
    async fn read_resource(&self, key: &Key) -> Result<Option<serde_json::Result<Resource>>, Fault> {
        let body = self.kubernetes.get::<Value>(Kind::Service, key).await?;
        Ok(body.map(|body| Object::parse(Meta::of(Kind::Service, &body), &body).map(Resource::new)))
    }

    /// The lists that cover those of these namespaces that this installation works in. `None` is all.
    fn watched_among(&self, namespaces: Option<&BTreeSet<String>>) -> Vec<Option<String>> {
        match namespaces {
            Some(named) => named.iter().filter(|name| self.options.watches(name)).cloned().map(Some).collect(),
            None if self.options.namespaces.is_empty() => vec![None],
            None => self.options.namespaces.iter().cloned().map(Some).collect(),
        }
    }
}
