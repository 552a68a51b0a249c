//! The services' tables and parameters. A poll reads the short lists, and only counts the long ones.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::{
    call::Parameter,
    error::DbError,
    names::{Ident, ServerName},
    rows::{Answer, Source, columns, integer, unexpected},
    scope::Scope,
    tables::Builder,
    view::{Config, Row, View},
};
use crate::api::Size;

pub const SHORT_LISTS: &str = "SELECT SERVER_ID, \"SCHEMA\", TABLE_NAME FROM DBA_YSTREAM_TABLES WHERE SERVER_ID IN \
     (SELECT SERVER_ID FROM DBA_YSTREAM_TABLES GROUP BY SERVER_ID HAVING COUNT(*) <= 100)";
pub const SIZES: &str = "SELECT SERVER_ID, COUNT(*) FROM DBA_YSTREAM_TABLES GROUP BY SERVER_ID";
pub const PARAMETERS: &str = "SELECT SERVER_ID, PARAM_NAME, PARAM_VALUE FROM DBA_YSTREAM_PARAMETERS";

/// The answers to the three queries above.
pub struct Answers {
    pub short_lists: Answer,
    pub sizes: Answer,
    pub parameters: Answer,
}

#[derive(Default)]
struct ScopeBuilder {
    tables: Builder,
    schemas: BTreeSet<Ident>,
}

impl ScopeBuilder {
    /// A row with no table stands for its whole schema.
    fn push(&mut self, schema: &str, table: &str) {
        if table.is_empty() {
            self.schemas.insert(Ident::stored(schema));
        } else {
            self.tables.push(schema, table);
        }
    }

    fn finish(self) -> Scope {
        Scope { tables: self.tables.finish(), schemas: self.schemas }
    }
}

/// What a poll has said, by SERVER_ID.
#[derive(Default)]
pub struct Polled {
    configs: BTreeMap<i64, Config>,
    /// The sizes of the lists that did not come with it.
    long: BTreeMap<i64, usize>,
}

impl Polled {
    pub fn new(answers: Answers) -> Result<Self, DbError> {
        let mut short_lists = BTreeMap::<i64, ScopeBuilder>::new();
        for [id, schema, table] in columns(answers.short_lists)? {
            short_lists.entry(integer(&id)?).or_default().push(&schema, &table);
        }
        let mut polled = Self::default();
        for [id, size] in columns(answers.sizes)? {
            polled.long.insert(integer(&id)?, integer(&size)?);
        }
        for (id, list) in short_lists {
            polled.long.remove(&id);
            polled.configs.entry(id).or_default().scope = list.finish();
        }
        for [id, name, value] in columns(answers.parameters)? {
            // A parameter with an empty value was never set.
            if let Ok(parameter) = name.parse::<Parameter>()
                && !value.is_empty()
            {
                let value = parameter_value(&name, &value)?;
                polled.configs.entry(integer(&id)?).or_default().parameters.insert(parameter, value);
            }
        }
        Ok(polled)
    }

    /// Gives every row its config, or else none. It reads each long list that cannot be taken from `last`.
    /// The outer error means that the source is of no more use.
    pub async fn complete(
        mut self,
        source: &mut impl Source,
        rows: &mut BTreeMap<ServerName, Row>,
        last: Option<&View>,
        trusted: &impl Fn(&Row) -> bool,
    ) -> Result<Result<(), DbError>, DbError> {
        for row in rows.values_mut() {
            let id = row.identity.server_id;
            let Some(size) = self.long.get(&id) else { continue };
            let config = self.configs.entry(id).or_default();
            if let Some(before) = last.and_then(|last| last.same(row))
                && trusted(before)
                && let Some(scope) = unchanged_list(before, row, *size)
            {
                row.listed_at = before.listed_at;
                config.scope = scope.clone();
                continue;
            }
            let mut list = ScopeBuilder::default();
            let query = format!("SELECT \"SCHEMA\", TABLE_NAME FROM DBA_YSTREAM_TABLES WHERE SERVER_ID = {id}");
            if let Err(error) = source.scan(&query, |[schema, table]| list.push(&schema, &table)).await? {
                return Ok(Err(error));
            }
            config.scope = list.finish();
        }
        for row in rows.values_mut() {
            let mut config = self.configs.get(&row.identity.server_id).cloned().unwrap_or_default();
            let entries = std::mem::take(&mut config.scope);
            config.set_entries(entries, source.mode());
            row.config = Some(Arc::new(config));
        }
        Ok(Ok(()))
    }
}

/// The list that a service had before, if it has kept its size and the service was not seen to stop.
fn unchanged_list<'a>(before: &'a Row, now: &Row, size: usize) -> Option<&'a Scope> {
    let scope = before.config.as_ref()?.entries();
    let has_stopped = before.started() && !now.started();
    if scope.len() == size && !has_stopped { Some(scope) } else { None }
}

/// A size may read `128M` or a byte count.
fn parameter_value(name: &str, text: &str) -> Result<u64, DbError> {
    if let Ok(number) = integer(text) {
        return Ok(number);
    }
    let Size(bytes) = text.parse().map_err(|_| unexpected(name, &text))?;
    Ok(bytes)
}
