//! The life of one service, from its spec to its deletion.

mod back_offs;
mod call_outcomes;
mod connect_user;
mod creating;
mod deleting;
mod extreme_values;
mod lifecycle;
mod lost;
mod specs;
mod start_points;
mod starting;
mod strays;
mod unanswered;
mod verifying;

use super::*;
