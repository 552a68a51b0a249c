//! Tables and sequences, and whether YStream can capture them.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    str::FromStr,
    sync::Arc,
};

use crate::{Config, Instance, Millis, Release, SYS, Scn};

/// An identifier exactly as it is stored. Shared, since a standby keeps older copies of everything.
pub type Name = Arc<str>;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ObjectName {
    pub owner: Name,
    pub name: Name,
}

impl ObjectName {
    pub fn new(owner: &str, name: &str) -> Self {
        Self { owner: owner.into(), name: name.into() }
    }

    pub(crate) fn equals_in_any_case(&self, other: &Self) -> bool {
        self.owner.eq_ignore_ascii_case(&other.owner) && self.name.eq_ignore_ascii_case(&other.name)
    }
}

impl fmt::Display for ObjectName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.owner, self.name)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum TableType {
    #[default]
    Heap,
    Tac,
    Lsc,
    External,
}

impl TableType {
    pub fn name(self) -> &'static str {
        match self {
            Self::Heap => "HEAP",
            Self::Tac => "TAC",
            Self::Lsc => "LSC",
            Self::External => "EXTERNAL",
        }
    }
}

impl FromStr for TableType {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        [Self::Heap, Self::Tac, Self::Lsc, Self::External]
            .into_iter()
            .find(|kind| kind.name().eq_ignore_ascii_case(text))
            .ok_or("a table type is HEAP, TAC, LSC or EXTERNAL")
    }
}

/// Which columns supplemental logging adds to redo.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Logging {
    All,
    PrimaryKey,
    Unique,
}

impl Logging {
    pub fn name(self) -> &'static str {
        match self {
            Self::All => "ALL",
            Self::PrimaryKey => "PRIMARY KEY",
            Self::Unique => "UNIQUE",
        }
    }
}

/// What a table is for. Only an ordinary one is captured, or takes supplemental logging.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Usage {
    #[default]
    Ordinary,
    Temporary,
    Nested,
    Recycled,
}

/// A privilege on one table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    Select,
    Update,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Table {
    /// It has `BEAT_AT` in place of `DATA` and `NOTE`, and the application leaves it alone.
    pub heartbeat: bool,
    pub usage: Usage,
    pub nologging: bool,
    pub kind: TableType,
    pub identity: bool,
    pub auto_increment: bool,
    pub virtual_column: bool,
    pub encrypted: bool,
    pub encrypted_column: bool,
    pub dictionary_encoded: bool,
    pub logging: Option<Logging>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct StoredTable {
    pub table: Table,
    /// When it was created or had its logging switched on: a started service notices a table only then.
    pub announced: Scn,
    /// Only a heartbeat table's row is kept.
    pub has_row: bool,
    pub created: Scn,
    /// Only the last TRUNCATE is kept.
    pub truncated: Option<Scn>,
    /// The instance that made it NOLOGGING, and when.
    pub bound: Option<(Instance, Millis)>,
}

impl StoredTable {
    pub fn new(table: Table, announced: Scn) -> Self {
        Self { table, announced, has_row: false, created: announced, truncated: None, bound: None }
    }

    /// The name of its identity column's sequence.
    pub fn identity_sequence(&self) -> Option<Name> {
        self.table.identity.then(|| format!("ISEQ$$_{}", self.created % 1_000_000_007).into())
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Dictionary {
    pub tables: BTreeMap<ObjectName, StoredTable>,
    pub grants: BTreeSet<(ObjectName, Name, Access)>,
    /// Whether each sequence is `ORDER`.
    pub sequences: BTreeMap<ObjectName, bool>,
    pub logging: BTreeSet<Logging>,
    pub logged_types: BTreeSet<TableType>,
    pub changed: Scn,
}

impl Dictionary {
    pub fn sample(config: &Config) -> Self {
        let application = [("SALES", "ORDERS"), ("SALES", "CUSTOMERS"), ("HR", "EMPLOYEES")];
        let application = application.map(|(owner, name)| config.stored_object(owner, name));
        let tables = application.into_iter().chain(["OBJ$", "TAB$", "USER$"].map(|name| ObjectName::new(SYS, name)));
        let logged = config.prepared;
        let plain = StoredTable::new(Table::default(), 0);
        Self {
            tables: tables.map(|name| (name, plain)).collect(),
            logging: [Logging::All].into_iter().filter(|_| logged).collect(),
            logged_types: [TableType::Heap, TableType::Tac].into_iter().filter(|_| logged).collect(),
            ..Self::default()
        }
    }

    pub fn is_identity_sequence(&self, sequence: &ObjectName) -> bool {
        self.identity_sequences().any(|name| name == *sequence)
    }

    pub fn identity_sequences(&self) -> impl Iterator<Item = ObjectName> {
        self.tables.iter().filter_map(|(name, stored)| {
            Some(ObjectName { owner: name.owner.clone(), name: stored.identity_sequence()? })
        })
    }

    /// Whether rows of this table reach a service that covers it. If not, nothing says so.
    pub fn capturable(&self, name: &ObjectName, table: &Table, release: Release) -> bool {
        let supported = match table.kind {
            TableType::Heap => true,
            TableType::Tac => !table.dictionary_encoded,
            TableType::Lsc | TableType::External => false,
        };
        let unreadable = table.identity || table.virtual_column || table.encrypted || table.encrypted_column;
        let unparsed = table.auto_increment && !release.parses_auto_increment();
        let logged = table.logging.is_some() || (!self.logging.is_empty() && self.logged_types.contains(&table.kind));
        let in_redo = table.usage == Usage::Ordinary && !table.nologging;
        supported && in_redo && !unreadable && !unparsed && logged && &*name.owner != SYS
    }
}
