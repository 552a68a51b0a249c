//! The databases that a command is about, each with as much of its own as the user may read.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, anyhow};
use futures::future::try_join_all;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{
    liveness::{NO_OPERATOR, no_operator},
    refresh,
    selection::{Extent, Selected, Selection},
};
use crate::{
    api::{Database, Key, Kind, ListedService, Maintenance, Meta, Object, Ownership, Ref, ServiceSpec, ServiceStatus},
    cli::{
        cluster::{Cluster, if_permitted, object_name, parse},
        statuses::owner_key,
    },
};

pub type Service = Object<ServiceSpec, ServiceStatus>;

/// One database, and what refers to it.
pub struct Site {
    pub key: Key,
    /// `None` if it does not exist, or may not be read.
    pub database: Option<Database>,
    pub forbidden: bool,
    pub services: Vec<Service>,
    /// Oldest first.
    pub maintenances: Vec<Maintenance>,
    /// What a lack of permission leaves out.
    pub notes: Vec<String>,
}

#[derive(Default)]
pub struct Survey {
    pub sites: Vec<Site>,
    pub extent: Extent,
    /// Why the whole picture may be wrong.
    pub warnings: Vec<String>,
    /// The objects that have a warning because they do not parse.
    unreadable: BTreeSet<Ref>,
}

fn database_of(service: &Service) -> Key {
    let reference = &service.spec.database_ref;
    Key::new(reference.namespace.as_ref().unwrap_or(&service.meta.key().namespace), &reference.name)
}

impl Site {
    fn new(key: Key, database: Option<Database>) -> Self {
        Self { key, database, forbidden: false, services: Vec::new(), maintenances: Vec::new(), notes: Vec::new() }
    }

    /// A database by its name, as it is stored now.
    pub async fn of(cluster: &Cluster, name: &str) -> Result<Self> {
        let body = cluster.require(Kind::Database, name).await?;
        let selected = Selected { databases: vec![body], services: Vec::new(), extent: Extent::Database };
        let Survey { mut sites, warnings, .. } = Survey::gather(cluster, selected).await?;
        sites.pop().ok_or_else(|| anyhow!("{}", warnings.join("; ")))
    }

    /// The database and its services.
    fn objects(&self) -> Vec<&Ref> {
        let database = self.database.iter().map(|database| &database.meta.id);
        database.chain(self.services.iter().map(|service| &service.meta.id)).collect()
    }

    /// The resource that declares a service, if the user may read it.
    pub fn owner(&self, listed: &ListedService) -> Option<&Service> {
        if listed.ownership != Ownership::Managed {
            return None;
        }
        let owner = owner_key(listed)?;
        self.services.iter().find(|service| *service.meta.key() == owner)
    }

    /// The resource that has come for a service, if it can be read.
    pub fn successor(&self, listed: &ListedService) -> Option<&Service> {
        self.services.iter().find(|service| Some(service.meta.key().to_string()) == listed.named_by)
    }
}

impl Survey {
    pub async fn take(cluster: &Cluster, selection: &Selection) -> Result<Self> {
        let mut survey = Self::gather(cluster, selection.find(cluster).await?).await?;
        if no_operator(cluster).await {
            let unrefreshed = if selection.refresh { "nothing was refreshed, and " } else { "" };
            survey.warnings.push(format!("{NO_OPERATOR}, so {unrefreshed}every status may be out of date"));
        } else if selection.refresh {
            survey = survey.refreshed(cluster, selection).await?;
        }
        Ok(survey)
    }

    async fn refreshed(self, cluster: &Cluster, selection: &Selection) -> Result<Self> {
        let requests =
            self.sites.iter().map(async |site| refresh::request(cluster, &site.objects(), selection.timeout).await);
        let shortfalls = try_join_all(requests).await?;
        let mut survey = Self::gather(cluster, selection.find(cluster).await?).await?;
        for (earlier, shortfall) in self.sites.iter().zip(shortfalls) {
            survey.warnings.extend(shortfall.warnings);
            if let Some(site) = survey.sites.iter_mut().find(|site| site.key == earlier.key) {
                site.notes.extend(shortfall.notes);
            }
        }
        Ok(survey)
    }

    /// Adds what refers to these databases and services, and what they refer to.
    async fn gather(cluster: &Cluster, selected: Selected) -> Result<Self> {
        let mut survey = Self { extent: selected.extent, ..Self::default() };
        let databases: Vec<Database> = survey.read(Kind::Database, &selected.databases);
        let mut services: Vec<Service> = survey.read(Kind::Service, &selected.services);
        let users = Users::list(cluster, &databases).await?;

        let mut sites = BTreeMap::new();
        for database in databases {
            let key = database.meta.key().clone();
            let notes = users.notes(&database);
            sites.insert(key.clone(), Site { notes, ..Site::new(key, Some(database)) });
        }
        let others: Vec<Service> = survey.read(Kind::Service, &users.services);
        services.extend(others.into_iter().filter(|service| sites.contains_key(&database_of(service))));
        services.sort_by(|a, b| a.meta.key().cmp(b.meta.key()));
        services.dedup_by(|a, b| a.meta.key() == b.meta.key());
        for service in services {
            let site = sites.entry(database_of(&service)).or_insert_with_key(|key| Site::new(key.clone(), None));
            site.services.push(service);
        }

        for mut site in sites.into_values() {
            survey.complete(cluster, &mut site).await?;
            survey.sites.push(site);
        }
        Ok(survey)
    }

    /// Adds a site's maintenances, and its database if only a service has led to it.
    async fn complete(&mut self, cluster: &Cluster, site: &mut Site) -> Result<()> {
        if site.database.is_none() {
            let Some(found) = if_permitted(cluster.get(Kind::Database, &site.key).await)? else {
                site.forbidden = true;
                site.notes.push(format!(
                    "you have no permission to read YashanDatabase {}, so only your services are shown",
                    site.key
                ));
                return Ok(());
            };
            site.database = self.read(Kind::Database, found.as_slice()).pop();
        }
        if let Some(all) = if_permitted(cluster.list(Kind::Maintenance, Some(&site.key.namespace)).await)? {
            site.maintenances = self.read(Kind::Maintenance, &all);
            site.maintenances.retain(|maintenance| maintenance.spec.database_ref.name == site.key.name);
            site.maintenances.sort_by_key(|maintenance| maintenance.meta.created);
        }
        Ok(())
    }

    /// One object that cannot be read does not hide the others.
    fn read<A: DeserializeOwned, B: DeserializeOwned + Default>(
        &mut self,
        kind: Kind,
        bodies: &[Value],
    ) -> Vec<Object<A, B>> {
        let mut objects = Vec::new();
        for body in bodies {
            match parse(kind, body) {
                Ok(object) => objects.push(object),
                Err(error) => {
                    // Two lists may have the same object.
                    if self.unreadable.insert(Meta::of(kind, body).id) {
                        self.warnings.push(error.to_string());
                    }
                }
            }
        }
        objects
    }
}

/// Every YStreamService that may refer to some databases, as far as the user may list them.
#[derive(Default)]
struct Users {
    services: Vec<Value>,
    hidden_namespaces: BTreeSet<String>,
}

impl Users {
    async fn list(cluster: &Cluster, databases: &[Database]) -> Result<Self> {
        let mut users = Self::default();
        if databases.is_empty() {
            return Ok(users);
        }
        if let Some(all) = if_permitted(cluster.list(Kind::Service, None).await)? {
            users.services = all;
            return Ok(users);
        }
        let namespaces: BTreeSet<_> = databases.iter().flat_map(namespaces).collect();
        for namespace in namespaces {
            if let Some(services) = if_permitted(cluster.list(Kind::Service, Some(&namespace)).await)? {
                users.services.extend(services);
            } else {
                users.hidden_namespaces.insert(namespace);
            }
        }
        Ok(users)
    }

    /// What is left out for one database.
    fn notes(&self, database: &Database) -> Vec<String> {
        let mut notes = Vec::new();
        for namespace in namespaces(database).intersection(&self.hidden_namespaces) {
            notes.push(format!(
                "you have no permission to read the YStreamServices of namespace {namespace}, so they are not checked"
            ));
        }
        notes
    }
}

/// The namespaces that are known to use a database.
fn namespaces(database: &Database) -> BTreeSet<String> {
    let mut namespaces = BTreeSet::from([database.meta.key().namespace.clone()]);
    namespaces.extend(database.spec.allowed_namespaces.iter().cloned());
    namespaces.extend(database.status.services.iter().filter_map(owner_key).map(|owner| owner.namespace));
    // `*` is no name.
    namespaces.retain(|name| object_name(name).is_ok());
    namespaces
}
