//! The controller's requests to the API server. They wait in a queue, and only the leader writes. A write returns
//! once the cache shows it, so that the next pass does.

use std::{sync::Arc, time::Duration};

use json_patch::{AddOperation, PatchOperation, TestOperation, jsonptr::PointerBuf};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::api::Patch;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use tokio::{
    sync::{Mutex, Semaphore, watch},
    time::{sleep, timeout},
};

use super::{
    cache::{Cache, resource_version},
    fence::Fence,
};
use crate::{
    api::{FINALIZER, Key, Kind, OPERATOR_MANAGER, Ref, json::metadata},
    kubernetes::{Client, Connections, Creation, Echo, Error, Settings, without_managed_fields},
};

/// An object that was just written may be large, and only its metadata is needed.
pub const SETTINGS: Settings =
    Settings { manager: OPERATOR_MANAGER, timeout: Some(Duration::from_secs(20)), echo: Echo::Metadata };

/// Each request at once is a TLS connection of its own.
const AT_ONCE: usize = 16;
/// Beside those, for what stands between a reading of the database and the call that follows from it.
const URGENT_AT_ONCE: usize = 8;
/// About how long a database that is let in takes to make its first requests.
const ADMISSION: Duration = Duration::from_millis(25);

#[derive(Clone, Copy, PartialEq)]
enum Lane {
    Ordinary,
    /// It goes past the queue, and a write does not wait for the cache.
    Urgent,
}

#[derive(Clone)]
pub struct Kubernetes {
    client: Client,
    cache: Arc<Cache>,
    fence: Arc<Fence>,
    queue: Arc<Queue>,
    /// For writes.
    lane: Lane,
}

struct Queue {
    ordinary: Semaphore,
    urgent: Semaphore,
    /// Each request that waits or is under way holds a receiver.
    traffic: watch::Sender<()>,
    /// Held by the database that is being let in.
    door: Mutex<()>,
}

impl Queue {
    async fn run<T>(&self, lane: Lane, request: impl Future<Output = T>) -> T {
        let _counted = self.traffic.subscribe();
        let permits = match lane {
            Lane::Ordinary => &self.ordinary,
            Lane::Urgent => &self.urgent,
        };
        let _permit = permits.acquire().await;
        request.await
    }

    fn is_long(&self) -> bool {
        self.traffic.receiver_count() > AT_ONCE
    }
}

impl Kubernetes {
    pub fn new(connections: Arc<Connections>, cache: Arc<Cache>, fence: Arc<Fence>) -> Self {
        let queue = Queue {
            ordinary: Semaphore::new(AT_ONCE),
            urgent: Semaphore::new(URGENT_AT_ONCE),
            traffic: watch::Sender::new(()),
            door: Mutex::default(),
        };
        Self { client: Client::new(connections, SETTINGS), cache, fence, queue: Arc::new(queue), lane: Lane::Ordinary }
    }

    /// The same client, whose writes go past the queue as [`Self::get`] does, and do not wait for the cache.
    pub fn urgent(&self) -> Self {
        Self { lane: Lane::Urgent, ..self.clone() }
    }

    /// Whether requests have to queue, or databases wait to be let in.
    pub fn congested(&self) -> bool {
        self.queue.is_long() || self.queue.door.try_lock().is_err()
    }

    /// Lets databases in one at a time, as the queue shortens. A burst is then worked off database
    /// by database, and no request waits behind thousands.
    pub async fn admit(&self) {
        let _turn = self.queue.door.lock().await;
        sleep(ADMISSION).await;
        while self.queue.is_long() {
            sleep(ADMISSION).await;
        }
    }

    pub async fn get<T: DeserializeOwned>(&self, kind: Kind, key: &Key) -> Result<Option<T>, Error> {
        self.get_in(Lane::Urgent, kind, key).await
    }

    /// The same for what no call waits for, and anybody can ask for much of.
    pub async fn get_in_turn<T: DeserializeOwned>(&self, kind: Kind, key: &Key) -> Result<Option<T>, Error> {
        self.get_in(Lane::Ordinary, kind, key).await
    }

    async fn get_in<T: DeserializeOwned>(&self, lane: Lane, kind: Kind, key: &Key) -> Result<Option<T>, Error> {
        match self.queue.run(lane, self.client.get(kind, key)).await {
            Ok(object) => serde_json::from_value(without_managed_fields(object)).map_err(Error::Unreadable),
            Err(Error::NotFound { .. }) => Ok(None),
            Err(error) => Err(error),
        }
    }

    pub async fn metadata(&self, kind: Kind, key: &Key) -> Result<Option<ObjectMeta>, Error> {
        let object: Option<Value> = self.get(kind, key).await?;
        Ok(object.as_ref().map(metadata))
    }

    /// A field that the API server does not know is an error, so that a typo in a template shows.
    pub async fn create(&self, kind: Kind, key: &Key, object: &Value) -> Result<ObjectMeta, Error> {
        let how = Creation { strict: true, dry_run: false };
        self.write(kind, key, self.client.create(kind, &key.namespace, object, how)).await
    }

    /// Whether [`Self::create`] would work.
    pub async fn dry_run(&self, kind: Kind, key: &Key, object: &Value) -> Result<(), Error> {
        let how = Creation { strict: true, dry_run: true };
        self.queue.run(self.lane, self.fenced(self.client.create(kind, &key.namespace, object, how))).await?;
        Ok(())
    }

    /// Sends an event once no other request is under way, or when `patience` has run out.
    pub async fn post_event(&self, namespace: &str, event: &Value, patience: Duration) -> Result<(), Error> {
        let _ = timeout(patience, self.queue.traffic.closed()).await;
        self.fenced(self.client.create(Kind::Event, namespace, event, Creation::default())).await?;
        Ok(())
    }

    /// Conditional only if the object carries a resourceVersion.
    pub async fn replace(&self, kind: Kind, key: &Key, object: &Value) -> Result<ObjectMeta, Error> {
        self.write(kind, key, self.client.replace(kind, key, object)).await
    }

    /// Without `grace_seconds`, a pod has its own.
    pub async fn delete(&self, object: &Ref, grace_seconds: Option<u32>) -> Result<(), Error> {
        match self.write(object.kind, &object.key, self.client.delete(object, grace_seconds)).await {
            Ok(_) | Err(Error::NotFound { .. }) => Ok(()),
            Err(error) => Err(error),
        }
    }

    pub async fn write_status(&self, object: &Ref, status: &impl Serialize) -> Result<(), Error> {
        let Ref { kind, key, .. } = object;
        let patch = Patch::Json(json_patch::Patch(vec![is_this_object(object), add(["status"], json!(status))]));
        self.write(*kind, key, self.client.patch_status(*kind, key, &patch)).await?;
        Ok(())
    }

    pub async fn annotate(&self, object: &Ref, name: &str, value: &str) -> Result<(), Error> {
        self.merge(object, &json!({"metadata": {"uid": object.uid, "annotations": {name: value}}})).await
    }

    pub async fn merge(&self, object: &Ref, fields: &Value) -> Result<(), Error> {
        self.patch(object, &Patch::Merge(fields)).await
    }

    /// Other finalizers stay as they are: the patch holds only while the list is still `current`.
    pub async fn set_finalizer(&self, object: &Ref, current: &[String], keep: bool) -> Result<(), Error> {
        const PATH: [&str; 2] = ["metadata", "finalizers"];
        let mut wanted: Vec<_> = current.iter().map(String::as_str).filter(|name| *name != FINALIZER).collect();
        if keep {
            wanted.push(FINALIZER);
        }
        // The API server stores no empty list.
        let stored = if current.is_empty() { Value::Null } else { json!(current) };
        let operations = vec![is_this_object(object), test(PATH, stored), add(PATH, json!(wanted))];
        let patch: Patch<&Value> = Patch::Json(json_patch::Patch(operations));
        let is_gone =
            match self.write(object.kind, &object.key, self.client.patch(object.kind, &object.key, &patch)).await {
                Ok(meta) => wanted.is_empty() && meta.deletion_timestamp.is_some(),
                Err(Error::NotFound { .. }) if !keep => true,
                // A test has failed, so somebody else has written.
                Err(Error::Invalid(message)) => return Err(Error::Conflict(message)),
                Err(error) => return Err(error),
            };
        // Or the next pass would release it again, and repeat its events.
        if is_gone {
            self.cache.see_gone(object).await;
        }
        Ok(())
    }

    async fn patch(&self, Ref { kind, key, .. }: &Ref, patch: &Patch<&Value>) -> Result<(), Error> {
        self.write(*kind, key, self.client.patch(*kind, key, patch)).await?;
        Ok(())
    }

    /// Queues a request that changes an object, and waits for the cache. Returns the object's metadata.
    async fn write(
        &self,
        kind: Kind,
        key: &Key,
        request: impl Future<Output = Result<Value, Error>>,
    ) -> Result<ObjectMeta, Error> {
        // A thousand writes may be waiting for the watch, so the rest of the answer is not kept meanwhile.
        let meta = metadata(&self.queue.run(self.lane, self.fenced(request)).await?);
        if self.lane == Lane::Ordinary
            && let Some(version) = resource_version(&meta)
        {
            self.cache.catch_up(kind, &key.namespace, version).await;
        }
        Ok(meta)
    }

    /// The Lease is checked last, since it may run out while a request waits.
    async fn fenced(&self, request: impl Future<Output = Result<Value, Error>>) -> Result<Value, Error> {
        let answer = self.fence.guard(request).await;
        answer.unwrap_or_else(|| Err(Error::NotSent("this replica does not hold the Lease".into())))
    }
}

/// Makes a patch fail on a later object of the same name.
fn is_this_object(object: &Ref) -> PatchOperation {
    test(["metadata", "uid"], json!(object.uid))
}

fn test(path: impl IntoIterator<Item = &'static str>, value: Value) -> PatchOperation {
    PatchOperation::Test(TestOperation { path: PointerBuf::from_tokens(path), value })
}

fn add(path: impl IntoIterator<Item = &'static str>, value: Value) -> PatchOperation {
    PatchOperation::Add(AddOperation { path: PointerBuf::from_tokens(path), value })
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use http::StatusCode;
    use tokio::{net::TcpListener, time::Instant};

    use super::*;

    #[tokio::test]
    async fn a_write_that_the_api_server_turns_away_is_sent_again_only_while_the_fence_is_open() {
        for status in [StatusCode::TOO_MANY_REQUESTS, StatusCode::SERVICE_UNAVAILABLE, StatusCode::GATEWAY_TIMEOUT] {
            let fence = Arc::new(Fence::default());
            fence.open_until(Instant::now() + Duration::from_secs(60), "lease");
            let tries = Arc::new(AtomicUsize::new(0));
            let turn_away = {
                let (fence, tries) = (fence.clone(), tries.clone());
                async move || {
                    if tries.fetch_add(1, Ordering::SeqCst) == 1 {
                        fence.close();
                    }
                    status
                }
            };
            let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
            let config = kube::Config::new(format!("http://{}", listener.local_addr().unwrap()).parse().unwrap());
            tokio::spawn(axum::serve(listener, axum::Router::new().fallback(turn_away)).into_future());

            let kubernetes = Kubernetes::new(Connections::new(config).unwrap(), Arc::default(), fence);
            let result = kubernetes.create(Kind::ConfigMap, &Key::new("a", "b"), &json!({})).await;
            assert!(matches!(result, Err(Error::NotSent(_))), "{result:?}");
            assert_eq!(tries.load(Ordering::SeqCst), 2);
        }
    }
}
