//! Which tables a connector's `table.include.list` takes. It drops the rows of all others, and moves past them.

use std::collections::BTreeSet;

use regex::{Regex, RegexBuilder};
use sha2::{Digest, Sha256};

use crate::yashan::{filter::Filter, scope::Scope};

/// More expressions than this are not judged, so that no list is costly. Plain names do not count.
const EXPRESSION_BYTES: usize = 16 << 10;
/// A list that takes these names is taken to have a whole schema.
const ANY_NAME: [&str; 2] = ["A", "z9_$# é"];

#[derive(Debug)]
pub struct TableList {
    /// The SHA-256 of its text.
    pub hash: [u8; 32],
    /// `None` if the operator cannot tell what it takes.
    entries: Option<Entries>,
}

#[derive(Debug)]
struct Entries {
    /// In upper case, because Debezium ignores case.
    names: BTreeSet<String>,
    expressions: Regex,
}

impl TableList {
    /// With no list, a connector takes every table.
    pub fn new(text: Option<&str>) -> Self {
        Self { hash: Sha256::digest(text.unwrap_or_default()).into(), entries: Entries::parse(text.unwrap_or(".*")) }
    }

    /// The tables and schemas that a client is to read, and that this list lacks. `None` if that is not known.
    pub fn lacking(&self, scope: &Scope, filter: &Filter) -> Option<BTreeSet<String>> {
        let entries = self.entries.as_ref()?;
        let takes_all_of = |schema: &str| ANY_NAME.iter().all(|table| entries.take(schema, table));
        let mut lacking = BTreeSet::new();
        for table in scope.tables.iter() {
            if filter.admits(&table) && !entries.take(table.schema.as_str(), table.table.as_str()) {
                lacking.insert(table.to_string());
            }
        }
        let mut whole: Vec<_> = scope
            .schemas
            .iter()
            .filter(|schema| !takes_all_of(schema.as_str()))
            .map(|schema| format!("{schema}.*"))
            .collect();
        if scope.is_empty() && !ANY_NAME.into_iter().all(takes_all_of) {
            whole.push("*.*".into());
        }
        // The list may take just that part of a schema which the filter does.
        if !whole.is_empty() && !filter.is_empty() {
            return None;
        }
        lacking.extend(whole);
        Some(lacking)
    }
}

impl Entries {
    fn parse(text: &str) -> Option<Self> {
        // A config provider gives it, or it has a comma that separates nothing.
        if text.contains("${") || text.contains(r"\,") {
            return None;
        }
        let mut names = BTreeSet::new();
        let mut expressions = Vec::new();
        for entry in text.split(',').map(str::trim) {
            let name = entry.replace(r"\.", ".");
            // The one dot of a name may be left unescaped. Any other is a wildcard.
            let is_plain = |part: &str| part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_#".contains(&byte));
            if name.split_once('.').is_some_and(|(schema, table)| is_plain(schema) && is_plain(table)) {
                names.insert(name.to_ascii_uppercase());
            } else {
                expressions.push(format!("(?:{entry})"));
            }
        }
        let any = format!("^(?:{})$", expressions.join("|"));
        if any.len() > EXPRESSION_BYTES {
            return None;
        }
        Some(Self { names, expressions: RegexBuilder::new(&any).case_insensitive(true).build().ok()? })
    }

    fn take(&self, schema: &str, table: &str) -> bool {
        let name = format!("{schema}.{table}");
        self.names.contains(&name.to_ascii_uppercase()) || self.expressions.is_match(&name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lacking(list: Option<&str>, scope: &Scope) -> Option<String> {
        Some(Vec::from_iter(TableList::new(list).lacking(scope, &Filter::default())?).join(" "))
    }

    #[test]
    fn a_list_is_read_as_people_write_it() {
        let tables = ["SALES.ORDERS", "SALES.A$B"].map(|name| name.parse().unwrap());
        let scope = Scope { tables: tables.into(), schemas: ["HR".parse().unwrap()].into() };
        let cases = [
            (None, Some("")),
            (Some(&*scope.include_list()), Some("")),
            (Some(r"sales.orders , SALES.A\$B,hr.*"), Some("")),
            (Some(r"(SALES|HR)\..+"), Some("")),
            (Some(r"SALES\.ORDERS,HR\.EMPLOYEES"), Some(r#"HR.* SALES."A$B""#)),
            (Some(r"SALES\.ORDER,SALES\.A.B,HR\.[A-Z]+"), Some("HR.* SALES.ORDERS")),
            (Some(r"(?!SALES\.X).*"), None),
            (Some("${file:/lists:sales}"), None),
            (Some(&*"A+,".repeat(10_000)), None),
        ];
        for (list, expected) in cases {
            assert_eq!(lacking(list, &scope).as_deref(), expected, "{list:?}");
        }
        assert_eq!(lacking(Some(r"HR\..*"), &Scope::default()).as_deref(), Some("*.*"));
        assert_eq!(lacking(Some(".*"), &Scope::default()).as_deref(), Some(""));
    }
}
