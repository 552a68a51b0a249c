//! The objects that a YStreamService owns: what they should be, and what is kept of those that are.

mod observed;
mod pin;
mod pod;
mod published;
mod scheduling;

#[cfg(test)]
pub use self::pin::{INSTANCE_LABEL, SERVICE_LABEL};
pub use self::{
    observed::{Child, Health, Pod, owner, taken},
    pin::{MANAGED_LABEL, Pin},
    pod::{PodPlan, SecretFacts},
    published::{unpublishable, writes},
};
