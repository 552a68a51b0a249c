//! `YStreamService.status.gaps`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Gap {
    /// The value for the annotation `ystream.dev/acknowledge`. Ids only grow.
    pub id: i64,
    /// Why changes are missing, or may be.
    pub cause: GapCause,
    /// The first 10 affected tables. `SCHEMA.*` is a whole schema. If absent, any table may be affected.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tables: Vec<String>,
    /// How many more tables are affected, at most.
    pub more_tables: Option<i64>,
    /// The last SCN at which the stream is known to be complete.
    pub from_scn: String,
    /// The SCN from which it is complete again. Absent while the loss goes on.
    pub to_scn: Option<String>,
    /// What happened, and how to repair it.
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum GapCause {
    TableNotCaptured,
    RedoLost,
    FailedOver,
    DatabaseRestored,
    OffsetBehind,
}
