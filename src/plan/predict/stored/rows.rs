//! The services as the database would show them, from the ledger and the YashanDatabase's status.

use std::{collections::BTreeMap, sync::Arc};

use super::{Stored, archives::HeldSizes};
use crate::{
    api::{ListedService, Ownership},
    clock::Tick,
    plan::{ledger::Service, naming, resource::Resource},
    yashan::{
        names::{Scn, ServerName, TableName},
        scope::Scope,
        view::{Config, Row, Status},
    },
};

pub type Rows = BTreeMap<ServerName, Row>;

/// Stands for a list of tables of which only the digest is known. No spec can name it.
pub fn unknown_table() -> TableName {
    TableName::stored("", "")
}

fn unknown_scope() -> Scope {
    Scope::of_table(unknown_table())
}

/// `resources` are the stored ones, each under the name of its service.
pub fn all(stored: &Stored, resources: &[Arc<Resource>], other_specs: &[Resource], held: &HeldSizes) -> Rows {
    let scopes = scopes_by_digest(stored, other_specs);
    let mut rows = Rows::new();
    for (name, service) in &stored.ledger.services {
        let listed = stored.listed_services().iter().find(|it| it.name == name.0);
        let resource = resources.iter().find(|it| it.name == *name).map(Arc::as_ref);
        let held_bytes = listed.and_then(|it| it.held_archives.as_ref()).map_or(0, |held| held.bytes);
        let row = Row {
            name: name.clone(),
            identity: service.identity.clone(),
            status: status(service, listed),
            node_id: node_id(stored, service),
            start_scn: Scn::default(),
            restart_scn: Some(held.restart_scn(held_bytes)),
            capture_scn: None,
            applied: service.usage.position.clone(),
            error: String::new(),
            internal: listed.is_some_and(|it| it.ownership == Ownership::LogicalStandby),
            config: Some(Arc::new(config(listed, resource, &scopes))),
            listed_at: Tick::default(),
            sent: Some(Default::default()),
        };
        rows.insert(name.clone(), row);
    }
    rows
}

/// The lists that a service may have: that of each spec, with the heartbeat table and without, and the empty one.
fn scopes_by_digest(stored: &Stored, other_specs: &[Resource]) -> BTreeMap<String, Scope> {
    let heartbeat: Option<TableName> = stored.ledger.heartbeat.as_ref().and_then(|table| table.parse().ok());
    let mut scopes = Vec::new();
    for resource in stored.resources.iter().chain(other_specs) {
        let resource = naming::under(stored.ledger.naming, resource);
        let Ok(wanted) = &resource.wanted else { continue };
        let mut with_heartbeat = wanted.config.scope.clone();
        with_heartbeat.tables.extend(heartbeat.clone());
        scopes.push(wanted.config.scope.clone());
        scopes.push(with_heartbeat);
    }
    scopes.push(Scope::default());
    scopes.into_iter().map(|scope| (scope.digest(), scope)).collect()
}

/// From the digest in the status. Without one, the service is taken to match its resource.
fn config(listed: Option<&ListedService>, resource: Option<&Resource>, scopes: &BTreeMap<String, Scope>) -> Config {
    let find_scope = |digest: &str| scopes.get(digest).cloned().unwrap_or_else(unknown_scope);
    if let Some(digest) = listed.and_then(|it| it.config_digest.as_ref())
        && let Some(config) = Config::from_digest(digest, find_scope)
    {
        return config;
    }
    match resource.map(|it| &it.wanted) {
        Some(Ok(wanted)) => wanted.config.clone(),
        _ => Config { scope: unknown_scope(), ..Config::default() },
    }
}

/// The ledger says whether the service is started. The status only adds the detail.
fn status(service: &Service, listed: Option<&ListedService>) -> Status {
    let is_listed_as = |status: Status| listed.is_some_and(|it| it.server_status == status.name());
    match service.run.start() {
        Some(_) if is_listed_as(Status::Running) => Status::Running,
        Some(_) => Status::Started,
        None if is_listed_as(Status::Created) => Status::Created,
        None => Status::Stopped,
    }
}

/// That of the service's start, or else of the instance that last ran it.
fn node_id(stored: &Stored, service: &Service) -> String {
    if let Some(node_id) = service.run.start().and_then(|start| start.node_id.as_ref()) {
        return node_id.clone();
    }
    let instance = service.instance.as_ref().and_then(|name| stored.ledger.instances.get(name));
    instance.map(|it| it.node_id.clone()).unwrap_or_default()
}
