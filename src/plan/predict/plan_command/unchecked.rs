//! What a change depends on, and a plan cannot check.

use std::collections::BTreeSet;

use super::comparison::Comparison;
use crate::{
    api::{Database, Kind},
    plan::{
        predict::{course::Course, stored::Content},
        resource::{Part, Resource},
        step::StepKind,
    },
    yashan::call::Procedure,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
pub enum Unchecked {
    #[strum(to_string = "what is deleted, because --prune is not given")]
    Deletions,
    #[strum(to_string = "whether the new tables exist and can be captured, which ystream-operator check tells")]
    Tables,
    #[strum(to_string = "what the clientFilter matches")]
    Filter,
    #[strum(to_string = "whether the startScn is valid")]
    StartScn,
    #[strum(to_string = "whether the new host reaches the same database")]
    Host,
    #[strum(to_string = "whether the database's Secrets work")]
    Login,
    #[strum(to_string = "whether the new capture pod is admitted, starts and can log in")]
    Pod,
    #[strum(to_string = "whether the connector exists and fits its service")]
    Connector,
    #[strum(to_string = "what your admission policies and webhooks do, because you may not make a dry run")]
    Admission,
    #[strum(to_string = "what was changed manually since the operator's last poll")]
    ManualChanges,
}

pub fn of_service(old: Option<&Resource>, new: &Resource, course: &Course) -> BTreeSet<Unchecked> {
    let creates = course.has_call(Procedure::Create);
    let has_new_scope = old.is_none_or(|old| old.spec.scope != new.spec.scope);
    let has_new_connector = old.is_none_or(|old| old.spec.connector != new.spec.connector);
    let conditions = [
        (Unchecked::Tables, creates || course.has_call(Procedure::AddTables)),
        (Unchecked::Filter, has_new_scope && new.spec.scope.client_filter.is_some()),
        (Unchecked::StartScn, creates && new.spec.start_scn.is_some()),
        (Unchecked::Pod, course.has(StepKind::Write(Kind::Pod))),
        (Unchecked::Connector, has_new_connector && new.spec.connector.is_some()),
        (Unchecked::ManualChanges, course.take_over.is_some() || (!creates && course.calls().next().is_some())),
    ];
    those_that_apply(conditions)
}

pub fn of_database(comparison: &Comparison, new: &Database) -> BTreeSet<Unchecked> {
    let Some(old) = &comparison.stored.database else { return [Unchecked::Login].into() };
    let is_known = |address: String| old.spec.instances.iter().any(|instance| instance.address() == address);
    let is_edited = |name: &str| {
        let secret = Part { kind: Kind::Secret, object: new.meta.key().sibling(name), key: None };
        comparison.change.surroundings.content(&secret) != Content::Same
    };
    let has_new_login = old.spec.credentials_secret != new.spec.credentials_secret
        || old.spec.ca_secret != new.spec.ca_secret
        || is_edited(&new.spec.credentials_secret.name)
        || new.spec.ca_secret.as_ref().is_some_and(|ca| is_edited(&ca.name));
    let has_new_host = !new.spec.instances.iter().all(|instance| is_known(instance.address()));
    those_that_apply([(Unchecked::Host, has_new_host), (Unchecked::Login, has_new_login)])
}

fn those_that_apply(conditions: impl IntoIterator<Item = (Unchecked, bool)>) -> BTreeSet<Unchecked> {
    conditions.into_iter().filter(|(_, applies)| *applies).map(|(unchecked, _)| unchecked).collect()
}
