//! Changes that a client will never get: how a gap opens, ends and is acknowledged.

mod completeness;
mod failovers;
mod lifecycle;
mod open_transactions;
mod restores;
mod table_checks;

use super::*;
