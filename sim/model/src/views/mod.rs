//! The views, as one instance shows them. The typed methods check no grant; [`Database::select`] does.

mod dictionary;
mod instance;
mod row;
mod security;
mod settings;
mod storage;
mod ystream;

pub use dictionary::{ColumnRow, InformationRow, LogGroupRow, NameRow, SequenceRow, TableRow};
pub use instance::{DatabaseRow, InstanceRow, ReplicationRow, TransactionRow};
pub use row::{Cell, Column, Rows};
pub use security::{
    GrantedPrivilegeRow, GrantedRoleRow, ObjectGrantRow, PrivilegeRow, RolePrivilegeRow, RoleRow, UserRow,
};
pub use settings::SettingRow;
pub use storage::{ArchiveRow, DiskGroupRow};
pub use ystream::{ParameterRow, ScopeRow, ServerRow, StatRow};

use crate::{
    Code, Database, Instance, Mode, Point, Result, Scn, Topology,
    error::require,
    privileges::{ANY_DICTIONARY, CATALOG_ROLE},
};

/// The views that need a grant. Each `V$` view has its `GV$` view too.
pub(crate) const GUARDED: [&str; 21] = [
    "V$YSTREAM_SERVER",
    "V$YSTREAM_STAT",
    "V$DATABASE",
    "V$INSTANCE",
    "V$REPLICATION_STATUS",
    "V$ARCHIVED_LOG",
    "V$PARAMETER",
    "V$TRANSACTION",
    "V$YFS_DISKGROUP",
    "DBA_YSTREAM_TABLES",
    "DBA_YSTREAM_PARAMETERS",
    "DBA_TABLES",
    "DBA_TAB_COLS",
    "DBA_TAB_ENCRYPTED",
    "DBA_ENCRYPTED_COLUMNS",
    "DBA_LOG_GROUPS",
    "DBA_SEQUENCES",
    "DBA_USERS",
    "DBA_SYS_PRIVS",
    "DBA_ROLE_PRIVS",
    "DBA_TAB_PRIVS",
];

impl Database {
    /// Whether a view exists and the user may read it. A missing grant looks like a missing view.
    pub fn may_select(&self, user: &str, view: &str) -> bool {
        if view.contains("YSTREAM") && self.config.topology == Topology::Isc {
            return false;
        }
        let dynamic = view.starts_with("V$") || view.starts_with("GV$");
        (!dynamic && !view.starts_with("DBA_"))
            || (dynamic && self.holds(user, CATALOG_ROLE))
            || self.holds(user, ANY_DICTIONARY)
            || self.holds(user, &format!("SELECT ON {view}"))
    }

    /// All of a view, by its name in upper case.
    pub fn select(&self, instance: Instance, user: &str, view: &str) -> Result<Rows> {
        require(self.may_select(user, view), Code::NO_SUCH_TABLE)?;
        if let Some(local) = view.strip_prefix('G').filter(|local| local.starts_with("V$")) {
            return self.across_cluster(instance, local);
        }
        Ok(match view {
            "DUAL" => Rows {
                columns: vec![Column { name: "DUMMY", integer: false }],
                rows: vec![vec![Cell::Text("X".into())]],
            },
            "DBA_YSTREAM_TABLES" => self.scopes(instance).into(),
            "DBA_YSTREAM_PARAMETERS" => self.parameters(instance).into(),
            "DBA_TABLES" => self.tables(instance).into(),
            "ALL_TABLES" => self.readable_tables(instance, user).into(),
            "INFORMATION_SCHEMA.TABLES" if self.has_information_schema() => self.information(instance, user).into(),
            "DBA_TAB_COLS" if self.reads(Point::NoVirtualColumn) || !self.config.release.has_later_features() => {
                without(self.columns(instance).into(), "VIRTUAL_COLUMN")
            }
            "DBA_TAB_COLS" => self.columns(instance).into(),
            "DBA_TAB_ENCRYPTED" => self.encrypted_tables(instance).into(),
            "DBA_ENCRYPTED_COLUMNS" => self.encrypted_columns(instance).into(),
            "DBA_LOG_GROUPS" => self.log_groups(instance).into(),
            "DBA_SEQUENCES" => self.sequences(instance).into(),
            "DBA_USERS" => self.users().into(),
            "DBA_SYS_PRIVS" => self.granted_privileges().into(),
            "DBA_ROLE_PRIVS" => self.granted_roles().into(),
            "DBA_TAB_PRIVS" => self.object_grants(instance).into(),
            "USER_SYS_PRIVS" => self.privileges(user).into(),
            "USER_ROLE_PRIVS" => self.roles(user).into(),
            "ROLE_SYS_PRIVS" => self.role_privileges(user).into(),
            _ => self.dynamic(instance, view)?,
        })
    }

    /// For the views that can be large: a number that differs whenever their contents do.
    pub fn revision(&self, instance: Instance, view: &str) -> Option<Scn> {
        let catalog = &self.site(instance).catalog;
        match view {
            "DBA_YSTREAM_TABLES" => Some(catalog.scopes_changed),
            "DBA_TABLES" | "DBA_TAB_COLS" | "DBA_LOG_GROUPS" => Some(catalog.dictionary.changed),
            _ => None,
        }
    }

    /// `USERENV('GROUP_ID')`.
    pub fn group_id(&self) -> i64 {
        i64::from(self.config.topology == Topology::Isc)
    }

    fn has_information_schema(&self) -> bool {
        let mode = if self.reads(Point::InformationNeedsMysqlSyntax) { self.syntax() } else { self.config.mode };
        mode == Mode::Mysql
    }

    fn dynamic(&self, instance: Instance, view: &str) -> Result<Rows> {
        Ok(match view {
            "V$YSTREAM_SERVER" => self.servers(instance).into(),
            "V$YSTREAM_STAT" => self.stats(instance).into(),
            "V$DATABASE" if self.config.release.has_containers() => vec![self.database(instance)].into(),
            "V$DATABASE" => without(vec![self.database(instance)].into(), "CDB"),
            "V$INSTANCE" => vec![self.instance(instance)].into(),
            "V$REPLICATION_STATUS" => self.replication(instance).into(),
            "V$ARCHIVED_LOG" => self.archived_logs(instance).into(),
            "V$PARAMETER" => self.settings(instance).into(),
            "V$YFS_DISKGROUP" => self.disk_groups(instance).into(),
            "V$TRANSACTION" => self.transactions(instance).into(),
            _ => return Err(Code::NO_SUCH_TABLE.typical()),
        })
    }

    fn across_cluster(&self, instance: Instance, view: &str) -> Result<Rows> {
        let mut all = self.dynamic(instance, view)?;
        all.columns.insert(0, Column { name: "INST_ID", integer: true });
        all.rows.clear();
        for peer in self.open_peers(instance) {
            for mut row in self.dynamic(peer, view)?.rows {
                row.insert(0, Cell::Integer(self.instance_number(peer)));
                all.rows.push(row);
            }
        }
        Ok(all)
    }
}

fn without(mut rows: Rows, column: &str) -> Rows {
    if let Some(index) = rows.columns.iter().position(|each| each.name == column) {
        rows.columns.remove(index);
        for row in &mut rows.rows {
            row.remove(index);
        }
    }
    rows
}
