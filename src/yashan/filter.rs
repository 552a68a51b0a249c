//! Which tables of a scope its client reads. The database knows nothing of this, and sends them all.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};
use serde_with::{DeserializeFromStr, SerializeDisplay};
use wildmatch::WildMatch;

use super::{
    names::{Ident, TableName},
    scope::escape,
};

/// The default leaves nothing out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Filter {
    /// If empty, every table.
    pub include: Vec<Pattern>,
    pub exclude: Vec<Pattern>,
    /// It is for mysql mode, and its patterns are in upper case.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub ignores_case: bool,
}

impl Filter {
    pub fn is_empty(&self) -> bool {
        self.include.is_empty() && self.exclude.is_empty()
    }

    pub fn ignoring_case(&self) -> Self {
        let in_upper_case = |patterns: &[Pattern]| sorted(patterns.iter().map(Pattern::in_upper_case).collect());
        Self { include: in_upper_case(&self.include), exclude: in_upper_case(&self.exclude), ignores_case: true }
    }

    pub fn admits(&self, name: &TableName) -> bool {
        let matches = |pattern: &Pattern| pattern.matches(name);
        (self.include.is_empty() || self.include.iter().any(matches)) && !self.exclude.iter().any(matches)
    }

    /// One entry of `table.include.list` that matches what `list` matches, less what this filter leaves out.
    /// Debezium refuses an exclude list beside an include list.
    pub fn narrow(&self, list: &str) -> String {
        // Debezium ignores case, and would then also leave out a table that we take to be read.
        let any = |patterns: &[Pattern]| {
            let each: Vec<_> = patterns.iter().map(Pattern::expression).collect();
            let flags = if self.ignores_case { "" } else { "-i" };
            format!(r"(?{flags}:{})\z", each.join("|"))
        };
        let mut entry = String::new();
        if !self.include.is_empty() {
            entry += &format!("(?={})", any(&self.include));
        }
        if !self.exclude.is_empty() {
            entry += &format!("(?!{})", any(&self.exclude));
        }
        format!("{entry}(?:{})", list.replace(',', "|"))
    }
}

/// So that a reordered list is no edit.
pub fn sorted(mut patterns: Vec<Pattern>) -> Vec<Pattern> {
    patterns.sort_by_cached_key(Pattern::to_string);
    patterns.dedup();
    patterns
}

/// SCHEMA.TABLE, where `*` stands for any text and `?` for one character, also inside quotes.
#[derive(Clone, Debug, PartialEq, SerializeDisplay, DeserializeFromStr)]
pub struct Pattern {
    schema: WildMatch,
    table: WildMatch,
}

impl Pattern {
    pub fn matches(&self, name: &TableName) -> bool {
        self.schema.matches(name.schema.as_str()) && self.table.matches(name.table.as_str())
    }

    fn in_upper_case(&self) -> Self {
        let part = |part: &WildMatch| WildMatch::new(&part.to_string().to_ascii_uppercase());
        Self { schema: part(&self.schema), table: part(&self.table) }
    }

    fn expression(&self) -> String {
        format!(r"{}\.{}", regex_of(&self.schema), regex_of(&self.table))
    }
}

fn regex_of(part: &WildMatch) -> String {
    let mut regex = String::new();
    for sign in part.to_string().chars() {
        match sign {
            '*' => regex += ".*",
            '?' => regex += ".",
            other => regex += &escape(&other.to_string()),
        }
    }
    regex
}

impl FromStr for Pattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let TableName { schema, table } = TableName::with_wildcards(text)?;
        Ok(Self { schema: WildMatch::new(schema.as_str()), table: WildMatch::new(table.as_str()) })
    }
}

/// As a manifest would write it.
impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let part = |part: &WildMatch| {
            let text = part.to_string();
            let sample = text.replace(['*', '?'], "X");
            let needs_quotes = Ident::stored(&sample).to_string() != sample;
            if needs_quotes { format!("\"{text}\"") } else { text }
        };
        write!(f, "{}.{}", part(&self.schema), part(&self.table))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::yashan::scope::Scope;

    fn filter(include: &[&str], exclude: &[&str]) -> Filter {
        let parse = |texts: &[&str]| texts.iter().map(|text| text.parse().unwrap()).collect();
        Filter { include: parse(include), exclude: parse(exclude), ignores_case: false }
    }

    #[test]
    fn names_fold_as_in_tables_and_exclude_wins() {
        let filter = filter(&["sales.order_*", r#"*."Item?""#], &["SALES.*_OLD"]);
        for (schema, table, admitted) in [
            ("SALES", "ORDER_LINES", true),
            ("SALES", "ORDER_", true),
            ("SALES", "ORDER_OLD", false),
            ("SALES", "order_lines", false),
            ("SALES", "ORDERS", false),
            ("HR", "Item订", true),
            ("HR", "ITEMS", false),
        ] {
            assert_eq!(filter.admits(&TableName::stored(schema, table)), admitted, "{schema}.{table}");
        }
    }

    #[test]
    fn a_wrong_pattern_is_refused_with_its_cause() {
        for (text, cause) in [("ORDER_*", "has no schema"), ("SALES.ORDER_%", "write *"), ("A.*,B.*", "more than one")]
        {
            assert!(text.parse::<Pattern>().unwrap_err().contains(cause), "{text}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_pattern_survives_printing(text in r#"("[aB *?,.订]{1,4}"|[aB1_$*?]{1,4})[.]("[aB *?,.订]{1,4}"|[aB1_$*?]{1,4})"#) {
            let pattern: Pattern = text.parse().unwrap();
            prop_assert_eq!(pattern.to_string().parse(), Ok(pattern));
        }

        /// Debezium splits the list at commas, anchors each entry, and ignores case.
        #[test]
        fn the_list_matches_what_the_filter_admits(
            include in proptest::collection::vec(r#"[S*][.]"[aA,$*?]{1,3}""#, 0..3),
            exclude in proptest::collection::vec(r#"[S*][.]"[aA,$*?]{1,3}""#, 0..3),
            tables in proptest::collection::vec("[aA,$]{1,3}", 20),
        ) {
            let parse = |texts: &[String]| texts.iter().map(|text| text.parse().unwrap()).collect();
            let filter = Filter { include: parse(&include), exclude: parse(&exclude), ignores_case: false };
            let scope = Scope { tables: [TableName::stored("T", "$,")].into(), schemas: [Ident::stored("S")].into() };
            let list = filter.narrow(&scope.include_list());
            prop_assert!(!list.contains([',', '$']));
            let entry = fancy_regex::Regex::new(&format!("(?i)^(?:{list})$")).unwrap();
            for name in tables.iter().flat_map(|table| ["S", "T"].map(|schema| TableName::stored(schema, table))) {
                let text = format!("{}.{}", name.schema.as_str(), name.table.as_str());
                prop_assert_eq!(entry.is_match(&text).unwrap(), scope.covers(&name) && filter.admits(&name), "{}", text);
            }
        }
    }
}
