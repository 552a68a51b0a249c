//! What the preflight checks read: the same few views, however many tables there are.

mod mysql;
mod parts;
mod queries;
mod reading;

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

use k8s_openapi::jiff::{SignedDuration, civil::DateTime};

pub use self::{
    mysql::{AutoIncrement, Mysql},
    reading::read,
};
use super::{
    error::DbError,
    grants,
    names::{Ident, Scn, TableName},
    tables::Tables,
};
use crate::clock::Tick;

/// Each part fails alone, and costs only the check that needs it.
pub type Part<T> = Result<T, DbError>;

/// The schemas to read, in upper case so that near misses come too. `None` is all of them.
pub type Owners = Option<BTreeSet<String>>;

/// With more schemas than this, all are read. A long IN list costs more than it saves.
pub const MOST_OWNERS: usize = 200;

pub const HEAP: &str = "HEAP";

#[derive(Clone, Debug)]
pub struct Dictionary {
    /// When the reading began.
    pub at: Tick,
    pub took: SignedDuration,
    /// The database's SCN before the reading, and after it.
    pub scns: Range<Scn>,
    /// `None` in one that was made up.
    pub database_id: Option<String>,
    /// The instance was a standby by the end of the reading, so the reading may be behind the primary.
    pub on_standby: bool,
    pub owners: Owners,
    /// Whether the user could read the services' scopes then. If that has changed, so have its grants.
    pub saw_scopes: bool,
    pub tables: Part<Catalogue>,
    /// Temporary tables, and those that store a nested table.
    pub auxiliary: Part<Tables>,
    pub nologging: Part<Tables>,
    /// Tables with supplemental logging of their own.
    pub logged: Part<LogGroups>,
    pub identity_columns: Part<Columns>,
    pub virtual_columns: Part<Columns>,
    pub dictionary_columns: Part<Columns>,
    pub encrypted: Part<Tables>,
    pub encrypted_columns: Part<Tables>,
    pub unordered_sequences: Part<Tables>,
    /// Every user, with the status of the account.
    pub users: Part<BTreeMap<Ident, String>>,
    /// Of the users whose password ever expires.
    pub expiries: Part<BTreeMap<Ident, Expiry>>,
    pub system_users: Part<BTreeSet<Ident>>,
    /// The operator's system privileges, direct or through a role.
    pub privileges: Part<BTreeSet<String>>,
    pub roles: Part<BTreeSet<String>>,
    /// The roles of every user and role, and the system privileges that a client needs.
    pub grants: Part<BTreeSet<(Ident, Ident)>>,
    /// The users and roles that have a grant on a view that clients read, each with that view.
    pub view_grants: Part<BTreeSet<(Ident, String)>>,
    /// The views that a poll can do without, and that cannot be read: what each is for, its name, and the error.
    pub closed_views: Vec<(&'static str, &'static str, DbError)>,
    /// The grants that would open each `DBA_` view that was closed.
    pub lacking: Vec<String>,
    /// The open transactions on every instance of a cluster.
    pub cluster_transactions: Part<Vec<Transaction>>,
    /// The same on the instance that was read.
    pub transactions: Part<Vec<Transaction>>,
    /// The heartbeat table that was looked at, and whether it has its row.
    pub heartbeat: Option<(TableName, Part<bool>)>,
    /// In that mode, the schemas and tables above are in upper case.
    pub mysql: Option<Mysql>,
}

impl Dictionary {
    /// One in which these tables exist, and nothing stands in the way of capturing them.
    pub fn of(at: Tick, tables: impl IntoIterator<Item = TableName>) -> Self {
        fn none<T: Default>() -> Part<T> {
            Ok(T::default())
        }
        Self {
            at,
            took: SignedDuration::ZERO,
            scns: Scn::default()..Scn::default(),
            database_id: None,
            on_standby: false,
            owners: None,
            saw_scopes: true,
            tables: Ok(Catalogue { names: tables.into_iter().collect(), types: BTreeMap::new() }),
            auxiliary: none(),
            nologging: none(),
            logged: none(),
            identity_columns: none(),
            virtual_columns: none(),
            dictionary_columns: none(),
            encrypted: none(),
            encrypted_columns: none(),
            unordered_sequences: none(),
            users: none(),
            expiries: none(),
            system_users: none(),
            privileges: Ok([grants::CAPTURE.into(), grants::SWITCHOVER.into()].into()),
            roles: none(),
            grants: none(),
            view_grants: none(),
            closed_views: Vec::new(),
            lacking: Vec::new(),
            cluster_transactions: none(),
            transactions: none(),
            heartbeat: None,
            mysql: None,
        }
    }
}

/// Every table, with its type.
#[derive(Clone, Debug)]
pub struct Catalogue {
    pub names: Tables,
    /// Those that are not HEAP tables.
    pub types: BTreeMap<String, Tables>,
}

impl Catalogue {
    pub fn type_of(&self, name: &TableName) -> &str {
        self.types.iter().find(|(_, tables)| tables.contains(name)).map_or(HEAP, |(kind, _)| kind)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Transaction {
    pub began: Scn,
    /// The SID of its session.
    pub session: String,
}

/// From the status of an account. In its grace, a password still works.
pub fn has_expired(status: &str) -> bool {
    status.contains("EXPIRED") && !status.contains("GRACE")
}

#[derive(Clone, Copy, Debug)]
pub struct Expiry {
    /// In the database's time zone.
    pub at: DateTime,
    /// When the dictionary was read. It is negative once that time has passed.
    pub left: SignedDuration,
}

#[derive(Clone, Debug, Default)]
pub struct LogGroups {
    /// The tables that log all columns.
    pub all: Tables,
    /// Those that log a primary or a unique key.
    pub keys: Tables,
}

/// One offending column of each table.
pub type Columns = BTreeMap<TableName, Ident>;

impl Dictionary {
    pub fn covers(&self, wanted: &Owners) -> bool {
        match (&self.owners, wanted) {
            (None, _) => true,
            (Some(_), None) => false,
            (Some(read), Some(wanted)) => wanted.is_subset(read),
        }
    }

    /// The view that has all open transactions, and those.
    pub fn open_transactions(&self, cluster: bool) -> (&'static str, &Part<Vec<Transaction>>) {
        if cluster { ("GV$TRANSACTION", &self.cluster_transactions) } else { ("V$TRANSACTION", &self.transactions) }
    }

    pub fn has_user(&self, user: &Ident) -> bool {
        self.users.as_ref().is_ok_and(|users| users.contains_key(user))
    }

    /// The name under which SQL finds a table, or creates it.
    pub fn spelled(&self, name: &TableName) -> TableName {
        let Some(mysql) = &self.mysql else { return name.clone() };
        let found = mysql.spellings.of_table(name).into_iter().next();
        found.unwrap_or_else(|| TableName { schema: self.spelled_schema(&name.schema), table: name.table.clone() })
    }

    fn spelled_schema(&self, schema: &Ident) -> Ident {
        let mut users = self.users.iter().flat_map(BTreeMap::keys);
        users.find(|user| user.in_upper_case() == *schema).unwrap_or(schema).clone()
    }

    /// Whether the operator's user may switch over, if that can be told.
    pub fn may_switch_over(&self, user: &str) -> Option<bool> {
        let privileges = self.privileges.as_ref().ok()?;
        let roles = self.roles.as_ref().ok()?;
        grants::may_switch_over(user, privileges, roles, self.roles_within(roles).as_ref())
    }

    /// The roles that are granted to these roles, if the grants can be read.
    fn roles_within(&self, roles: &BTreeSet<String>) -> Option<BTreeSet<String>> {
        let mut inner = BTreeSet::new();
        for (grantee, grant) in self.grants.as_ref().ok()? {
            let is_privilege = [grants::LOGIN, grants::ANY_DICTIONARY, grants::ALTER_SESSION].contains(&grant.as_str());
            if roles.contains(grantee.as_str()) && !is_privilege {
                inner.insert(grant.as_str().to_owned());
            }
        }
        Some(inner)
    }

    /// The roles and privileges of a user, through any depth of roles.
    pub fn granted_to(&self, user: &Ident) -> Result<BTreeSet<&str>, &DbError> {
        let grants = self.grants.as_ref()?;
        let mut held = BTreeSet::new();
        let mut to_visit = vec![user.clone(), Ident::stored("PUBLIC")];
        while let Some(grantee) = to_visit.pop() {
            // The set is sorted by grantee, so one grantee's grants follow each other.
            let first = (grantee.clone(), Ident::stored(""));
            for (_, grant) in grants.range(first..).take_while(|(to, _)| *to == grantee) {
                if held.insert(grant.as_str()) {
                    to_visit.push(grant.clone());
                }
            }
        }
        Ok(held)
    }

    /// Those of a client's views that a user cannot read. `held` is what it has been granted.
    pub fn closed_to(
        &self,
        user: &Ident,
        held: &BTreeSet<&str>,
        views: &[&'static str],
    ) -> Result<Vec<&'static str>, &DbError> {
        if ["DBA", grants::CATALOG_ROLE, grants::ANY_DICTIONARY].iter().any(|grant| held.contains(grant)) {
            return Ok(Vec::new());
        }
        let mut closed = views.to_vec();
        for (grantee, opened) in self.view_grants.as_ref()? {
            if grantee == user || grantee.as_str() == "PUBLIC" || held.contains(grantee.as_str()) {
                closed.retain(|view| view != opened);
            }
        }
        Ok(closed)
    }
}
