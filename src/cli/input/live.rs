//! What a cluster has of one database.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use serde_json::Value;

use super::{DatabaseName, Input, Origin, Stored, Stray};
use crate::{
    access::database_secrets,
    api::{Database, Key, Kind},
    cli::{
        cluster::{Cluster, Error, Flags, if_permitted, object_name, parse, parse_ledger},
        manifests::Manifests,
    },
    plan::{names::Names, resource::Resource},
};

/// With `files`, the YStreamServices are theirs. Their YashanDatabase is never used, so that a pull request cannot
/// send the cluster's password to a host of its own.
pub async fn load(flags: &Flags, name: &DatabaseName, files: Option<&Manifests>) -> Result<Input> {
    let mut cluster = Cluster::connect(flags).await?;
    let default_namespace = cluster.namespace.clone();
    if let Some(namespace) = &name.namespace {
        cluster.namespace = namespace.clone();
    }
    // A spec has to be read as the operator reads it.
    cluster.verbatim = true;
    let database: Database = parse(Kind::Database, &cluster.require(Kind::Database, &name.name).await?)?;
    let key = database.meta.key().clone();

    let mut secrets = BTreeMap::new();
    for secret in database_secrets(&key, &database.spec) {
        let stored = get_secret(&cluster, &secret).await?;
        secrets.insert(secret, stored);
    }
    // It has the count of refused logins, so none is tried without it.
    let config_map = cluster.get(Kind::ConfigMap, &Names::ledger(&key)).await.context("the ledger cannot be read")?;
    let ledger = config_map.map(parse_ledger).transpose()?;

    let mut input = Input {
        database,
        placed: true,
        resources: Vec::new(),
        ledger,
        notes: Vec::new(),
        strays: Vec::new(),
        ignores_an_edit: false,
        others: BTreeSet::new(),
        secrets,
        origin: Origin::Cluster,
    };
    match files {
        Some(files) => add_files(&mut input, &cluster, files, &default_namespace).await?,
        None => input.resources = resources(&cluster, &key, &mut input.notes).await?,
    }
    for login in input.resources.iter().filter_map(Resource::capture_secret) {
        if !input.secrets.contains_key(&login.secret)
            && is_named_well(&login.secret)
            && let Some(stored) = if_permitted(get_secret(&cluster, &login.secret).await)?
        {
            input.secrets.insert(login.secret, stored);
        }
    }
    Ok(input)
}

/// Adds the database's YStreamServices in the files, and the Secrets that their clients log in with.
async fn add_files(input: &mut Input, cluster: &Cluster, files: &Manifests, namespace: &str) -> Result<()> {
    if let Some(manifest) = files.keyed(Kind::Database, namespace)?.get(input.database.meta.key()) {
        let given: Database = manifest.parse(Kind::Database, input.database.meta.key())?;
        input.ignores_an_edit = given.spec != input.database.spec;
    }
    for (key, manifest) in files.keyed(Kind::Service, namespace)? {
        let mut resource = Resource::new(manifest.parse(Kind::Service, &key)?);
        if resource.database != *input.database.meta.key() {
            if !may_exist(cluster, files, namespace, &resource.database).await? {
                input.strays.push(Stray { resource: key, database: resource.database });
            }
            continue;
        }
        // Its status says which service it has.
        if is_named_well(&key)
            && let Some(live) = if_permitted(cluster.get(Kind::Service, &key).await)?.flatten()
        {
            let live = Resource::new(parse(Kind::Service, &live)?);
            resource.meta = live.meta;
            resource.status = live.status;
        }
        input.resources.push(resource);
    }
    for (key, manifest) in files.keyed(Kind::Secret, namespace)? {
        if !manifest.is_encrypted() {
            input.secrets.entry(key).or_insert_with(|| Stored::of(manifest));
        }
    }
    let owners = input.ledger.iter().flat_map(|ledger| ledger.claims.values()).map(|claim| &claim.owner);
    input.others = owners.filter(|owner| input.resources.iter().all(|own| own.key() != *owner)).cloned().collect();
    Ok(())
}

/// The files may be for several databases, each with a check of its own. A mistyped name is for none.
async fn may_exist(cluster: &Cluster, files: &Manifests, namespace: &str, database: &Key) -> Result<bool> {
    if files.keyed(Kind::Database, namespace)?.contains_key(database) {
        return Ok(true);
    }
    Ok(is_named_well(database) && !matches!(if_permitted(cluster.get(Kind::Database, database).await)?, Some(None)))
}

/// Names from files become part of a URL.
fn is_named_well(key: &Key) -> bool {
    object_name(&key.namespace).is_ok() && object_name(&key.name).is_ok()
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
