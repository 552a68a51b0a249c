//! YashanDB: its names, calls, errors and views, and the child process that talks to it.

pub mod archives;
pub mod call;
pub mod clean_up;
mod configs;
pub mod dictionary;
pub mod driver;
pub mod error;
pub mod filter;
mod folder;
pub mod grants;
pub mod heartbeat;
pub mod names;
pub mod read;
pub mod release;
pub mod rows;
pub mod scope;
mod select;
pub mod session;
pub mod spelling;
pub mod syntax;
pub mod tables;
pub mod view;
pub mod worker;

/// How many services a database, or a cluster, can have.
pub const SLOTS: usize = 32;
