//! What the operator would do. [`engine::predict`] plays the planner's own rules forward on a world,
//! so no prediction can disagree with them. Each reader prepares a world, and reads the result:
//!
//! | Reader | Serves | Its world comes from | It looks as far as |
//! |---|---|---|---|
//! | [`pending_steps`] | `status.pendingSteps` | this pass, with nothing suspended | the end |
//! | [`plan_command`] | `kubectl ystream plan` | [`Stored`], with the change and without | the end |
//! | [`check`] | `ystream-operator check` | a reading of the database | the next pass |
//! | [`export`] | `ystream-operator export` | a reading of the database | now |
//! | [`dry_run`] | `kubectl ystream switchover --dry-run` | [`Stored`] | now |

mod apply;
mod clients;
mod course;
mod engine;
mod stored;

pub mod check;
pub mod dry_run;
pub mod export;
pub mod pending_steps;
pub mod plan_command;

#[cfg(test)]
pub use self::apply::apply_step;
pub use self::stored::{Content, GivenConnector, Stored, Surroundings, login_parts};
