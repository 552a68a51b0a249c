//! Who has to run a statement. Under separation of duties, SYS may neither grant nor alter another user's table.

use super::forms::after_name;

/// In the order in which their parts are to run: an owner may first need a user and grants.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Person {
    Sys,
    Securitor,
    /// As SQL spells the name.
    Owner(String),
}

/// Each is followed by SCHEMA.NAME.
const ON_AN_OBJECT: [&str; 6] =
    ["ALTER TABLE ", "ALTER SEQUENCE ", "CREATE TABLE ", "INSERT INTO ", "GRANT SELECT ON ", "GRANT UPDATE ON "];

impl Person {
    /// `before` runs the statement before it in the same fix.
    pub fn of(statement: &str, before: Self) -> Self {
        match owner(statement) {
            Some(owner) if owner != "SYS" => Self::Owner(owner.into()),
            _ if statement.starts_with("GRANT ") => Self::Securitor,
            _ if statement == "COMMIT" => before,
            _ => Self::Sys,
        }
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Sys => "SYS",
            Self::Securitor => "SECURITOR",
            Self::Owner(name) => name,
        }
    }
}

fn owner(statement: &str) -> Option<&str> {
    let name = ON_AN_OBJECT.iter().find_map(|start| statement.strip_prefix(start))?;
    name.strip_suffix(after_name(name)?)
}
