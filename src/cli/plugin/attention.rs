//! What, in the statuses of one database, a person should look at.

use serde::Serialize;

use super::survey::{Service, Site};
use crate::{
    api::{
        Condition, Database, DatabaseStatus, DesiredState, Finding, InstanceStatus, ListedService, Maintenance, Meta,
        Operation, Ownership, condition,
    },
    cli::{
        findings::is_allowed,
        output::{count, size},
        statuses::{has_reason, is_over, is_true, outdated},
    },
    plan::state::Reason,
    yashan::SLOTS,
};

/// Their `False` is good news, or says only how far the work has come.
const NO_FAULT: [&str; 3] = ["Reconciling", "Stalled", "Drained"];
/// For these, not knowing needs a person too.
const MUST_BE_TRUE: [&str; 3] = ["Ready", "RetentionHealthy", "RedoIntact"];
/// When `Ready` has one of these, it gives the cause that keeps the operator out of every instance.
const SHARED_CAUSES: [Reason; 4] =
    [Reason::DriverMissing, Reason::CredentialsMissing, Reason::CredentialsRejected, Reason::MissingGrant];

#[derive(PartialEq, Serialize)]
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
        let faults = conditions.iter().filter(|condition| is_fault(condition)).collect();
        let mut list = Self { kind, meta, faults, items: Vec::new() };
        if let Some(why) = outdated(meta, observed) {
            list.add("NotObserved", why);
        }
        if let Some(ready) = list.take("Ready") {
            list.report(ready);
        }
        list
    }

    fn add(&mut self, reason: &str, message: impl Into<String>) {
        let message = message.into();
        if already_says(&self.items, &message) {
            return;
        }
        let key = self.meta.key();
        let object = format!("{}/{}", self.kind, key.name);
        self.items.push(Item { object, namespace: key.namespace.clone(), reason: reason.into(), message });
    }

    /// A condition that is at fault, for the caller to deal with.
    fn take(&mut self, type_: &str) -> Option<&'a Condition> {
        self.faults.extract_if(.., |it| it.type_ == type_).next()
    }

    fn report(&mut self, Condition { type_, status, reason, message, .. }: &Condition) {
        self.add(reason, if message.is_empty() { format!("{type_} is {status}") } else { message.clone() });
    }

    /// The findings and the condition that sums them up are one item. `others` may have quoted that already.
    fn findings(&mut self, reason: &str, first: Option<&Finding>, number: usize, type_: &str, others: &[Item]) {
        if number == 0 {
            return;
        }
        let Some(first) = first else { return };
        let mut message = String::new();
        let lead = match self.take(type_) {
            // For a single finding, the condition also has the fix.
            Some(fault) if number == 1 => &fault.message,
            _ => &first.message,
        };
        if !already_says(&self.items, lead) && !already_says(others, lead) {
            message += &format!("{lead}. ");
        }
        let key = self.meta.key();
        let found = count(number, "preflight finding");
        message += &format!("{found}; see: kubectl ystream doctor {} -n {}", key.name, key.namespace);
        self.add(reason, message);
    }

    fn has_fault(&self, type_: &str) -> bool {
        self.faults.iter().any(|fault| fault.type_ == type_)
    }

    /// Ends with every other condition that is at fault, whether this release knows its type or not.
    fn finish(mut self) -> Vec<Item> {
        for fault in std::mem::take(&mut self.faults) {
            self.report(fault);
        }
        self.items
    }
}

fn is_fault(condition: &Condition) -> bool {
    match condition.status.as_str() {
        "True" => false,
        "False" => !NO_FAULT.contains(&condition.type_.as_str()),
        _ => MUST_BE_TRUE.contains(&condition.type_.as_str()),
    }
}

/// One cause often shows in several conditions. Only words that are on the screen already, in full, are left out.
fn already_says(items: &[Item], message: &str) -> bool {
    items.iter().any(|item| item.message.contains(message))
}

/// The database first, then its maintenances, then its services.
pub fn of(site: &Site) -> Vec<Item> {
    let of_services: Vec<_> = site.services.iter().flat_map(|resource| service(site, resource)).collect();
    let mut items = match &site.database {
        Some(found) => database(site, found, &of_services),
        None => Vec::new(),
    };
    for (index, this) in site.maintenances.iter().enumerate() {
        items.extend(maintenance(site, this, &site.maintenances[index + 1..]));
    }
    items.extend(of_services);
    items
}

/// What keeps the database from working for the site's one service, and then that service's own faults.
pub fn of_named_service(site: &Site) -> Vec<Item> {
    let mut items = Vec::new();
    if let Some(Database { meta, status, .. }) = &site.database {
        let mut list = List::new("yasdb", meta, status.observed_generation, &status.conditions);
        for instance in &status.instances {
            if site.services.iter().any(|own| own.status.instance.as_ref() == Some(&instance.name)) {
                add_instance(&mut list, status, instance);
            }
        }
        if site.services.iter().any(|own| own.spec.heartbeat)
            && let Some(fault) = list.take("HeartbeatHealthy")
        {
            list.report(fault);
        }
        // A full disk stops every stream.
        if let Some(fault) = list.take("ArchiveRoom") {
            list.report(fault);
        }
        items = list.items;
    }
    items.extend(site.services.iter().flat_map(|resource| service(site, resource)));
    items
}

fn maintenance(site: &Site, this: &Maintenance, later: &[Maintenance]) -> Vec<Item> {
    // A failure is history once another maintenance has followed it, but a Drop makes up only for a Drop.
    let is_drop = |maintenance: &Maintenance| maintenance.spec.operation == Operation::Drop;
    if is_over(this) && later.iter().any(|next| is_drop(this) || !is_drop(next)) {
        return Vec::new();
    }
    let Maintenance { meta, status, .. } = this;
    // Its message stays as it was at its end.
    let mut services = site.database.iter().flat_map(|database| &database.status.services);
    if has_reason(&status.conditions, "Ready", Reason::ClientsMissing)
        && services.all(|service| service.server_status != "STARTED")
    {
        return Vec::new();
    }
    if !is_true(&status.conditions, "Stalled") && outdated(meta, status.observed_generation).is_none() {
        return Vec::new();
    }
    List::new("ysm", meta, status.observed_generation, &status.conditions).finish()
}

fn database(site: &Site, database: &Database, of_services: &[Item]) -> Vec<Item> {
    let status = &database.status;
    let mut list = List::new("yasdb", &database.meta, status.observed_generation, &status.conditions);
    for instance in &status.instances {
        add_instance(&mut list, status, instance);
    }
    if !heartbeat_quotes_all_findings(status) {
        list.findings(
            "Prerequisites",
            status.prerequisites.first(),
            status.prerequisites.len(),
            "PrerequisitesMet",
            of_services,
        );
    }
    if let Some(fault) = list.take("RetentionHealthy")
        && !only_repeats_services(site, database)
    {
        list.report(fault);
    }
    if status.slots_used.is_some_and(|used| used as usize >= SLOTS) {
        list.add("NoFreeSlot", "every slot is taken, so no service can be created");
    }
    for service in &status.services {
        add_undeclared(&mut list, database, service);
    }
    for warning in &status.warnings {
        list.add("Warning", warning);
    }
    list.finish()
}

fn add_instance(list: &mut List, status: &DatabaseStatus, instance: &InstanceStatus) {
    if instance.connected == Some(false) {
        let message = instance.message.clone().unwrap_or_else(|| format!("{} receives no redo", instance.name));
        list.add("StandbyDisconnected", message);
    } else if let Some(message) = &instance.message
        && !SHARED_CAUSES.iter().any(|reason| has_reason(&status.conditions, "Ready", *reason))
    {
        list.add("InstanceUnreachable", message);
    }
}

/// A heartbeat that fails for a finding quotes it, and points to `doctor` by itself.
fn heartbeat_quotes_all_findings(status: &DatabaseStatus) -> bool {
    let Some(heartbeat) = condition(&status.conditions, "HeartbeatHealthy") else { return false };
    heartbeat.status == "False"
        && status.prerequisites.iter().all(|finding| heartbeat.message.contains(&finding.message))
}

/// Whether the database's `RetentionHealthy` is only about services whose own condition is shown.
fn only_repeats_services(site: &Site, database: &Database) -> bool {
    let (shown, others): (Vec<_>, Vec<_>) = database.status.services.iter().partition(|listed| {
        let own = site.owner(listed).and_then(|owner| condition(&owner.status.conditions, "RetentionHealthy"));
        own.is_some_and(|own| own.status != "True")
    });
    !shown.is_empty() && others.iter().all(|other| other.past_limit != Some(true))
}

/// Under a rule, every idle service has a time to be dropped. A declared one is warned of by its own status, and
/// a deleted one goes as somebody has asked.
fn add_undeclared(list: &mut List, database: &Database, service: &ListedService) {
    let name = &service.name;
    let held = match &service.held_archives {
        Some(held) => format!(" and holds {}", size(held.bytes)),
        None => String::new(),
    };
    let dropped_at = if database.spec.garbage_collection.dry_run { None } else { service.collect_at.as_ref() };
    let rule = service.collect_reason.as_ref().map(|rule| format!(", if by then {rule}")).unwrap_or_default();
    match (dropped_at, service.ownership) {
        (Some(at), Ownership::Retained | Ownership::Orphaned | Ownership::Unmanaged) => {
            list.add("CollectionDue", format!("{name} is unused{held}; it will be dropped at {}{rule}", at.0));
        }
        (None, Ownership::Orphaned) => list.add("Orphaned", format!("{name} no longer has a resource{held}")),
        _ => {}
    }
}

fn service(site: &Site, Service { meta, spec, status }: &Service) -> Vec<Item> {
    let mut list = List::new("yss", meta, status.observed_generation, &status.conditions);
    for gap in &status.gaps {
        list.add(&format!("{:?}", gap.cause), format!("gap {}: {}", gap.id, gap.message));
    }
    if !status.gaps.is_empty() {
        // Both only sum up the gaps.
        list.take("Complete");
        list.take("RedoIntact");
    }

    let found = usize::try_from(status.finding_count.unwrap_or_default()).unwrap_or_default();
    let allowed = status.findings.iter().filter(|finding| is_allowed(&spec.allow_findings, finding)).count();
    if found > 0 && found == allowed {
        list.take("TablesCapturable");
    }
    let first = status.findings.iter().find(|finding| !is_allowed(&spec.allow_findings, finding));
    list.findings(
        "Findings",
        first.or(status.findings.first()),
        found.saturating_sub(allowed),
        "TablesCapturable",
        &[],
    );

    let should_stream = spec.state == DesiredState::Running && status.says("Ready");
    if !should_stream {
        list.take("Started");
        list.take("ClientAttached");
        return list.finish();
    }
    // The message about lateness, or about the limit of an idle service, says that it has no client.
    if list.has_fault("UpToDate") || (list.has_fault("RetentionHealthy") && status.idle_since.is_some()) {
        list.take("ClientAttached");
    }
    if let Some(up_to_date) = condition(&status.conditions, "UpToDate")
        && up_to_date.reason == Reason::NoHeartbeat.name()
        && !database_reports_heartbeat(site)
    {
        list.faults.push(up_to_date);
    }
    list.finish()
}

/// A heartbeat that pauses or fails is the database's to report.
fn database_reports_heartbeat(site: &Site) -> bool {
    let Some(database) = &site.database else { return false };
    condition(&database.status.conditions, "HeartbeatHealthy").is_some_and(|heartbeat| heartbeat.status != "True")
}
