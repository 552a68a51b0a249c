//! What a reading of the dictionary adds in mysql mode.

use std::mem::take;

use super::{Columns, Dictionary, Owners, Part, queries};
use crate::yashan::{
    error::DbError,
    names::Ident,
    rows::Source,
    spelling::Spellings,
    tables::{Builder, Tables},
};

#[derive(Clone, Debug)]
pub struct Mysql {
    pub spellings: Spellings,
    pub auto_increment: Part<AutoIncrement>,
}

#[derive(Clone, Debug)]
pub struct AutoIncrement {
    /// The tables that have such a column.
    pub tables: Tables,
    /// All that the view shows. It may hide those that the user cannot read.
    pub shown: Tables,
}

/// The outer error means that the source is of no more use.
pub(super) async fn auto_increment(source: &mut impl Source, owners: &Owners) -> Result<Part<AutoIncrement>, DbError> {
    let mut tables = Builder::default();
    let mut shown = Builder::default();
    let each = |[schema, table, next_value]: [String; 3]| {
        let (schema, table) = (schema.to_ascii_uppercase(), table.to_ascii_uppercase());
        shown.push(&schema, &table);
        if !next_value.is_empty() {
            tables.push(&schema, &table);
        }
    };
    match source.scan(&queries::auto_increment(owners), each).await? {
        Ok(_) => Ok(Ok(AutoIncrement { tables: tables.finish(), shown: shown.finish() })),
        Err(error) if error.is_transient() => Err(error),
        Err(error) => Ok(Err(error)),
    }
}

/// Puts the name of every schema and table into upper case, and keeps their spellings.
pub(super) fn fold(dictionary: &mut Dictionary, auto_increment: Part<AutoIncrement>) {
    let listed = dictionary.tables.as_ref().map(|catalogue| catalogue.names.clone()).unwrap_or_default();
    dictionary.mysql = Some(Mysql { spellings: Spellings::new(listed), auto_increment });

    let mut sets = Vec::new();
    if let Ok(catalogue) = &mut dictionary.tables {
        sets.push(&mut catalogue.names);
        sets.extend(catalogue.types.values_mut());
    }
    if let Ok(logged) = &mut dictionary.logged {
        sets.extend([&mut logged.all, &mut logged.keys]);
    }
    sets.extend(&mut dictionary.auxiliary);
    sets.extend(&mut dictionary.nologging);
    sets.extend(&mut dictionary.encrypted);
    sets.extend(&mut dictionary.encrypted_columns);
    for tables in sets {
        *tables = tables.in_upper_case();
    }

    let columns =
        [&mut dictionary.identity_columns, &mut dictionary.virtual_columns, &mut dictionary.dictionary_columns];
    for columns in columns.into_iter().flatten() {
        *columns =
            take(columns).into_iter().map(|(table, column)| (table.in_upper_case(), column)).collect::<Columns>();
    }
    if let Ok(users) = &mut dictionary.system_users {
        *users = users.iter().map(Ident::in_upper_case).collect();
    }
}
