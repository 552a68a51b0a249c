//! A backup, and the restore of the database to its moment.

use std::sync::Arc;

use crate::{Database, Health, Point, Scn, catalog::Catalog, heartbeat::Writes};

#[derive(Clone, Debug)]
pub struct Backup {
    pub scn: Scn,
    catalog: Arc<Catalog>,
    writes: Writes,
    resets: i64,
}

impl Database {
    /// Of the rightful primary, as it is now.
    pub fn back_up(&self) -> Backup {
        let site = &self.sites[self.primary];
        Backup { scn: self.scn, catalog: site.catalog.clone(), writes: site.writes.clone(), resets: site.resets }
    }

    /// Restarts every instance with the backup's data. The standbys are made again from the primary. With `resetlogs`
    /// it opens on a new timeline, and without, it is as after a restore of its disks. SCNs go on from the present.
    pub fn restore(&mut self, backup: &Backup, resetlogs: bool) {
        let instances: Vec<_> = self.config.topology.instances().collect();
        instances.iter().for_each(|instance| self.down(*instance));
        self.traffic.lose_after(backup.scn);
        self.close_transactions();

        let site = &mut self.sites[self.primary];
        site.catalog = backup.catalog.clone();
        site.writes = backup.writes.clone();
        site.health = Health::Normal;
        site.resets = if resetlogs { site.resets + 1 } else { backup.resets };
        site.received = self.scn;
        site.applied = self.scn;
        let renumber = resetlogs && self.reads(Point::ArchiveSequenceRepeats);
        self.archives.begin_timeline(self.sites[self.primary].resets, renumber);
        for standby in 0..self.sites.len() {
            if standby != self.primary {
                self.convert(standby);
            }
        }
        let (primaries, standbys): (Vec<_>, Vec<_>) =
            instances.into_iter().partition(|instance| self.site_of(*instance) == self.primary);
        primaries.into_iter().chain(standbys).for_each(|instance| self.up(instance));
    }
}
