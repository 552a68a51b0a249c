//! Lists the YStreamServices past their watch, for the last check before a DROP.
//!
//! Before 1.31, the API server cannot select them by their database. So only their metadata is listed, and DROPs that
//! come together share one list.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, Weak},
};

use tokio::time::Instant;

use super::{lock, source::Source};
use crate::{
    api::{Kind, Meta},
    kubernetes::Error,
};

#[derive(Default)]
pub struct Census {
    /// By namespace. `None` is all. A list is kept only while somebody waits for it.
    counts: Mutex<BTreeMap<Option<String>, Weak<Count>>>,
}

type Count = tokio::sync::Mutex<Option<Listing>>;

struct Listing {
    began: Instant,
    metas: Arc<Vec<Meta>>,
}

impl Census {
    /// From a list that has begun after this call.
    pub async fn take(&self, source: Source<'_, true>) -> Result<Arc<Vec<Meta>>, Error> {
        let asked = Instant::now();
        let count = self.count_of(&source.scope.namespace);
        let mut last = count.lock().await;
        if let Some(listing) = last.as_ref().filter(|listing| listing.began > asked) {
            return Ok(listing.metas.clone());
        }
        let began = Instant::now();
        let mut metas = Vec::new();
        source.list(|object| metas.push(Meta::new(Kind::Service, &object.metadata))).await?;
        Ok(last.insert(Listing { began, metas: metas.into() }).metas.clone())
    }

    fn count_of(&self, namespace: &Option<String>) -> Arc<Count> {
        let mut counts = lock(&self.counts);
        counts.retain(|_, count| count.strong_count() > 0);
        let count = counts.get(namespace).and_then(Weak::upgrade).unwrap_or_default();
        counts.insert(namespace.clone(), Arc::downgrade(&count));
        count
    }
}
