//! The ledger's ConfigMap, updated by compare-and-swap.

use std::{
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    sync::Arc,
};

use k8s_openapi::{api::core::v1::ConfigMap, apimachinery::pkg::apis::meta::v1::ObjectMeta};

use super::cache::resource_version;
use crate::{
    api::{DatabaseChildren, FINALIZER, Key},
    kubernetes::{
        Error,
        ledger::{DATA, parse, text},
    },
    plan::{
        Save,
        children::{MANAGED_LABEL, marks},
        ledger::Ledger,
        names::Names,
        text::is_policy,
        world::{Storage, World},
    },
};

/// The annotation that names a ledger's YashanDatabase.
pub const DATABASE: &str = "ystream.dev/database";

/// The requests for one ConfigMap.
pub trait Shelf {
    /// Its resourceVersion, as far as the watch has got.
    fn watched_version(&self, key: &Key) -> Option<u64>;
    async fn read(&mut self, key: &Key) -> Result<Option<ConfigMap>, Error>;
    /// Creates it, unless it has a resourceVersion.
    async fn write(&mut self, key: &Key, object: ConfigMap) -> Result<ObjectMeta, Error>;
    async fn delete(&mut self, key: &Key, uid: String) -> Result<(), Error>;
}

pub struct Store {
    database: Key,
    key: Key,
    /// The ConfigMap's metadata as last read or written.
    meta: Option<ObjectMeta>,
    /// What the planner last made of it. That may be ahead of the ConfigMap.
    ledger: Result<Option<Arc<Ledger>>, String>,
    /// The hash of the text that `ledger` grew from.
    stored_hash: Option<u64>,
    /// The hash of a later text, whose write may have landed.
    sent_hash: Option<u64>,
    /// A write has failed since the last one that worked.
    behind: bool,
    /// What its YashanDatabase last asked for. `None` leaves the labels and annotations as they are.
    marks: Option<DatabaseChildren>,
}

fn hash(text: &str) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(text)
}

impl Store {
    pub fn new(database: &Key) -> Self {
        Self {
            database: database.clone(),
            key: Names::ledger(database),
            meta: None,
            // Nobody sees this error: `load` reads the ConfigMap, or says why it cannot.
            ledger: Err(String::new()),
            stored_hash: None,
            sent_hash: None,
            behind: false,
            marks: None,
        }
    }

    /// Puts the ledger into `world`, reading it again if it may have changed.
    pub async fn load(&mut self, shelf: &mut impl Shelf, world: &mut World) {
        let mut failure = None;
        if !self.is_current(shelf.watched_version(&self.key)) || self.behind || self.ledger.is_err() {
            match shelf.read(&self.key).await {
                Ok(object) => self.take_in(object),
                Err(error) => failure = Some(format!("ConfigMap {} cannot be read: {error}", self.key)),
            }
        }
        world.ledger = self.ledger.clone().map_err(|why| failure.clone().unwrap_or(why));
        let deleted = self.protected() && self.meta.as_ref().is_some_and(|meta| meta.deletion_timestamp.is_some());
        world.storage = Storage { protected: self.protected(), deleted, behind: self.behind, failure };
    }

    /// Whether the watch shows nothing newer than what was last read or written.
    fn is_current(&self, watched: Option<u64>) -> bool {
        match (watched, &self.meta) {
            // The watch may have yet to show our own last write.
            (Some(watched), Some(meta)) => resource_version(meta).is_some_and(|own| watched <= own),
            (None, None) => true,
            _ => false,
        }
    }

    /// Follows `spec.children`, and asks for a write if the ConfigMap does not have that.
    pub fn mark(&mut self, world: &mut World) {
        self.marks = world.database.as_ref().map(|database| database.spec.children.clone().unwrap_or_default());
        let (Some(meta), Some(wanted)) = (&self.meta, &self.marks) else { return };
        let mut marked = ObjectMeta::default();
        marks::set(&mut marked, &wanted.labels, &wanted.annotations);
        if marks::in_place(meta) != marks::in_place(&marked) {
            world.storage.behind = true;
        }
    }

    /// What was seen while writes failed is kept, unless somebody else has written meanwhile.
    fn take_in(&mut self, object: Option<ConfigMap>) {
        let found = object.as_ref().map(|object| hash(text(object)));
        let is_own_text = found.is_some() && (found == self.stored_hash || found == self.sent_hash);
        if !is_own_text || !matches!(self.ledger, Ok(Some(_))) {
            self.ledger = match &object {
                Some(object) => parse(object).map(|ledger| Some(Arc::new(ledger))),
                None => Ok(None),
            };
            self.behind = false;
        }
        self.stored_hash = found;
        self.sent_hash = None;
        self.meta = object.map(|object| ObjectMeta { managed_fields: None, ..object.metadata });
    }

    /// Whether the ConfigMap carries our finalizer.
    fn protected(&self) -> bool {
        let finalizers = self.meta.as_ref().and_then(|meta| meta.finalizers.as_ref());
        finalizers.is_some_and(|names| names.iter().any(|name| name == FINALIZER))
    }

    /// Takes up a plan's ledger, unless that has to be written and cannot be.
    pub async fn save(&mut self, shelf: &mut impl Shelf, ledger: &Arc<Ledger>, save: Save) -> Result<(), String> {
        if save != Save::Nothing {
            if let Err(error) = self.write(shelf, ledger, save).await {
                self.behind = true;
                return Err(self.why_unwritten(&error));
            }
            self.behind = false;
            self.stored_hash = self.sent_hash.take();
        }
        if let Ok(own) = &mut self.ledger {
            *own = self.meta.is_some().then(|| ledger.clone());
        }
        Ok(())
    }

    fn why_unwritten(&self, error: &Error) -> String {
        let answer = error.to_string();
        let mut why = format!("ConfigMap {} cannot be written: {answer}", self.key);
        if is_policy(&answer) {
            why += ". To add labels or annotations, set spec.children of the YashanDatabase";
        }
        why
    }

    async fn write(&mut self, shelf: &mut impl Shelf, ledger: &Ledger, save: Save) -> Result<(), Error> {
        let text = ledger.print().map_err(|error| Error::NotSent(error.to_string()))?;
        self.sent_hash = Some(hash(&text));
        let data = Some([(DATA.into(), text)].into());
        let object = ConfigMap { metadata: self.metadata(save), data, ..ConfigMap::default() };
        let meta = self.meta.insert(shelf.write(&self.key, object).await?);
        if save == Save::Delete {
            shelf.delete(&self.key, meta.uid.clone().unwrap_or_default()).await?;
            self.meta = None;
        }
        Ok(())
    }

    /// For the next write. It has the resourceVersion that was last seen, so the write fails if another came between.
    fn metadata(&self, save: Save) -> ObjectMeta {
        let mut metadata = self.meta.clone().unwrap_or_default();
        metadata.name = Some(self.key.name.clone());
        metadata.namespace = Some(self.key.namespace.clone());

        // The API server takes no new finalizer on an object that is being deleted.
        let may_protect = self.protected() || metadata.deletion_timestamp.is_none();
        let finalizers = metadata.finalizers.get_or_insert_default();
        finalizers.retain(|name| name != FINALIZER);
        if save == Save::Write && may_protect {
            finalizers.push(FINALIZER.into());
        }

        if let Some(wanted) = &self.marks {
            marks::set(&mut metadata, &wanted.labels, &wanted.annotations);
        }
        metadata.labels.get_or_insert_default().insert(MANAGED_LABEL.into(), "true".into());
        metadata.annotations.get_or_insert_default().insert(DATABASE.into(), self.database.name.clone());
        metadata
    }
}
