//! What, in the statuses of one database, a person should look at.

use serde::Serialize;

use super::survey::{Service, Site};
use crate::{
    api::{Condition, Database, Maintenance, Meta, Ownership, Phase, condition},
    cli::output::{count, size},
};

#[derive(Serialize)]
pub struct Item {
    /// As kubectl takes it, such as `yss/orders`.
    pub object: String,
    pub namespace: String,
    pub reason: String,
    pub message: String,
}

struct List<'a> {
    kind: &'static str,
    meta: &'a Meta,
    items: Vec<Item>,
}

impl<'a> List<'a> {
    /// Begins with whether the status is current, and with what `Ready` says.
    fn new(kind: &'static str, meta: &'a Meta, observed: i64, conditions: &[Condition]) -> Self {
        let mut list = Self { kind, meta, items: Vec::new() };
        if let Some(why) = outdated(meta, observed) {
            list.add("NotObserved", why);
        }
        list.unless_true(conditions, "Ready");
        list
    }

    fn add(&mut self, reason: &str, message: impl Into<String>) {
        let (key, message) = (self.meta.key(), message.into());
        // One cause often shows in several conditions.
        if !self.items.iter().any(|item| item.message.contains(&message)) {
            let object = format!("{}/{}", self.kind, key.name);
            self.items.push(Item { object, namespace: key.namespace.clone(), reason: reason.into(), message });
        }
    }

    fn unless_true(&mut self, conditions: &[Condition], type_: &str) {
        if let Some(condition) = condition(conditions, type_).filter(|it| it.status != "True") {
            self.add(&condition.reason, &condition.message);
        }
    }

    fn findings(&mut self, reason: &str, number: usize) {
        let key = self.meta.key();
        if number > 0 {
            let found = count(number, "preflight finding");
            self.add(reason, format!("{found}; see: kubectl ystream doctor {} -n {}", key.name, key.namespace));
        }
    }
}

/// Why a status does not describe its spec.
pub fn outdated(meta: &Meta, observed: i64) -> Option<&'static str> {
    match observed {
        ..=0 => Some("no operator has seen it yet; if this lasts, check that one runs and watches this namespace"),
        _ if observed < meta.generation => {
            Some("its status is older than its spec; if this lasts, check that the operator runs")
        }
        _ => None,
    }
}

pub fn is_true(conditions: &[Condition], type_: &str) -> bool {
    condition(conditions, type_).is_some_and(|it| it.status == "True")
}

pub fn is_over(maintenance: &Maintenance) -> bool {
    matches!(maintenance.status.phase, Some(Phase::Completed | Phase::Failed))
}

pub fn of(site: &Site) -> Vec<Item> {
    let mut items = site.database.as_ref().map(database).unwrap_or_default();
    let latest = site.maintenances.last().map(|it| &it.meta);
    // A failure is history once another maintenance has followed it.
    for it in site.maintenances.iter().filter(|it| !is_over(it) || Some(&it.meta) == latest) {
        if is_true(&it.status.conditions, "Stalled") || outdated(&it.meta, it.status.observed_generation).is_some() {
            items.extend(List::new("ysm", &it.meta, it.status.observed_generation, &it.status.conditions).items);
        }
    }
    items.extend(site.services.iter().flat_map(service));
    items
}

fn database(database: &Database) -> Vec<Item> {
    let status = &database.status;
    let mut list = List::new("yasdb", &database.meta, status.observed_generation, &status.conditions);
    let refusal = condition(&status.conditions, "Ready").filter(|it| it.status != "True");
    let is_explained = |message: &str| {
        refusal.zip(message.split_once(": ")).is_some_and(|(refusal, (_, cause))| refusal.message.contains(cause))
    };
    for instance in &status.instances {
        match (&instance.message, instance.connected) {
            (Some(message), Some(false)) => list.add("StandbyDisconnected", message),
            (Some(message), _) if is_explained(message) => {}
            (Some(message), _) => list.add("InstanceUnreachable", message),
            (_, Some(false)) => list.add("StandbyDisconnected", format!("{} receives no redo", instance.name)),
            _ => {}
        }
    }
    list.findings("Prerequisites", status.prerequisites.len());
    if status.slots_used.is_some_and(|used| used as usize >= crate::yashan::SLOTS) {
        list.add("NoFreeSlot", "every slot is taken, so no service can be created");
    }
    for service in &status.services {
        let held =
            service.held_archives.as_ref().map(|it| format!(" and holds {}", size(it.bytes))).unwrap_or_default();
        // Under a rule, every idle service has a time. A declared one is warned of by its own status.
        match (&service.collect_at, service.ownership) {
            (Some(at), Ownership::Orphaned | Ownership::Unmanaged) if !database.spec.garbage_collection.dry_run => {
                list.add("CollectionDue", format!("{} is unused{held}; it will be dropped at {}", service.name, at.0));
            }
            (_, Ownership::Orphaned) => list.add("Orphaned", format!("{} has lost its resource{held}", service.name)),
            _ => {}
        }
    }
    status.warnings.iter().for_each(|warning| list.add("Warning", warning));
    list.items
}

fn service(service: &Service) -> Vec<Item> {
    let status = &service.status;
    let mut list = List::new("yss", &service.meta, status.observed_generation, &status.conditions);
    list.findings("Findings", status.finding_count.unwrap_or_default().try_into().unwrap_or_default());
    list.unless_true(&status.conditions, "RetentionHealthy");
    list.unless_true(&status.conditions, "RedoIntact");
    list.items
}
