//! Identifiers, service names and SCNs, parsed once.

use std::{collections::BTreeSet, fmt, str::FromStr, sync::LazyLock};

use serde::{Deserialize, Serialize};
use serde_with::{DeserializeFromStr, SerializeDisplay};

use crate::api::Mode;

/// In the database's character set.
pub const MAX_BYTES: usize = 64;
/// What a name without quotes may have beside letters and digits.
const SIGNS: &str = "_$#";

/// Words that SQL takes as names only in quotes: those that the manual lists, and a few that a release may add.
const RESERVED: &str = "\
    ACCESS ADD ALL ALTER ANALYZE AND ANY AS ASC AUDIT BETWEEN BY CHAR CHECK COLUMN COMMENT COMPRESS CONNECT \
    CONSTRAINT CONSTRAINTS CREATE CURRENT DATE DECIMAL DEFAULT DELETE DESC DISTINCT DROP ELSE EXCEPT EXISTS \
    FALSE FILE FLOAT FOR FROM GRANT GROUP HAVING HORDER IDENTIFIED IF IMMEDIATE IN INCREMENT INDEX INSERT \
    INTEGER INTERSECT INTO IS LEVEL LIKE LOCK MINUS MODIFY NOAUDIT NOCOMPRESS NOT NOWAIT NULL NUMBER OF OFFLINE \
    ON ONLINE OPTION OR ORDER PRIOR PUBLIC RAW RENAME RESOURCE REVOKE RLIKE ROW ROWID ROWNUM ROWS SELECT \
    SELECTIVITY SESSION SET SIZE SMALLINT START STOP SUCCESSFUL SYNONYM SYSDATE TABLE THEN TO TRIGGER TRUE UID \
    UNION UNIQUE UPDATE USER VALIDATE VALUES VARCHAR VARCHAR2 VIEW WHEN WHENEVER WHERE WITH WITHOUT ZORDER";

fn is_reserved(name: &str) -> bool {
    static WORDS: LazyLock<BTreeSet<&str>> = LazyLock::new(|| RESERVED.split(' ').collect());
    WORDS.contains(name)
}

/// The fewest bytes that a name takes in any character set of the database. A Chinese character has two in GBK.
fn least_bytes(name: &str) -> usize {
    name.chars().map(|c| if c.len_utf8() == 3 { 2 } else { c.len_utf8() }).sum()
}

/// A user, schema, table or column name, spelled as the dictionary stores it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Ident(Box<str>);

impl Ident {
    pub fn stored(name: &str) -> Self {
        Self(name.into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn in_upper_case(&self) -> Self {
        Self(self.0.to_ascii_uppercase().into())
    }

    pub fn in_lower_case(&self) -> Self {
        Self(self.0.to_ascii_lowercase().into())
    }

    /// A user's name in a spec, in mysql mode. It keeps its case, also without double quotes.
    pub fn of_mysql_user(text: &str) -> Result<Self, String> {
        let name: Self = text.parse()?;
        Ok(if text.contains('"') { name } else { Self::stored(text.trim()) })
    }

    /// Reads one name from the front of `text`, and returns it with what follows. Without quotes, it may have `signs`.
    fn take<'t>(text: &'t str, signs: &str) -> Result<(Self, &'t str), String> {
        let text = text.trim_start();
        let (name, rest) = match text.strip_prefix('"') {
            Some(quoted) => {
                let (name, rest) = quoted.split_once('"').ok_or("has a double quote that is not closed")?;
                (name.to_owned(), rest)
            }
            None => {
                let end = text.find(|c: char| !c.is_alphanumeric() && !signs.contains(c));
                let (name, rest) = text.split_at(end.unwrap_or(text.len()));
                (name.to_ascii_uppercase(), rest)
            }
        };
        let rest = rest.trim_start();
        match rest.chars().next() {
            Some('%') if signs.contains('*') => Err("has a %; write * for any text".into()),
            Some('*' | '%' | '?') => Err("has a wildcard; put the schema under scope.schemas, and the pattern under \
                                          scope.clientFilter.include"
                .into()),
            Some(',' | ';' | '，' | '、') => Err("has more than one name; give each name its own list entry".into()),
            Some(other) if other != '.' => Err(format!(
                "has an unexpected {other:?}; give each name its own entry, and put a name with spaces or special \
                 characters in double quotes"
            )),
            _ if name.is_empty() => Err("has an empty name".into()),
            _ if least_bytes(&name) > MAX_BYTES => Err(format!("has a name of more than {MAX_BYTES} bytes")),
            _ if name.contains(char::is_control) => Err("has a control character".into()),
            _ => Ok((Self(name.into()), rest)),
        }
    }
}

impl std::borrow::Borrow<str> for Ident {
    fn borrow(&self) -> &str {
        &self.0
    }
}

/// A user's text as YAML would quote it, and short enough to leave room for the advice.
fn shown(text: &str) -> String {
    let visible = |c: char| if c.is_control() { c.escape_debug().to_string() } else { c.into() };
    let mut signs = text.chars();
    let start: String = signs.by_ref().take(140).map(visible).collect();
    format!("'{start}{}'", if signs.next().is_some() { "…" } else { "" })
}

impl FromStr for Ident {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let why = match Self::take(text, SIGNS) {
            Ok((name, "")) => return Ok(name),
            Ok(_) => "has a dot; only scope.tables takes SCHEMA.TABLE".into(),
            Err(why) => why,
        };
        Err(format!("{} {why}. Write one name, like SALES or '\"Mixed Case\"'", shown(text)))
    }
}

/// As SQL and the package's lists take it: quoted unless it is plain.
impl fmt::Display for Ident {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plain = self.0.starts_with(|c: char| c.is_ascii_uppercase())
            && self.0.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_')
            && !is_reserved(&self.0);
        if plain { f.write_str(&self.0) } else { write!(f, "\"{}\"", self.0) }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TableName {
    pub schema: Ident,
    pub table: Ident,
}

impl TableName {
    pub fn stored(schema: &str, table: &str) -> Self {
        Self { schema: Ident::stored(schema), table: Ident::stored(table) }
    }

    pub fn in_upper_case(&self) -> Self {
        Self { schema: self.schema.in_upper_case(), table: self.table.in_upper_case() }
    }

    pub fn in_lower_case(&self) -> Self {
        Self { schema: self.schema.in_lower_case(), table: self.table.in_lower_case() }
    }
}

impl FromStr for TableName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Self::parse(text, SIGNS)
    }
}

impl TableName {
    /// A name in which `*` and `?` count as letters.
    pub(super) fn with_wildcards(text: &str) -> Result<Self, String> {
        Self::parse(text, &format!("{SIGNS}*?"))
    }

    fn parse(text: &str, signs: &str) -> Result<Self, String> {
        Self::two_parts(text, signs).map_err(|why| {
            format!("{} {why}. Write SCHEMA.TABLE, like SALES.ORDERS or '\"sales\".\"Order Items\"'", shown(text))
        })
    }

    fn two_parts(text: &str, signs: &str) -> Result<Self, String> {
        let (schema, rest) = Ident::take(text, signs)?;
        // The database would take a bare name as a table of the operator's own user.
        let Some(rest) = rest.strip_prefix('.') else {
            if schema.0.contains('.') {
                return Err("has no schema; quote the schema and the table separately".into());
            }
            return Err("has no schema".into());
        };
        let (table, rest) = Ident::take(rest, signs)?;
        if !rest.is_empty() {
            return Err("has more than two parts".into());
        }
        Ok(Self { schema, table })
    }
}

impl fmt::Display for TableName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.schema, self.table)
    }
}

/// What decides the meaning of a name in one database.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Naming {
    pub mode: Mode,
    /// Its character set is known to be UTF8.
    pub utf8: bool,
}

/// A service's name. It keeps its case, and is compared exactly.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ServerName(pub String);

impl ServerName {
    /// Whether a person would take the two for one name.
    pub fn resembles(&self, other: &Self) -> bool {
        let fold = |name: &Self| name.0.trim().trim_matches('"').to_uppercase().replace('-', "_");
        fold(self) == fold(other)
    }
}

impl fmt::Display for ServerName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// A system change number. It is stored as text, because it does not fit a double.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, SerializeDisplay, DeserializeFromStr)]
pub struct Scn(pub i64);

impl Scn {
    /// The SCN of a position, `scn-instance-lsn-offset-row`. A cluster may list one position per
    /// instance; the oldest then counts.
    pub fn of_position(position: &str) -> Option<Self> {
        position
            .split(|c: char| !c.is_ascii_digit() && c != '-')
            .filter_map(|part| part.split_once('-')?.0.parse().ok())
            .filter(|scn| *scn > 0)
            .min()
            .map(Self)
    }

    /// The manual's examples carry microseconds above bit 12, but it promises no layout. So this
    /// feeds reports, and never a decision.
    pub fn seconds_since(self, earlier: Self) -> f64 {
        let micros = self.0.saturating_sub(earlier.0).max(0) >> 12;
        let millis = micros / 1000;
        millis as f64 / 1000.0
    }

    /// The SCN of that many seconds before, by the same layout.
    pub fn earlier(self, seconds: i64) -> Self {
        Self(self.0.saturating_sub(seconds.saturating_mul(1_000_000 << 12)))
    }
}

impl FromStr for Scn {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.bytes().all(|byte| byte.is_ascii_digit())
            && let Ok(number) = text.parse()
        {
            return Ok(Self(number));
        }
        Err(format!("{text:?} is not an SCN; write a string of digits"))
    }
}

impl From<Scn> for String {
    fn from(scn: Scn) -> Self {
        scn.to_string()
    }
}

impl fmt::Display for Scn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn names_follow_the_rules_of_sql() {
        for (text, schema, table) in [
            ("sales.orders", "SALES", "ORDERS"),
            ("  Sales . Orders\t", "SALES", "ORDERS"),
            (r#""sales"."Order Items""#, "sales", "Order Items"),
            (r#"a."x.y,z""#, "A", "x.y,z"),
            ("销售.订单", "销售", "订单"),
            ("a$b.c#d", "A$B", "C#D"),
        ] {
            assert_eq!(text.parse(), Ok(TableName::stored(schema, table)), "{text}");
        }
    }

    #[test]
    fn a_wrong_name_is_told_its_fault_and_the_right_form() {
        for (text, fault) in [
            ("ORDERS", "has no schema"),
            ("\"SALES.ORDERS\"", "'\"SALES.ORDERS\"' has no schema; quote the schema and the table separately"),
            (&"A.B,".repeat(5000), "A.B,…' has more than one name"),
            ("SALES.*", "wildcard"),
            ("SALES.ORD%", "wildcard"),
            ("A.B, A.C", "more than one name"),
            ("A.B A.C", "its own entry"),
            ("A.B.C", "more than two parts"),
            ("A.", "empty name"),
            ("A.\"B", "not closed"),
            ("A.B'); DROP", "unexpected"),
            ("A.\"B\nC\"", "control character"),
            (&format!("A.{}", "订".repeat(33)), "more than 64 bytes"),
        ] {
            let error = text.parse::<TableName>().unwrap_err();
            assert!(error.contains(fault) && error.contains("SCHEMA.TABLE"), "{error}");
        }
    }

    #[test]
    fn a_reserved_word_is_quoted() {
        for word in ["ORDER", "START", "ROWS", "ACCESS", "ZORDER"] {
            assert_eq!(TableName::stored("SALES", word).to_string(), format!(r#"SALES."{word}""#));
        }
    }

    #[test]
    fn an_unset_position_has_no_scn() {
        assert_eq!(Scn::of_position(""), None);
        assert_eq!(Scn::of_position("0-0-0-0-0"), None);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_stored_name_survives_printing(schema in "[^\"\\pC]{1,16}", table in "[^\"\\pC]{1,16}") {
            let name = TableName::stored(&schema, &table);
            prop_assert_eq!(name.to_string().parse(), Ok(name));
        }

        #[test]
        fn the_schema_refuses_no_name_that_works(text in r#"[ \u{3000}\n]?([a订$]{1,3}|"[a.,*%? ]{1,3}") ?(\.[ \t]?([a订$]{1,3}|"[a.,*%? ]{1,3}")[\u{3000}\n]?)?"#) {
            static PATTERNS: LazyLock<[regex::Regex; 2]> = LazyLock::new(|| [crate::api::TABLE, crate::api::SCHEMA].map(|it| it.parse().unwrap()));
            prop_assert_eq!(PATTERNS[0].is_match(&text), text.parse::<TableName>().is_ok());
            prop_assert_eq!(PATTERNS[1].is_match(&text), text.parse::<Ident>().is_ok());
        }

        #[test]
        fn any_text_is_refused_or_means_one_table(text in "[a-c订\"., *']{0,12}") {
            if let Ok(name) = text.parse::<TableName>() {
                prop_assert_eq!(name.to_string().parse(), Ok(name));
            }
        }

        #[test]
        fn a_list_of_positions_yields_its_oldest_scn(
            scns in prop::collection::vec(1..i64::MAX, 1..4),
            separator in "[,;| ]",
        ) {
            let text: Vec<_> = scns.iter().map(|scn| format!("{scn}-1-77-0-3")).collect();
            prop_assert_eq!(Scn::of_position(&text.join(&separator)), scns.into_iter().min().map(Scn));
        }
    }
}
