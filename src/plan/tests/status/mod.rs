//! What statuses, events and messages say, and when they are written.

mod heartbeat;
mod history;
mod messages;
mod writes;

use super::*;
