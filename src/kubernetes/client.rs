//! Requests to the API server.
//!
//! Objects stay JSON, and every answer is read as [`Bounded`]. With `kube::Api`, one odd object would fail a list.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use http::{HeaderValue, Method, header::ACCEPT};
use kube::{
    Resource,
    api::{
        ApiResource, DeleteParams, DynamicObject, GetParams, GroupVersionKind, ListParams, Patch, PatchParams,
        PostParams, Preconditions,
    },
    core::Request,
};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::{Connections, Error};
use crate::api::{Key, Kind, Ref, json::Bounded};

/// Asks for the metadata alone, and takes the whole object from a server that cannot do that.
const ACCEPT_METADATA: &str = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json";
const ACCEPT_WHOLE: &str = "application/json";

#[derive(Clone, Copy)]
pub struct Settings {
    /// The name under which the API server records the fields that this client writes.
    pub manager: &'static str,
    /// For each request. `None` is no limit.
    pub timeout: Option<Duration>,
    pub echo: Echo,
}

/// What a write returns of its object.
#[derive(Clone, Copy, PartialEq)]
pub enum Echo {
    Whole,
    Metadata,
}

#[derive(Clone, Copy, Default)]
pub struct Creation {
    /// The API server checks the object, and stores nothing.
    pub dry_run: bool,
    /// A field that the API server does not know is an error.
    pub strict: bool,
}

#[derive(Clone)]
pub struct Client {
    connections: Arc<Connections>,
    settings: Settings,
}

impl Client {
    pub fn new(connections: Arc<Connections>, settings: Settings) -> Self {
        Self { connections, settings }
    }

    pub async fn get(&self, kind: Kind, key: &Key) -> Result<Value, Error> {
        let request = collection(kind, Some(&key.namespace)).get(&key.name, &GetParams::default())?;
        self.object(request).await
    }

    /// In one namespace, or in all.
    pub async fn list(&self, kind: Kind, namespace: Option<&str>, filter: &ListParams) -> Result<Vec<Value>, Error> {
        self.items(collection(kind, namespace).list(filter)?).await
    }

    pub async fn namespaces(&self) -> Result<Vec<Value>, Error> {
        self.items(Request::new("/api/v1/namespaces").list(&ListParams::default())?).await
    }

    pub async fn create(&self, kind: Kind, namespace: &str, object: &Value, how: Creation) -> Result<Value, Error> {
        let parameters = PostParams { dry_run: how.dry_run, ..self.post_parameters() };
        let mut request = collection(kind, Some(namespace)).create(&parameters, object.to_string().into_bytes())?;
        if how.strict {
            // `PostParams` has no field for this.
            let uri = format!("{}&fieldValidation=Strict", request.uri());
            *request.uri_mut() = http::Uri::try_from(uri).map_err(|error| Error::NotSent(error.to_string()))?;
        }
        self.object(request).await
    }

    /// If the object has a resourceVersion, it replaces only that version.
    pub async fn replace(&self, kind: Kind, key: &Key, object: &Value) -> Result<Value, Error> {
        let body = object.to_string().into_bytes();
        let request = collection(kind, Some(&key.namespace)).replace(&key.name, &self.post_parameters(), body)?;
        self.object(request).await
    }

    pub async fn patch(&self, kind: Kind, key: &Key, patch: &Patch<&Value>) -> Result<Value, Error> {
        let request = collection(kind, Some(&key.namespace)).patch(&key.name, &self.patch_parameters(), patch)?;
        self.object(request).await
    }

    /// Nothing is stored, and a field that the API server does not know is an error.
    pub async fn try_patch(&self, kind: Kind, key: &Key, patch: &Patch<&Value>) -> Result<Value, Error> {
        let parameters = self.patch_parameters().dry_run().validation_strict();
        self.object(collection(kind, Some(&key.namespace)).patch(&key.name, &parameters, patch)?).await
    }

    /// Whether this user has a permission. Every user may ask that.
    pub async fn may(&self, verb: &str, kind: Kind, namespace: &str) -> Result<bool, Error> {
        let ApiResource { group, plural, .. } = api_resource(kind);
        let attributes = json!({"verb": verb, "group": group, "resource": plural, "namespace": namespace});
        let review = json!({"spec": {"resourceAttributes": attributes}}).to_string().into_bytes();
        let reviews = Request::new("/apis/authorization.k8s.io/v1/selfsubjectaccessreviews");
        Ok(self.object(reviews.create(&PostParams::default(), review)?).await?["status"]["allowed"] == true)
    }

    pub async fn patch_status(&self, kind: Kind, key: &Key, patch: &Patch<&Value>) -> Result<Value, Error> {
        let objects = collection(kind, Some(&key.namespace));
        let request = objects.patch_subresource("status", &key.name, &self.patch_parameters(), patch)?;
        self.object(request).await
    }

    /// Deletes this very object, and no later one of its name. Without `grace_seconds`, a pod has its own.
    pub async fn delete(&self, object: &Ref, grace_seconds: Option<u32>) -> Result<Value, Error> {
        let parameters = DeleteParams {
            grace_period_seconds: grace_seconds,
            preconditions: Some(Preconditions { uid: Some(object.uid.clone()), resource_version: None }),
            ..DeleteParams::default()
        };
        let request = collection(object.kind, Some(&object.key.namespace)).delete(&object.key.name, &parameters)?;
        self.object(request).await
    }

    fn post_parameters(&self) -> PostParams {
        PostParams { field_manager: Some(self.settings.manager.into()), dry_run: false }
    }

    fn patch_parameters(&self) -> PatchParams {
        PatchParams { field_manager: Some(self.settings.manager.into()), ..PatchParams::default() }
    }

    async fn object(&self, request: http::Request<Vec<u8>>) -> Result<Value, Error> {
        // The box keeps the future of a request small while it waits in a queue.
        let Bounded(object) = Box::pin(self.send(request)).await?;
        Ok(object)
    }

    async fn items(&self, request: http::Request<Vec<u8>>) -> Result<Vec<Value>, Error> {
        #[derive(Deserialize)]
        struct List {
            items: Option<Vec<Bounded>>,
        }
        let List { items } = self.send(request).await?;
        Ok(items.unwrap_or_default().into_iter().map(|Bounded(item)| item).collect())
    }

    async fn send<T: DeserializeOwned>(&self, mut request: http::Request<Vec<u8>>) -> Result<T, Error> {
        let method = request.method().clone();
        let uri = request.uri().clone();
        let metadata_only = method != Method::GET && self.settings.echo == Echo::Metadata;
        let accept = if metadata_only { ACCEPT_METADATA } else { ACCEPT_WHOLE };
        request.headers_mut().insert(ACCEPT, HeaderValue::from_static(accept));

        let began = Instant::now();
        let limit = self.settings.timeout.unwrap_or(Duration::MAX);
        let pool = self.connections.pool();
        let answer = tokio::time::timeout(limit, pool.request_text(request)).await;
        tracing::debug!(took = ?began.elapsed(), "{method} {uri}");
        let Ok(answer) = answer else {
            self.connections.discard(&pool);
            return Err(Error::TimedOut);
        };
        serde_json::from_str(&answer?).map_err(Error::Unreadable)
    }
}

/// A kind, as the `kube` crate describes it.
pub fn api_resource(kind: Kind) -> ApiResource {
    let (api_version, name, plural) = kind.names();
    let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
    ApiResource::from_gvk_with_plural(&GroupVersionKind::gvk(group, version, name), plural)
}

/// Builds the requests for the objects of one kind, in one namespace or in all.
fn collection(kind: Kind, namespace: Option<&str>) -> Request {
    Request::new(DynamicObject::url_path(&api_resource(kind), namespace))
}

/// Any client may write the managed fields of an object, also in a way that does not parse.
pub fn without_managed_fields(mut object: Value) -> Value {
    if let Some(Value::Object(metadata)) = object.get_mut("metadata") {
        metadata.remove("managedFields");
    }
    object
}
