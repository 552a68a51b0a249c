//! What a suspended resource's status says of the steps that it holds back.

use super::state::State;

pub struct PendingSteps {
    /// The lines of `status.pendingSteps`.
    pub steps: Vec<String>,
    /// Where the resource would stand after them.
    pub state: Option<State>,
}
