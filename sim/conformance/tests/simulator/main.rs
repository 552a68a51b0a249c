//! The simulator from outside: the real `yasim`, its driver, and unixODBC.

mod client;
mod faults;
mod harness;
mod server;
mod sql;
mod suite;
