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
        let feed = |hash: &mut Sha256, schema: &Ident, table: &str| {
            [schema.as_str(), "\"", table, "\""].iter().for_each(|part| hash.update(part));
        };
        let mut hash = self
            .tables
            .hashed(Hashed::Names, |hash| self.tables.pairs().for_each(|(schema, it)| feed(hash, schema, it)));
        self.schemas.iter().for_each(|schema| feed(&mut hash, schema, ""));
        hash.finalize().iter().take(8).map(|byte| format!("{byte:02x}")).collect()
    }

    /// Parts that each fit one call.
    pub fn batches(&self) -> Vec<Self> {
        let mut tables = split(self.tables.iter()).into_iter().map(Tables::from_iter);
        let mut schemas = split(self.schemas.iter().cloned()).into_iter();
        std::iter::from_fn(|| {
            let tables = tables.next().unwrap_or_default();
            Some(Self { tables, schemas: schemas.next().unwrap_or_default() }).filter(|batch| !batch.is_empty())
        })
        .collect()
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
        let mut entries: Vec<_> = tables.iter().map(|(schema, table)| format!(r"{schema}\.{table}")).collect();
        if entries.iter().map(String::len).sum::<usize>() > PLAIN_EXPRESSION_BYTES {
            let group = |group: &[(String, String)]| {
                let names: Vec<_> = group.iter().map(|(_, table)| table.as_str()).collect();
                format!(r"{}\.(?:{})", group[0].0, names.join("|"))
            };
            entries = tables.chunk_by(|a, b| a.0 == b.0).map(group).collect();
        }
        entries.join(",")
    }

    /// What follows the tables.
    fn included_schemas(&self) -> String {
        let text: String = self.schemas.iter().map(|schema| format!(r",{}\..*", escape(schema.as_str()))).collect();
        if self.tables.is_empty() { text.get(1..).unwrap_or(".*").into() } else { text }
    }
}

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
    name.chars().fold(String::new(), |mut text, c| {
        if c.is_ascii() && !c.is_ascii_alphanumeric() && c != '_' {
            let _ = write!(text, r"\x{:02X}", u32::from(c));
        } else {
            text.push(c);
        }
        text
    })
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
