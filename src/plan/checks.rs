//! The names of those preflight checks, and of the fixes, that other modules tell apart.

/// It stands for a check that could not be made.
pub const NOT_CHECKED: &str = "NotChecked";
pub const CONNECT_USER: &str = "ConnectUser";
pub const HEARTBEAT: &str = "Heartbeat";
pub const VIEW_GRANT: &str = "ViewGrant";
pub const TABLE_LOGGING: &str = "SupplementalLogging";
pub const DATABASE_LOGGING: &str = "DatabaseLogging";

pub const AUTO_INCREMENT: &str = "AutoIncrement";
pub const SNAPSHOT_GRANTS: &str = "SnapshotGrants";
pub const KEY_ONLY: &str = "KeyOnlyLogging";
pub const FUTURE_TABLES: &str = "FutureTables";
pub const CLIENT_FILTER: &str = "ClientFilter";
/// The objects of some `NotChecked` findings.
pub const TABLES_VIEW: &str = "DBA_TABLES";
pub const LOG_GROUPS_VIEW: &str = "DBA_LOG_GROUPS";
pub const VIRTUAL_COLUMN: &str = "DBA_TAB_COLS.VIRTUAL_COLUMN";
/// Stands in SQL for the operator's user, until the database has confirmed that name.
pub const OPERATOR_USER: &str = "<user>";
/// Stands in SQL for the user in a capture Secret, until the database has confirmed that name.
pub const CLIENT_USER: &str = "<client user>";
/// It holds for the instance that it is run on.
pub const STREAM_POOL: &str = "ALTER SYSTEM SET STREAM_POOL_SIZE = 50";
/// The fix of an ABNORMAL primary, once its cause is gone.
pub const BACK_TO_NORMAL: &str = "ALTER DATABASE CONVERT TO NORMAL";
