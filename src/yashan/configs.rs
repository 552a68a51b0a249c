//! The services' tables and parameters. A poll reads the short lists, and only counts the long ones.

use std::{collections::BTreeMap, sync::Arc};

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

#[derive(Default)]
struct List(Builder, Scope);

impl List {
    fn push(&mut self, schema: &str, table: &str) {
        if table.is_empty() {
            self.1.schemas.insert(Ident::stored(schema));
        } else {
            self.0.push(schema, table);
        }
    }

    fn finish(self) -> Scope {
        Scope { tables: self.0.finish(), ..self.1 }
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
    /// From the answers to the three queries above.
    pub fn new([short, sizes, parameters]: [Answer; 3]) -> Result<Self, DbError> {
        let (mut polled, mut lists) = (Self::default(), BTreeMap::<i64, List>::new());
        for [id, schema, table] in columns(short)? {
            lists.entry(integer(&id)?).or_default().push(&schema, &table);
        }
        for [id, size] in columns(sizes)? {
            polled.long.insert(integer(&id)?, integer(&size)?);
        }
        for (id, list) in lists {
            polled.long.remove(&id);
            polled.configs.entry(id).or_default().scope = list.finish();
        }
        for [id, name, value] in columns(parameters)? {
            let Some(parameter) = Parameter::ALL.into_iter().find(|parameter| parameter.name() == name) else {
                continue;
            };
            // An empty value was never set. A size may read `128M` or a byte count.
            if !value.is_empty() {
                let value = integer(&value)
                    .or_else(|_| value.parse().map(|Size(bytes)| bytes).map_err(|_| unexpected(&name, &value)))?;
                polled.configs.entry(integer(&id)?).or_default().parameters.insert(parameter, value);
            }
        }
        Ok(polled)
    }

    /// Gives every row its config, or else none. A long list is taken from `last` if that may be `trusted`,
    /// the list has kept its size, and the service was not seen to stop.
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
            let before =
                last.and_then(|last| last.same(row)).filter(|it| trusted(it) && (row.started() || !it.started()));
            let known = before.and_then(|it| Some((it.listed_at, &it.config.as_ref()?.scope)));
            let scope = &mut self.configs.entry(id).or_default().scope;
            if let Some((at, known)) = known.filter(|(_, known)| known.len() == *size) {
                (row.listed_at, *scope) = (at, known.clone());
                continue;
            }
            let mut list = List::default();
            let query = format!("SELECT \"SCHEMA\", TABLE_NAME FROM DBA_YSTREAM_TABLES WHERE SERVER_ID = {id}");
            if let Err(error) = source.scan(&query, |[schema, table]| list.push(&schema, &table)).await? {
                return Ok(Err(error));
            }
            *scope = list.finish();
        }
        for row in rows.values_mut() {
            row.config = Some(Arc::new(self.configs.get(&row.identity.server_id).cloned().unwrap_or_default()));
        }
        Ok(Ok(()))
    }
}
