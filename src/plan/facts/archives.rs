//! How much archive each service keeps from clean-up, and how fast that grows.

use k8s_openapi::jiff::SignedDuration;

use super::{base::Facts, instance::Instance};
use crate::{
    api::{HeldArchives, Size},
    yashan::{
        archives::{Archive, WINDOWS},
        names::Scn,
        view::Row,
    },
};

const HOUR: i64 = 3600;
/// A hold that is younger counts as this many seconds old, so that its first file is no flood.
const YOUNGEST: i64 = 120;
/// A client whose hold is younger than this many seconds keeps up.
const KEEPS_UP: i64 = 120;
/// How far a hold has moved is measured over one to two of these.
const SAMPLE: SignedDuration = SignedDuration::from_mins(5);

/// For each of the primary's services, in order, with its growth in bytes an hour. Which instances hold
/// archives for a service is not documented, so the figures are those of the one that has most.
pub(super) fn held(facts: &mut Facts, primary: Instance) -> Vec<Option<(HeldArchives, i64)>> {
    take_samples(facts, primary);
    let topology = &facts.topology;
    let shelves: Vec<_> =
        topology.usable.iter().filter_map(|it| it.view.archives.as_deref().ok()).map(Shelf::new).collect();
    let mut restarts: Vec<_> = primary.view.rows().map(|row| row.restart_scn).collect();
    restarts.sort();
    let figures = |row: &Row| {
        let restart = row.restart_scn?;
        let shelf = shelves.iter().max_by_key(|shelf| shelf.after(restart))?;
        let (bytes, files) = shelf.after(restart);
        // Holds overlap: only the oldest frees anything, and only up to the next oldest.
        let others = if restarts.first() == Some(&Some(restart)) {
            restarts.get(1).copied().flatten().map_or(0, |next| shelf.after(next).0)
        } else {
            bytes
        };
        let held = HeldArchives {
            size: Size(bytes).to_string(),
            bytes: bytes.try_into().unwrap_or(i64::MAX),
            files,
            freed_by_drop: (bytes - others).try_into().unwrap_or(i64::MAX),
            restart_age_seconds: primary.view.scn.seconds_since(restart) as i64,
        };
        let age = held.restart_age_seconds;
        // The last hour shows a burst, and the last day a database that seldom closes a log.
        let written = |window: i64| {
            let bytes = shelf.after(restart.max(primary.view.scn.earlier(window))).0;
            bytes as f64 * HOUR as f64 / age.clamp(YOUNGEST, window) as f64
        };
        Some((held, (WINDOWS.map(written).into_iter().fold(0.0, f64::max) * share_kept(facts, row, age)) as i64))
    };
    primary.view.rows().map(figures).collect()
}

fn take_samples(facts: &mut Facts, primary: Instance) {
    let (now, holds) = (facts.now, &mut facts.memory.holds);
    holds.retain(|name, (identity, _)| primary.view.service(name).is_some_and(|row| row.identity == *identity));
    for (row, restart) in primary.view.rows().filter_map(|row| Some((row, row.restart_scn?))) {
        let (_, samples) = holds.entry(row.name.clone()).or_insert_with(|| (row.identity.clone(), [(now, restart); 2]));
        if now >= samples[1].0 + SAMPLE {
            *samples = [samples[1], (now, restart)];
        }
    }
}

/// How much of new redo adds to a hold: all of it while the hold stands still, and none while it keeps pace.
fn share_kept(facts: &Facts, row: &Row, age: i64) -> f64 {
    match facts.memory.holds.get(&row.name).zip(row.restart_scn).filter(|_| facts.attached_anywhere(row)) {
        Some(_) if row.acknowledged() > Some(row.start_scn) && age < KEEPS_UP => 0.0,
        Some(((_, [(at, then), _]), now)) => {
            (1.0 - now.seconds_since(*then) / (facts.now - *at).as_secs_f64().max(1.0)).max(0.0)
        }
        None => 1.0,
    }
}

/// Whether every instance lists a file as deleted that a service without a client has yet to parse.
pub fn lost(facts: &Facts, row: &Row) -> bool {
    let lacks = |it: &Instance| {
        let mut needed = it.view.archives.iter().flat_map(|files| files.iter().rev());
        needed.any(|file| file.deleted && row.restart_scn.is_some_and(|restart| file.last_scn > restart))
            && !it.attached(row)
    };
    let usable = &facts.topology.usable;
    usable.len() == facts.spec.instances.len() && usable.iter().all(lacks)
}

/// Whether another instance has an archive that the service needs, and this one has lost it.
/// Not every instance may hold archives for a service.
pub fn lacks_archives(facts: &Facts, instance: Instance, row: &Row) -> bool {
    let (Ok(own), Some(restart)) = (&instance.view.archives, row.restart_scn) else { return false };
    let lost = |theirs: &Archive| {
        let own = own.iter().filter(|it| it.thread == theirs.thread);
        // A file that is newer than all of its thread here may still be in this instance's online redo.
        let Some(newest) = own.clone().map(|it| it.sequences.1).max() else { return false };
        let first = if theirs.first_scn > restart { theirs.sequences.0 } else { theirs.sequences.1 };
        let last = theirs.sequences.1.min(newest);
        let shared =
            |(from, to): (u64, u64)| to.min(last).checked_sub(from.max(first)).map_or(0, |it| it.saturating_add(1));
        // Nothing says where its holes are, so they count only if all its files are needed.
        let holes = |it: &Archive| if it.sequences.0 >= first && it.sequences.1 <= last { it.holes() } else { 0 };
        let kept = own.filter(|it| !it.deleted).map(|it| shared(it.sequences).saturating_sub(holes(it)));
        kept.fold(theirs.holes(), u64::saturating_add) < shared((first, last))
    };
    let others = facts.topology.usable.iter().filter(|other| other.name != instance.name);
    let mut theirs = others.filter_map(|other| other.view.archives.as_deref().ok()).flatten();
    theirs.any(|it| !it.deleted && it.last_scn > restart && lost(it))
}

/// What all services hold together.
pub struct Forecast {
    pub held: i64,
    pub per_hour: i64,
    /// Until that reaches `archiveCapacity`.
    pub seconds_left: Option<i64>,
}

/// `None` if that cannot be read.
pub fn forecast(facts: &Facts) -> Option<Forecast> {
    facts.primary()?;
    let sizes = facts.assessments.values().filter_map(|it| Some(it.held.as_ref()?.bytes));
    let held = sizes.max().or(facts.assessments.is_empty().then_some(0))?;
    let per_hour = facts.assessments.values().map(|it| it.growth).max().unwrap_or(0);
    Some(Forecast { held, per_hour, seconds_left: seconds_left(facts, held, per_hour) })
}

/// Until so many bytes, growing at this rate, reach `archiveCapacity`.
pub fn seconds_left(facts: &Facts, held: i64, per_hour: i64) -> Option<i64> {
    const TEN_YEARS: f64 = 10.0 * 365.0 * 86_400.0;
    let seconds = match facts.spec.archive_capacity?.0.saturating_sub(held.unsigned_abs()) {
        0 => 0.0,
        room => room as f64 * HOUR as f64 / per_hour as f64,
    };
    (seconds < TEN_YEARS).then_some(seconds as i64)
}

/// One instance's files of every thread, each with the bytes and files from it to the newest.
struct Shelf(Vec<(Scn, u64, i64)>);

impl Shelf {
    fn new(archives: &[Archive]) -> Self {
        let newest_first = archives.iter().rev().filter(|file| !file.deleted);
        let mut sums: Vec<_> = newest_first
            .scan((0_u64, 0_i64), |sum, file| {
                *sum = (sum.0.saturating_add(file.bytes), sum.1.saturating_add_unsigned(file.files));
                Some((file.last_scn, sum.0, sum.1))
            })
            .collect();
        sums.reverse();
        Self(sums)
    }

    fn after(&self, restart: Scn) -> (u64, i64) {
        self.0
            .get(self.0.partition_point(|(last, ..)| *last < restart))
            .map_or((0, 0), |(_, bytes, files)| (*bytes, *files))
    }
}
