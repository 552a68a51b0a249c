//! How much archive each service keeps from clean-up, and how fast that grows.

use std::collections::BTreeMap;

use k8s_openapi::jiff::SignedDuration;

use super::Basics;
use crate::{
    api::{HeldArchives, Size},
    clock::Tick,
    plan::{
        facts::{Instance, Topology},
        memory::{HoldSample, HoldSamples},
    },
    yashan::{
        archives::{Archive, WINDOWS},
        names::{Scn, ServerName},
        view::Row,
    },
};

const HOUR: f64 = 3600.0;
/// A hold that is younger counts as this many seconds old, so that its first file is no flood.
const YOUNGEST: i64 = 120;
/// A client whose hold is younger than this many seconds keeps up.
const KEEPS_UP: i64 = 120;
/// How far a hold has moved is measured over one to two of these.
const SAMPLE: SignedDuration = SignedDuration::from_mins(5);

pub struct ArchiveHold {
    pub held: HeldArchives,
    /// In bytes an hour.
    pub growth: i64,
}

pub fn sample(
    now: Tick,
    primary: Instance,
    earlier: &BTreeMap<ServerName, HoldSamples>,
) -> BTreeMap<ServerName, HoldSamples> {
    let mut all = BTreeMap::new();
    for row in primary.view.rows() {
        let earlier = earlier.get(&row.name).filter(|samples| samples.identity == row.identity);
        let present = row.restart_scn.map(|restart| HoldSample { at: now, restart });
        let (older, newer) = match (earlier, present) {
            (Some(earlier), Some(present)) if now >= earlier.newer.at + SAMPLE => (earlier.newer, present),
            (Some(earlier), _) => (earlier.older, earlier.newer),
            (None, Some(present)) => (present, present),
            (None, None) => continue,
        };
        all.insert(row.name.clone(), HoldSamples { identity: row.identity.clone(), older, newer });
    }
    all
}

/// The archives of every instance, and where each service's hold on them begins.
pub struct Shelves {
    shelves: Vec<Shelf>,
    /// The oldest first. One that is not known counts as the oldest.
    restarts: Vec<Option<Scn>>,
    current: Scn,
}

impl Shelves {
    pub fn new(topology: &Topology, primary: Instance) -> Self {
        let readable = topology.usable.iter().filter_map(|instance| instance.view.archives.as_deref().ok());
        let mut restarts: Vec<_> = primary.view.rows().map(|row| row.restart_scn).collect();
        restarts.sort();
        Self { shelves: readable.map(Shelf::new).collect(), restarts, current: primary.view.scn }
    }

    /// Which instances hold archives for a service is not documented, so the figures are those of the one that has most.
    pub fn hold_of(&self, basics: Basics, row: &Row, samples: Option<&HoldSamples>) -> Option<ArchiveHold> {
        let restart = row.restart_scn?;
        let shelf = self.shelves.iter().max_by_key(|shelf| shelf.after(restart))?;
        let Amount { bytes, files } = shelf.after(restart);
        let age = self.current.seconds_since(restart) as i64;
        let held = HeldArchives {
            size: Size(bytes).to_string(),
            bytes: bytes.try_into().unwrap_or(i64::MAX),
            files,
            freed_by_drop: self.freed_by_drop(shelf, restart).try_into().unwrap_or(i64::MAX),
            restart_age_seconds: age,
        };
        // The last hour shows a burst, and the last day a database that seldom closes a log.
        let written_per_hour = |window: i64| {
            let bytes = shelf.after(restart.max(self.current.earlier(window))).bytes;
            bytes as f64 * HOUR / age.clamp(YOUNGEST, window) as f64
        };
        let fastest = WINDOWS.map(written_per_hour).into_iter().fold(0.0, f64::max);
        Some(ArchiveHold { held, growth: (fastest * share_kept(basics, row, restart, age, samples)) as i64 })
    }

    /// Holds overlap: only the oldest frees anything, and only up to the next oldest.
    fn freed_by_drop(&self, shelf: &Shelf, restart: Scn) -> u64 {
        match self.restarts[..] {
            [Some(oldest), Some(next), ..] if oldest == restart => shelf.after(restart).bytes - shelf.after(next).bytes,
            [Some(_)] => shelf.after(restart).bytes,
            _ => 0,
        }
    }
}

/// How much of new redo adds to a hold: all of it while the hold stands still, and none while it keeps pace.
fn share_kept(basics: Basics, row: &Row, restart: Scn, age: i64, samples: Option<&HoldSamples>) -> f64 {
    let Some(HoldSamples { older, .. }) = samples else { return 1.0 };
    if !basics.topology.attached_anywhere(row) {
        return 1.0;
    }
    if row.acknowledged() > Some(row.start_scn) && age < KEEPS_UP {
        return 0.0;
    }
    let seconds_passed = (basics.clock.now - older.at).as_secs_f64().max(1.0);
    (1.0 - restart.seconds_since(older.restart) / seconds_passed).max(0.0)
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Amount {
    bytes: u64,
    files: i64,
}

/// One instance's files of every thread: the last SCN of each, and the amount from it to the newest.
struct Shelf(Vec<(Scn, Amount)>);

impl Shelf {
    fn new(archives: &[Archive]) -> Self {
        let mut sums = Vec::new();
        let mut sum = Amount::default();
        for file in archives.iter().rev().filter(|file| !file.deleted) {
            sum.bytes = sum.bytes.saturating_add(file.bytes);
            sum.files = sum.files.saturating_add_unsigned(file.files);
            sums.push((file.last_scn, sum));
        }
        sums.reverse();
        Self(sums)
    }

    fn after(&self, restart: Scn) -> Amount {
        let first = self.0.partition_point(|(last_scn, _)| *last_scn < restart);
        self.0.get(first).map(|(_, amount)| *amount).unwrap_or_default()
    }
}
