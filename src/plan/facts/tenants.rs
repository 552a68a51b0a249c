//! The limits that a database sets for each namespace, and which specs are past them.

use std::collections::{BTreeMap, BTreeSet};

use super::{base::Facts, instance::Instance};
use crate::{
    api::{DatabaseSpec, Key, PlacementRole, Retention, RetentionAction, Tenant, TenantRetention, TenantRole},
    plan::{
        ledger::{Admits, Claim},
        resource::{ConnectUser, Resource, Wanted},
        state::{Reason, State},
        text::few,
        world::World,
    },
    yashan::{names::Ident, view::Row},
};

impl<'w> Facts<'w> {
    pub fn tenant(&self, owner: &Key) -> Option<&'w Tenant> {
        self.spec.tenant(&self.world.key, &owner.namespace)
    }

    /// What a spec asks for, if that is valid and within the limits. Otherwise a service that exists stays as it is.
    pub fn wanted<'r>(&self, resource: &'r Resource) -> Result<&'r Wanted, State> {
        let wanted = resource.wanted.as_ref().map_err(|why| Reason::InvalidSpec.stalled(why))?;
        self.excesses.get(resource.key()).map_or(Ok(wanted), |what| Err(self.past_limit(resource, what)))
    }

    /// `what` says what is asked for, and which limit that is past.
    pub fn past_limit(&self, resource: &Resource, what: &str) -> State {
        let (namespace, database) = (&resource.key().namespace, &self.world.key);
        Reason::LimitExceeded.stalled(format!(
            "{what}. The owner of YashanDatabase {database} sets the limits for namespace {namespace}, in spec.tenants"
        ))
    }

    /// Why a namespace's services may not run on an instance, if that is so.
    pub fn forbidden(&self, owner: &Key, instance: Instance) -> Option<String> {
        let (role, is) =
            if instance.is_primary() { (TenantRole::Primary, "primary") } else { (TenantRole::Standby, "a standby") };
        let only = only_role(self.tenant(owner)?).filter(|only| *only != role)?;
        Some(format!("{} is {is}, but the tenant limit for roles allows only {only:?}", instance.name))
    }

    /// The services that count toward a namespace's `maxServices`, the oldest first.
    pub fn services_of(&self, namespace: &str) -> Vec<&'w Row> {
        let mut rows: Vec<_> = self
            .rows()
            .filter(|row| self.ledger.claim(row).is_some_and(|it| it.owner.namespace == namespace))
            .collect();
        rows.sort_by_key(|row| (&row.identity.create_time, row.identity.server_id));
        rows
    }
}

fn only_role(tenant: &Tenant) -> Option<TenantRole> {
    let roles = tenant.roles.as_ref()?;
    roles.first().copied().filter(|first| roles.iter().all(|role| role == first))
}

/// Why no instance that a resource's `placement.role` fits can be allowed, if that is so.
pub fn misplaced(tenant: &Tenant, resource: &Resource) -> Option<String> {
    let placement = Some(&resource.spec.placement).filter(|it| it.instance.is_none())?;
    let (role, only) = (placement.role.unwrap_or_default(), only_role(tenant)?);
    matches!(
        (role, only),
        (PlacementRole::Primary, TenantRole::Standby) | (PlacementRole::Standby, TenantRole::Primary)
    )
    .then(|| format!("placement.role is {role:?}, but the tenant limit for roles allows only {only:?}"))
}

/// For each resource whose spec is past its limits: all that it has to change.
pub(super) fn excesses<'w>(world: &'w World, spec: &DatabaseSpec) -> BTreeMap<&'w Key, String> {
    let of = |resource: &'w Resource| {
        let (tenant, wanted) = (spec.tenant(&world.key, &resource.key().namespace)?, resource.wanted.as_ref().ok()?);
        let asked = resource.spec.parameters.parallelism;
        let threads = tenant.max_parallelism.filter(|most| asked > *most);
        let threads = threads
            .map(|most| format!("parameters.parallelism is {asked}, but the tenant limit maxParallelism is {most}"));
        let all = [schemas(tenant, wanted), misplaced(tenant, resource), threads, user(tenant, wanted)];
        let all = all.into_iter().chain(laxer(&tenant.retention.unwrap_or_default(), &resource.spec.retention));
        Some((resource.key(), all.flatten().reduce(|all, one| format!("{all}; {one}"))?))
    };
    world.admitted().filter_map(of).collect()
}

/// An entry that is no name allows nothing.
fn names(texts: &[String]) -> BTreeSet<Ident> {
    texts.iter().filter_map(|text| text.parse().ok()).collect()
}

fn schemas(tenant: &Tenant, wanted: &Wanted) -> Option<String> {
    let (listed, scope) = (tenant.schemas.as_ref()?, &wanted.config.scope);
    let allowed = names(listed);
    let others: BTreeSet<_> = scope.owners().filter(|schema| !allowed.contains(*schema)).collect();
    let what = if scope.is_empty() { "allTables".into() } else { format!("schema {}", few(others.iter(), ", ")) };
    (scope.is_empty() || !others.is_empty())
        .then(|| format!("scope has {what}, but the tenant limit for schemas allows only {}", few(&allowed, ", ")))
}

fn user(tenant: &Tenant, wanted: &Wanted) -> Option<String> {
    let user = match &wanted.user {
        ConnectUser::Only(user) => user.to_string(),
        ConnectUser::Anyone => "*".into(),
        ConnectUser::Unset => "not set".into(),
    };
    let limit = other_users(tenant, Some(&user))?;
    Some(format!("connectUser is {user}, but {limit}"))
}

/// The same for the user that a service was created with, if that is known. No call changes it.
pub fn admitted_user(tenant: &Tenant, row: &Row, claim: &Claim) -> Option<String> {
    let user = match claim.admits.as_ref()? {
        Admits::Only(user) => Some(user.as_str()),
        Admits::Anyone => None,
    };
    let limit = other_users(tenant, user)?;
    Some(format!("{} was created for {}, but {limit}", row.name, user.unwrap_or("any user")))
}

fn other_users(tenant: &Tenant, user: Option<&str>) -> Option<String> {
    let allowed = names(tenant.connect_users.as_ref()?);
    let refused = allowed.iter().all(|it| Some(it.to_string().as_str()) != user);
    refused.then(|| format!("the tenant limit connectUsers requires one of {}", few(&allowed, ", ")))
}

fn laxer(limit: &TenantRetention, own: &Retention) -> [Option<String>; 3] {
    fn above<T: PartialOrd + std::fmt::Display>(field: &str, own: Option<T>, limit: Option<T>) -> Option<String> {
        let (own, limit) = own.zip(limit).filter(|(own, limit)| own > limit)?;
        Some(format!("retention.{field} is {own}, but the tenant limit is {limit}"))
    }
    let milder = (own.action, limit.action) == (Some(RetentionAction::Warn), Some(RetentionAction::Drop));
    [
        above("idleTimeout", own.idle_timeout, limit.idle_timeout),
        above("maxArchiveSize", own.max_archive_size, limit.max_archive_size),
        milder.then(|| "retention.action is Warn, but the tenant limit is Drop".into()),
    ]
}

/// What in `spec.tenants` does not do what it seems to.
pub fn warnings(facts: &Facts) -> Vec<String> {
    let (mut warnings, mut named) = (Vec::new(), BTreeSet::new());
    for (index, tenant) in facts.spec.tenants.iter().enumerate() {
        let texts = tenant.schemas.iter().chain(&tenant.connect_users).flatten();
        let fault = texts.filter_map(|text| text.parse::<Ident>().err()).next();
        warnings.extend(fault.map(|why| format!("tenants[{index}] has an entry that allows nothing: {why}")));
        let again: BTreeSet<_> = tenant.namespaces.iter().filter(|it| named.contains(it)).collect();
        if !again.is_empty() {
            warnings.push(format!(
                "tenants[{index}] is ignored for {}, because an earlier entry has the same namespace; merge the two \
                 entries",
                few(again, ", ")
            ));
        }
        named.extend(&tenant.namespaces);
        // One that was taken off the list keeps its entry for as long as it has services.
        let unknown = |name: &&String| {
            let has_claims = facts.ledger.claims.values().any(|claim| claim.owner.namespace == **name);
            *name != "*" && !facts.spec.allows(&facts.world.key, name) && !has_claims
        };
        let unknown: BTreeSet<_> = tenant.namespaces.iter().filter(unknown).collect();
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
