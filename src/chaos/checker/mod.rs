//! Holds every step against the promises.
//!
//! - It judges by the model's truth, by the specs, and by its own record of what the operator was
//!   shown. It reads neither what the operator has stored for itself, nor anything that it words.
//! - An exception is a [`Limit`]: named, for one service and one stretch of time, and counted.
//! - A failing seed is a fault of the operator until two histories are written down, in
//!   `docs/promises.md`, that look the same to it and need different actions.
//!
//! [`Checker`] is the record. `events` and `shown` fill it, with what has happened and with what the operator was
//! given. Each other module with an `impl Checker` holds one subject against that record.

mod calls;
mod declared;
mod drops;
mod events;
mod gaps;
mod heartbeats;
mod history;
mod landing;
mod losses;
mod name;
mod obstacles;
mod offers;
mod pictures;
mod pods;
mod record;
mod restores;
mod settled;
mod shown;
mod statuses;
mod stream;
mod tables;
mod takeovers;
mod truth;
mod verdict;
mod waits;

pub use self::{
    landing::Landing,
    record::Checker,
    shown::{Basis, Reading, Shown},
    truth::{find, reset, scope_of, unwell},
    verdict::{Breach, Broken, Limit},
    waits::Wait,
};
