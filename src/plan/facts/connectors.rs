//! The connectors that were read: whether one is a service's, and whether its list has the service's tables.

use std::collections::{BTreeMap, BTreeSet};

use super::Facts;
use crate::{
    api::{DatabaseSpec, Key},
    connect::{
        Connector, ConnectorId, Home, Reading, RunState, Settings,
        settings::{HOST, OTHER_LISTS, SERVICE, TABLES, reference},
    },
    plan::{
        include_list::{INCLUDE_LIST, IncludeList},
        ledger::{Claim, Steered},
        names::Names,
        state::ConnectorObstacle,
        world::World,
    },
    yashan::names::ServerName,
};

pub struct Connectors<'w> {
    pub readings: &'w BTreeMap<ConnectorId, Reading>,
    database: &'w Key,
    spec: &'w DatabaseSpec,
}

/// A connector, and the service and the resource that it is for.
#[derive(Clone, Copy)]
pub struct Link<'a> {
    pub record: &'a Steered,
    pub service: &'a ServerName,
    pub owner: &'a Key,
}

impl<'a> Link<'a> {
    pub fn of(service: &'a ServerName, claim: &'a Claim) -> Option<Self> {
        Some(Self { record: claim.connector.as_ref()?, service, owner: &claim.owner })
    }

    /// Whether a key is read from this key of the resource's ConfigMap.
    pub fn refers(self, settings: &Settings, key: &str, variable: &str) -> bool {
        settings.get(key) == Some(&self.reference(variable))
    }

    pub fn reference(self, variable: &str) -> String {
        reference(&Names::of(self.owner).config_map, variable)
    }

    /// Whether a host leads to the service's instance, wherever that is.
    pub fn is_own_name(self, host: &str) -> bool {
        let Key { namespace, name } = Names::of(self.owner).service;
        let own = format!("{name}.{namespace}");
        let is_dns_name = host == name || host == own || host.starts_with(&format!("{own}.svc"));
        is_dns_name || host == self.reference("YSTREAM_HOST")
    }

    /// What the connector's list lacks of these tables. `None` if that is not known.
    pub fn lacking(self, settings: &Settings, list: IncludeList) -> Option<BTreeSet<String>> {
        if settings.tables.hash == list.hash() || self.refers(settings, TABLES, INCLUDE_LIST) {
            return Some(BTreeSet::new());
        }
        settings.tables.lacking(list.scope, list.filter)
    }

    /// Why the connector would drop rows of these tables, for a reason that the operator cannot remove.
    pub fn list_problem(self, settings: &Settings, list: IncludeList) -> Option<ConnectorObstacle> {
        if let Some(key) = OTHER_LISTS.into_iter().find(|key| settings.get(key).is_some()) {
            return Some(ConnectorObstacle::OtherList(key));
        }
        if !self.record.id.is_strimzi() {
            return None;
        }
        match self.lacking(settings, list) {
            None => Some(ConnectorObstacle::UnclearList),
            Some(tables) if tables.is_empty() => None,
            Some(tables) => Some(ConnectorObstacle::LacksTables(tables.into_iter().collect())),
        }
    }
}

impl<'w> Connectors<'w> {
    pub fn new(world: &'w World, spec: &'w DatabaseSpec) -> Self {
        Self { readings: &world.connectors, database: &world.key, spec }
    }

    /// The connector, if it can be read and its configuration names this service. No other is touched.
    pub fn find(&self, link: Link) -> Result<&'w Connector, ConnectorObstacle> {
        let id = &link.record.id;
        if let Home::Rest(cluster) = &id.home
            && self.spec.kafka_connect.iter().all(|entry| entry.name != *cluster)
        {
            return Err(ConnectorObstacle::UnknownCluster);
        }
        let connector = match &self.readings.get(id).ok_or(ConnectorObstacle::Unread)?.found {
            Ok(connector) => connector.as_ref().ok_or(ConnectorObstacle::Missing)?,
            Err(why) => return Err(ConnectorObstacle::Unreadable(why.clone())),
        };
        let settings = &connector.settings;
        let named = settings.get(SERVICE);
        if named != Some(&link.service.0) && !link.refers(settings, SERVICE, "YSTREAM_SERVER_NAME") {
            return Err(ConnectorObstacle::OtherService(named.map(String::from)));
        }
        // Another database may have a service of the same name.
        if !self.has_address_here(link, settings) {
            if let Some(other) = &connector.other_database {
                return Err(ConnectorObstacle::OtherDatabase(other.clone()));
            }
            let is_trusted = link.owner.namespace == self.database.namespace || link.record.given.is_some();
            if !is_trusted && !id.is_strimzi() {
                return Err(ConnectorObstacle::UnknownAddress);
            }
        }
        Ok(connector)
    }

    fn has_address_here(&self, link: Link, settings: &Settings) -> bool {
        let is_instance = self.spec.instances.iter().any(|instance| settings.is_at(instance));
        is_instance || settings.get(HOST).is_some_and(|host| link.is_own_name(host))
    }

    /// Why the service must not get these tables now: the connector cannot be stopped, or would drop their rows.
    pub fn objection_to(&self, link: Link, list: IncludeList) -> Option<ConnectorObstacle> {
        match self.find(link) {
            Err(ConnectorObstacle::Unread | ConnectorObstacle::Missing) => None,
            Err(obstacle) => Some(obstacle),
            Ok(connector) if connector.state == RunState::Paused => Some(ConnectorObstacle::Paused),
            Ok(connector) => link.list_problem(&connector.settings, list),
        }
    }

    pub fn is_running(&self, link: Link) -> bool {
        self.find(link).is_ok_and(|connector| connector.state == RunState::Running)
    }
}

impl Facts<'_> {
    /// The connector that is on record for a service's name.
    pub fn link<'a>(&'a self, service: &'a ServerName) -> Option<Link<'a>> {
        Link::of(service, self.ledger.claims.get(service)?)
    }
}
