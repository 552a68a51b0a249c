//! `status.warnings`: what is worth knowing, and keeps no object from being Ready.

use std::collections::BTreeSet;

use crate::{
    api::{ACKNOWLEDGE, Meta},
    plan::{
        children,
        explain::{self, dropping, instance},
        facts::{Facts, archives},
        ledger::{Admits, Claim, Life},
        names::Names,
        resource::Resource,
        state::Failure,
        step::Subject,
        text::{cut, few, plain},
    },
    yashan::{clean_up::CleanUp, error::Class, names::Ident, view::Row},
};

/// The longest that a warning may be which quotes an error.
const QUOTING_BYTES: usize = 1024;

pub fn of_database(facts: &Facts, meta: &Meta) -> Vec<String> {
    let mut warnings = Vec::from_iter(deleted_ledger(facts));
    if facts.primary().is_some() {
        warnings.extend(unread_archives(facts));
        warnings.extend(no_clean_up(facts));
        warnings.extend(unobserved_services(facts));
        warnings.extend(uncounted_clients(facts));
    }
    for problem in facts.topology.usable.iter().filter_map(|usable| usable.unknown_link()) {
        let why = instance::link(&problem);
        warnings.push(format!("{why}. Each service on this instance keeps running, but no service is started there"));
    }
    if let Some(obstacle) = facts.failure(&Subject::Object(meta.id.uid.clone())).and_then(Failure::obstacle) {
        warnings.push(explain::obstacle(&obstacle));
    }
    warnings.extend(shared_node_id(facts));
    warnings.extend(of_tenants(facts));
    warnings.iter().map(|warning| plain(warning)).collect()
}

fn deleted_ledger(facts: &Facts) -> Option<String> {
    let database = &facts.database;
    (database.ledger_is_deleted && !database.is_deleted()).then(|| {
        format!(
            "ConfigMap {} was deleted, and its finalizer keeps it, because only this ledger says which services are \
             the operator's. Do not remove the finalizer while the operator runs. The ledger still works, and goes \
             with this YashanDatabase. To undo the deletion, see \"A deleted ledger\" in docs/troubleshooting.md",
            Names::ledger(database.key)
        )
    })
}

fn unread_archives(facts: &Facts) -> Option<String> {
    let mut archives = facts.topology.usable.iter().map(|usable| &usable.view.archives);
    let error = archives.next()?.as_ref().err()?;
    if archives.any(Result::is_ok) {
        return None;
    }
    Some(format!(
        "V$ARCHIVED_LOG cannot be read, so held archives are not shown and maxArchiveSize is not checked: {}",
        error.with_fix()
    ))
}

fn no_clean_up(facts: &Facts) -> Option<String> {
    let capacity = archives::forecast(facts).and_then(|forecast| forecast.capacity);
    let mut off = Vec::new();
    let mut too_late = Vec::new();
    for instance in &facts.topology.usable {
        match instance.view.settings.clean_up {
            Some(CleanUp::Off) => off.push(instance.name),
            Some(CleanUp::Above { threshold, .. }) if capacity.is_some_and(|it| threshold >= it.size()) => {
                too_late.push(instance.name);
            }
            _ => {}
        }
    }
    let (instances, why) = match capacity {
        _ if !off.is_empty() => (off, "is 0".to_owned()),
        Some(capacity) if !too_late.is_empty() => (too_late, format!("is not below {}", dropping::limit(capacity))),
        _ => return None,
    };
    Some(format!(
        "released archives are never deleted on {}, because ARCH_CLEAN_UPPER_THRESHOLD {why}. Set it to a size that \
         the disk can hold, or delete old archives in another way",
        few(instances, ", ")
    ))
}

fn unobserved_services(facts: &Facts) -> Option<String> {
    let names: Vec<_> =
        facts.rows().filter(|row| !row.internal && facts.is_unobserved(row)).map(|row| &row.name).collect();
    if names.is_empty() {
        return None;
    }
    Some(format!(
        "these services are not checked for idleness and are not collected, because the instance that may run them is \
         unreachable, disconnected or missing from spec.instances: {}. Make that instance available again. If it is \
         gone permanently, STOP the services manually",
        few(names, ", ")
    ))
}

fn uncounted_clients(facts: &Facts) -> Option<String> {
    let warning = "V$YSTREAM_STAT cannot be read, so the operator cannot see a client that attaches only briefly, and \
                   collects no idle service; grant SELECT on this view to the operator's user";
    facts.rows().any(|row| facts.topology.is_uncounted(row)).then(|| warning.into())
}

fn shared_node_id(facts: &Facts) -> Option<String> {
    let known = &facts.topology.known;
    let node_ids: BTreeSet<_> = known.values().map(|known| &known.node_id).collect();
    let warning = "instances report the same NODE_ID, so the ledger decides where a service runs. The operator cannot \
                   see a manual move until a client attaches. NODE_ID must not be changed, so move a service only with \
                   its spec.placement";
    (node_ids.len() < known.len() && facts.database.refusal.is_none()).then(|| warning.into())
}

/// What in `spec.tenants` does not do what it seems to.
fn of_tenants(facts: &Facts) -> Vec<String> {
    let mut warnings = Vec::new();
    let mut named = BTreeSet::new();
    for (index, tenant) in facts.spec.tenants.iter().enumerate() {
        let mut texts = tenant.schemas.iter().chain(&tenant.connect_users).flatten();
        if let Some(why) = texts.find_map(|text| text.parse::<Ident>().err()) {
            warnings.push(format!("tenants[{index}] has an entry that allows nothing: {why}"));
        }
        let again: BTreeSet<_> = tenant.namespaces.iter().filter(|namespace| named.contains(namespace)).collect();
        if !again.is_empty() {
            warnings.push(format!(
                "tenants[{index}] is ignored for {}, because an earlier entry has the same namespace; merge the two \
                 entries",
                few(again, ", ")
            ));
        }
        named.extend(&tenant.namespaces);
        let unknown: BTreeSet<_> = tenant.namespaces.iter().filter(|namespace| !is_known(facts, namespace)).collect();
        if !unknown.is_empty() {
            warnings.push(format!(
                "tenants[{index}] names {}, which is not in spec.allowedNamespaces; correct the name, allow it, or \
                 remove it",
                few(unknown, ", ")
            ));
        }
    }
    warnings
}

/// One that was taken off the list keeps its entry for as long as it has services.
fn is_known(facts: &Facts, namespace: &str) -> bool {
    namespace == "*"
        || facts.resources.allows_namespace(namespace)
        || facts.ledger.claims.values().any(|claim| claim.owner.namespace == namespace)
}

/// `row` is the resource's own service.
pub fn of_resource(facts: &Facts, resource: &Resource, row: Option<&Row>) -> Vec<String> {
    let claim = facts.claim_of(resource);
    let mut warnings = Vec::new();
    warnings.extend(claim.and_then(|claim| admits_anyone(resource, claim)));
    warnings.extend(resource.move_to().and_then(Result::err));
    if facts.resources.allows(resource) {
        warnings.extend(children::advice::warnings(resource, facts.spec, facts.children.client_secret(resource)));
    }
    warnings.extend(unmended_pod(facts, resource));
    warnings.extend(claim.and_then(|claim| acknowledgement(resource, claim)));
    if let (Some(claim), Some(row)) = (claim, row) {
        warnings.extend(unused_start_scn(resource, claim));
        warnings.extend(last_error(facts, row));
        if let Some(problem) = facts.runner(row).and_then(|runner| runner.unknown_link()) {
            warnings
                .push(format!("{}. The service keeps running, but may receive no changes", instance::link(&problem)));
        }
        if resource.may_use_dns_service() {
            warnings.extend(of_dns_service(facts, resource, row));
        }
    }
    warnings.iter().map(|warning| plain(warning)).collect()
}

fn admits_anyone(resource: &Resource, claim: &Claim) -> Option<String> {
    let is_open = matches!(claim.life, Life::Live(_)) && claim.admits == Some(Admits::Anyone);
    if !is_open || resource.spec.capture.is_none() || resource.spec.connect_user.is_some() {
        return None;
    }
    Some(format!(
        "{} was created for any user, so another client could take changes from the capture pod. Only a new \
         incarnation limits it to the pod's user. To accept this, set spec.connectUser: \"*\"",
        resource.name
    ))
}

fn unmended_pod(facts: &Facts, resource: &Resource) -> Option<String> {
    let failure = facts.failure(&Subject::Pod(resource.meta.id.uid.clone()))?;
    if failure.is_passing() || !facts.children.needs_mending(resource) {
        return None;
    }
    let warning = format!(
        "pod {} still runs, but the operator cannot update its metadata or its trimmed Secret; check the operator's \
         permissions: {}",
        resource.children.pod.name, failure.fault
    );
    Some(cut(&warning, QUOTING_BYTES))
}

fn acknowledgement(resource: &Resource, claim: &Claim) -> Option<String> {
    let Some(id) = claim.gaps.parse_id(resource.meta.annotation(ACKNOWLEDGE)?) else {
        return Some(format!("the annotation {ACKNOWLEDGE} is not a gap's id, so it acknowledges nothing"));
    };
    let ongoing = claim.gaps.open.iter().find(|gap| gap.id <= id && gap.to.is_none())?;
    Some(format!(
        "gap {} still goes on. The annotation {ACKNOWLEDGE} closes it as soon as it ends, and so accepts all that is \
         lost until then. To repair it first, remove the annotation",
        ongoing.id
    ))
}

fn unused_start_scn(resource: &Resource, claim: &Claim) -> Option<String> {
    let was_skipped = claim.start_asked.is_some() && claim.operator_chose_start;
    let warning = "spec.startScn is not used, because the service began at another point. To start from spec.startScn, \
                   raise spec.incarnation, which drops the service and loses its position";
    (was_skipped && claim.incarnation >= resource.spec.incarnation).then(|| warning.into())
}

fn last_error(facts: &Facts, row: &Row) -> Option<String> {
    let runner = facts.runner(row)?;
    let error = runner.error_of(row)?;
    // A client that has crashed leaves an error too, which needs nobody. The known faults stall the service.
    if error.class == Class::NoAnswer && error.code.is_some() {
        return None;
    }
    let warning = format!(
        "{} reports an error on {}, which is shown until the service's next start: {}",
        row.name,
        runner.name,
        error.with_fix()
    );
    Some(cut(&warning, QUOTING_BYTES))
}

fn of_dns_service(facts: &Facts, resource: &Resource, row: &Row) -> Vec<String> {
    let name = &resource.children.service.name;
    let mut warnings = Vec::new();
    let ports: BTreeSet<_> = facts.spec.instances.iter().map(|listed| listed.port).collect();
    if ports.len() > 1 {
        warnings.push(format!(
            "the instances' ports differ, and a DNS name does not include a port. A client of Service {name} needs a \
             new port when the service moves"
        ));
    }
    if let Some(address) =
        facts.locate(row).and_then(|place| facts.spec.instance(place)).and_then(children::unpublishable)
    {
        warnings.push(format!(
            "Service {name} has no endpoint, because Kubernetes does not accept {address} as an endpoint"
        ));
    }
    warnings
}
