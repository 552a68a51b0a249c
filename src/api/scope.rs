//! `YStreamService.spec.scope`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

pub const MOST_NAMES: usize = 10_000;

/// These two refuse the common mistakes, and leave the rest to the operator. They are patterns, since
/// the API server holds no pattern against a stored list that has not changed.
pub const TABLE: &str = r#"^(?P<SCHEMA>([^.,*%?"]|"[^"]+")+)[.](?P<TABLE>([^.,*%?"]|"[^"]+")+)$"#;
pub const SCHEMA: &str = r#"^(?P<SCHEMA>([^.,*%?"]|"[^"]+")+)$"#;

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [
    {
        "rule": "(has(self.allTables) && self.allTables) || (has(self.tables) && size(self.tables) > 0) || (has(self.schemas) && size(self.schemas) > 0)",
        "message": "scope is empty; list tables (SCHEMA.TABLE) or schemas, or set allTables: true",
    },
    {
        "rule": "!(has(self.allTables) && self.allTables && ((has(self.tables) && size(self.tables) > 0) || (has(self.schemas) && size(self.schemas) > 0)))",
        "message": "allTables: true cannot be combined with tables or schemas",
    },
    {
        "rule": "!has(self.tables) || size(self.tables) <= 10000",
        "message": "at most 10000 tables can be named; use scope.schemas for more",
    },
    {
        "rule": "!has(self.schemas) || size(self.schemas) <= 10000",
        "message": "at most 10000 schemas can be named; use allTables: true for more",
    },
]))]
pub struct ScopeSpec {
    /// Up to 10000 tables, as SCHEMA.TABLE, without wildcards. Names without double quotes are converted to upper
    /// case. In mysql mode, case is ignored.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    // The rule only explains what the pattern refuses. It skips a long list, for which it would slow every write.
    // The API server needs the two bounds to estimate its cost.
    #[schemars(length(max = 20_000), inner(length(max = 256), pattern(TABLE)), extend("x-kubernetes-validations" = [{
        "rule": r#"size(self) > 500 || !self.exists(name, name.matches('^[^"]*[*?%]'))"#,
        "message": "tables takes no wildcards; put the schema under scope.schemas, and a pattern such as SALES.ORDER_* under scope.clientFilter.include",
    }]))]
    pub tables: Vec<String>,
    /// Whole schemas, including future tables.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(inner(pattern(SCHEMA)))]
    pub schemas: Vec<String>,
    /// Every table of the database.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub all_tables: bool,
    /// Leaves tables out of `table.include.list`, the checks and the gaps. Patterns are SCHEMA.TABLE with `*` and `?`,
    /// at most 2 KiB in all. The database still sends the whole scope, so this hides nothing from a client that
    /// ignores that list. A change replaces the capture pod.
    pub client_filter: Option<ClientFilter>,
}

/// Each part may have `*` and `?`.
const TABLE_PATTERN: &str = r#"^(?P<SCHEMA>([^.,%"]|"[^"]+")+)[.](?P<TABLE>([^.,%"]|"[^"]+")+)$"#;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ClientFilter {
    /// Only tables that match one of these. Default: every table in the scope.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 100), inner(pattern(TABLE_PATTERN)))]
    pub include: Vec<String>,
    /// No table that matches one of these, even if `include` has it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 100), inner(pattern(TABLE_PATTERN)))]
    pub exclude: Vec<String>,
}
