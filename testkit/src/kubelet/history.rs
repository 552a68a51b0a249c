//! The record of every process that ran for a pod.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use jiff::Timestamp;

/// One process of one container. Times are milliseconds since the Unix epoch, taken before it
/// started and after it ended, so runs that do not overlap here did not overlap in fact.
#[derive(Clone, Debug)]
pub struct Run {
    pub namespace: String,
    pub pod: String,
    pub uid: String,
    pub container: String,
    pub pid: u32,
    /// The command and its arguments, expanded.
    pub command: Vec<String>,
    /// The variables that the pod's spec gave it.
    pub env: BTreeMap<String, String>,
    pub started_ms: i64,
    pub ended_ms: Option<i64>,
    /// 128 plus the signal's number, if one ended it.
    pub exit_code: Option<i32>,
}

impl Run {
    pub fn overlaps(&self, other: &Self) -> bool {
        let before = |a: &Self, b: &Self| a.ended_ms.is_some_and(|end| end <= b.started_ms);
        !before(self, other) && !before(other, self)
    }
}

#[derive(Default)]
pub(super) struct History(Mutex<Vec<Run>>);

impl History {
    /// Returns the entry's number, for [`Self::ended`].
    pub fn started(&self, run: Run) -> usize {
        let mut runs = self.runs();
        runs.push(run);
        runs.len() - 1
    }

    pub fn ended(&self, entry: usize, exit_code: i32) {
        let run = &mut self.runs()[entry];
        run.ended_ms = Some(Timestamp::now().as_millisecond());
        run.exit_code = Some(exit_code);
    }

    pub fn of(&self, namespace: &str) -> Vec<Run> {
        self.runs().iter().filter(|run| run.namespace == namespace).cloned().collect()
    }

    fn runs(&self) -> MutexGuard<'_, Vec<Run>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
