//! Leader election. It is our own because a call must not begin past the Lease's deadline, and the
//! crates for this say only who leads, not until when.

use std::{collections::BTreeSet, fs, net::SocketAddr, sync::Arc, time::Duration};

use k8s_openapi::{apimachinery::pkg::apis::meta::v1::MicroTime, jiff::Timestamp};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, timeout};

use super::{ending::Ending, fence::Fence, options::Options, requests};
use crate::{
    api::{Key, Kind},
    kubernetes::{Client, Connections, Creation, Echo, Error, Settings, without_managed_fields},
    plan::text::digest,
};

/// Another replica takes a Lease that it has seen unchanged for this long.
const DURATION: Duration = Duration::from_secs(15);
/// The leader acts for this long after it last began a renewal that worked.
const VALID: Duration = Duration::from_secs(10);
const RENEW: Duration = Duration::from_secs(2);
const RETRY: Duration = Duration::from_millis(500);

pub struct Elector {
    client: Client,
    key: Key,
    identity: String,
    fence: Arc<Fence>,
    /// As last read or written.
    lease: Value,
    unchanged_since: Instant,
}

enum Holder {
    ThisReplica,
    Another,
    /// The Lease is older than when it was last seen, and so is all else that this replica has seen.
    Unknown(Ending),
}

/// Why this replica does not lead yet.
#[derive(PartialEq)]
enum Wait {
    HeldBy(String),
    Failed(String),
}

impl Elector {
    pub fn new(connections: Arc<Connections>, options: &Options, address: SocketAddr, fence: Arc<Fence>) -> Self {
        let pool = connections.pool();
        let namespace = options.lease_namespace.as_deref().unwrap_or(pool.default_namespace());
        let key = Key::new(namespace, name(options));
        Self {
            client: Client::new(connections, Settings { echo: Echo::Whole, ..requests::SETTINGS }),
            key,
            identity: identity(address),
            fence,
            lease: Value::Null,
            unchanged_since: Instant::now(),
        }
    }

    /// Waits until this replica leads.
    pub async fn acquire(&mut self) -> Result<(), Ending> {
        let mut logged = None;
        loop {
            let wait = match self.contend().await {
                Ok(Holder::ThisReplica) => break,
                Ok(Holder::Another) => Wait::HeldBy(self.holder().into()),
                Ok(Holder::Unknown(ending)) => return Err(ending),
                Err(Error::Unauthorized(_)) => return Err(Ending::LoginRefused),
                Err(error) => Wait::Failed(error.to_string()),
            };
            if logged.as_ref() != Some(&wait) {
                match &wait {
                    Wait::HeldBy(holder) => tracing::info!("{holder} leads; standing by"),
                    Wait::Failed(error) => tracing::info!("cannot take Lease {}: {error}", self.key),
                }
                logged = Some(wait);
            }
            sleep(RETRY).await;
        }
        tracing::info!(lease = %self.key, identity = self.identity, "leading");
        Ok(())
    }

    /// Ends when the Lease is lost.
    pub async fn keep(&mut self) -> Ending {
        let mut pause = RENEW;
        loop {
            sleep(pause).await;
            if !self.fence.is_open() {
                return Ending::LeaseLost;
            }
            pause = match timeout(RENEW * 2, self.contend()).await {
                Ok(Ok(Holder::ThisReplica)) => RENEW,
                Ok(Ok(Holder::Another)) => return Ending::LeaseLost,
                Ok(Ok(Holder::Unknown(ending))) => return ending,
                Ok(Err(_)) | Err(_) => RETRY,
            };
        }
    }

    /// Lets another replica take over at once.
    pub async fn release(&mut self) {
        let has_led = self.fence.close();
        if !has_led {
            return;
        }
        if !matches!(timeout(RENEW, self.vacate()).await, Ok(Ok(()))) {
            tracing::warn!("the Lease could not be released, so the next leader waits for it to run out");
        }
    }

    async fn vacate(&mut self) -> Result<(), Error> {
        self.read().await?;
        if self.holder() == self.identity {
            self.lease["spec"]["holderIdentity"] = Value::Null;
            self.client.replace(Kind::Lease, &self.key, &self.lease).await?;
        }
        Ok(())
    }

    fn holder(&self) -> &str {
        self.lease["spec"]["holderIdentity"].as_str().unwrap_or_default()
    }

    fn version(&self) -> Option<u64> {
        self.lease["metadata"]["resourceVersion"].as_str()?.parse().ok()
    }

    async fn read(&mut self) -> Result<(), Error> {
        let lease = match self.client.get(Kind::Lease, &self.key).await {
            Ok(lease) => without_managed_fields(lease),
            // A Lease that was deleted under its holder still runs for its time.
            Err(Error::NotFound { .. }) => {
                json!({"metadata": {"name": self.key.name}, "spec": {"holderIdentity": self.holder()}})
            }
            Err(error) => return Err(error),
        };
        if lease != self.lease {
            self.lease = lease;
            self.unchanged_since = Instant::now();
        }
        Ok(())
    }

    /// Takes or renews the Lease if it may. Only this machine's own clock is trusted.
    async fn contend(&mut self) -> Result<Holder, Error> {
        let began = Instant::now();
        let before = self.version();
        self.read().await?;
        if let (Some(from), Some(to)) = (before, self.version())
            && to < from
        {
            return Ok(Holder::Unknown(Ending::WentBack { from, to }));
        }
        let is_anothers = !self.holder().is_empty() && self.holder() != self.identity;
        if is_anothers && self.unchanged_since.elapsed() < DURATION {
            return Ok(Holder::Another);
        }
        let lease = self.renewed();
        let exists = lease["metadata"].get("resourceVersion").is_some();
        let written = if exists {
            self.client.replace(Kind::Lease, &self.key, &lease).await?
        } else {
            self.client.create(Kind::Lease, &self.key.namespace, &lease, Creation::default()).await?
        };
        self.lease = without_managed_fields(written);
        self.unchanged_since = Instant::now();
        self.fence.open_until(began + VALID, self.lease["metadata"]["uid"].as_str().unwrap_or_default());
        Ok(Holder::ThisReplica)
    }

    /// The Lease, held by this replica from now on.
    fn renewed(&self) -> Value {
        let now = json!(MicroTime(Timestamp::now()));
        let mut lease = self.lease.clone();
        let spec = &mut lease["spec"];
        if self.holder() != self.identity {
            let transitions = spec["leaseTransitions"].as_i64().map_or(0, |count| count.saturating_add(1));
            spec["leaseTransitions"] = json!(transitions);
            spec["acquireTime"] = now.clone();
        }
        spec["holderIdentity"] = json!(self.identity);
        spec["renewTime"] = now;
        spec["leaseDurationSeconds"] = json!(DURATION.as_secs());
        lease
    }
}

/// Installations that work on different databases each get a Lease of their own.
fn name(options: &Options) -> String {
    if let Some(name) = &options.lease_name {
        return name.clone();
    }
    if options.namespaces.is_empty() && options.selector.is_none() {
        return "ystream-operator".into();
    }
    let namespaces: BTreeSet<_> = options.namespaces.iter().collect();
    format!("ystream-operator-{}", digest(json!([namespaces, options.selector])))
}

/// No two live processes listen on one address of one network. So whoever held the Lease
/// under this identity is dead, and a restart need not wait for it to run out.
fn identity(address: SocketAddr) -> String {
    let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_else(|_| Timestamp::now().to_string());
    let network = fs::read_link("/proc/self/ns/net").ok();
    let host = rustix::system::uname().nodename().to_string_lossy().into_owned();
    format!("{host}_{}", digest(json!([boot, network, address])))
}
