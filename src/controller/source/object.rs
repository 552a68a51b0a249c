//! An object as a list or a watch gives it, and what the cache keeps of it.

use std::{borrow::Cow, sync::Arc};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::api::ApiResource;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::{
    api::{
        Key, Kind, Meta, Object, Origin,
        json::{self, Bounded},
    },
    controller::{
        cache::{Item, Unread, resource_version},
        ledger,
    },
    plan::{
        children::{Child, Pod},
        names::Names,
        resource::Resource,
        step::Manifest,
    },
};

/// Any object that the API server may hold. With `METADATA` it is asked for nothing else.
#[derive(Clone, Debug)]
pub struct Watched<const METADATA: bool> {
    pub metadata: ObjectMeta,
    origin: Origin,
    /// The rest, as JSON. A page of a list is in memory at once, and text is the smallest form.
    body: String,
}

impl<'de, const METADATA: bool> Deserialize<'de> for Watched<METADATA> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Bounded(mut object) = Bounded::deserialize(deserializer)?;
        let metadata = json::metadata(&object);
        let origin = Origin::of(&object);
        if let Some(fields) = object.as_object_mut() {
            fields.remove("metadata");
        }
        Ok(Self { metadata, origin, body: object.to_string() })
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

pub fn version(metadata: &ObjectMeta) -> u64 {
    resource_version(metadata).unwrap_or_default()
}

/// `None` for a child that does not parse. It is taken for missing, and written again.
pub fn reduce<const METADATA: bool>(kind: Kind, Watched { metadata, origin, body }: Watched<METADATA>) -> Option<Item> {
    if matches!(kind, Kind::Secret | Kind::AnyConfigMap) {
        return Some(Item::Version(version(&metadata)));
    }
    let meta = Meta { origin, ..Meta::new(kind, &metadata) };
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
