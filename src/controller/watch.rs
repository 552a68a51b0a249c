//! The watches that fill the cache.

use std::{collections::BTreeMap, fmt::Debug, sync::Arc};

use futures::{FutureExt, StreamExt, future::select_all};
use k8s_openapi::jiff::Timestamp;
use kube::{
    Api, Client,
    api::{ApiResource, DynamicObject, PartialObjectMeta},
    runtime::{
        WatchStreamExt,
        watcher::{self, Event},
    },
};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

use super::{
    cache::{Item, Scope},
    context::Context,
    ledger,
};
use crate::{
    api::{Key, Kind, Meta, Object},
    plan::{
        self,
        children::{Child, MANAGED_LABEL, Pod},
        resource::Resource,
        step::Manifest,
    },
};

const WATCHED: [Kind; 8] = [
    Kind::Database,
    Kind::Service,
    Kind::Maintenance,
    Kind::Pod,
    Kind::ConfigMap,
    Kind::DnsService,
    Kind::EndpointSlice,
    Kind::Secret,
];

/// Ends only if a flag turns out to be wrong.
pub async fn all(client: &Client, context: &Arc<Context>) -> anyhow::Result<()> {
    let namespaces =
        Some(context.options.namespaces.clone()).filter(|list| !list.is_empty()).unwrap_or_else(|| vec![String::new()]);
    let scopes: std::collections::BTreeSet<Scope> =
        namespaces.iter().flat_map(|it| WATCHED.map(|kind| (kind, it.clone()))).collect();
    context.cache.expect(scopes.clone());
    let watches = scopes.into_iter().map(|scope| match scope.0 {
        // Their content is read only when a resource names them.
        Kind::Secret => {
            follow(client, context, scope, |secret: PartialObjectMeta<DynamicObject>| Item::Secret(version(&secret)))
                .boxed()
        }
        kind => follow(client, context, scope, move |object| reduce(context, kind, object)).boxed(),
    });
    select_all(watches).await.0
}

fn version(object: &impl kube::Resource) -> u64 {
    object.meta().resource_version.as_ref().and_then(|version| version.parse().ok()).unwrap_or_default()
}

async fn follow<K>(client: &Client, context: &Context, scope: Scope, reduce: impl Fn(K) -> Item) -> anyhow::Result<()>
where
    K: kube::Resource<DynamicType = ApiResource, Scope = kube::core::DynamicResourceScope>
        + Clone
        + Debug
        + DeserializeOwned
        + Send
        + 'static,
{
    let (kind, namespace) = (scope.0, &scope.1);
    let (api_version, name, plural) = kind.names();
    let (group, group_version) = api_version.split_once('/').unwrap_or(("", api_version));
    let resource =
        ApiResource::from_gvk_with_plural(&kube::api::GroupVersionKind::gvk(group, group_version, name), plural);
    let api = match namespace.as_str() {
        "" => Api::<K>::all_with(client.clone(), &resource),
        _ => Api::<K>::namespaced_with(client.clone(), namespace, &resource),
    };
    let label_selector = match kind {
        Kind::Database => context.options.selector.clone(),
        Kind::Service | Kind::Maintenance | Kind::Secret => None,
        _ => Some(MANAGED_LABEL.into()),
    };
    let config = watcher::Config { label_selector, ..watcher::Config::default().page_size(100) };
    let mut events = watcher::watcher(api, config).default_backoff().boxed();
    let (cache, mut listed, mut newest) = (&context.cache, BTreeMap::new(), 0);
    while let Some(event) = events.next().await {
        match event {
            Ok(Event::Init) => listed.clear(),
            Ok(Event::InitApply(object)) => {
                newest = newest.max(version(&object));
                listed.insert(Key::of(object.meta()), reduce(object));
            }
            Ok(Event::InitDone) => {
                cache.replace(&scope, std::mem::take(&mut listed));
                cache.advance(&scope, newest);
            }
            Ok(Event::Apply(object)) => {
                let version = version(&object);
                cache.apply(kind, Key::of(object.meta()), Some(reduce(object)));
                cache.advance(&scope, version);
            }
            Ok(Event::Delete(object)) => {
                cache.apply(kind, Key::of(object.meta()), None);
                cache.advance(&scope, version(&object));
            }
            Err(watcher::Error::InitialListFailed(kube::Error::Api(status))) => match status.code {
                400 if kind == Kind::Database => {
                    anyhow::bail!("--selector is not a label selector: {}", status.message)
                }
                404 => tracing::error!("the cluster has no {plural}; run: ystream-operator crds | kubectl apply -f -"),
                _ => tracing::error!("cannot list {plural}: {}", status.message),
            },
            Err(error) => tracing::warn!("the watch on {plural} was interrupted: {error}"),
        }
    }
    anyhow::bail!("the watch on {plural} ended")
}

fn reduce(context: &Arc<Context>, kind: Kind, object: DynamicObject) -> Item {
    let (meta, version) = (Meta::new(kind, &object.metadata), version(&object));
    let DynamicObject { mut metadata, data: mut body, .. } = object;
    let parsed = match kind {
        Kind::Database => Object::parse(meta.clone(), &body).map(|it| Item::Database(Arc::new(it))),
        Kind::Service => Object::parse(meta.clone(), &body).map(|it| Item::Resource(Arc::new(Resource::new(it)))),
        Kind::Maintenance => Object::parse(meta.clone(), &body).map(|it| Item::Maintenance(Arc::new(it))),
        _ => {
            if let Some(database) = meta.annotation(ledger::DATABASE).filter(|_| kind == Kind::ConfigMap) {
                return Item::Ledger(meta.key().sibling(database), version);
            }
            let owner = metadata.owner_references.iter().flatten().find(|owner| owner.kind == Kind::Service.names().1);
            let owner = owner.map(|owner| meta.key().sibling(&owner.name));
            if kind == Kind::Pod {
                let status = Deserialize::deserialize(&body["status"]).unwrap_or_default();
                return Item::Pod(Arc::new(Pod::new(&metadata, &status)), owner);
            }
            metadata.managed_fields = None;
            body["metadata"] = serde_json::to_value(metadata).unwrap_or_default();
            let manifest = match kind {
                Kind::ConfigMap => serde_json::from_value(body).map(Manifest::ConfigMap),
                Kind::DnsService => serde_json::from_value(body).map(Manifest::Service),
                _ => serde_json::from_value(body).map(Manifest::EndpointSlice),
            };
            // One that does not parse is taken for missing, and written again.
            let child = manifest.ok().as_ref().and_then(Child::new);
            return child.map_or(Item::Unreadable, |child| Item::Child(Arc::new(child), owner));
        }
    };
    parsed.unwrap_or_else(|error| {
        tracing::warn!("{kind} {} cannot be read: {error}", meta.key());
        tokio::spawn(report_unreadable(context.clone(), meta, body["status"].take(), error.to_string()));
        Item::Unreadable
    })
}

async fn report_unreadable(context: Arc<Context>, meta: Meta, old: Value, error: String) {
    let Some(status) = plan::unreadable(&meta, &old, &error, Timestamp::now()) else { return };
    context.fence.opened().await;
    if let Err(error) = context.kubernetes.write_status(&meta.id, &status).await {
        tracing::warn!("cannot write the status of {}: {error}", meta.key());
    }
}
