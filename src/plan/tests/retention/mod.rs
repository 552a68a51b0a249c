//! Held archives, and the collection of services that nobody uses.

mod archives;
mod collecting;
mod drop_schedule;
mod sparing;

use super::*;

const GI: u64 = 1 << 30;
