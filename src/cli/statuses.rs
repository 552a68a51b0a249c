//! Questions about a status that several commands ask.

use crate::{
    api::{Condition, Database, Key, ListedService, Maintenance, Meta, Phase, condition},
    plan::state::Reason,
};

/// Why a status does not describe its spec. `observed` is its `observedGeneration`.
pub fn outdated(meta: &Meta, observed: i64) -> Option<&'static str> {
    if observed <= 0 {
        Some("no operator has seen it yet; if this continues, check that an operator runs and watches this namespace")
    } else if observed < meta.generation {
        Some("its status is older than its spec; if this continues, check that the operator runs")
    } else {
        None
    }
}

pub fn is_true(conditions: &[Condition], type_: &str) -> bool {
    condition(conditions, type_).is_some_and(|it| it.status == "True")
}

pub fn has_reason(conditions: &[Condition], type_: &str, reason: Reason) -> bool {
    condition(conditions, type_).is_some_and(|it| it.reason == reason.name())
}

/// The condition `Ready`, if it is there and is not true.
pub fn not_ready(conditions: &[Condition]) -> Option<&Condition> {
    condition(conditions, "Ready").filter(|ready| ready.status != "True")
}

/// As a line for a person.
pub fn reason_and_message(condition: &Condition) -> String {
    format!("{}: {}", condition.reason, condition.message)
}

pub fn is_over(maintenance: &Maintenance) -> bool {
    matches!(maintenance.status.phase, Some(Phase::Completed | Phase::Failed))
}

/// The YStreamService that declares a service, or that last did.
pub fn owner_key(service: &ListedService) -> Option<Key> {
    let (namespace, name) = service.owner.as_ref()?.split_once('/')?;
    Some(Key::new(namespace, name))
}

/// The room for held archives. The spec comes first, since the status has an edit only with its next figures.
pub fn capacity_bytes(database: &Database) -> Option<i64> {
    match database.spec.archive_capacity {
        Some(given) => Some(given.0.try_into().unwrap_or(i64::MAX)),
        None => database.status.archives.as_ref()?.capacity_bytes,
    }
}
