//! One YashanDatabase, with its Secrets and its YStreamServices, from files or from a cluster.

mod files;
mod live;
pub mod probe;

use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

use anyhow::{Context, Result};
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
    database: Option<(Option<String>, String)>,
}

fn database(text: &str) -> Result<(Option<String>, String), String> {
    let (namespace, name) = text.split_once('/').map_or((None, text), |(namespace, name)| (Some(namespace), name));
    let parsed = namespace.map(object_name).transpose().and_then(|namespace| Ok((namespace, object_name(name)?)));
    parsed.map_err(|_| "write the namespace and the name as kubectl get shows them, like dba/prod".into())
}

pub struct Input {
    pub database: Database,
    /// Its namespace is given, and not left to kubectl.
    pub placed: bool,
    pub resources: Vec<Resource>,
    /// Only a cluster has one.
    pub ledger: Option<Ledger>,
    /// What was left out.
    pub notes: Vec<String>,
    /// The YStreamServices in the files that are for another database, with that one.
    pub strays: Vec<(Key, Key)>,
    /// `None` for one that is known not to exist.
    secrets: BTreeMap<Key, Option<Value>>,
    /// Where a Secret that is missing was looked for.
    place: &'static str,
}

impl Input {
    /// `namespace` is for what names none in the files.
    pub async fn load(flags: &Flags, cluster: &cluster::Flags, namespace: Option<&str>) -> Result<Self> {
        let mut input = match &flags.database {
            Some((namespace, name)) => live::load(cluster, namespace.as_deref(), name).await?,
            None => files::load(&flags.files, namespace)?,
        };
        input.resources.sort_by(|a, b| a.meta.seniority().cmp(&b.meta.seniority()));
        Ok(input)
    }

    /// One in which nothing has been read of the database yet.
    pub fn world(&self) -> World {
        let mut world = World::new(self.database.meta.key().clone(), Clock::new(Tick::now(), Timestamp::now()));
        (world.database, world.ledger) = (Some(self.database.clone().into()), Ok(self.ledger.clone().map(Arc::new)));
        world.resources = self.resources.iter().cloned().map(Arc::new).collect();
        world
    }

    pub fn knows_secret(&self, key: &Key) -> bool {
        self.secrets.contains_key(key)
    }

    pub fn secret(&self, key: &Key) -> Result<Secret> {
        let object = self
            .secrets
            .get(key)
            .and_then(Option::as_ref)
            .with_context(|| format!("Secret {key} is not {}", self.place))?;
        Ok(Secret::parse(key, object.clone())?)
    }
}
