//! When figures that keep moving are worth a write before their time.

use crate::{
    api::{Archives, DatabaseStatus, HeldArchives, ServiceStatus},
    plan::facts::Facts,
};

/// Smaller changes never count.
const LEAST_BYTES: u64 = 1 << 30;
/// More than a client waits between two acknowledgements.
const LEAST_SECONDS: u64 = 90;

/// A status with figures that keep moving.
pub trait Moving: PartialEq {
    /// The same without them.
    fn at_rest(&self) -> Self;
    fn has_leapt(&self, old: &Self, facts: &Facts) -> bool;
}

impl Moving for ServiceStatus {
    fn at_rest(&self) -> Self {
        Self {
            position: None,
            acknowledged_age_seconds: None,
            lag_seconds: None,
            instance_lag_seconds: None,
            held_archives: self.held_archives.is_some().then(Default::default),
            figures_at: None,
            ..self.clone()
        }
    }

    fn has_leapt(&self, old: &Self, facts: &Facts) -> bool {
        hold_has_leapt(&self.held_archives, &old.held_archives)
            || age_has_leapt(facts, self.acknowledged_age_seconds, old.acknowledged_age_seconds)
    }
}

impl Moving for DatabaseStatus {
    fn at_rest(&self) -> Self {
        let archives =
            self.archives.as_ref().map(|it| Archives { clean_up: it.clean_up.clone(), ..Archives::default() });
        let mut status = Self { figures_at: None, archives, ..self.clone() };
        for instance in &mut status.instances {
            instance.lag_seconds = None;
        }
        for service in &mut status.services {
            service.held_archives = None;
            service.position = None;
            service.acknowledged_age_seconds = None;
        }
        status.services.sort_by(|first, second| first.name.cmp(&second.name));
        status
    }

    fn has_leapt(&self, old: &Self, facts: &Facts) -> bool {
        self.services.iter().any(|new| {
            let Some(old) = old.services.iter().find(|old| old.name == new.name) else { return false };
            hold_has_leapt(&new.held_archives, &old.held_archives)
                || age_has_leapt(facts, new.acknowledged_age_seconds, old.acknowledged_age_seconds)
        })
    }
}

/// By a fifth.
fn hold_has_leapt(new: &Option<HeldArchives>, old: &Option<HeldArchives>) -> bool {
    let (Some(new), Some(old)) = (new, old) else { return false };
    new.bytes.abs_diff(old.bytes) >= LEAST_BYTES.max(new.bytes.min(old.bytes).unsigned_abs() / 5)
}

/// It has doubled, or halved.
fn age_has_leapt(facts: &Facts, new: Option<i64>, old: Option<i64>) -> bool {
    let (Some(new), Some(old)) = (new, old) else { return false };
    let least = LEAST_SECONDS + facts.spec.heartbeat_seconds().unsigned_abs();
    new.abs_diff(old) >= least.max(new.min(old).unsigned_abs())
}
