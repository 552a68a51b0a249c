//! Checks what the operator assumes of YashanDB, through either driver, on the simulator or on a real server.
//!
//! A check changes only services and tables that it has created, and removes them afterwards.

mod checks;
mod session;
mod suite;
mod target;

pub use session::{Refusal, Row, Session};
pub use suite::{remove_services, run};
pub use target::Target;
