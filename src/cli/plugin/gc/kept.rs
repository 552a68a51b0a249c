//! The services that no rule collects, and why each stays.

use serde::Serialize;

use crate::{
    api::{ListedService, Ownership, condition},
    cli::{
        output::{duration, seconds_since, table},
        plugin::{holds::shown, survey::Site},
    },
};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Kept {
    #[serde(flatten)]
    service: ListedService,
    idle_seconds: Option<i64>,
}

impl Kept {
    /// `None` for a declared service that is in use, within its limits, and known to hold nothing.
    pub fn new(site: &Site, service: &ListedService) -> Option<Self> {
        let retention = site.owner(service).and_then(|owner| condition(&owner.status.conditions, "RetentionHealthy"));
        let is_within_limits = retention.is_none_or(|healthy| healthy.status == "True");
        let holds_nothing = service.held_archives.as_ref().is_some_and(|held| held.bytes == 0);
        if service.ownership == Ownership::Managed && service.idle_since.is_none() && is_within_limits && holds_nothing
        {
            return None;
        }
        Some(Self { service: service.clone(), idle_seconds: service.idle_since.as_ref().map(seconds_since) })
    }
}

pub fn text(kept: &[Kept]) -> String {
    if kept.is_empty() {
        return String::new();
    }
    let row = |Kept { service, idle_seconds }: &Kept| {
        let idle = idle_seconds.map_or("-".into(), duration);
        let why = service.keep_reason.clone().unwrap_or("-".into());
        [service.name.clone(), format!("{:?}", service.ownership), idle, shown(service), why]
    };
    format!("\n{}", table(["KEPT", "OWNERSHIP", "IDLE", "HOLDS", "WHY"], kept.iter().map(row).collect()))
}
