//! `YashanDatabase.spec.tenants`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{common::RetentionAction, scope::SCHEMA, units::*};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Tenant {
    /// The limits apply to each of these namespaces separately. `*` means every namespace that no entry names, except
    /// this database's namespace.
    #[schemars(length(min = 1, max = 256), inner(pattern(r"^([*]|[a-z0-9]([-a-z0-9]*[a-z0-9])?)$")))]
    pub namespaces: Vec<String>,
    /// The maximum number of services. Retained, orphaned and deleted services count until they are dropped.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0, max = 32))]
    pub max_services: Option<i32>,
    /// The allowed schemas, written as in `scope.schemas`. Forbids `allTables`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 1000), inner(pattern(SCHEMA)))]
    pub schemas: Option<Vec<String>>,
    /// The instance roles where services may run, whatever their placement.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 2))]
    pub roles: Option<Vec<TenantRole>>,
    /// The highest `parameters.parallelism` of each service.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 128))]
    pub max_parallelism: Option<i32>,
    /// The allowed values of `connectUser`. Each service must set that field.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 1000), inner(length(min = 1, max = 128)))]
    pub connect_users: Option<Vec<String>>,
    /// Limits for each service, even if suspended or retained. A service's own `retention` may only be stricter.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retention: Option<TenantRetention>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum TenantRole {
    Primary,
    Standby,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [
    {
        "rule": "!has(self.idleTimeout) || self.idleTimeout.matches('[1-9]')",
        "message": "idleTimeout must be above zero; omit it for no limit",
    },
    {
        "rule": "has(self.idleTimeout) || has(self.maxArchiveSize)",
        "message": "set idleTimeout, maxArchiveSize or both",
    },
]))]
pub struct TenantRetention {
    /// How long a service may be idle.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub idle_timeout: Option<Span>,
    /// How much archive a service may hold. 200G means 200Gi.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[serde(default)]
    #[schemars(schema_with = "Size::schema_in_list")]
    pub max_archive_size: Option<Size>,
    /// The action at either limit. `Drop` loses the position permanently. Default: `Warn`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub action: Option<RetentionAction>,
}

impl Tenant {
    /// For people: the limits, and how many services a namespace has, if that is known.
    pub fn describe(&self, services: Option<usize>) -> String {
        let count = match (services, self.max_services) {
            (Some(used), Some(most)) => Some(format!("{used} of {most} services")),
            (Some(used), None) => Some(format!("has {used} service{}", if used == 1 { "" } else { "s" })),
            (None, most) => most.map(|most| format!("up to {most} service{}", if most == 1 { "" } else { "s" })),
        };
        let list =
            |what: &str, names: &Option<Vec<String>>| names.as_ref().map(|it| format!("{what} {}", it.join(", ")));
        let roles = self.roles.as_ref().map(|roles| roles.iter().map(|it| format!("{it:?}")).collect());
        let retention = self.retention.map(|TenantRetention { idle_timeout, max_archive_size, action }| {
            let limits = idle_timeout.map(|it| format!("{it} idle")).into_iter();
            let limits: Vec<_> = limits.chain(max_archive_size.map(|it| format!("{it} held"))).collect();
            format!("{:?} at {}", action.unwrap_or(RetentionAction::Warn), limits.join(" or "))
        });
        let parallelism = self.max_parallelism.map(|most| format!("parallelism up to {most}"));
        let parts = [
            count,
            list("schemas", &self.schemas),
            list("roles", &roles),
            parallelism,
            list("users", &self.connect_users),
            retention,
        ];
        parts.into_iter().flatten().reduce(|all, part| format!("{all}; {part}")).unwrap_or("no limits".into())
    }
}
