//! When figures that keep moving are worth a write before their time, and the answer to a refresh.

use crate::{
    api::{DatabaseStatus, HeldArchives, Meta, REFRESH, ServiceStatus},
    plan::{
        facts::{Facts, preflight},
        text::cut,
    },
};

const BYTES: u64 = 1 << 30;
/// More than a client waits between two acknowledgements.
const SECONDS: u64 = 90;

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
            held_archives: self.held_archives.as_ref().map(|_| Default::default()),
            figures_at: None,
            ..self.clone()
        }
    }

    fn has_leapt(&self, old: &Self, facts: &Facts) -> bool {
        leapt(
            facts,
            (&self.held_archives, self.acknowledged_age_seconds),
            (&old.held_archives, old.acknowledged_age_seconds),
        )
    }
}

impl Moving for DatabaseStatus {
    fn at_rest(&self) -> Self {
        let mut status =
            Self { figures_at: None, archives: self.archives.as_ref().map(|_| Default::default()), ..self.clone() };
        status.instances.iter_mut().for_each(|instance| instance.lag_seconds = None);
        for service in &mut status.services {
            (service.held_archives, service.position, service.acknowledged_age_seconds) = (None, None, None);
        }
        status.services.sort_by(|a, b| a.name.cmp(&b.name));
        status
    }

    fn has_leapt(&self, old: &Self, facts: &Facts) -> bool {
        let mut pairs =
            self.services.iter().filter_map(|new| Some((new, old.services.iter().find(|it| it.name == new.name)?)));
        pairs.any(|(new, old)| {
            leapt(
                facts,
                (&new.held_archives, new.acknowledged_age_seconds),
                (&old.held_archives, old.acknowledged_age_seconds),
            )
        })
    }
}

/// What a status says that a service holds, and how late it is.
type Figures<'a> = (&'a Option<HeldArchives>, Option<i64>);

/// Held archives have changed by a fifth, or the age has doubled or halved. Small figures never count.
fn leapt(facts: &Facts, (held, age): Figures, (old_held, old_age): Figures) -> bool {
    let leap = |pair: Option<(i64, i64)>, least: u64, part: u64| {
        pair.is_some_and(|(new, old)| new.abs_diff(old) >= least.max(new.min(old).unsigned_abs() / part))
    };
    let bytes = held.as_ref().zip(old_held.as_ref()).map(|(new, old)| (new.bytes, old.bytes));
    leap(bytes, BYTES, 5) || leap(age.zip(old_age), SECONDS + facts.spec.heartbeat_seconds().unsigned_abs(), 1)
}

/// `status.observedRefresh`: the annotation, once the findings are fresh too or cannot be had.
pub fn observed_refresh(facts: &Facts, meta: &Meta, checked: bool, old: &Option<String>) -> Option<String> {
    let read = facts.world.dictionary.as_ref().is_some_and(|dictionary| dictionary.at >= facts.refreshed_at(meta));
    let answered = read || !checked || facts.primary().is_none() || preflight::unreadable(facts).is_some();
    if answered { meta.annotation(REFRESH).map(|value| cut(value, 128)) } else { old.clone() }
}
