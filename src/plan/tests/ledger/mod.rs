//! What the ledger stores, when it is saved, and how it stays within its size.

mod compatibility;
mod crowding;
mod restoring;
mod saving;
mod size;

use super::*;
