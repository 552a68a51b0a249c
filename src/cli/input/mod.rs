//! One YashanDatabase, with its Secrets and its YStreamServices, from files or from a cluster.

mod files;
mod live;
pub mod probe;

use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

use anyhow::{Result, bail};
use k8s_openapi::jiff::Timestamp;
use serde_json::Value;

use super::cluster::{self, object_name};
use crate::{
    access::Secret,
    api::{Database, Key},
    clock::{Clock, Tick},
    plan::{ledger::Ledger, resource::Resource, world::World},
};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("source").required(true))]
pub struct Flags {
    /// A file or a folder with the YashanDatabase, its Secrets and any YStreamServices; - is standard input. May be repeated.
    #[arg(short = 'f', long = "filename", value_name = "PATH", num_args = 1.., group = "source")]
    files: Vec<PathBuf>,
    /// Use this YashanDatabase in the cluster instead of files.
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
    Missing,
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
    /// Those that are not here could not be looked for.
    secrets: BTreeMap<Key, Stored>,
    origin: Origin,
}

impl Input {
    /// `namespace` is for what names none in the files.
    pub async fn load(flags: &Flags, cluster: &cluster::Flags, namespace: Option<&str>) -> Result<Self> {
        let mut input = match &flags.database {
            Some(DatabaseName { namespace, name }) => live::load(cluster, namespace.as_deref(), name).await?,
            None => files::load(&flags.files, namespace)?,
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
        world
    }

    pub fn knows_secret(&self, key: &Key) -> bool {
        self.secrets.contains_key(key)
    }

    pub fn secret(&self, key: &Key) -> Result<Secret> {
        match (self.secrets.get(key), self.origin) {
            (Some(Stored::Present(object)), _) => Ok(Secret::parse(key, object.clone())?),
            (_, Origin::Files) => bail!("Secret {key} is not in the files; add its manifest with -f"),
            (_, Origin::Cluster) => bail!("Secret {key} is not in the cluster; create it"),
        }
    }
}
