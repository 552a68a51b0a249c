//! The operator's real binary, against a real API server and the simulator. It goes through ODBC, or with
//! `YSTREAM_TEST_DRIVER=client` through the vendor's crate and the simulator's C client.

mod bad_input;
mod capturing;
mod check;
mod clusters;
mod connectors;
mod crashes;
mod delivery;
mod gitops;
mod lifecycle;
mod logins;
mod not_knowing;
mod plugin;
mod pods;
mod proving;
mod ran;
mod released;
mod replicas;
mod retention;
mod roles;
mod sizes;
mod stage;
mod teams;
mod trouble;
