//! What, in the statuses of one database, a person should look at.

use serde::Serialize;

use super::{
    holds::drop_command,
    survey::{Service, Site},
};
use crate::{
    api::{Condition, Database, DesiredState, Maintenance, Meta, Operation, Ownership, Phase, condition},
    cli::{
        findings::is_allowed,
        output::{count, size},
    },
    plan::state::Reason,
};

/// Their `False` is good news, or says only how far the work has come.
const NO_FAULT: [&str; 3] = ["Reconciling", "Stalled", "Drained"];
/// For these, not knowing needs a person too.
const MUST_BE_TRUE: [&str; 3] = ["Ready", "RetentionHealthy", "RedoIntact"];
/// The most services that the message of a database's condition names.
const NAMED: usize = 5;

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
    /// The conditions that are at fault, and are not dealt with yet.
    faults: Vec<&'a Condition>,
    items: Vec<Item>,
}

impl<'a> List<'a> {
    /// Begins with whether the status is current, and with what `Ready` says.
    fn new(kind: &'static str, meta: &'a Meta, observed: i64, conditions: &'a [Condition]) -> Self {
        let is_fault = |it: &&Condition| match it.status.as_str() {
            "True" => false,
            "False" => !NO_FAULT.contains(&it.type_.as_str()),
            _ => MUST_BE_TRUE.contains(&it.type_.as_str()),
        };
        let mut list = Self { kind, meta, faults: conditions.iter().filter(is_fault).collect(), items: Vec::new() };
        if let Some(why) = outdated(meta, observed) {
            list.add("NotObserved", why);
        }
        if let Some(ready) = list.take("Ready") {
            list.report(ready);
        }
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

    /// A condition that is at fault, for the caller to deal with.
    fn take(&mut self, type_: &str) -> Option<&'a Condition> {
        self.faults.extract_if(.., |it| it.type_ == type_).next()
    }

    fn report(&mut self, Condition { type_, status, reason, message, .. }: &Condition) {
        self.add(reason, if message.is_empty() { format!("{type_} is {status}") } else { message.clone() });
    }

    /// The findings and the condition that sums them up are one item. `others` may have quoted that already.
    fn findings(&mut self, reason: &str, number: usize, type_: &str, others: &[Item]) {
        if number == 0 {
            return;
        }
        let is_new = |it: &&Condition| !self.items.iter().chain(others).any(|item| item.message.contains(&it.message));
        let fault = self.faults.iter().copied().find(|it| it.type_ == type_);
        let summary = fault.filter(is_new).map(|it| format!("{}. ", it.message)).unwrap_or_default();
        let (key, found) = (self.meta.key(), count(number, "preflight finding"));
        self.take(type_);
        self.add(reason, format!("{summary}{found}; see: kubectl ystream doctor {} -n {}", key.name, key.namespace));
    }

    /// Ends with every other condition that is at fault, whether this release knows its type or not.
    fn finish(mut self) -> Vec<Item> {
        std::mem::take(&mut self.faults).into_iter().for_each(|fault| self.report(fault));
        self.items
    }
}

/// Why a status does not describe its spec.
pub fn outdated(meta: &Meta, observed: i64) -> Option<&'static str> {
    match observed {
        ..=0 => Some(
            "no operator has seen it yet; if this continues, check that an operator runs and watches this namespace",
        ),
        _ if observed < meta.generation => {
            Some("its status is older than its spec; if this continues, check that the operator runs")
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
    let services: Vec<_> = site.services.iter().flat_map(|it| service(site, it)).collect();
    let mut items = site.database.as_ref().map(|it| database(site, it, &services)).unwrap_or_default();
    let drops = |it: &Maintenance| it.spec.operation == Operation::Drop;
    for (index, it) in site.maintenances.iter().enumerate() {
        // A failure is history once another maintenance has followed it, but a Drop makes up only for a Drop.
        if is_over(it) && site.maintenances.iter().skip(index + 1).any(|later| drops(it) || !drops(later)) {
            continue;
        }
        if is_true(&it.status.conditions, "Stalled") || outdated(&it.meta, it.status.observed_generation).is_some() {
            items.extend(List::new("ysm", &it.meta, it.status.observed_generation, &it.status.conditions).finish());
        }
    }
    items.extend(services);
    items
}

/// Whether the database's `RetentionHealthy` is only about services whose own condition is shown.
fn only_repeats_services(site: &Site, database: &Database, message: &str) -> bool {
    let (shown, others): (Vec<_>, Vec<_>) = database.status.services.iter().partition(|listed| {
        let own = site.owner(listed).and_then(|it| condition(&it.status.conditions, "RetentionHealthy"));
        own.is_some_and(|it| it.status != "True")
    });
    let may_be_meant = |name: &str| shown.len() >= NAMED || message.contains(name);
    !shown.is_empty() && !others.iter().any(|it| may_be_meant(&it.name))
}

fn database(site: &Site, database: &Database, of_services: &[Item]) -> Vec<Item> {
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
    // A heartbeat that fails for a finding quotes it, and points to `doctor` by itself.
    let heartbeat = condition(&status.conditions, "HeartbeatHealthy").filter(|it| it.status == "False");
    if !status.prerequisites.iter().all(|finding| heartbeat.is_some_and(|it| it.message.contains(&finding.message))) {
        list.findings("Prerequisites", status.prerequisites.len(), "PrerequisitesMet", of_services);
    }
    if let Some(fault) = list.take("RetentionHealthy").filter(|it| !only_repeats_services(site, database, &it.message))
    {
        list.report(fault);
    }
    if status.slots_used.is_some_and(|used| used as usize >= crate::yashan::SLOTS) {
        list.add("NoFreeSlot", "every slot is taken, so no service can be created");
    }
    for service in &status.services {
        let held =
            service.held_archives.as_ref().map(|it| format!(" and holds {}", size(it.bytes))).unwrap_or_default();
        // Under a rule, every idle service has a time. A declared one is warned of by its own status.
        match (&service.collect_at, service.ownership) {
            (Some(at), Ownership::Deleted) if !database.spec.garbage_collection.dry_run => {
                let owner = service.owner.as_deref().unwrap_or_default();
                let message = format!(
                    "{} is stopped{held}, because YStreamService {owner} was deleted; it will be dropped at {}. To \
                     keep its position, apply the resource again, or name it in movedFrom of a new resource. To \
                     drop it now, run: {}",
                    service.name,
                    at.0,
                    drop_command(&site.key, [service.name.as_str()])
                );
                list.add("CollectionDue", message);
            }
            (Some(at), Ownership::Retained | Ownership::Orphaned | Ownership::Unmanaged)
                if !database.spec.garbage_collection.dry_run =>
            {
                list.add("CollectionDue", format!("{} is unused{held}; it will be dropped at {}", service.name, at.0));
            }
            (_, Ownership::Orphaned) => {
                list.add("Orphaned", format!("{} no longer has a resource{held}", service.name))
            }
            _ => {}
        }
    }
    status.warnings.iter().for_each(|warning| list.add("Warning", warning));
    list.finish()
}

fn service(site: &Site, Service { meta, spec, status }: &Service) -> Vec<Item> {
    let mut list = List::new("yss", meta, status.observed_generation, &status.conditions);
    for gap in &status.gaps {
        list.add(&format!("{:?}", gap.cause), format!("gap {}: {}", gap.id, gap.message));
        // Both only sum up the gaps.
        list.take("Complete");
        list.take("RedoIntact");
    }
    let all: usize = status.finding_count.unwrap_or_default().try_into().unwrap_or_default();
    let allowed = status.findings.iter().filter(|finding| is_allowed(&spec.allow_findings, finding)).count();
    if all > 0 && all == allowed {
        list.take("TablesCapturable");
    }
    list.findings("Findings", all.saturating_sub(allowed), "TablesCapturable", &[]);
    let should_stream = spec.state == DesiredState::Running && status.says("Ready");
    if !should_stream {
        list.take("Started");
    }
    // The message about lateness, or about the limit of an idle service, says that it has no client.
    let says_no_client =
        |it: &&Condition| it.type_ == "UpToDate" || (it.type_ == "RetentionHealthy" && status.idle_since.is_some());
    if !should_stream || list.faults.iter().any(says_no_client) {
        list.take("ClientAttached");
    }
    // A heartbeat that pauses or fails is the database's to report.
    let database = site.database.as_ref().and_then(|it| condition(&it.status.conditions, "HeartbeatHealthy"));
    let unfed = condition(&status.conditions, "UpToDate").filter(|it| it.reason == Reason::NoHeartbeat.name());
    list.faults.extend(unfed.filter(|_| should_stream && database.is_none_or(|it| it.status == "True")));
    list.finish()
}
