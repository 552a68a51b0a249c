//! Which tables a service captures, and what preflight finds about them.

mod client_filter;
mod dictionary_readings;
mod edits;
mod grants;
mod hand_changes;
mod long_lists;
mod preflight;

use super::*;
