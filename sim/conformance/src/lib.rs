//! Checks what the operator assumes of YashanDB, over ODBC, on the simulator or on a real server.
//!
//! A check changes only services and tables that it has created, and removes them afterwards.

mod checks;
mod session;
mod suite;

pub use session::{Refusal, Row, Session};
pub use suite::{Target, run};
