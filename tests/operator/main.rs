//! The operator's real binary, against a real API server and, over ODBC, the simulator.

mod bad_input;
mod capturing;
mod crashes;
mod delivery;
mod lifecycle;
mod logins;
mod not_knowing;
mod plugin;
mod pods;
mod released;
mod replicas;
mod retention;
mod roles;
mod stage;
