//! The services that no rule collects, and why each stays.

use serde::Serialize;
use wildmatch::WildMatch;

use crate::{
    api::{Database, ListedService, Ownership, RetentionAction, condition},
    cli::{
        output::{duration, seconds_since, table},
        plugin::{
            holds::shown,
            survey::{Service, Site},
        },
    },
};

const PAUSED: &str = "its drop is paused (see the database's status.warnings, and its maintenances)";

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Kept {
    #[serde(flatten)]
    service: ListedService,
    idle_seconds: Option<i64>,
    keep_reason: String,
}

impl Kept {
    /// `None` for a declared service that is in use, within its limits, and known to hold nothing.
    pub fn new(site: &Site, database: &Database, service: &ListedService) -> Option<Self> {
        let keep_reason = if service.ownership == Ownership::Managed {
            let owner = site.owner(service);
            let retention = owner.and_then(|owner| condition(&owner.status.conditions, "RetentionHealthy"));
            let holds_nothing = service.held_archives.as_ref().is_some_and(|held| held.bytes == 0);
            if holds_nothing && service.idle_since.is_none() && retention.is_none_or(|it| it.status == "True") {
                return None;
            }
            why_declared(database, service, owner)
        } else {
            why_undeclared(site, database, service)
        };
        let idle_seconds = service.idle_since.as_ref().map(seconds_since);
        Some(Self { service: service.clone(), idle_seconds, keep_reason })
    }
}

fn why_declared(database: &Database, service: &ListedService, owner: Option<&Service>) -> String {
    let name = service.owner.as_deref().unwrap_or("a resource");
    let Some(Service { meta, spec, .. }) = owner else { return format!("{name} declares it") };
    match spec.retention.action.or(database.spec.default_retention.action) {
        _ if database.spec.suspend => format!("{name} declares it, and the database is suspended"),
        _ if spec.suspend => format!("{name} declares it, and is suspended"),
        _ if meta.deleting => format!("{name} is still being deleted"),
        _ if service.server_status == "RUNNING" => format!("{name} declares it, and a client is attached"),
        Some(RetentionAction::Drop) if service.idle_since.is_some() => format!("{name} declares it, and {PAUSED}"),
        Some(RetentionAction::Drop) => format!("{name} declares it, and it is in use"),
        _ => format!("{name} declares it, and its retention.action is Warn"),
    }
}

fn why_undeclared(site: &Site, database: &Database, service: &ListedService) -> String {
    let policy = database.spec.garbage_collection.unmanaged.as_ref();
    let matches = policy.is_some_and(|it| WildMatch::new(&it.name_pattern).matches(&service.name));
    match (service.ownership, site.claimant(service)) {
        (Ownership::LogicalStandby, _) => "a logical standby needs it".into(),
        (_, Some(claimant)) => format!("{} names it", claimant.meta.key()),
        (Ownership::Retained, _) => "it was retained when its resource was deleted".into(),
        (Ownership::Unmanaged, _) if !matches => "garbageCollection.unmanaged does not cover it".into(),
        _ if service.server_status == "RUNNING" => "a client is attached".into(),
        _ => format!("it is in use, a resource names it, or {PAUSED}"),
    }
}

pub fn text(kept: &[Kept]) -> String {
    if kept.is_empty() {
        return String::new();
    }
    let row = |Kept { service, idle_seconds, keep_reason, .. }: &Kept| {
        let idle = idle_seconds.map_or("-".into(), duration);
        [service.name.clone(), format!("{:?}", service.ownership), idle, shown(service), keep_reason.clone()]
    };
    format!("\n{}", table(["KEPT", "OWNERSHIP", "IDLE", "HOLDS", "WHY"], kept.iter().map(row).collect()))
}
