//! The objects that a YStreamService owns: what they should be, and what is kept of those that are.

pub mod advice;
mod health;
pub mod marks;
mod observed;
mod pin;
mod pod;
pub mod preset;
mod published;
mod scheduling;
mod stamp;

#[cfg(test)]
pub use self::pin::{INSTANCE_LABEL, SERVICE_LABEL};
pub use self::{
    health::Health,
    observed::{Child, Pod, owner, taken},
    pin::{MANAGED_LABEL, Pin},
    pod::{PodPlan, sources},
    published::{unpublishable, writes},
    stamp::{SecretFacts, Stamp, expands, login_digest},
};
