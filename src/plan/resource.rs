//! A YStreamService, with its names worked out and its text parsed.

use std::str::FromStr;

use super::names::Names;
use crate::{
    api::{Key, Meta, Object, ServiceSpec, ServiceStatus, Size},
    yashan::{
        call::Parameter,
        names::{Ident, Scn, ServerName},
        scope::Scope,
        view::Config,
    },
};

#[derive(Clone, Debug)]
pub struct Resource {
    pub meta: Meta,
    pub spec: ServiceSpec,
    pub status: ServiceStatus,
    pub database: Key,
    pub name: ServerName,
    pub children: Names,
    /// An error here leaves a service that already runs as it is.
    pub wanted: Result<Wanted, String>,
}

#[derive(Clone, Debug)]
pub struct Wanted {
    /// An empty scope is `allTables`.
    pub config: Config,
    pub user: Option<Ident>,
    pub start_scn: Option<Scn>,
}

impl Resource {
    pub fn new(Object { meta, spec, status }: Object<ServiceSpec, ServiceStatus>) -> Self {
        let key = meta.key();
        let namespace = spec.database_ref.namespace.as_ref().unwrap_or(&key.namespace);
        Self {
            database: Key::new(namespace, &spec.database_ref.name),
            name: spec.server_name.clone().map_or_else(|| Names::default_server(key), ServerName),
            children: Names::of(key),
            wanted: wanted(&spec),
            meta,
            spec,
            status,
        }
    }

    pub fn key(&self) -> &Key {
        self.meta.key()
    }

    /// The value of `spec.incarnation` that starts over after this one.
    pub fn incarnation_after(incarnation: i64) -> i128 {
        i128::from(incarnation) + 1
    }

    pub fn capture_secret(&self) -> Option<Key> {
        self.spec.capture.as_ref().map(|capture| self.key().sibling(&capture.credentials_secret.name))
    }
}

fn wanted(spec: &ServiceSpec) -> Result<Wanted, String> {
    fn parse<T: FromStr<Err = String>>(field: &str, text: &str) -> Result<T, String> {
        text.parse().map_err(|error| format!("{field}: {error}"))
    }
    let scope = Scope {
        tables: spec.scope.tables.iter().map(|text| parse("scope.tables", text)).collect::<Result<_, _>>()?,
        schemas: spec.scope.schemas.iter().map(|text| parse("scope.schemas", text)).collect::<Result<_, _>>()?,
    };
    // The CRD refuses this too. It is checked again because an empty list would capture everything.
    if scope.is_empty() != spec.scope.all_tables {
        return Err("scope needs either tables and schemas, or allTables: true".into());
    }
    let spill = spec.parameters.txn_lcr_spill_threshold;
    if !(Size(32 << 10)..=Size(1 << 40)).contains(&spill) {
        return Err(format!("parameters.txnLcrSpillThreshold is {}; give a size from 32K to 1T", spill.exact()));
    }
    let parameters = Parameter::ALL.map(|parameter| (parameter, parameter.of(&spec.parameters))).into();
    Ok(Wanted {
        config: Config { scope, parameters },
        user: spec.connect_user.as_ref().map(|text| parse("connectUser", text)).transpose()?,
        start_scn: spec.start_scn.as_ref().map(|text| parse("startScn", text)).transpose()?,
    })
}
