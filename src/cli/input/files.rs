//! One database, with its Secrets and its services, from files.

use std::{
    collections::{BTreeMap, BTreeSet},
    net::IpAddr,
};

use anyhow::{Context, Result, bail, ensure};

use super::{Input, Origin, Stored, Stray};
use crate::{
    api::{Database, DatabaseSpec, Instance, Kind},
    cli::manifests::Manifests,
    plan::{resource::Resource, text::few},
};

pub fn load(manifests: &Manifests, namespace: Option<&str>) -> Result<Input> {
    // As with kubectl, what names no namespace goes into one and the same.
    let of_database = manifests.of(Kind::Database).find_map(|it| it.body["metadata"]["namespace"].as_str());
    let referred = manifests.of(Kind::Service).find_map(|it| it.body["spec"]["databaseRef"]["namespace"].as_str());
    let namespace = namespace.or(of_database).or(referred).unwrap_or("default");
    let database = only_database(manifests, namespace)?;

    let mut resources = Vec::new();
    let mut strays = Vec::new();
    for (key, manifest) in manifests.keyed(Kind::Service, namespace)? {
        let resource = Resource::new(manifest.parse(Kind::Service, &key)?);
        if resource.database == *database.meta.key() {
            resources.push(resource);
        } else {
            strays.push(Stray { resource: key, database: resource.database });
        }
    }
    let mut secrets = BTreeMap::new();
    for (key, manifest) in manifests.keyed(Kind::Secret, namespace)? {
        secrets.insert(key, Stored::of(manifest));
    }
    Ok(Input {
        database,
        resources,
        placed: of_database.is_some(),
        ledger: None,
        notes: Vec::new(),
        strays,
        ignores_an_edit: false,
        others: BTreeSet::new(),
        secrets,
        origin: Origin::Files,
    })
}

fn only_database(manifests: &Manifests, namespace: &str) -> Result<Database> {
    let databases = manifests.keyed(Kind::Database, namespace)?;
    let Some((key, manifest)) = databases.first_key_value() else {
        bail!("the files have no YashanDatabase; add its manifest with -f, or give --database");
    };
    ensure!(
        databases.len() == 1,
        "the files have several YashanDatabases ({}); give only one YashanDatabase at a time",
        few(databases.keys(), ", ")
    );
    let database: Database = manifest.parse(Kind::Database, key)?;
    check_instances(&database.spec).with_context(|| format!("YashanDatabase {key}"))?;
    Ok(database)
}

/// As much of the schema as decides where a password is sent.
fn check_instances(spec: &DatabaseSpec) -> Result<()> {
    ensure!(!spec.instances.is_empty(), "spec.instances is empty; list every instance");
    let mut names = BTreeSet::new();
    for instance in &spec.instances {
        let Instance { name, host, port, .. } = instance;
        ensure!(names.insert(name), "two instances have the name {name:?}");
        let is_name = !host.is_empty() && host.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
        ensure!(
            is_name || host.parse::<IpAddr>().is_ok(),
            "the host {host:?} is not one host name or IP address; the port has its own field"
        );
        ensure!((1..=65535).contains(port), "the port {port} is not from 1 to 65535");
    }
    Ok(())
}
