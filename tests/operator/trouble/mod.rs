//! Connections that die without a word, answers that never come, and time that runs backwards.

mod answers;
mod restores;
mod watches;

use serde_json::json;
use testkit::testbed::{Bed, Site};

use crate::stage::*;
