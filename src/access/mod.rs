//! The way into a database, for the controller and for the commands.
//!
//! A [`Secret`] gives the credentials, [`Access`] the driver and the time limits, and a [`Login`] opens the sessions.
//! Each login passes the [`guard`], so that neither program can lock the account.

mod flags;
pub mod guard;
mod login;
mod secret;

pub use self::{
    flags::{Access, positive_duration},
    login::Login,
    secret::{Secret, SecretError, database_secrets},
};
