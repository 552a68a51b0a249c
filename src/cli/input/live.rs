//! What a cluster has of one database.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use serde_json::Value;

use super::{Input, Origin, Stored};
use crate::{
    access::database_secrets,
    api::{Database, Key, Kind},
    cli::cluster::{Cluster, Error, Flags, if_permitted, parse, parse_ledger},
    plan::{names::Names, resource::Resource},
};

pub async fn load(flags: &Flags, namespace: Option<&str>, name: &str) -> Result<Input> {
    let mut cluster = Cluster::connect(flags).await?;
    if let Some(namespace) = namespace {
        cluster.namespace = namespace.into();
    }
    // A spec has to be read as the operator reads it.
    cluster.verbatim = true;
    let database: Database = parse(Kind::Database, &cluster.require(Kind::Database, name).await?)?;
    let key = database.meta.key();

    let mut secrets = BTreeMap::new();
    for secret in database_secrets(key, &database.spec) {
        let stored = get_secret(&cluster, &secret).await?;
        secrets.insert(secret, stored);
    }
    // It has the count of refused logins, so none is tried without it.
    let config_map = cluster.get(Kind::ConfigMap, &Names::ledger(key)).await.context("the ledger cannot be read")?;
    let ledger = config_map.map(parse_ledger).transpose()?;

    let mut notes = Vec::new();
    let resources = resources(&cluster, key, &mut notes).await?;
    for login in resources.iter().filter_map(Resource::capture_secret) {
        if let Some(stored) = if_permitted(get_secret(&cluster, &login.secret).await)? {
            secrets.insert(login.secret, stored);
        }
    }
    Ok(Input { database, placed: true, resources, ledger, notes, strays: Vec::new(), secrets, origin: Origin::Cluster })
}

async fn get_secret(cluster: &Cluster, key: &Key) -> Result<Stored, Error> {
    Ok(cluster.get(Kind::Secret, key).await?.map_or(Stored::Missing, Stored::Present))
}

/// The YStreamServices of a database. `notes` gets what is left out.
async fn resources(cluster: &Cluster, database: &Key, notes: &mut Vec<String>) -> Result<Vec<Resource>> {
    let mut resources = Vec::new();
    for body in list_permitted(cluster, &database.namespace, notes).await? {
        if body["spec"]["databaseRef"]["name"] != database.name {
            continue;
        }
        match parse(Kind::Service, &body).map(Resource::new) {
            Ok(resource) if resource.database == *database => resources.push(resource),
            Ok(_) => {}
            Err(error) => notes.push(error.to_string()),
        }
    }
    Ok(resources)
}

/// The YStreamServices of all namespaces, or else those of this one.
async fn list_permitted(cluster: &Cluster, namespace: &str, notes: &mut Vec<String>) -> Result<Vec<Value>> {
    if let Some(all) = if_permitted(cluster.list(Kind::Service, None).await)? {
        return Ok(all);
    }
    let own = if_permitted(cluster.list(Kind::Service, Some(namespace)).await)?;
    let place = if own.is_some() { "other namespaces" } else { "any namespace" };
    notes.push(format!("you have no permission to list the YStreamServices of {place}, so they are not checked"));
    Ok(own.unwrap_or_default())
}
