//! What a service captures.

use std::{collections::BTreeSet, fmt::Write};

use sha2::{Digest, Sha256};

use super::{
    names::{Ident, TableName},
    tables::{Hashed, Tables},
};

/// A list argument holds 4096, and whether that counts bytes or characters is not documented.
const LIST_BYTES: usize = 4095;

/// Linux takes at most 128 KiB in one environment variable.
const PLAIN_EXPRESSION_BYTES: usize = 100_000;

/// A service with no entries captures every table.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Scope {
    pub tables: Tables,
    pub schemas: BTreeSet<Ident>,
}

impl Scope {
    pub fn of_table(table: TableName) -> Self {
        Self { tables: [table].into(), ..Self::default() }
    }

    pub fn len(&self) -> usize {
        self.tables.len() + self.schemas.len()
    }

    pub fn is_empty(&self) -> bool {
        self.tables.is_empty() && self.schemas.is_empty()
    }

    pub fn plus(&self, other: &Self) -> Self {
        let mut both = self.clone();
        both.tables.extend(other.tables.iter());
        both.schemas.extend(other.schemas.iter().cloned());
        both
    }

    pub fn minus(&self, other: &Self) -> Self {
        Self { tables: self.tables.minus(&other.tables), schemas: &self.schemas - &other.schemas }
    }

    pub fn in_upper_case(&self) -> Self {
        Self { tables: self.tables.in_upper_case(), schemas: self.schemas.iter().map(Ident::in_upper_case).collect() }
    }

    /// Those of its entries that `other` would not capture.
    pub fn beyond(&self, other: &Self) -> Self {
        if other.is_empty() {
            return Self::default();
        }
        let rest = self.minus(other);
        Self { tables: rest.tables.within(|schema| !other.schemas.contains(schema)).collect(), ..rest }
    }

    pub fn names(&self) -> impl Iterator<Item = String> {
        let schemas = self.schemas.iter().map(|schema| format!("schema {schema}"));
        self.tables.iter().map(|name| name.to_string()).chain(schemas)
    }

    /// Each schema that it captures from, some of them twice.
    pub fn owners(&self) -> impl Iterator<Item = &Ident> {
        self.tables.schemas().chain(&self.schemas)
    }

    /// Whether it takes in this table.
    pub fn covers(&self, table: &TableName) -> bool {
        self.is_empty() || self.tables.contains(table) || self.schemas.contains(&table.schema)
    }

    /// Stored in the ledger, so it must give the same result in every release.
    pub fn digest(&self) -> String {
        let mut hash = self.tables.hashed(Hashed::Names, |hash| {
            for (schema, table) in self.tables.pairs() {
                hash_entry(hash, schema, table);
            }
        });
        for schema in &self.schemas {
            hash_entry(&mut hash, schema, "");
        }
        hash.finalize().iter().take(8).map(|byte| format!("{byte:02x}")).collect()
    }

    /// Parts that each fit one call.
    pub fn batches(&self) -> Vec<Self> {
        let mut tables = split(self.tables.iter()).into_iter().map(Tables::from_iter);
        let mut schemas = split(self.schemas.iter().cloned()).into_iter();
        let mut batches = Vec::new();
        loop {
            let batch = Self { tables: tables.next().unwrap_or_default(), schemas: schemas.next().unwrap_or_default() };
            if batch.is_empty() {
                return batches;
            }
            batches.push(batch);
        }
    }

    /// The scope as Debezium's `table.include.list`: regular expressions over `SCHEMA.TABLE`.
    pub fn include_list(&self) -> String {
        self.included_tables() + &self.included_schemas()
    }

    /// The SHA-256 of [`Self::include_list`], without making that again.
    pub fn include_hash(&self) -> [u8; 32] {
        let hash = self.tables.hashed(Hashed::IncludeList, |hash| hash.update(self.included_tables()));
        hash.chain_update(self.included_schemas()).finalize().into()
    }

    fn included_tables(&self) -> String {
        let tables: Vec<_> =
            self.tables.pairs().map(|(schema, table)| (escape(schema.as_str()), escape(table))).collect();
        let entries: Vec<_> = tables.iter().map(|(schema, table)| format!(r"{schema}\.{table}")).collect();
        if entries.iter().map(String::len).sum::<usize>() <= PLAIN_EXPRESSION_BYTES {
            return entries.join(",");
        }
        // A long list names each schema once.
        let mut groups = Vec::new();
        for group in tables.chunk_by(|(schema, _), (next_schema, _)| schema == next_schema) {
            let (schema, _) = &group[0];
            let names: Vec<_> = group.iter().map(|(_, table)| table.as_str()).collect();
            groups.push(format!(r"{schema}\.(?:{})", names.join("|")));
        }
        groups.join(",")
    }

    /// What follows the tables.
    fn included_schemas(&self) -> String {
        if self.is_empty() {
            return ".*".into();
        }
        let mut text = String::new();
        for schema in &self.schemas {
            if !self.tables.is_empty() || !text.is_empty() {
                text.push(',');
            }
            text += &format!(r"{}\..*", escape(schema.as_str()));
        }
        text
    }
}

/// No name has a double quote, so that sign keeps the names apart.
fn hash_entry(hash: &mut Sha256, schema: &Ident, table: &str) {
    for part in [schema.as_str(), "\"", table, "\""] {
        hash.update(part);
    }
}

/// Parts that each fit one list argument.
fn split<T: Ord + ToString>(items: impl Iterator<Item = T>) -> Vec<BTreeSet<T>> {
    let mut parts: Vec<BTreeSet<T>> = Vec::new();
    let mut room = 0;
    for item in items {
        let bytes = item.to_string().len() + ",".len();
        if bytes > room {
            parts.push(BTreeSet::new());
            room = LIST_BYTES;
        }
        room = room.saturating_sub(bytes);
        if let Some(part) = parts.last_mut() {
            part.insert(item);
        }
    }
    parts
}

/// Signs become `\xHH`: Debezium splits the list at commas and trims spaces before it sees a
/// regular expression, and its configuration expands `$`.
pub(super) fn escape(name: &str) -> String {
    let mut text = String::new();
    for c in name.chars() {
        if c.is_ascii() && !c.is_ascii_alphanumeric() && c != '_' {
            let _ = write!(text, r"\x{:02X}", u32::from(c));
        } else {
            text.push(c);
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use regex::Regex;

    use super::*;

    fn matches(scope: &Scope, name: &str) -> bool {
        let list = scope.include_list();
        list.split(',').any(|entry| Regex::new(&format!("^(?:{})$", entry.trim())).unwrap().is_match(name))
    }

    #[test]
    fn the_include_list_matches_the_scope_and_nothing_else() {
        let names = [("SALES", "ORDERS"), ("销售", "订单"), ("a b", "x,y.z "), ("A$", "(B#|*)")];
        let tables = names.iter().map(|(schema, table)| TableName::stored(schema, table)).collect();
        let scope = Scope { tables, schemas: [Ident::stored("HR")].into() };
        for (schema, table) in names.into_iter().chain([("HR", "ANY")]) {
            assert!(matches(&scope, &format!("{schema}.{table}")), "{schema}.{table}");
        }
        for other in ["SALES.ORDERS2", "SALESXORDERS", "a b.x,yQz ", "A$.B#", "HRX.ANY"] {
            assert!(!matches(&scope, other), "{other}");
        }
        let schemas = Scope { tables: Tables::default(), ..scope.clone() };
        assert_eq!([Scope::default().include_list(), schemas.include_list()], [".*", r"HR\..*"]);
        for scope in [Scope { schemas: BTreeSet::new(), ..scope.clone() }, scope, schemas, Scope::default()] {
            assert_eq!(scope.include_hash()[..], Sha256::digest(scope.include_list())[..]);
        }
    }

    #[test]
    fn ten_thousand_long_names_fit_the_calls_and_a_config_map() {
        let name = |n| TableName::stored(&"S".repeat(64), &format!("{}{n:05}", "订".repeat(19)));
        let scope = Scope { tables: (0..10_000).map(name).collect(), ..Scope::default() };
        let batches = scope.batches();
        assert_eq!(batches.iter().map(Scope::len).sum::<usize>(), 10_000);
        assert!(batches.iter().all(|batch| batch.names().collect::<Vec<_>>().join(",").len() < 4096));
        assert!(scope.include_list().len() < 1 << 20);
    }
}
