//! Our calls whose outcome is not known yet.

use serde::{Deserialize, Serialize};

use super::{
    history::is_default,
    service::{Cause, End, Epoch},
};

/// A call, written down before it is made. Starting a job adds it, and only `observe` takes it away.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Intent {
    pub call: Intended,
    pub instance: String,
    pub epoch: Epoch,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Intended {
    Create,
    /// With the digest of the difference that the calls are to remove.
    Configure(String),
    Start,
    Test,
    Stop,
    ForceStop,
    Drop(End),
    Switchover,
    /// Any call: format 1 did not say which.
    Unrecorded,
}

/// A CREATE or a DROP that got no answer, and has shown no result. Both name their service only by its name. So a late
/// DROP could take the next service, and a late CREATE could leave one behind after the last is dropped.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stray {
    pub call: StrayCall,
    /// That of the instance that it was sent to. `None` if such calls were sent in different epochs.
    pub epoch: Option<Epoch>,
    /// The call was sent again, so a result does not show which one has landed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub repeated: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum StrayCall {
    Create,
    Drop(Cause),
}
