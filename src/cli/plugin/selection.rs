//! The databases and services that a command line names.

use anyhow::{Result, anyhow};
use serde_json::Value;

use super::{Reference, deleted::is_left_behind, positive, reference, refresh::PATIENCE};
use crate::{
    api::{Kind, Span},
    cli::cluster::{Cluster, Error, choices, if_permitted},
};

#[derive(clap::Args)]
pub struct Selection {
    /// A YashanDatabase, or else a YStreamService; yss/NAME always means the service. Default: all databases and
    /// services in the namespace.
    #[arg(value_name = "NAME", value_parser = reference)]
    name: Option<Reference>,
    /// Look in every namespace.
    #[arg(short = 'A', long)]
    all_namespaces: bool,
    /// First ask the operator for fresh figures and findings, and wait for them.
    #[arg(long)]
    pub refresh: bool,
    /// How long --refresh waits. After this time, the existing status is shown.
    #[arg(long, value_name = "DURATION", requires = "refresh", default_value = PATIENCE, value_parser = positive)]
    pub timeout: Span,
}

pub struct Selected {
    pub databases: Vec<Value>,
    pub services: Vec<Value>,
    pub extent: Extent,
}

/// How much of a database a command line asks for.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Extent {
    #[default]
    Database,
    NamedService,
}

impl Selection {
    /// Fails if it finds nothing.
    pub async fn find(&self, cluster: &Cluster) -> Result<Selected> {
        let permitted = if_permitted(self.find_kind(cluster, Kind::Database).await)?;
        let databases_are_hidden = permitted.is_none();
        let databases = permitted.unwrap_or_default();
        // A name means a database first.
        if self.name.is_some() && !databases.is_empty() {
            return Ok(Selected { databases, services: Vec::new(), extent: Extent::Database });
        }
        let services = match self.find_kind(cluster, Kind::Service).await {
            Ok(services) => services,
            Err(Error::Forbidden(_)) if !databases.is_empty() => Vec::new(),
            Err(error) => return Err(error.into()),
        };
        if databases.is_empty() && services.is_empty() {
            return Err(self.not_found(cluster, databases_are_hidden).await);
        }
        let extent = if self.name.is_some() { Extent::NamedService } else { Extent::Database };
        Ok(Selected { databases, services, extent })
    }

    async fn find_kind(&self, cluster: &Cluster, kind: Kind) -> Result<Vec<Value>, Error> {
        let Some(Reference { kind: only, name }) = &self.name else {
            let namespace = if self.all_namespaces { None } else { Some(cluster.namespace.as_str()) };
            return cluster.list(kind, namespace).await;
        };
        if only.is_some_and(|only| only != kind) {
            return Ok(Vec::new());
        }
        if self.all_namespaces {
            let mut all = cluster.list(kind, None).await?;
            all.retain(|object| object["metadata"]["name"] == *name);
            return Ok(all);
        }
        // A role may grant one name, and no list.
        let object = cluster.get(kind, &cluster.key(name)).await?;
        Ok(Vec::from_iter(object))
    }

    async fn not_found(&self, cluster: &Cluster, databases_are_hidden: bool) -> anyhow::Error {
        if let Some(Reference { kind: None | Some(Kind::Service), name }) = &self.name
            && is_left_behind(cluster, &cluster.key(name)).await
        {
            let namespace = &cluster.namespace;
            return anyhow!(
                "YStreamService {namespace}/{name} is deleted, but its service still exists; see: kubectl ystream \
                 history {name} -n {namespace}"
            );
        }
        let mut wanted = match self.name.as_ref().and_then(|reference| reference.kind) {
            Some(kind) => kind.to_string(),
            None if databases_are_hidden => Kind::Service.to_string(),
            None => "YashanDatabase or YStreamService".into(),
        };
        if let Some(reference) = &self.name {
            wanted += &format!(" {}", reference.name);
        }
        let hidden =
            if databases_are_hidden { ", and you have no permission to read YashanDatabases there" } else { "" };
        if self.all_namespaces {
            return anyhow!("there is no {wanted} in any namespace{hidden}");
        }
        let known = [cluster.names(Kind::Database).await, cluster.names(Kind::Service).await].concat();
        let hint =
            if known.is_empty() { "; choose a namespace with -n, or all with -A".into() } else { choices(known) };
        anyhow!("there is no {wanted} in namespace {}{hidden}{hint}", cluster.namespace)
    }
}
