//! The way to the API server, for the controller and for the commands.
//!
//! [`config`] finds the server and the login, and [`Client`] makes the requests. The controller adds its queue and
//! its Lease to that client, and the commands add their own words for an error.

mod client;
pub mod config;
mod connection;
mod error;
pub mod ledger;

pub use self::{
    client::{Client, Creation, Echo, Settings, api_resource, without_managed_fields},
    connection::Connections,
    error::Error,
};
