//! `YashanDatabase.spec.tenants`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{common::RetentionAction, scope::SCHEMA, units::*};

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Tenant {
    /// The limits apply to each of these namespaces separately. `*` means every namespace that no entry names, except
    /// this database's namespace.
    #[schemars(length(min = 1, max = 256), inner(pattern(r"^([*]|[a-z0-9]([-a-z0-9]*[a-z0-9])?)$")))]
    pub namespaces: Vec<String>,
    /// The maximum number of services. Retained, orphaned and deleted services count until they are dropped.
    #[schemars(range(min = 0, max = 32))]
    pub max_services: Option<i32>,
    /// The allowed schemas, written as in `scope.schemas`. Forbids `allTables`.
    #[schemars(length(min = 1, max = 1000), inner(pattern(SCHEMA)))]
    pub schemas: Option<Vec<String>>,
    /// The instance roles where services may run, whatever their placement.
    #[schemars(length(min = 1, max = 2))]
    pub roles: Option<Vec<TenantRole>>,
    /// The highest `parameters.parallelism` of each service.
    #[schemars(range(min = 1, max = 128))]
    pub max_parallelism: Option<i32>,
    /// The allowed values of `connectUser`. Each service must set that field.
    #[schemars(length(min = 1, max = 1000), inner(length(min = 1, max = 128)))]
    pub connect_users: Option<Vec<String>>,
    /// Limits for each service, even if suspended or retained. A service's own `retention` may only be stricter.
    pub retention: Option<TenantRetention>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
pub enum TenantRole {
    Primary,
    Standby,
}

#[skip_serializing_none]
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
    pub idle_timeout: Option<Span>,
    /// How much archive a service may hold. 200G means 200Gi.
    #[serde(default)]
    #[schemars(schema_with = "Size::schema_in_list")]
    pub max_archive_size: Option<Size>,
    /// The action at either limit. `Drop` loses the position permanently. Default: `Warn`.
    pub action: Option<RetentionAction>,
}

impl Tenant {
    /// For people: the limits, and how many services a namespace has, if that is known.
    pub fn describe(&self, services: Option<usize>) -> String {
        let plural = |one: bool| if one { "" } else { "s" };
        let mut parts = Vec::new();
        match (services, self.max_services) {
            (Some(used), Some(most)) => parts.push(format!("{used} of {most} services")),
            (Some(used), None) => parts.push(format!("has {used} service{}", plural(used == 1))),
            (None, Some(most)) => parts.push(format!("up to {most} service{}", plural(most == 1))),
            (None, None) => {}
        }
        if let Some(schemas) = &self.schemas {
            parts.push(format!("schemas {}", schemas.join(", ")));
        }
        if let Some(roles) = &self.roles {
            let roles: Vec<_> = roles.iter().map(TenantRole::to_string).collect();
            parts.push(format!("roles {}", roles.join(", ")));
        }
        if let Some(most) = self.max_parallelism {
            parts.push(format!("parallelism up to {most}"));
        }
        if let Some(users) = &self.connect_users {
            parts.push(format!("users {}", users.join(", ")));
        }
        if let Some(retention) = &self.retention {
            parts.push(retention.describe());
        }
        if parts.is_empty() { "no limits".into() } else { parts.join("; ") }
    }
}

impl TenantRetention {
    pub fn drops(&self) -> bool {
        self.action == Some(RetentionAction::Drop)
    }

    fn describe(&self) -> String {
        let mut limits = Vec::new();
        if let Some(timeout) = self.idle_timeout {
            limits.push(format!("{timeout} idle"));
        }
        if let Some(size) = self.max_archive_size {
            limits.push(format!("{size} held"));
        }
        format!("{} at {}", self.action.unwrap_or(RetentionAction::Warn), limits.join(" or "))
    }
}
