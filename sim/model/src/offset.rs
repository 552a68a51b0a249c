//! A client's side of the stream: what it gets, what it remembers, and how it notices a break.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Scn;

/// A place in one service's stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Offset {
    /// Tells a service from an earlier one of the same name.
    pub origin: Scn,
    pub scn: Scn,
    /// The number of the last change up to here.
    pub change: i64,
}

/// The changes after `from`, up to and including `to`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Batch {
    pub from: Offset,
    pub to: Offset,
    /// None when the tables were quiet, or when none of them can be captured.
    pub rows: i64,
    /// The first few tables that the rows are of.
    pub tables: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Anomaly {
    /// The service was dropped and created again, so nothing vouches for the time between.
    Recreated {
        had: i64,
        resumed: i64,
    },
    Gap {
        had: i64,
        resumed: i64,
    },
    Repeat {
        had: i64,
        resumed: i64,
    },
}

impl Offset {
    /// What is wrong, if anything, with getting this batch next.
    pub fn check(&self, batch: &Batch) -> Option<Anomaly> {
        let (had, resumed) = (self.change, batch.from.change);
        if self.origin != batch.from.origin {
            Some(Anomaly::Recreated { had, resumed })
        } else if resumed > had {
            Some(Anomaly::Gap { had, resumed })
        } else {
            (resumed < had).then_some(Anomaly::Repeat { had, resumed })
        }
    }
}

impl fmt::Display for Anomaly {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Recreated { had, resumed } => {
                write!(f, "GAP the service was created again: had change {had}, resumed after {resumed}")
            }
            Self::Gap { had, resumed } => {
                write!(f, "GAP changes {} to {resumed} are missing", had + 1)
            }
            Self::Repeat { had, resumed } => {
                write!(f, "REPEAT changes {} to {had} come again", resumed + 1)
            }
        }
    }
}
