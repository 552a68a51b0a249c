//! Whether an operator runs. A status is written only when it changes, so its age says nothing.

use std::time::Duration;

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use kube::api::ListParams;
use serde_json::Value;

use crate::{api::Kind, cli::cluster::Cluster};

pub const NO_OPERATOR: &str = "no operator is running (no operator holds a Lease)";
/// A Lease that was renewed this recently is held.
const RECENT: SignedDuration = SignedDuration::from_secs(15);
/// Longer than the leader takes between renewals.
const SECOND_LOOK: Duration = Duration::from_secs(4);

/// False when it cannot be told, as for a user who may not list Leases.
pub async fn no_operator(cluster: &Cluster) -> bool {
    let Some(before) = renewals(cluster).await else { return false };
    if before.iter().any(|at| Timestamp::now().duration_since(*at).abs() < RECENT) {
        return false;
    }
    // This machine's clock may be wrong, or one replica may be handing over to another.
    tokio::time::sleep(SECOND_LOOK).await;
    renewals(cluster).await.is_some_and(|after| after.iter().all(|at| before.contains(at)))
}

async fn renewals(cluster: &Cluster) -> Option<Vec<Timestamp>> {
    // Each node has a Lease there.
    let filter = ListParams::default().fields("metadata.namespace!=kube-node-lease");
    let leases = cluster.select(Kind::Lease, None, &filter).await.ok()?;
    let renewed_at = |lease: &Value| lease["spec"]["renewTime"].as_str()?.parse().ok();
    Some(leases.iter().filter(|lease| is_ours(lease)).filter_map(renewed_at).collect())
}

/// The Lease may have any name and namespace, but its holder is always `HOST_DIGEST`.
fn is_ours(lease: &Value) -> bool {
    let holder = lease["spec"]["holderIdentity"].as_str().unwrap_or_default();
    let Some((_host, digest)) = holder.rsplit_once('_') else { return false };
    digest.len() == 16 && digest.chars().all(|c| c.is_ascii_hexdigit())
}
