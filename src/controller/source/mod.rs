//! The lists and watches of one kind, in one namespace or in all. Each has a time limit.

mod object;

use std::{sync::Arc, time::Duration};

use futures::{StreamExt, stream::BoxStream};
use kube::{
    Api,
    api::{ListParams, WatchEvent, WatchParams},
};
use tokio::time::timeout;

pub use self::object::{Watched, reduce, version};
use super::{cache::Scope, options::Options};
use crate::{
    api::Kind,
    kubernetes::{Connections, Error, api_resource},
    plan::children::MANAGED_LABEL,
};

/// The API server is asked to end each watch after this long. On a quiet kind, nothing else shows that a watch lives.
const WATCH_SECONDS: u32 = 15;
/// So one that has said nothing for this long is dead.
const SILENCE: Duration = Duration::from_secs(20);
/// The API server itself gives up on a page after a minute.
const PAGE_TIME: Duration = Duration::from_secs(65);
const PAGE_SIZE: u32 = 100;

/// With `METADATA`, the objects have nothing else.
pub struct Source<'a, const METADATA: bool> {
    pub connections: &'a Connections,
    pub options: &'a Options,
    pub scope: &'a Scope,
}

/// One watch request.
pub struct Changes<'a, const METADATA: bool> {
    source: &'a Source<'a, METADATA>,
    pool: Arc<kube::Client>,
    events: BoxStream<'static, kube::Result<WatchEvent<Watched<METADATA>>>>,
}

impl<const METADATA: bool> Source<'_, METADATA> {
    /// Fails unless a list would work.
    pub async fn probe(&self) -> Result<(), Error> {
        let pool = self.connections.pool();
        let parameters = ListParams { label_selector: self.labels(), ..ListParams::default().limit(1) };
        self.within(SILENCE, &pool, self.api(&pool).list(&parameters)).await??;
        Ok(())
    }

    /// Gives every object that there is now to `each`. Returns the list's resource version.
    pub async fn list(&self, mut each: impl FnMut(Watched<METADATA>)) -> Result<u64, Error> {
        let mut parameters = ListParams { label_selector: self.labels(), ..ListParams::default().limit(PAGE_SIZE) };
        loop {
            let pool = self.connections.pool();
            let page = self.within(PAGE_TIME, &pool, self.api(&pool).list(&parameters)).await??;
            page.items.into_iter().for_each(&mut each);
            parameters.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
            if parameters.continue_token.is_none() {
                let version = page.metadata.resource_version.and_then(|version| version.parse().ok());
                return version.ok_or_else(|| Error::OtherStatus("the list has no resource version".into()));
            }
        }
    }

    /// The changes after `version`.
    pub async fn watch(&self, version: u64) -> Result<Changes<'_, METADATA>, Error> {
        let pool = self.connections.pool();
        let parameters = WatchParams { label_selector: self.labels(), ..WatchParams::default().timeout(WATCH_SECONDS) };
        let api = self.api(&pool);
        let events = self.within(SILENCE, &pool, api.watch(&parameters, &version.to_string())).await??.boxed();
        Ok(Changes { source: self, pool, events })
    }

    fn api(&self, pool: &kube::Client) -> Api<Watched<METADATA>> {
        let resource = api_resource(self.scope.kind);
        match &self.scope.namespace {
            Some(namespace) => Api::namespaced_with(pool.clone(), namespace, &resource),
            None => Api::all_with(pool.clone(), &resource),
        }
    }

    fn labels(&self) -> Option<String> {
        match self.scope.kind {
            Kind::Database => self.options.selector.clone(),
            Kind::AnyDatabase | Kind::Service | Kind::Maintenance | Kind::Secret | Kind::AnyConfigMap => None,
            _ => Some(MANAGED_LABEL.into()),
        }
    }

    async fn within<T>(
        &self,
        limit: Duration,
        pool: &Arc<kube::Client>,
        answer: impl Future<Output = T>,
    ) -> Result<T, Error> {
        timeout(limit, answer).await.map_err(|_| {
            self.connections.discard(pool);
            Error::TimedOut
        })
    }
}

impl<const METADATA: bool> Changes<'_, METADATA> {
    /// `None` once the watch has ended.
    pub async fn next(&mut self) -> Result<Option<WatchEvent<Watched<METADATA>>>, Error> {
        Ok(self.source.within(SILENCE, &self.pool, self.events.next()).await?.transpose()?)
    }
}
