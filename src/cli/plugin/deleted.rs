//! Where to look for the service of a resource that is gone, and so no longer names its database.

use anyhow::Result;

use crate::{
    api::{Database, Key, Kind},
    cli::{
        cluster::{Cluster, if_permitted, parse},
        statuses::owner_key,
    },
};

/// Whether a database still lists the service of a resource that is gone.
pub async fn is_left_behind(cluster: &Cluster, key: &Key) -> bool {
    databases(cluster).await.unwrap_or_default().iter().any(|database| lists_service_of(database, key))
}

pub fn lists_service_of(database: &Database, key: &Key) -> bool {
    database.status.services.iter().filter_map(owner_key).any(|owner| owner == *key)
}

/// Those of all namespaces or else of this one, as far as they may be listed, and parse.
pub async fn databases(cluster: &Cluster) -> Result<Vec<Database>> {
    let bodies = match if_permitted(cluster.list(Kind::Database, None).await)? {
        Some(all) => all,
        None => if_permitted(cluster.list(Kind::Database, Some(&cluster.namespace)).await)?.unwrap_or_default(),
    };
    Ok(bodies.iter().filter_map(|body| parse(Kind::Database, body).ok()).collect())
}
