//! The preflight checks that a YStreamService can accept.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema, strum::Display)]
pub enum CheckName {
    TableExists,
    SchemaExists,
    ClientFilter,
    SupplementalLogging,
    DatabaseLogging,
    KeyOnlyLogging,
    FutureTables,
    NoLogging,
    TableType,
    IdentityColumn,
    VirtualColumn,
    Encrypted,
    EncryptedColumn,
    DictionaryEncoding,
    AutoIncrement,
    SequenceOrder,
    NotChecked,
    OpenTransactions,
    ConnectUser,
    SnapshotGrants,
    PasswordExpiry,
    Edition,
    ContainerDatabase,
    RecoverOnly,
    ArchiveMode,
    StreamPool,
    Privilege,
}

impl CheckName {
    /// As in a finding's `check`.
    pub fn name(self) -> String {
        self.to_string()
    }
}
