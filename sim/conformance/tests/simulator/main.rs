//! The simulator from outside: the real `yasim`, its two drivers, unixODBC and the vendor's crate.

mod client;
mod drivers;
mod faults;
mod hardened;
mod harness;
mod heartbeat;
mod mysql;
mod server;
mod settings;
mod sql;
mod suite;
