//! The watches that fill the cache.

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
    mem,
    sync::Arc,
};

use anyhow::{Context as _, Result, bail};
use futures::StreamExt;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::{
    Api, Client,
    api::ApiResource,
    runtime::{
        WatchStreamExt,
        watcher::{self, Event},
    },
};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use tokio::task::JoinSet;

use super::{
    cache::{Item, Scope, Unread, resource_version},
    context::Context,
    ledger,
    options::Options,
    requests::LoginRefused,
};
use crate::{
    api::{
        Key, Kind, Meta, Object,
        json::{self, Bounded},
    },
    kubernetes::api_resource,
    plan::{
        children::{Child, MANAGED_LABEL, Pod},
        names::Names,
        resource::Resource,
        step::Manifest,
    },
};

const WATCHED: [Kind; 9] = [
    Kind::Database,
    Kind::Service,
    Kind::Maintenance,
    Kind::Pod,
    Kind::ConfigMap,
    Kind::AnyConfigMap,
    Kind::DnsService,
    Kind::EndpointSlice,
    Kind::Secret,
];

/// Any object that the API server may hold. With `METADATA` it is asked for nothing else.
#[derive(Clone, Debug)]
struct Watched<const METADATA: bool> {
    metadata: ObjectMeta,
    /// The rest, as JSON. A page of a list is in memory at once, and text is the smallest form.
    body: String,
}

impl<'de, const METADATA: bool> Deserialize<'de> for Watched<METADATA> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Bounded(mut object) = Bounded::deserialize(deserializer)?;
        let metadata = json::metadata(&object);
        if let Some(fields) = object.as_object_mut() {
            fields.remove("metadata");
        }
        Ok(Self { metadata, body: object.to_string() })
    }
}

impl<const METADATA: bool> kube::Resource for Watched<METADATA> {
    type DynamicType = ApiResource;
    type Scope = kube::core::DynamicResourceScope;

    fn kind(resource: &ApiResource) -> Cow<'_, str> {
        resource.kind.as_str().into()
    }

    fn group(resource: &ApiResource) -> Cow<'_, str> {
        resource.group.as_str().into()
    }

    fn version(resource: &ApiResource) -> Cow<'_, str> {
        resource.version.as_str().into()
    }

    fn plural(resource: &ApiResource) -> Cow<'_, str> {
        resource.plural.as_str().into()
    }

    fn meta(&self) -> &ObjectMeta {
        &self.metadata
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.metadata
    }

    fn metadata_api() -> bool {
        METADATA
    }
}

/// Runs until the API server refuses the login. Fails if a flag turns out to be wrong.
pub async fn all(client: Client, context: Arc<Context>) -> Result<LoginRefused> {
    let scopes = scopes(&context.options);
    context.cache.expect(scopes.clone());
    let mut watches = JoinSet::new();
    for scope in scopes {
        match scope.kind {
            // Their content is read only when a resource names them.
            Kind::Secret | Kind::AnyConfigMap => watches.spawn(follow::<true>(client.clone(), context.clone(), scope)),
            _ => watches.spawn(follow::<false>(client.clone(), context.clone(), scope)),
        };
    }
    watches.join_next().await.context("nothing is watched")??
}

fn scopes(options: &Options) -> BTreeSet<Scope> {
    let mut kinds = WATCHED.to_vec();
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

fn label_selector(kind: Kind, options: &Options) -> Option<String> {
    match kind {
        Kind::Database => options.selector.clone(),
        Kind::AnyDatabase | Kind::Service | Kind::Maintenance | Kind::Secret | Kind::AnyConfigMap => None,
        _ => Some(MANAGED_LABEL.into()),
    }
}

fn version(metadata: &ObjectMeta) -> u64 {
    resource_version(metadata).unwrap_or_default()
}

async fn follow<const METADATA: bool>(client: Client, context: Arc<Context>, scope: Scope) -> Result<LoginRefused> {
    let kind = scope.kind;
    let resource = api_resource(kind);
    let plural = &resource.plural;
    let api: Api<Watched<METADATA>> = match &scope.namespace {
        Some(namespace) => Api::namespaced_with(client, namespace, &resource),
        None => Api::all_with(client, &resource),
    };
    let label_selector = label_selector(kind, &context.options);
    let config = watcher::Config { label_selector, ..watcher::Config::default().page_size(100) };
    let mut events = watcher::watcher(api, config).default_backoff().boxed();

    let cache = &context.cache;
    let mut listed = BTreeMap::new();
    let mut newest_listed = 0;
    while let Some(event) = events.next().await {
        match event {
            Ok(Event::Init) => listed.clear(),
            Ok(Event::InitApply(object)) => {
                newest_listed = newest_listed.max(version(&object.metadata));
                let key = Key::of(&object.metadata);
                if let Some(item) = reduce(kind, object) {
                    listed.insert(key, item);
                }
            }
            Ok(Event::InitDone) => {
                cache.replace(&scope, mem::take(&mut listed));
                cache.advance(&scope, newest_listed);
            }
            Ok(Event::Apply(object)) => {
                let version = version(&object.metadata);
                cache.apply(kind, Key::of(&object.metadata), reduce(kind, object));
                cache.advance(&scope, version);
            }
            Ok(Event::Delete(object)) => {
                cache.apply(kind, Key::of(&object.metadata), None);
                cache.advance(&scope, version(&object.metadata));
            }
            Err(watcher::Error::InitialListFailed(kube::Error::Api(status))) => match status.code {
                400 if kind == Kind::Database => {
                    bail!("--selector is not a label selector: {}", status.message)
                }
                401 => return Ok(LoginRefused),
                404 => tracing::error!("the cluster has no {plural}; run: ystream-operator crds | kubectl apply -f -"),
                _ => tracing::error!("cannot list {plural}: {}", status.message),
            },
            Err(error) => tracing::warn!("the watch on {plural} was interrupted: {error}"),
        }
    }
    bail!("the watch on {plural} ended")
}

/// `None` for a child that does not parse. It is taken for missing, and written again.
fn reduce<const METADATA: bool>(kind: Kind, Watched { metadata, body }: Watched<METADATA>) -> Option<Item> {
    if matches!(kind, Kind::Secret | Kind::AnyConfigMap) {
        return Some(Item::Version(version(&metadata)));
    }
    let meta = Meta::new(kind, &metadata);
    if let Some(database) = database_of_ledger(&meta) {
        return Some(Item::Ledger { database, version: version(&metadata) });
    }
    let body: Value = serde_json::from_str(&body).unwrap_or_default();
    let parsed = match kind {
        Kind::Database | Kind::AnyDatabase => Object::parse(meta.clone(), &body).map(|it| Item::Database(Arc::new(it))),
        Kind::Service => Object::parse(meta.clone(), &body).map(|it| Item::Resource(Resource::new(it).slim().into())),
        Kind::Maintenance => Object::parse(meta.clone(), &body).map(|it| Item::Maintenance(Arc::new(it))),
        Kind::Pod => return Some(Item::Pod(Arc::new(Pod::new(&metadata, &body)))),
        _ => return child(kind, metadata, body),
    };
    Some(parsed.unwrap_or_else(|error| unreadable(meta, &body, &error)))
}

/// `None` for an object that is no ledger.
fn database_of_ledger(meta: &Meta) -> Option<Key> {
    let database = meta.key().sibling(meta.annotation(ledger::DATABASE)?);
    let is_ledger = meta.id.kind == Kind::ConfigMap && Names::is_ledger(meta.key(), &database);
    is_ledger.then_some(database)
}

fn child(kind: Kind, metadata: ObjectMeta, mut body: Value) -> Option<Item> {
    body.as_object_mut()?.insert("metadata".into(), serde_json::to_value(metadata).ok()?);
    let manifest = match kind {
        Kind::ConfigMap => Manifest::ConfigMap(serde_json::from_value(body).ok()?),
        Kind::DnsService => Manifest::Service(serde_json::from_value(body).ok()?),
        _ => Manifest::EndpointSlice(serde_json::from_value(body).ok()?),
    };
    Some(Item::Child(Arc::new(Child::new(&manifest)?)))
}

fn unreadable(meta: Meta, body: &Value, error: &serde_json::Error) -> Item {
    let name_in = |field: &str| body["spec"][field]["name"].as_str().map(String::from);
    Item::Unreadable(Arc::new(Unread {
        meta,
        status: body["status"].clone(),
        error: error.to_string(),
        credentials_secret: name_in("credentialsSecret"),
        ca_secret: name_in("caSecret"),
    }))
}
