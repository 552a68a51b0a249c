//! The three kinds, as users write and read them. Doc comments become `kubectl explain` text.

#![expect(clippy::duplicated_attributes, reason = "it takes the types of two printer columns for one attribute")]

pub mod admission;
mod checks;
mod children;
mod common;
mod connector;
pub mod crd;
mod credentials;
mod database;
mod gap;
pub mod json;
mod maintenance;
mod object;
#[cfg(test)]
mod reference;
mod scope;
mod service;
mod template;
mod tenant;
mod units;

pub use checks::*;
pub use children::*;
pub use common::*;
pub use connector::*;
pub use credentials::*;
pub use database::*;
pub use gap::*;
pub use maintenance::*;
pub use object::*;
pub use scope::*;
pub use service::*;
pub use template::*;
pub use tenant::*;
pub use units::*;

pub const FINALIZER: &str = "ystream.dev/finalizer";

/// Lets a deletion finish without waiting for the database, or for a drop.
pub const ABANDON: &str = "ystream.dev/abandon";
/// Set to a gap's id, closes the gaps up to it that have ended.
pub const ACKNOWLEDGE: &str = "ystream.dev/acknowledge";
/// A new value asks for another try now. It acknowledges nothing.
pub const RETRY: &str = "ystream.dev/retry";
/// A new value asks for fresh figures and findings, and for nothing else.
pub const REFRESH: &str = "ystream.dev/refresh";
/// A new value asks for a new capture pod or, without one, for a STOP and a START.
pub const RESTART: &str = "ystream.dev/restart";
/// Set to NAMESPACE/NAME, lets that YStreamService name this one in `movedFrom`, and keeps the service for it.
pub const MOVE_TO: &str = "ystream.dev/move-to";
/// Set to a DATABASE_ID, says that a database's hosts are meant to reach that other database.
pub const ACCEPT_DATABASE_ID: &str = "ystream.dev/accept-database-id";
/// Set to a database's own UID, hands it a ledger that was written under another.
pub const TAKEOVER: &str = "ystream.dev/takeover";
/// Marks a maintenance that must never act again, with the phase that it ended in.
pub const FINISHED: &str = "ystream.dev/finished";
