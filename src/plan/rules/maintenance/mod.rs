//! YStreamMaintenance: hold instances, drain them, let the database change, resume. Or `drop` services.
//!
//! Its progress is kept in the ledger, which is written before any step. Its status follows, and
//! the hold ends only once that status no longer says `Drained`.

pub mod begin;
pub mod drain;
pub mod drop;
pub mod end;
mod progress;
pub mod prune;
mod roles;
mod standby;
mod tally;
