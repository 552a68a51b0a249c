//! Holds every step against the promises.
//!
//! - It judges by the model's truth, by the specs, and by its own record of what the operator was
//!   shown. It reads neither what the operator has stored for itself, nor anything that it words.
//! - An exception is a [`Limit`]: named, for one service and one stretch of time, and counted.
//! - A failing seed is a fault of the operator until two histories are written down, in
//!   `docs/promises.md`, that look the same to it and need different actions.

mod calls;
mod drops;
mod gaps;
mod heartbeats;
mod losses;
mod moves;
mod obstacles;
mod offers;
mod record;
mod settled;
mod statuses;
mod stream;
mod tables;
mod verdict;

pub use self::{
    calls::{Landing, scope_of},
    record::{Basis, Checker, Shown, reset, unwell},
    verdict::{Breach, Broken, Limit},
};
