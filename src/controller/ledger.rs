//! The ledger's ConfigMap, updated by compare-and-swap.

use serde_json::{Value, json};

use super::{
    Context,
    cache::Item,
    kubernetes::{Error, metadata, unanswered},
};
use crate::{
    api::{FINALIZER, Key, Kind, Ref},
    plan::{
        Save,
        children::{MANAGED_LABEL, Names},
        ledger::Ledger,
    },
};

/// The annotation that names a ledger's YashanDatabase.
pub const DATABASE: &str = "ystream.dev/database";
const DATA: &str = "ledger.json";

pub struct Store {
    database: Key,
    key: Key,
    /// The ConfigMap's metadata as last read or written, or null.
    meta: Value,
    /// `None` calls for a read. It may be ahead of the ConfigMap by positions that have moved.
    ledger: Option<Result<Option<Ledger>, String>>,
}

fn parse(key: &Key, object: &Value) -> Result<Ledger, String> {
    Ledger::parse(object["data"][DATA].as_str().unwrap_or_default()).map_err(|why| {
        format!(
            "{DATA} in ConfigMap {key} cannot be read ({why}); restore it from a backup, or remove the ConfigMap and its \
             finalizer and have each resource adopt its service"
        )
    })
}

/// The ledger as the API server has it now.
pub async fn fetch(context: &Context, database: &Key) -> Result<Option<Ledger>, Error> {
    let key = Names::ledger(database);
    context
        .kubernetes
        .get(Kind::ConfigMap, &key)
        .await?
        .map(|object| parse(&key, &object).map_err(unanswered))
        .transpose()
}

impl Store {
    pub fn new(database: &Key) -> Self {
        Self { database: database.clone(), key: Names::ledger(database), meta: Value::Null, ledger: None }
    }

    pub fn protected(&self) -> bool {
        self.meta["finalizers"].as_array().is_some_and(|finalizers| finalizers.contains(&json!(FINALIZER)))
    }

    pub async fn load(&mut self, context: &Context) -> Result<Result<Option<Ledger>, String>, Error> {
        let watched = context.cache.read(|store| match store.get(Kind::ConfigMap, &self.key) {
            Some(Item::Ledger(_, version)) => Some(version.to_string()),
            _ => None,
        });
        let current = watched.as_deref() == self.meta["resourceVersion"].as_str();
        if let Some(ledger) = self.ledger.as_ref().filter(|ledger| current && ledger.is_ok()) {
            return Ok(ledger.clone());
        }
        let object = context.kubernetes.get(Kind::ConfigMap, &self.key).await?;
        let ledger = object.as_ref().map(|object| parse(&self.key, object)).transpose();
        self.meta = metadata(object.unwrap_or_default());
        Ok(self.ledger.insert(ledger).clone())
    }

    pub async fn save(&mut self, context: &Context, ledger: Ledger, save: Save) -> Result<(), Error> {
        // Whatever fails below, the next pass starts from what the API server has.
        let before = self.ledger.take();
        if save == Save::Nothing {
            self.ledger = before.map(|before| before.map(|stored| stored.map(|_| ledger)));
            return Ok(());
        }
        let mut meta = self.meta.clone();
        let deleting = meta.get("deletionTimestamp").is_some();
        let others = meta["finalizers"].as_array().into_iter().flatten().filter(|name| *name != FINALIZER).cloned();
        let protect = save == Save::Write && (self.protected() || !deleting);
        meta["finalizers"] = others.chain(protect.then(|| json!(FINALIZER))).collect();
        meta["name"] = json!(self.key.name);
        meta["labels"][MANAGED_LABEL] = json!("true");
        meta["annotations"][DATABASE] = json!(self.database.name);
        let object = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": meta, "data": {DATA: ledger.print().map_err(unanswered)?}});
        let kubernetes = context.kubernetes.urgent();
        self.meta = match self.meta {
            Value::Null => kubernetes.create(Kind::ConfigMap, &self.key, &object).await?,
            _ => kubernetes.replace(Kind::ConfigMap, &self.key, &object).await?,
        };
        if save == Save::Delete {
            let uid = self.meta["uid"].as_str().unwrap_or_default().into();
            return kubernetes.delete(&Ref { kind: Kind::ConfigMap, key: self.key.clone(), uid }).await;
        }
        self.ledger = Some(Ok(Some(ledger)));
        Ok(())
    }
}
