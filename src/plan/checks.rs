//! The names of those preflight checks whose findings are told apart.

/// It stands for a check that could not be made.
pub const NOT_CHECKED: &str = "NotChecked";
pub const CONNECT_USER: &str = "ConnectUser";
pub const VIEW_GRANT: &str = "ViewGrant";
pub const TABLE_LOGGING: &str = "SupplementalLogging";
pub const DATABASE_LOGGING: &str = "DatabaseLogging";
