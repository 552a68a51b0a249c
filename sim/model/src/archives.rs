//! Archived redo: when it is written, who holds it, and when it goes.

use std::ops::Range;

use crate::{
    Code, Config, Database, Instance, Millis, Point, Result, Role, Scn, catalog::Service, error::require, scn_at,
};

/// The size of an archive that is written on schedule.
const USUAL_BYTES: i64 = 16 << 20;
pub(crate) const BLOCK_SIZE: i64 = 4096;

/// Files of one size that were closed at even intervals. Hours of them take one entry.
#[derive(Clone, Copy, Debug)]
struct Series {
    first: i64,
    count: i64,
    /// The last SCN of the first file.
    closed: Scn,
    step: Scn,
    bytes: i64,
}

/// The archives from one reset of the redo until the next.
#[derive(Clone, Copy, Debug)]
struct Timeline {
    first: i64,
    resets: i64,
    /// The archives that the shown numbers do not count.
    uncounted: i64,
}

/// The disk group `DG0` of each cluster.
#[derive(Clone, Copy, Debug)]
pub(crate) struct DiskGroup {
    pub total_mb: i64,
    pub copies: i64,
}

impl DiskGroup {
    pub const USUAL: Self = Self { total_mb: 102_400, copies: 1 };
}

/// Every archive ever written. All threads switch together, so one list stands for each of them.
#[derive(Clone, Debug)]
pub(crate) struct Archives {
    origin: Scn,
    series: Vec<Series>,
    timelines: Vec<Timeline>,
    every: Millis,
    next_switch: Millis,
    pub enabled: bool,
    /// Redo before this SCN was written, at least in part, with archiving off.
    pub whole_since: Scn,
}

impl Archives {
    pub fn new(origin: Scn, now: Millis, config: &Config) -> Self {
        let (every, enabled) = (config.archive_every, config.prepared);
        let whole_since = if enabled { 0 } else { Scn::MAX };
        Self {
            origin,
            series: Vec::new(),
            timelines: Vec::new(),
            every,
            next_switch: now + every,
            enabled,
            whole_since,
        }
    }

    pub fn write_until(&mut self, now: Millis) {
        if self.every <= 0 || now < self.next_switch {
            return;
        }
        let count = (now - self.next_switch) / self.every + 1;
        let closed = scn_at(self.next_switch);
        let step = scn_at(self.next_switch + self.every) - closed;
        self.next_switch += count * self.every;
        self.push(count, closed, step, USUAL_BYTES);
    }

    fn push(&mut self, count: i64, closed: Scn, step: Scn, bytes: i64) {
        if !self.enabled {
            return;
        }
        let first = self.sequence_at(Scn::MAX);
        match self.series.last_mut() {
            Some(last) if (last.step, last.bytes) == (step, bytes) && last.closed + last.count * step == closed => {
                last.count += count;
            }
            _ => self.series.push(Series { first, count, closed, step, bytes }),
        }
    }

    /// The number of the log, archived or not, that has the redo after this SCN.
    pub fn sequence_at(&self, scn: Scn) -> i64 {
        let series = self.series.iter().rfind(|series| series.closed <= scn);
        series.map_or(1, |s| s.first + s.count.min((scn - s.closed) / s.step + 1))
    }

    /// The last SCN and the size of an archive.
    pub fn file(&self, sequence: i64) -> (Scn, i64) {
        let series = self.series.iter().rfind(|series| series.first <= sequence);
        series.map_or((self.origin, 0), |s| (s.closed + (sequence - s.first) * s.step, s.bytes))
    }

    /// The log that is being written, and those after it, get this reset number.
    pub fn begin_timeline(&mut self, resets: i64, renumber: bool) {
        let first = self.sequence_at(Scn::MAX);
        let uncounted = if renumber { first - 1 } else { self.timelines.last().map_or(0, |last| last.uncounted) };
        self.timelines.push(Timeline { first, resets, uncounted });
    }

    /// The reset number and the sequence number that the views show for a log.
    pub fn label(&self, sequence: i64) -> (i64, i64) {
        let timeline = self.timelines.iter().rfind(|timeline| timeline.first <= sequence);
        timeline.map_or((0, sequence), |timeline| (timeline.resets, sequence - timeline.uncounted))
    }

    pub fn bytes(&self, files: &Range<i64>) -> i64 {
        let overlap = |s: &Series| files.end.min(s.first + s.count) - files.start.max(s.first);
        self.series.iter().map(|series| overlap(series).max(0) * series.bytes).sum()
    }
}

impl Database {
    /// Switches the log of every thread now. The size is rounded up to whole blocks.
    pub fn archive(&mut self, bytes: Option<i64>) -> Result<()> {
        require(self.archives.enabled, Code::ARCHIVING_OFF)?;
        let blocks = (bytes.unwrap_or(USUAL_BYTES).clamp(1, 1 << 50) - 1) / BLOCK_SIZE + 1;
        self.scn += 1;
        self.archives.push(1, self.scn, 1, blocks * BLOCK_SIZE);
        self.settle();
        Ok(())
    }

    pub fn set_archiving(&mut self, enabled: bool) {
        if enabled != self.archives.enabled {
            self.scn += 1;
            self.archives.enabled = enabled;
            self.archives.whole_since = if enabled { self.scn } else { Scn::MAX };
            self.settle();
        }
    }

    /// `copies` is how often the disk group stores each file.
    pub fn set_disk_group(&mut self, total_mb: i64, copies: i64) -> Result<()> {
        if !self.config.topology.is_cluster() {
            return Err(Code::CHECK_FAILED.error("only a cluster has a disk group"));
        }
        self.disk_group = DiskGroup { total_mb, copies };
        Ok(())
    }

    /// Loses the archives on an instance's storage, held or not.
    pub fn purge(&mut self, instance: Instance) {
        let site = self.site_of(instance);
        self.sites[site].oldest_archive = self.archives_on(site).end;
    }

    /// The numbers of the archives that a site has on disk.
    pub(crate) fn archives_on(&self, site: usize) -> Range<i64> {
        let site = &self.sites[site];
        site.oldest_archive..self.archives.sequence_at(site.received).max(site.oldest_archive)
    }

    /// Checks that an instance can read all redo after an SCN.
    pub(crate) fn check_redo(&self, instance: Instance, scn: Scn) -> Result<()> {
        require(scn >= self.archives.whole_since, Code::REDO_NOT_ARCHIVED)?;
        require(self.archives.sequence_at(scn) >= self.site(instance).oldest_archive, Code::LOG_GONE)
    }

    pub(crate) fn clean_archives(&mut self) {
        let aged = scn_at(self.now - self.config.archive_keep);
        let shipped = self.sites.iter().filter(|site| !site.deposed).map(|site| site.applied);
        let limit = shipped.fold(aged, Scn::min);
        for index in 0..self.sites.len() {
            if !self.master(index).is_some_and(|master| self.nodes[master.0].settings.deletes_archives()) {
                continue;
            }
            let services = self.sites[index].catalog.services.iter();
            let holders = services.filter(|service| self.holds_archives(index, service));
            let needed = holders.map(|service| service.restart_scn()).fold(limit, Scn::min);
            let site = &mut self.sites[index];
            site.oldest_archive = site.oldest_archive.max(self.archives.sequence_at(needed));
        }
    }

    fn holds_archives(&self, site: usize, service: &Service) -> bool {
        !self.reads(Point::SomeNodesHold)
            || self.sites[site].role == Role::Primary
            || service.last_start.as_ref().is_some_and(|start| self.site_of(start.instance) == site)
    }
}
