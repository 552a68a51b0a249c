//! Archives and SCNs that are made up, so that each service holds as many bytes as the status says.

use std::collections::BTreeSet;

use crate::{
    api::ListedService,
    yashan::{archives::Archive, names::Scn},
};

/// Later than every archive. Only the order of SCNs matters here.
pub const NEWEST_SCN: Scn = Scn(1000);

/// The distinct sizes that services hold, in ascending order from zero. Holds overlap: each size stands for the
/// archives of the size before it, and one older archive.
pub struct HeldSizes(Vec<i64>);

impl HeldSizes {
    pub fn of(services: &[ListedService]) -> Self {
        let mut sizes = BTreeSet::from([0]);
        sizes.extend(services.iter().filter_map(|it| it.held_archives.as_ref()).map(|held| held.bytes));
        Self(sizes.into_iter().collect())
    }

    /// The restart point of a service that holds this many bytes.
    pub fn restart_scn(&self, bytes: i64) -> Scn {
        let archives_held = self.0.iter().filter(|size| **size < bytes).count();
        Scn(NEWEST_SCN.0 - archives_held as i64)
    }

    /// The oldest first.
    pub fn archives(&self) -> Vec<Archive> {
        let mut archives = Vec::new();
        for (age, sizes) in self.0.windows(2).enumerate() {
            // A service holds each archive that ends at its restart point, or later.
            let last_scn = NEWEST_SCN.0 - 1 - age as i64;
            let bytes = sizes[1].abs_diff(sizes[0]);
            archives.push(Archive::file(last_scn.unsigned_abs(), Scn(last_scn), bytes));
        }
        archives.reverse();
        archives
    }
}
