//! How much archive each service keeps from clean-up.

use super::{instance::Instance, topology::Topology};
use crate::{
    api::{HeldArchives, Size},
    yashan::{names::Scn, view::Archive},
};

/// For each of the primary's services, in order. Which instances hold archives for a service is
/// not documented, so the figures are those of the one that has most.
pub fn held(topology: &Topology, primary: Instance) -> Vec<Option<HeldArchives>> {
    let shelves: Vec<_> =
        topology.usable.iter().filter_map(|it| it.view.archives.as_deref().ok()).map(Shelf::new).collect();
    let mut restarts: Vec<_> = primary.view.rows().map(|row| row.restart_scn).collect();
    restarts.sort();
    let figures = |restart: Scn| {
        let shelf = shelves.iter().max_by_key(|shelf| shelf.after(restart))?;
        let (bytes, files) = shelf.after(restart);
        // Holds overlap: only the oldest frees anything, and only up to the next oldest.
        let others = if restarts.first() == Some(&Some(restart)) {
            restarts.get(1).copied().flatten().map_or(0, |next| shelf.after(next).0)
        } else {
            bytes
        };
        Some(HeldArchives {
            size: Size(bytes).to_string(),
            bytes: bytes.try_into().unwrap_or(i64::MAX),
            files,
            freed_by_drop: (bytes - others).try_into().unwrap_or(i64::MAX),
            restart_age_seconds: primary.view.scn.seconds_since(restart) as i64,
        })
    };
    primary.view.rows().map(|row| figures(row.restart_scn?)).collect()
}

/// One instance's files of every thread, each with the bytes and files from it to the newest.
struct Shelf(Vec<(Scn, u64, i64)>);

impl Shelf {
    fn new(archives: &[Archive]) -> Self {
        let newest_first = archives.iter().rev().filter(|file| !file.deleted);
        let mut sums: Vec<_> = newest_first
            .scan((0_u64, 0), |sum, file| {
                *sum = (sum.0.saturating_add(file.bytes), sum.1 + 1);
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
