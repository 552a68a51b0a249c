//! The SQL of a reading of the dictionary.

use super::Owners;
use crate::yashan::{call::literal, release::Release, syntax::MYSQL_TABLES};

pub const CURRENT_SCN: &str = "SELECT CURRENT_SCN, DATABASE_ID, DATABASE_ROLE FROM V$DATABASE";

// PHASE1 is a distributed transaction that is prepared, and has not committed either.
pub const CLUSTER_TRANSACTIONS: &str = "SELECT START_SCN, SID FROM GV$TRANSACTION WHERE STATUS IN ('OPEN', 'PHASE1')";
pub const TRANSACTIONS: &str = "SELECT START_SCN, SID FROM V$TRANSACTION WHERE STATUS IN ('OPEN', 'PHASE1')";

pub const USERS: &str = "SELECT USERNAME, ACCOUNT_STATUS FROM DBA_USERS";
/// Both times are in the database's time zone.
pub const EXPIRIES: &str = "SELECT USERNAME, TO_CHAR(EXPIRY_DATE, 'YYYY-MM-DD HH24:MI:SS'), \
     TO_CHAR(SYSDATE, 'YYYY-MM-DD HH24:MI:SS') FROM DBA_USERS WHERE EXPIRY_DATE IS NOT NULL";
pub const SYSTEM_USERS: &str = "SELECT USERNAME FROM DBA_USERS WHERE DATABASE_MAINTAINED = 'Y'";
pub const ROLE_GRANTS: &str = "SELECT GRANTEE, GRANTED_ROLE FROM DBA_ROLE_PRIVS";
pub const PRIVILEGE_GRANTS: &str = "SELECT GRANTEE, PRIVILEGE FROM DBA_SYS_PRIVS \
     WHERE PRIVILEGE IN ('YSTREAM_CAPTURE', 'CREATE SESSION', 'SELECT ANY DICTIONARY', 'SELECT ANY TABLE', \
     'FLASHBACK ANY TABLE', 'LOCK ANY TABLE', 'ALTER SESSION')";
/// The manual does not say whether a grant is listed under the view's name or its synonym's.
pub const VIEW_GRANTS: &str = "SELECT GRANTEE, TABLE_NAME FROM DBA_TAB_PRIVS \
     WHERE PRIVILEGE IN ('SELECT', 'READ', 'ALL PRIVILEGES') \
     AND TABLE_NAME IN ('V_$YSTREAM_SERVER', 'V$YSTREAM_SERVER', 'V_$DATABASE', 'V$DATABASE', 'V_$TRANSACTION', \
     'V$TRANSACTION')";

// A probe has no rows. It only shows whether the user may read its view.
pub const PROBE_SCOPES: &str = "SELECT SERVER_ID FROM DBA_YSTREAM_TABLES WHERE 1 = 0";
pub const PROBE_ARCHIVES: &str = "SELECT 1 FROM V$ARCHIVED_LOG WHERE 1 = 0";
pub const PROBE_SENT: &str = "SELECT 1 FROM V$YSTREAM_STAT WHERE 1 = 0";
pub const PROBE_LINK: &str = "SELECT 1 FROM V$REPLICATION_STATUS WHERE 1 = 0";
pub const PROBE_PEERS: &str = "SELECT 1 FROM GV$INSTANCE WHERE 1 = 0";

/// How many tables each of these schemas has.
pub fn schema_sizes(owners: &Owners) -> String {
    format!("SELECT OWNER, COUNT(*) FROM DBA_TABLES WHERE {} GROUP BY OWNER", is_one_of("OWNER", owners))
}

/// In mysql syntax, where a backslash in a literal is an escape.
pub fn auto_increment(owners: &Owners) -> String {
    format!("{MYSQL_TABLES} WHERE {}", is_one_of("TABLE_SCHEMA", owners).replace('\\', r"\\"))
}

/// The queries about the tables of some schemas.
pub struct TableQueries {
    pub tables: String,
    pub log_groups: String,
    pub auxiliary: String,
    pub nologging: String,
    pub identity_columns: String,
    pub virtual_columns: String,
    pub dictionary_columns: String,
    pub encrypted: String,
    pub encrypted_columns: String,
    pub sequences: String,
}

impl TableQueries {
    pub fn new(owners: &Owners, release: Option<Release>) -> Self {
        let owned = is_one_of("OWNER", owners);
        let sequence_owned = is_one_of("SEQUENCE_OWNER", owners);
        let tables_in = |view: &str| format!("SELECT OWNER, TABLE_NAME FROM {view} WHERE {owned}");
        let columns_where =
            |test: &str| format!("SELECT OWNER, TABLE_NAME, COLUMN_NAME FROM DBA_TAB_COLS WHERE {test} AND {owned}");
        let is_virtual = if release.is_none_or(Release::has_virtual_columns) {
            "VIRTUAL_COLUMN = 'YES' AND USER_GENERATED = 'Y'"
        } else {
            "1 = 0"
        };
        Self {
            tables: format!("SELECT OWNER, TABLE_NAME, TABLE_TYPE FROM DBA_TABLES WHERE {owned}"),
            log_groups: format!("SELECT OWNER, TABLE_NAME, LOG_GROUP_TYPE FROM DBA_LOG_GROUPS WHERE {owned}"),
            auxiliary: format!("{} AND (\"TEMPORARY\" = 'Y' OR \"NESTED\" = 'Y')", tables_in("DBA_TABLES")),
            nologging: format!("{} AND \"LOGGING\" = 'N'", tables_in("DBA_TABLES")),
            identity_columns: columns_where("IDENTITY_COLUMN = 'Y'"),
            virtual_columns: columns_where(is_virtual),
            dictionary_columns: columns_where("COLUMN_ENCODING LIKE 'DICTIONARY%'"),
            encrypted: tables_in("DBA_TAB_ENCRYPTED"),
            encrypted_columns: tables_in("DBA_ENCRYPTED_COLUMNS"),
            sequences: format!(
                "SELECT SEQUENCE_OWNER, SEQUENCE_NAME, ORDER_FLAG, DATABASE_MAINTAINED FROM DBA_SEQUENCES \
                 WHERE {sequence_owned}"
            ),
        }
    }
}

/// The condition that a column names one of these schemas.
fn is_one_of(column: &str, owners: &Owners) -> String {
    match owners {
        None => "1 = 1".to_owned(),
        Some(owners) if owners.is_empty() => "1 = 0".to_owned(),
        Some(owners) => {
            // Both sides go through UPPER, whatever it does beyond ASCII.
            let list: Vec<_> = owners.iter().map(|owner| format!("UPPER({})", literal(owner))).collect();
            format!("UPPER({column}) IN ({})", list.join(", "))
        }
    }
}
