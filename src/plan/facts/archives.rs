//! Which archives the instances still have, and when those that services hold will fill the disk.

use super::{Facts, Instance};
use crate::{
    api::{DatabaseSpec, Size},
    plan::state::Capacity,
    yashan::{archives::Archive, names::Scn, view::Row},
};

/// Whether every instance lists a file as deleted that a service without a client has yet to parse.
pub fn lost(facts: &Facts, row: &Row) -> bool {
    let is_needed = |file: &Archive| row.restart_scn.is_some_and(|restart| file.last_scn > restart);
    let has_lost = |instance: &Instance| {
        let mut newest_first = instance.view.archives.iter().flat_map(|files| files.iter().rev());
        newest_first.any(|file| file.deleted && is_needed(file)) && !instance.attached(row)
    };
    facts.topology.all_are_usable() && facts.topology.usable.iter().all(has_lost)
}

/// Whether another instance has an archive that the service needs, and this one has lost it.
/// Not every instance may hold archives for a service.
pub fn lacks_archives(facts: &Facts, instance: Instance, row: &Row) -> bool {
    let (Ok(own), Some(restart)) = (&instance.view.archives, row.restart_scn) else { return false };
    let others = facts.topology.usable.iter().filter(|other| other.name != instance.name);
    let mut theirs = others.filter_map(|other| other.view.archives.as_deref().ok()).flatten();
    theirs.any(|archive| !archive.deleted && archive.last_scn > restart && lacks_part_of(own, archive, restart))
}

/// An archive stands for a run of files with these sequence numbers, in which there may be holes.
fn lacks_part_of(own: &[Archive], theirs: &Archive, restart: Scn) -> bool {
    let of_thread = own.iter().filter(|archive| archive.thread == theirs.thread);
    let own = of_thread.clone().filter(|archive| archive.resetlogs == theirs.resetlogs);
    // A file that is newer than all of its thread here may still be in this instance's online redo.
    let last_here = |archive: &Archive| match archive.resetlogs == theirs.resetlogs {
        true => Some(archive.sequences.1),
        false => (archive.last_scn > theirs.last_scn).then_some(u64::MAX),
    };
    let Some(newest) = of_thread.filter_map(last_here).max() else { return false };
    let first = if theirs.first_scn > restart { theirs.sequences.0 } else { theirs.sequences.1 };
    let last = theirs.sequences.1.min(newest);
    let count_needed = |(from, to): (u64, u64)| match to.min(last).checked_sub(from.max(first)) {
        Some(span) => span.saturating_add(1),
        None => 0,
    };
    let mut accounted_for = theirs.holes();
    for archive in own.filter(|archive| !archive.deleted) {
        // Nothing says where its holes are, so they count only if all its files are needed.
        let all_needed = archive.sequences.0 >= first && archive.sequences.1 <= last;
        let holes = if all_needed { archive.holes() } else { 0 };
        accounted_for = accounted_for.saturating_add(count_needed(archive.sequences).saturating_sub(holes));
    }
    accounted_for < count_needed((first, last))
}

/// What all services hold together.
pub struct Forecast {
    pub held: i64,
    pub per_hour: i64,
    pub capacity: Option<Capacity>,
    /// Until `held` reaches that.
    pub seconds_left: Option<i64>,
}

/// `None` if that cannot be read.
pub fn forecast(facts: &Facts) -> Option<Forecast> {
    let primary = facts.primary()?;
    let assessments = || facts.services.values().map(|service| &service.assessment);
    let sizes = assessments().filter_map(|assessment| assessment.held.as_ref()).map(|held| held.bytes);
    let held = if facts.services.is_empty() { 0 } else { sizes.max()? };
    let per_hour = assessments().map(|assessment| assessment.growth).max().unwrap_or(0);
    let capacity = capacity(facts.spec, primary, held);
    let seconds_left = capacity.and_then(|capacity| seconds_left(capacity, held, per_hour));
    Some(Forecast { held, per_hour, capacity, seconds_left })
}

/// `held` is what all services hold together.
pub fn capacity(spec: &DatabaseSpec, primary: Instance, held: i64) -> Option<Capacity> {
    if let Some(given) = spec.archive_capacity {
        return Some(Capacity::Given(given));
    }
    let free = primary.view.settings.archive_room.as_ref()?.as_ref().ok()?;
    Some(Capacity::DiskGroup(Size(free.0.saturating_add(held.unsigned_abs()))))
}

/// Until so many bytes, growing at this rate, reach the capacity.
pub fn seconds_left(capacity: Capacity, held: i64, per_hour: i64) -> Option<i64> {
    const TEN_YEARS: f64 = 10.0 * 365.0 * 86_400.0;
    let seconds = match capacity.size().0.saturating_sub(held.unsigned_abs()) {
        0 => 0.0,
        room => room as f64 * 3600.0 / per_hour as f64,
    };
    (seconds < TEN_YEARS).then_some(seconds as i64)
}
