//! The limits that a database sets for each namespace, and what is past them.

use std::collections::BTreeSet;

use super::{Facts, HeartbeatTable};
use crate::{
    api::{PlacementRole, Retention, RetentionAction, Tenant, TenantRetention, TenantRole},
    plan::{
        few::Few,
        ledger::{Admits, Claim, Service},
        resource::{ConnectUser, Resource},
        state::{Excess, ForbiddenRole},
    },
    yashan::{
        call::Parameter,
        names::Ident,
        scope::Scope,
        view::{Role, Row, Status},
    },
};

/// All that a spec has to change. An invalid one has other things to change first.
pub fn of_spec(tenant: &Tenant, resource: &Resource) -> Vec<Excess> {
    let Ok(wanted) = &resource.wanted else { return Vec::new() };
    let mut excesses = Vec::new();
    excesses.extend(schemas(tenant, &wanted.config.scope));
    excesses.extend(role(tenant, resource));
    let asked = resource.spec.parameters.parallelism;
    if let Some(most) = tenant.max_parallelism
        && asked > most
    {
        excesses.push(Excess::Parallelism { asked, most });
    }
    excesses.extend(connect_user(tenant, &wanted.user));
    excesses.extend(retention(&tenant.retention.unwrap_or_default(), &resource.spec.retention));
    excesses
}

/// What a service's own tables and parameters are past, as far as they can be read.
pub fn of_service(tenant: &Tenant, row: &Row, heartbeat: &HeartbeatTable) -> Vec<Excess> {
    let Some(config) = &row.config else { return Vec::new() };
    let mut excesses = Vec::new();
    if let Some(listed) = &tenant.schemas {
        excesses.extend(captured_schemas(names(listed), row, &config.scope, heartbeat));
    }
    let has = config.parameter(Parameter::Parallelism);
    if let Some(most) = tenant.max_parallelism
        && has > most.unsigned_abs().into()
    {
        excesses.push(Excess::HasParallelism { has, most });
    }
    excesses
}

fn captured_schemas(allowed: BTreeSet<Ident>, row: &Row, scope: &Scope, heartbeat: &HeartbeatTable) -> Option<Excess> {
    // A service that has never been started may be waiting for its first list.
    if scope.is_empty() && row.status != Status::Created {
        return Some(Excess::CapturesAll { allowed: allowed.into_iter().collect() });
    }
    let mut scope = scope.clone();
    for table in [&heartbeat.named, &heartbeat.captured].into_iter().flatten() {
        scope.tables.remove(table);
    }
    let others = outside(&scope, &allowed);
    if others.is_empty() { None } else { Some(Excess::Captures { others, allowed: allowed.into_iter().collect() }) }
}

fn outside(scope: &Scope, allowed: &BTreeSet<Ident>) -> Few<Ident> {
    let others: BTreeSet<_> = scope.owners().filter(|schema| !allowed.contains(*schema)).collect();
    others.into_iter().cloned().collect()
}

/// An entry that is no name allows nothing.
fn names(texts: &[String]) -> BTreeSet<Ident> {
    texts.iter().filter_map(|text| text.parse().ok()).collect()
}

fn schemas(tenant: &Tenant, scope: &Scope) -> Option<Excess> {
    let allowed = names(tenant.schemas.as_ref()?);
    if scope.is_empty() {
        return Some(Excess::AllTables { allowed: allowed.into_iter().collect() });
    }
    let others = outside(scope, &allowed);
    if others.is_empty() { None } else { Some(Excess::Schemas { others, allowed: allowed.into_iter().collect() }) }
}

fn only_role(tenant: &Tenant) -> Option<TenantRole> {
    let roles = tenant.roles.as_ref()?;
    roles.first().copied().filter(|first| roles.iter().all(|role| role == first))
}

/// Says so if no instance that a resource's `placement.role` fits can be allowed.
pub fn role(tenant: &Tenant, resource: &Resource) -> Option<Excess> {
    let placement = &resource.spec.placement;
    if placement.instance.is_some() {
        return None;
    }
    match (placement.role.unwrap_or_default(), only_role(tenant)?) {
        (asked @ PlacementRole::Primary, allowed @ TenantRole::Standby)
        | (asked @ PlacementRole::Standby, allowed @ TenantRole::Primary) => Some(Excess::Role { asked, allowed }),
        _ => None,
    }
}

/// Says so if a namespace's services may not run on an instance of this role.
pub fn forbids(tenant: &Tenant, instance: &str, role: Role) -> Option<ForbiddenRole> {
    let allowed = only_role(tenant)?;
    let role = if role == Role::Primary { TenantRole::Primary } else { TenantRole::Standby };
    (role != allowed).then(|| ForbiddenRole { instance: instance.into(), allowed })
}

fn connect_user(tenant: &Tenant, asked: &ConnectUser) -> Option<Excess> {
    let user = match asked {
        ConnectUser::Only(user) => Some(user.to_string()),
        ConnectUser::Anyone | ConnectUser::Unset => None,
    };
    let allowed = other_users(tenant, user.as_deref())?;
    Some(Excess::ConnectUser { asked: asked.clone(), allowed })
}

/// The same for the user that a service was created with, if that is known. No call changes it.
pub fn admitted_user(tenant: &Tenant, claim: &Claim) -> Option<Excess> {
    let admits = claim.admits.as_ref()?;
    let user = match admits {
        Admits::Only(user) => Some(user.as_str()),
        Admits::Anyone => None,
    };
    let allowed = other_users(tenant, user)?;
    Some(Excess::CreatedFor { admits: admits.clone(), allowed })
}

/// The users that a namespace may name, unless `user` is one of them.
fn other_users(tenant: &Tenant, user: Option<&str>) -> Option<Few<Ident>> {
    let allowed = names(tenant.connect_users.as_ref()?);
    if allowed.iter().any(|name| Some(name.to_string().as_str()) == user) {
        return None;
    }
    Some(allowed.into_iter().collect())
}

fn retention(limit: &TenantRetention, own: &Retention) -> Vec<Excess> {
    let mut excesses = Vec::new();
    if let (Some(asked), Some(most)) = (own.idle_timeout, limit.idle_timeout)
        && asked > most
    {
        excesses.push(Excess::IdleTimeout { asked, most });
    }
    if let (Some(asked), Some(most)) = (own.max_archive_size, limit.max_archive_size)
        && asked > most
    {
        excesses.push(Excess::ArchiveSize { asked, most });
    }
    if own.action == Some(RetentionAction::Warn) && limit.drops() {
        excesses.push(Excess::MilderAction);
    }
    excesses
}

impl<'w> Facts<'w> {
    /// What keeps a service from being started with the tables and parameters that it has. One that has run with
    /// these before may go on, so that a limit which comes later stops no stream.
    pub fn limits_against_start(&self, row: &Row) -> Vec<Excess> {
        let Some(tenant) = self.ownership(row).limits else { return Vec::new() };
        let ran_with = self.ledger.service(row).and_then(|record| record.ran_with.clone());
        if ran_with == row.config.as_deref().map(Service::digest_of) {
            return Vec::new();
        }
        of_service(tenant, row, &self.heartbeat)
    }

    /// The services that count toward a namespace's `maxServices`, the oldest first.
    pub fn services_of(&self, namespace: &str) -> Vec<&'w Row> {
        let is_theirs = |row: &&Row| self.ledger.claim(row).is_some_and(|claim| claim.owner.namespace == namespace);
        let mut rows: Vec<_> = self.rows().filter(is_theirs).collect();
        rows.sort_by_key(|row| (&row.identity.create_time, row.identity.server_id));
        rows
    }
}
