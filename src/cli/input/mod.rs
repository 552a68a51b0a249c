//! One YashanDatabase, with its Secrets and its YStreamServices, from files or from a cluster.

mod files;
mod live;
pub mod probe;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use anyhow::{Result, bail};
use k8s_openapi::jiff::Timestamp;
use serde_json::Value;

use super::{
    cluster::{self, object_name},
    manifests::{self, DECRYPT, Manifest, Manifests},
};
use crate::{
    access::Secret,
    api::{Database, Key},
    clock::{Clock, Tick},
    plan::{ledger::Ledger, resource::Resource, world::World},
};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("source").required(true).multiple(true))]
pub struct Flags {
    #[command(flatten)]
    manifests: manifests::Flags,
    /// Take this YashanDatabase and its Secrets from the cluster, and not from files. Without files, also its
    /// YStreamServices.
    #[arg(long, value_name = "NS/NAME", value_parser = database, group = "source")]
    database: Option<DatabaseName>,
}

#[derive(Clone)]
struct DatabaseName {
    namespace: Option<String>,
    name: String,
}

fn database(text: &str) -> Result<DatabaseName, String> {
    let checked = |part: &str| {
        object_name(part).map_err(|_| "write the namespace and the name as kubectl get shows them, like dba/prod")
    };
    match text.split_once('/') {
        Some((namespace, name)) => Ok(DatabaseName { namespace: Some(checked(namespace)?), name: checked(name)? }),
        None => Ok(DatabaseName { namespace: None, name: checked(text)? }),
    }
}

/// A YStreamService in the files that is for another database.
pub struct Stray {
    pub resource: Key,
    pub database: Key,
}

/// What is known of a Secret.
enum Stored {
    Present(Value),
    Encrypted,
    Missing,
}

impl Stored {
    fn of(manifest: &Manifest) -> Self {
        if manifest.is_encrypted() { Self::Encrypted } else { Self::Present(manifest.with_plain_base64()) }
    }
}

#[derive(Clone, Copy)]
enum Origin {
    Files,
    Cluster,
}

pub struct Input {
    pub database: Database,
    /// Its namespace is given, and not left to kubectl.
    pub placed: bool,
    pub resources: Vec<Resource>,
    /// Only a cluster has one.
    pub ledger: Option<Ledger>,
    /// Which YStreamServices were left out, and why.
    pub notes: Vec<String>,
    pub strays: Vec<Stray>,
    /// The files have another version of the cluster's YashanDatabase.
    pub ignores_an_edit: bool,
    /// The cluster's other YStreamServices, when only those of the files are checked.
    others: BTreeSet<Key>,
    /// Those that are not here could not be looked for.
    secrets: BTreeMap<Key, Stored>,
    origin: Origin,
}

impl Input {
    /// `namespace` is for what names none in the files.
    pub async fn load(flags: &Flags, cluster: &cluster::Flags, namespace: Option<&str>) -> Result<Self> {
        let mut input = match &flags.database {
            None => files::load(&Manifests::read(&flags.manifests)?, namespace)?,
            Some(name) if flags.manifests.are_given() => {
                live::load(cluster, name, Some(&Manifests::read(&flags.manifests)?)).await?
            }
            Some(name) => live::load(cluster, name, None).await?,
        };
        input.resources.sort_by(|a, b| a.meta.seniority().cmp(&b.meta.seniority()));
        Ok(input)
    }

    /// One in which nothing has been read of the database yet.
    pub fn world(&self) -> World {
        let mut world = World::new(self.database.meta.key().clone(), Clock::new(Tick::now(), Timestamp::now()));
        world.database = Some(Arc::new(self.database.clone()));
        world.ledger = Ok(self.ledger.clone().map(Arc::new));
        world.resources = self.resources.iter().cloned().map(Arc::new).collect();
        world.unseen = self.others.clone();
        world
    }

    pub fn knows_secret(&self, key: &Key) -> bool {
        matches!(self.secrets.get(key), Some(Stored::Present(_) | Stored::Missing))
    }

    pub fn secret(&self, key: &Key) -> Result<Secret> {
        match (self.secrets.get(key), self.origin) {
            (Some(Stored::Present(object)), _) => Ok(Secret::parse(key, object.clone())?),
            (Some(Stored::Encrypted), _) => bail!("Secret {key} {DECRYPT}, or use --database. No login was tried"),
            (_, Origin::Files) => bail!("Secret {key} is not in the files; add its manifest with -f"),
            (_, Origin::Cluster) => bail!("Secret {key} is not in the cluster; create it"),
        }
    }
}
