//! The watches that fill the cache. Only the leader has them, so a new leader begins with new lists.
//!
//! They are our own because the watcher of the `kube` crate hides a watch that has fallen silent, and goes on from a
//! resource version that a restored etcd has never reached.

use std::{
    collections::{BTreeMap, BTreeSet},
    convert::Infallible,
    sync::Arc,
    time::Duration,
};

use anyhow::{Context as _, Result, bail};
use futures::{StreamExt, stream};
use kube::api::WatchEvent;
use tokio::{
    task::JoinSet,
    time::{Instant, sleep, sleep_until},
};

use super::{
    cache::{Cache, Item, Scope},
    context::Context,
    ending::Ending,
    incidents::Breakdown,
    options::Options,
    source::{Source, Watched, reduce, version},
};
use crate::{
    api::{Key, Kind},
    kubernetes::Error,
};

/// Between two tries. It doubles while they fail.
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(8);
const PROBES_AT_ONCE: usize = 4;

/// Runs until the term has to end. Fails if a flag turns out to be wrong.
pub async fn all(context: Arc<Context>) -> Result<Ending> {
    let scopes = scopes(&context.options);
    let probes = scopes.iter().cloned().map(|scope| probe(context.clone(), scope)).collect::<Vec<_>>();
    let mut probes = stream::iter(probes).buffer_unordered(PROBES_AT_ONCE);
    while let Some(result) = probes.next().await {
        if let Some(ending) = result? {
            return Ok(ending);
        }
    }
    context.may_list.send_replace(true);

    context.fence.opened().await;
    context.cache.expect(scopes.clone());
    let mut watches = JoinSet::new();
    for scope in scopes {
        match scope.kind {
            // Their content is read only when a resource names them.
            Kind::Secret | Kind::AnyConfigMap => watches.spawn(follow::<true>(context.clone(), scope)),
            _ => watches.spawn(follow::<false>(context.clone(), scope)),
        };
    }
    Ok(watches.join_next().await.context("nothing is watched")??)
}

fn scopes(options: &Options) -> BTreeSet<Scope> {
    let mut kinds = Kind::WATCHED.to_vec();
    // The Secrets of another installation's databases must reach no pod either.
    if options.selector.is_some() {
        kinds.push(Kind::AnyDatabase);
    }
    let mut scopes = BTreeSet::new();
    for kind in kinds {
        if options.namespaces.is_empty() {
            scopes.insert(Scope { kind, namespace: None });
        }
        for namespace in &options.namespaces {
            scopes.insert(Scope { kind, namespace: Some(namespace.clone()) });
        }
    }
    scopes
}

/// Waits until a kind can be listed, unless the term has to end.
async fn probe(context: Arc<Context>, scope: Scope) -> Result<Option<Ending>> {
    let (_, _, plural) = scope.kind.names();
    let mut pause = FIRST_PAUSE;
    loop {
        match context.source::<true>(&scope).probe().await {
            Ok(()) => return Ok(None),
            Err(Error::BadRequest(why)) if scope.kind == Kind::Database => {
                bail!("--selector is not a label selector: {why}")
            }
            Err(Error::Unauthorized(_)) => return Ok(Some(Ending::LoginRefused)),
            Err(Error::NotFound { .. }) => {
                tracing::error!("the cluster has no {plural}; run: ystream-operator crds | kubectl apply -f -");
            }
            Err(error) => tracing::error!("cannot list {plural}: {error}"),
        }
        sleep(pause).await;
        pause = (pause * 2).min(LONGEST_PAUSE);
    }
}

/// After any failure it lists again, since the API server that answers next may have another history.
async fn follow<const METADATA: bool>(context: Arc<Context>, scope: Scope) -> Ending {
    let source = context.source::<METADATA>(&scope);
    let (_, _, plural) = scope.kind.names();
    let mut seen = 0;
    let mut pause = FIRST_PAUSE;
    loop {
        let began = Instant::now();
        let Err(error) = match list(&source).await {
            Ok((listed, _)) if listed < seen => return Ending::WentBack { from: seen, to: listed },
            Ok((listed, items)) => {
                context.cache.replace(&scope, items);
                context.cache.advance(&scope, listed);
                seen = listed;
                watch(&source, &context.cache, &mut seen).await
            }
            Err(error) => Err(error),
        };
        let how = match error {
            Error::Unauthorized(_) => return Ending::LoginRefused,
            Error::TimedOut => Breakdown::Silent,
            _ => Breakdown::Failed,
        };
        tracing::warn!("the watch on {plural} is replaced: {error}");
        context.metrics.incidents.count_broken_watch(scope.kind, how);
        context.cache.note_failure(&scope, error.to_string());

        if began.elapsed() > LONGEST_PAUSE {
            pause = FIRST_PAUSE;
        }
        sleep_until(began + pause).await;
        pause = (pause * 2).min(LONGEST_PAUSE);
    }
}

async fn list<const METADATA: bool>(source: &Source<'_, METADATA>) -> Result<(u64, BTreeMap<Key, Item>), Error> {
    let mut items = BTreeMap::new();
    let add = |object: Watched<METADATA>| {
        let key = Key::of(&object.metadata);
        if let Some(item) = reduce(source.scope.kind, object) {
            items.insert(key, item);
        }
    };
    Ok((source.list(add).await?, items))
}

/// Takes in each change after the version `seen`, in one request after the other.
async fn watch<const METADATA: bool>(
    source: &Source<'_, METADATA>,
    cache: &Cache,
    seen: &mut u64,
) -> Result<Infallible, Error> {
    let scope = source.scope;
    loop {
        let began = Instant::now();
        let mut changes = source.watch(*seen).await?;
        cache.advance(scope, *seen);
        while let Some(event) = changes.next().await? {
            match event {
                WatchEvent::Added(object) | WatchEvent::Modified(object) => {
                    *seen = version(&object.metadata).max(*seen);
                    cache.apply(scope.kind, Key::of(&object.metadata), reduce(scope.kind, object));
                }
                WatchEvent::Deleted(object) => {
                    *seen = version(&object.metadata).max(*seen);
                    cache.apply(scope.kind, Key::of(&object.metadata), None);
                }
                WatchEvent::Bookmark(bookmark) => {
                    *seen = bookmark.metadata.resource_version.parse().unwrap_or(*seen).max(*seen);
                }
                WatchEvent::Error(status) => return Err(Error::from_status(status.code, status.message)),
            }
            cache.advance(scope, *seen);
        }
        // A proxy may end each request at once.
        sleep_until(began + FIRST_PAUSE).await;
    }
}
