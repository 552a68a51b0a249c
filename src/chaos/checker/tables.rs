//! Which tables a spec asks for, and whether it can have them.

use wildmatch::WildMatch;
use yasim_model::{Database, Delivery, Logging, Point, ServiceTruth, Status};

use crate::{
    api::{CheckName, Preflight, ServiceSpec},
    chaos::{
        heartbeat,
        tables::{TABLES, object},
    },
};

fn in_scope(spec: &ServiceSpec, table: &str) -> bool {
    let scope = &spec.scope;
    scope.all_tables
        || scope.tables.iter().any(|named| named.eq_ignore_ascii_case(table))
        || scope.schemas.iter().any(|schema| table.split('.').next() == Some(schema))
}

fn matches(pattern: &str, table: &str) -> bool {
    WildMatch::new_case_insensitive(pattern).matches(table)
}

pub fn wants(spec: &ServiceSpec, table: &str) -> bool {
    let any = |patterns: &[String]| patterns.iter().any(|pattern| matches(pattern, table));
    let passes_filter = match &spec.scope.client_filter {
        Some(filter) => (filter.include.is_empty() || any(&filter.include)) && !any(&filter.exclude),
        None => true,
    };
    in_scope(spec, table) && passes_filter
}

pub fn needs_whole_rows(spec: &ServiceSpec) -> bool {
    !spec.allow_findings.contains(&CheckName::KeyOnlyLogging)
}

/// Whether a service has something that a spec does not. One that never ran may still wait for its first list.
pub fn has_more(service: &ServiceTruth, spec: &ServiceSpec) -> bool {
    if spec.scope.all_tables {
        return false;
    }
    let scope = service.scope();
    if scope.is_empty() {
        return service.status != Status::Created;
    }
    let mut tables = scope.tables.iter().filter(|table| **table != heartbeat::table());
    let extra_table = tables.any(|table| spec.scope.tables.iter().all(|own| own.to_uppercase() != table.to_string()));
    let extra_schema = scope.schemas.iter().any(|schema| spec.scope.schemas.iter().all(|own| **own != **schema));
    extra_table || extra_schema
}

/// The true state of the tables at one moment.
#[derive(Clone)]
pub struct Tables {
    there: Vec<(&'static str, Delivery)>,
    /// Those that need the database's logging for whole rows.
    dependent: Vec<&'static str>,
    /// What a table would get that is made now.
    pub future: Delivery,
    /// The release has virtual columns, and no view shows them.
    pub unchecked: bool,
}

impl Tables {
    pub fn of(database: &Database) -> Self {
        let config = database.config();
        Self {
            there: TABLES.into_iter().filter_map(|table| Some((table, database.delivery(&object(table))?))).collect(),
            dependent: TABLES
                .into_iter()
                .filter(|table| database.own_logging(&object(table)) != Some(Logging::All))
                .collect(),
            future: database.delivery_by_default(),
            unchecked: config.readings.has(Point::NoVirtualColumn) && config.release.has_later_features(),
        }
    }

    pub fn delivery(&self, name: &str) -> Option<Delivery> {
        self.there.iter().find(|(table, _)| *table == name).map(|(_, delivery)| *delivery)
    }

    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        self.there.iter().map(|(table, _)| *table)
    }

    /// Those that do not deliver whole rows.
    pub fn spoiled(&self) -> impl Iterator<Item = &'static str> {
        self.there.iter().filter(|(_, delivery)| *delivery != Delivery::WholeRows).map(|(table, _)| *table)
    }

    /// The same tables, in a database that has lost its own logging since.
    pub fn with_logging_of(&self, later: &Self) -> Self {
        let mut tables = Self { future: later.future, ..self.clone() };
        for (table, delivery) in &mut tables.there {
            if self.dependent.contains(table) && later.future != Delivery::WholeRows && *delivery != Delivery::Nothing {
                *delivery = later.future;
            }
        }
        tables
    }

    /// Whether they are a reason to hold back a new service or an edit with this spec.
    pub fn block(&self, spec: &ServiceSpec) -> bool {
        let scope = &spec.scope;
        let refuses = |check| !spec.allow_findings.contains(&check);
        let there = || self.names().filter(|table| in_scope(spec, table));
        let spoiled = self.there.iter().filter(|(table, _)| wants(spec, table)).any(|(_, delivery)| match delivery {
            Delivery::Nothing => true,
            Delivery::KeyOnly => needs_whole_rows(spec),
            Delivery::WholeRows => false,
        });
        let missing = scope.tables.iter().any(|named| there().all(|table| !named.eq_ignore_ascii_case(table)))
            || scope.schemas.iter().any(|schema| there().all(|table| !table.starts_with(schema)));
        let filtered = scope.client_filter.as_ref().is_some_and(|filter| {
            filter.include.iter().any(|pattern| there().all(|table| !matches(pattern, table)))
                || there().all(|table| !wants(spec, table))
        });
        let future = match self.future {
            _ if !scope.all_tables && scope.schemas.is_empty() => false,
            Delivery::Nothing => refuses(CheckName::FutureTables),
            Delivery::KeyOnly => needs_whole_rows(spec),
            Delivery::WholeRows => false,
        };
        let unchecked = self.unchecked && refuses(CheckName::NotChecked);
        spec.preflight == Preflight::Enforce && (spoiled || missing || filtered || future || unchecked)
    }
}
