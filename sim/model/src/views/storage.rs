//! The views of archives, and of the disks that a cluster keeps them on.

use super::row::{rows, yes_no};
use crate::{
    Database, Instance, Scn, Timestamp,
    archives::{BLOCK_SIZE, DiskGroup},
};

/// Deleted archives stay listed for a while, as they do in a control file.
const DELETED_ARCHIVES_LISTED: i64 = 8;
/// What a disk group holds besides archives.
const OTHER_FILES_MB: i64 = 1024;
const SYSTEM_GROUP: DiskGroup = DiskGroup { total_mb: 2048, copies: 1 };

rows! {
    /// `V$ARCHIVED_LOG`
    ArchiveRow {
        name: String = "NAME",
        thread: i64 = "THREAD#",
        sequence: i64 = "SEQUENCE#",
        resets: i64 = "RESETLOGS_ID",
        first_change: Scn = "FIRST_CHANGE#",
        next_change: Scn = "NEXT_CHANGE#",
        blocks: i64 = "BLOCKS",
        block_size: i64 = "BLOCK_SIZE",
        completion_time: Timestamp = "COMPLETION_TIME",
        deleted: &'static str = "DELETED",
    }
    /// `V$YFS_DISKGROUP`
    DiskGroupRow {
        name: &'static str = "NAME",
        kind: &'static str = "TYPE",
        redundancy: &'static str = "REDUNDANCY",
        total_mb: i64 = "TOTAL_MB",
        free_mb: i64 = "FREE_MB",
        usable_mb: i64 = "USABLE_FILE_MB",
    }
}

impl Database {
    pub fn archived_logs(&self, instance: Instance) -> Vec<ArchiveRow> {
        let on_disk = self.archives_on(self.site_of(instance));
        let folder = &self.nodes[instance.0].settings.archive_dest;
        let mut rows = Vec::new();
        for file in (on_disk.start - DELETED_ARCHIVES_LISTED).max(1)..on_disk.end {
            let (first_change, _) = self.archives.file(file - 1);
            let (next_change, bytes) = self.archives.file(file);
            let (resets, sequence) = self.archives.label(file);
            rows.extend(self.threads().map(|thread| ArchiveRow {
                name: format!("{folder}/arch_{thread}_{resets}_{sequence}.ARC"),
                thread,
                sequence,
                resets,
                first_change,
                next_change,
                blocks: bytes / BLOCK_SIZE,
                block_size: BLOCK_SIZE,
                completion_time: Timestamp::of(next_change),
                deleted: yes_no(file < on_disk.start),
            }));
        }
        rows
    }

    /// Empty but on a cluster.
    pub fn disk_groups(&self, instance: Instance) -> Vec<DiskGroupRow> {
        if !self.config.topology.is_cluster() {
            return Vec::new();
        }
        let bytes = self.archives.bytes(&self.archives_on(self.site_of(instance)));
        let archives_mb = (bytes * self.config.topology.threads() as i64) >> 20;
        vec![disk_group("SYSTEM", "SYSTEM", SYSTEM_GROUP, 0), disk_group("DG0", "USER", self.disk_group, archives_mb)]
    }
}

fn disk_group(name: &'static str, kind: &'static str, group: DiskGroup, archives_mb: i64) -> DiskGroupRow {
    let free_mb = (group.total_mb - (OTHER_FILES_MB + archives_mb) * group.copies).max(0);
    let redundancy = match group.copies {
        1 => "EXTERNAL",
        2 => "NORMAL",
        _ => "HIGH",
    };
    DiskGroupRow { name, kind, redundancy, total_mb: group.total_mb, free_mb, usable_mb: free_mb / group.copies }
}
