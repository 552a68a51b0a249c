//! What a cluster has of one database.

use std::collections::BTreeMap;

use anyhow::{Context, Result};

use super::Input;
use crate::{
    access::database_secrets,
    api::{Database, Kind},
    cli::cluster::{Cluster, Flags, if_permitted, parse, parse_ledger},
    plan::{names::Names, resource::Resource},
};

pub async fn load(flags: &Flags, namespace: Option<&str>, name: &str) -> Result<Input> {
    let mut cluster = Cluster::connect(flags).await?;
    cluster.namespace = namespace.map_or(cluster.namespace, Into::into);
    // A spec has to be read as the operator reads it.
    cluster.verbatim = true;
    let database: Database = parse(Kind::Database, &cluster.require(Kind::Database, name).await?)?;
    let (key, spec, mut notes) = (database.meta.key(), &database.spec, Vec::new());

    let mut secrets = BTreeMap::new();
    for key in database_secrets(key, spec) {
        secrets.insert(key.clone(), cluster.get(Kind::Secret, &key).await?);
    }
    // It has the count of refused logins, so none is tried without it.
    let stored = cluster.get(Kind::ConfigMap, &Names::ledger(key)).await.context("the ledger cannot be read")?;
    let ledger = stored.map(parse_ledger).transpose()?;

    let mut bodies = if_permitted(cluster.list(Kind::Service, None).await)?;
    if bodies.is_none() {
        bodies = if_permitted(cluster.list(Kind::Service, Some(&key.namespace)).await)?;
        let place = if bodies.is_some() { "other namespaces" } else { "any namespace" };
        notes.push(format!("you have no permission to list the YStreamServices of {place}, so they are not checked"));
    }
    let mut resources = Vec::new();
    for body in bodies.iter().flatten().filter(|body| body["spec"]["databaseRef"]["name"] == name) {
        match parse(Kind::Service, body).map(Resource::new) {
            Ok(resource) => resources.extend((resource.database == *key).then_some(resource)),
            Err(error) => notes.push(error.to_string()),
        }
    }
    for key in resources.iter().filter_map(|it| Some(it.capture_secret()?.secret)) {
        secrets.extend(if_permitted(cluster.get(Kind::Secret, &key).await)?.map(|secret| (key, secret)));
    }
    Ok(Input {
        database,
        placed: true,
        resources,
        ledger,
        notes,
        strays: Vec::new(),
        secrets,
        place: "in the cluster; create it",
    })
}
