//! Names in mysql mode, where schemas and tables match without regard to case.
//!
//! The operator holds such names in upper case, so that it can compare them as in yashan mode. Whether the package and
//! yashan syntax ignore case too is not documented, so each name goes back to the database in the dictionary's spelling.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    names::{Ident, TableName},
    scope::Scope,
    tables::Tables,
};

/// How the dictionary spells its tables.
#[derive(Clone, Debug, Default)]
pub struct Spellings {
    listed: Tables,
    /// Those that are neither in upper case nor in lower case, by their names in upper case.
    mixed: BTreeMap<TableName, Vec<TableName>>,
    /// By their names in upper case.
    schemas: BTreeMap<Ident, Vec<Ident>>,
}

impl Spellings {
    pub fn new(listed: Tables) -> Self {
        let mut mixed = BTreeMap::<_, Vec<_>>::new();
        for name in listed.iter() {
            let upper = name.in_upper_case();
            if name != upper && name != name.in_lower_case() {
                mixed.entry(upper).or_default().push(name);
            }
        }
        let mut schemas = BTreeMap::<_, Vec<_>>::new();
        for schema in listed.schemas() {
            schemas.entry(schema.in_upper_case()).or_default().push(schema.clone());
        }
        Self { listed, mixed, schemas }
    }

    /// None, if the table does not exist.
    pub fn of_table(&self, name: &TableName) -> Vec<TableName> {
        let mut found = vec![name.in_lower_case(), name.clone()];
        found.dedup();
        found.retain(|spelled| self.listed.contains(spelled));
        found.extend(self.mixed.get(name).into_iter().flatten().cloned());
        found
    }

    /// None, if the schema has no table.
    pub fn of_schema(&self, schema: &Ident) -> Vec<Ident> {
        self.schemas.get(&schema.in_upper_case()).cloned().unwrap_or_default()
    }

    /// The entries that make a service capture this scope. A name that is yet to be created gets both cases.
    pub fn entries(&self, scope: &Scope) -> Scope {
        let mut tables = Vec::new();
        for name in scope.tables.iter() {
            let found = self.of_table(&name);
            tables.extend(if found.is_empty() { vec![name.in_lower_case(), name] } else { found });
        }
        let mut schemas = BTreeSet::new();
        for schema in &scope.schemas {
            let found = self.of_schema(schema);
            schemas.extend(if found.is_empty() { vec![schema.in_lower_case(), schema.clone()] } else { found });
        }
        Scope { tables: tables.into_iter().collect(), schemas }
    }

    /// The dictionary's spelling of each table and schema that these entries have only in another case.
    pub fn missed_by(&self, entries: &Scope) -> Scope {
        let meant = entries.in_upper_case();
        let tables = meant.tables.iter().flat_map(|name| self.of_table(&name));
        let schemas = meant.schemas.iter().flat_map(|schema| self.of_schema(schema));
        Scope { tables: tables.collect(), schemas: schemas.collect() }.beyond(entries)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scope(tables: &[&str], schemas: &[&str]) -> Scope {
        let tables = tables.iter().map(|name| name.parse().unwrap()).collect();
        Scope { tables, schemas: schemas.iter().map(|name| name.parse().unwrap()).collect() }
    }

    fn spellings() -> Spellings {
        Spellings::new(scope(&[r#""a"."low""#, "B.UP", r#""a"."Mixed""#, r#""订"."单""#], &[]).tables)
    }

    #[test]
    fn an_entry_has_the_dictionarys_spelling_or_else_both() {
        assert_eq!(
            spellings().entries(&scope(&["A.LOW", "B.UP", "A.MIXED", "订.单", "A.NEW"], &["A", "B", "C"])),
            scope(
                &[r#""a"."low""#, "B.UP", r#""a"."Mixed""#, "订.单", "A.NEW", r#""a"."new""#],
                &[r#""a""#, "B", "C", r#""c""#]
            )
        );
    }

    #[test]
    fn only_what_no_entry_spells_as_the_dictionary_does_is_missed() {
        let entries = scope(&["A.LOW", "B.UP", "A.MIXED", r#""a"."Mixed""#, "A.NEW"], &[r#""b""#]);
        assert_eq!(spellings().missed_by(&entries), scope(&[r#""a"."low""#], &["B"]));
    }
}
