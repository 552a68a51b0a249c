//! Switchover and failover.

use crate::{
    Code, Database, Health, Instance, Millis, Point, Reply, Result, Role, error::require, scn_at, time::time_of,
};

/// A failover that loses redo loses at least this much, even from a standby that had no lag.
const LEAST_LOSS: Millis = 1000;

/// A switchover that is under way.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Switch {
    to: usize,
    promotes_from: Millis,
    pub ends: Millis,
}

impl Database {
    /// With the arbiter on, SQL may not switch over.
    pub fn set_arbiter(&mut self, on: bool) {
        self.arbiter = on;
    }

    pub fn set_switch_time(&mut self, time: Millis) {
        self.switch_time = time;
    }

    /// `ALTER DATABASE SWITCHOVER`, on the standby to promote.
    pub fn switchover_by_sql(&mut self, instance: Instance, user: &str) -> Reply {
        let result = self.check_sql_switchover(instance, user).and_then(|()| self.switchover(instance));
        Reply { after: if result.is_ok() { self.switch_time } else { 0 }, result }
    }

    /// Begins a switchover as `yasboot` does, which the arbiter does not hinder.
    pub fn switchover(&mut self, instance: Instance) -> Result<()> {
        self.check_no_switchover()?;
        let to = self.standby(instance)?;
        if !self.connected(to) || self.upstream(to).is_some() {
            return Err(Code::SWITCHOVER_LINK_DOWN.error("the standby is not connected to its primary"));
        }
        require(self.sites[to].health == Health::Normal, Code::STANDBY_NOT_NORMAL)?;
        self.check_writable(instance, false)?;
        let promotes_from = self.now + self.switch_time / 2;
        self.switch = Some(Switch { to, promotes_from, ends: self.now + self.switch_time });
        self.cut_sessions(self.primary);
        self.finish_switchover();
        Ok(())
    }

    /// Promotes a standby, and takes the old primary down if it is not down yet. Unless redo is to
    /// be lost, the standby first gets all of it, even over a link that was cut.
    pub fn failover(&mut self, instance: Instance, lose_redo: bool) -> Result<()> {
        let (new, old) = (self.standby(instance)?, self.primary);
        if self.nodes[instance.0].down {
            return Err(Code::CANNOT_CONNECT.error(format!("{instance} is down")));
        }
        (self.sites[old].deposed, self.sites[old].health) = (true, Health::Normal);
        for index in self.members(old) {
            self.down(Instance(index));
        }
        if lose_redo {
            let last_written = time_of(self.sites[old].applied);
            self.traffic.lose_after(self.sites[new].applied.min(scn_at(last_written - LEAST_LOSS)));
            let site = &mut self.sites[new];
            site.backlog.clear();
            site.writes.lose_after(site.applied);
        }
        self.sites[new].resets += 1;
        self.archives.begin_timeline(self.sites[new].resets, self.reads(Point::ArchiveSequenceRepeats));
        self.promote(new);
        for other in 0..self.sites.len() {
            if other != new && !self.sites[other].deposed {
                self.convert(other);
            }
        }
        self.settle();
        Ok(())
    }

    pub(crate) fn finish_switchover(&mut self) {
        let Some(switch) = self.switch.take_if(|switch| switch.ends <= self.now) else {
            return;
        };
        let old = self.primary;
        self.cut_sessions(old);
        (self.sites[old].role, self.sites[old].cut) = (Role::Standby, false);
        self.promote(switch.to);
        if self.reads(Point::SwitchoverResets) {
            self.sites.iter_mut().for_each(|site| site.resets += 1);
            self.archives.begin_timeline(self.sites[switch.to].resets, false);
        }
        if self.reads(Point::SwitchoverStops) {
            self.stop_where(switch.to, |_| true);
        }
    }

    pub(crate) fn switchover_status(&self, instance: Instance) -> &'static str {
        let site = self.site_of(instance);
        match self.switch {
            Some(_) if site == self.primary => "DEMOTING",
            Some(switch) if switch.to != site => "NOT ALLOWED",
            Some(switch) if self.now < switch.promotes_from => "WAIT PRIMARY DEMOTE",
            Some(_) => "PROMOTING",
            None if self.linked(site) && self.upstream(site).is_none() => "TO PRIMARY",
            None if site == self.primary && (0..self.sites.len()).any(|other| self.linked(other)) => "TO STANDBY",
            None => "NOT ALLOWED",
        }
    }

    fn check_sql_switchover(&self, instance: Instance, user: &str) -> Result<()> {
        require(self.holds(user, "ALTER DATABASE"), Code::NO_PRIVILEGE)?;
        if self.arbiter {
            return Err(Code::ARBITER_ON.error("not allowed while the arbiter is on"));
        }
        self.check_no_switchover()?;
        if self.master(self.standby(instance)?) != Some(instance) {
            return Err(Code::SWITCHOVER_NOT_MASTER.error("only the master instance can switch over"));
        }
        Ok(())
    }

    fn check_no_switchover(&self) -> Result<()> {
        match self.switch {
            Some(_) => Err(Code::SWITCHOVER_UNDER_WAY.error("a switchover is under way")),
            None => Ok(()),
        }
    }

    fn promote(&mut self, index: usize) {
        let site = &mut self.sites[index];
        if let Some((_, catalog)) = site.backlog.pop_back() {
            site.catalog = catalog;
        }
        site.backlog.clear();
        (site.role, site.cut, site.health) = (Role::Primary, false, Health::Normal);
        self.primary = index;
        self.settle();
    }

    fn cut_sessions(&mut self, site: usize) {
        for index in self.members(site) {
            let node = &mut self.nodes[index];
            node.epoch += 1;
            node.runs.values_mut().for_each(|run| run.disconnect());
        }
    }
}
