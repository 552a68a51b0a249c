//! A service's tables and schemas, and the lists in which they are given.

use std::collections::BTreeSet;

use crate::{Charset, Code, Config, Name, ObjectName, Point, Result};

pub(crate) const NAME_BYTES: usize = 64;
const LIST_LENGTH: usize = 4096;
const MAX_TABLES: usize = 1_000_000;
const MAX_SCHEMAS: usize = 10_000;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Scope {
    pub tables: BTreeSet<ObjectName>,
    pub schemas: BTreeSet<Name>,
}

impl Scope {
    pub fn is_empty(&self) -> bool {
        self.tables.is_empty() && self.schemas.is_empty()
    }

    pub(crate) fn lists(&self, table: &ObjectName) -> bool {
        self.schemas.contains(&table.owner) || self.tables.contains(table)
    }

    pub(crate) fn lists_in_any_case(&self, table: &ObjectName) -> bool {
        self.schemas.iter().any(|schema| schema.eq_ignore_ascii_case(&table.owner))
            || self.tables.iter().any(|entry| entry.equals_in_any_case(table))
    }

    /// Reads the two lists of ADD_TABLES or DROP_TABLES. A bare table is in the caller's schema.
    pub(crate) fn parse(tables: &str, schemas: &str, caller: &str, config: &Config) -> Result<Self> {
        let lower = config.mysql_reads(Point::MysqlEntriesLower);
        let stored = |name: &str| if lower { name.to_ascii_lowercase().into() } else { Name::from(name) };
        let mut scope = Self::default();
        for entry in entries(tables, config)? {
            scope.tables.insert(match &entry[..] {
                [name] => ObjectName { owner: stored(caller), name: stored(name) },
                [owner, name] => ObjectName { owner: stored(owner), name: stored(name) },
                _ => return Err(invalid("a table is written schema.table")),
            });
        }
        for entry in entries(schemas, config)? {
            let [schema] = &entry[..] else {
                return Err(invalid("a schema has one part"));
            };
            scope.schemas.insert(stored(schema));
        }
        Ok(scope)
    }

    pub(crate) fn check_room_for(&self, added: &Self) -> Result<()> {
        let tables = added.tables.iter().filter(|table| !self.tables.contains(table)).count();
        let schemas = added.schemas.difference(&self.schemas).count();
        if self.tables.len() + tables > MAX_TABLES || self.schemas.len() + schemas > MAX_SCHEMAS {
            return Err(Code::TOO_MANY.error("too many tables or schemas in the ystream server"));
        }
        Ok(())
    }

    pub(crate) fn add(&mut self, added: Self) {
        self.tables.extend(added.tables);
        self.schemas.extend(added.schemas);
    }

    /// Removes entries, and returns those that were there.
    pub(crate) fn remove(&mut self, mut removed: Self) -> Self {
        removed.tables.retain(|table| self.tables.remove(table));
        removed.schemas.retain(|schema| self.schemas.remove(schema));
        removed
    }
}

/// Reads one identifier that fills the text, such as `connect_user`.
pub(crate) fn parse_name(text: &str, charset: Charset) -> Result<Name> {
    match identifier(text, charset)? {
        (name, "") => Ok(name),
        _ => Err(invalid("expected one name")),
    }
}

/// Splits a list at its commas, and each entry at its dots.
fn entries(list: &str, config: &Config) -> Result<Vec<Vec<Name>>> {
    let in_characters = config.readings.has(Point::ListLimitInCharacters);
    let length = if in_characters { list.chars().count() } else { config.charset.length(list) };
    if length > LIST_LENGTH {
        return Err(invalid("a list is longer than 4096"));
    }
    let mut entries = Vec::new();
    if list.trim().is_empty() {
        return Ok(entries);
    }
    let (mut rest, mut parts) = (list, Vec::new());
    loop {
        let (name, after) = identifier(rest, config.charset)?;
        parts.push(name);
        let mut after = after.chars();
        match after.next() {
            Some('.') => {}
            Some(',') => entries.push(std::mem::take(&mut parts)),
            Some(other) => return Err(invalid(&format!("unexpected {other} in a list"))),
            None => {
                entries.push(parts);
                return Ok(entries);
            }
        }
        rest = after.as_str();
    }
}

/// The identifier at the front of the text, and what follows it.
fn identifier(text: &str, charset: Charset) -> Result<(Name, &str)> {
    let text = text.trim_start();
    let (name, rest) = match text.strip_prefix('"') {
        Some(quoted) => {
            let (name, rest) = quoted.split_once('"').ok_or_else(|| invalid("a quote is not closed"))?;
            (name.to_owned(), rest)
        }
        None => {
            let plain = |c: char| c.is_alphanumeric() || "_$#".contains(c);
            let (name, rest) = text.split_at(text.find(|c| !plain(c)).unwrap_or(text.len()));
            (name.to_ascii_uppercase(), rest)
        }
    };
    if name.is_empty() || charset.length(&name) > NAME_BYTES {
        return Err(invalid("a name has 1 to 64 bytes"));
    }
    Ok((name.into(), rest.trim_start()))
}

pub(crate) fn invalid(reason: &str) -> crate::Error {
    Code::INVALID_ARGUMENT.error(format!("invalid argument: {reason}"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Topology;

    #[test]
    fn quotes_keep_case_commas_and_dots() {
        let scope =
            Scope::parse(r#" sales.orders , "a,b"."c.d",t"#, "hr", "ME", &Config::new(Topology::Single)).unwrap();
        let tables = [("SALES", "ORDERS"), ("a,b", "c.d"), ("ME", "T")];
        assert_eq!(scope.tables, tables.map(|(owner, name)| ObjectName::new(owner, name)).into());
        assert_eq!(scope.schemas, ["HR".into()].into());
    }

    #[test]
    fn a_malformed_list_is_an_invalid_argument() {
        for list in ["a,", "a.b.c", "\"a", "a b", "a.*", "\"a\"\"b\"", &"x".repeat(65)] {
            let error = Scope::parse(list, "", "ME", &Config::new(Topology::Single)).unwrap_err();
            assert_eq!(error.code, Code::INVALID_ARGUMENT, "{list}");
        }
    }
}
