//! What happens to instances and links.

use crate::{Code, Database, Health, Instance, Millis, Point, Result, Role, Status, capture::Run, catalog::Service};

impl Database {
    /// The instance dies, and with it its sessions, its clients and all that it kept in memory.
    pub fn down(&mut self, instance: Instance) {
        let node = &mut self.nodes[instance.0];
        (node.down, node.mounted, node.hung, node.isolated) = (true, false, false, false);
        node.epoch += 1;
        node.runs.clear();
        node.upgrading = false;
        node.settings = node.stored_settings.clone();
        let site = self.site_of(instance);
        if self.master(site).is_none() {
            self.switch = None;
            if self.sites[site].deposed {
                self.sites[site].role = Role::Standby;
            }
        }
        self.settle();
    }

    /// Ends `down`, `mount`, `upgrade`, `hang` and `isolate`. An old primary comes back as a standby.
    pub fn up(&mut self, instance: Instance) {
        let site = self.site_of(instance);
        if self.sites[site].deposed && self.master(site).is_none() {
            self.convert(site);
        }
        self.open(instance);
    }

    /// Opens an old primary without converting it, which makes two primaries.
    pub fn up_as_primary(&mut self, instance: Instance) -> Result<()> {
        let site = self.site_of(instance);
        if !self.sites[site].deposed {
            return Err(Code::CHECK_FAILED.error(format!("{instance} is not the primary of before a failover")));
        }
        self.sites[site].role = Role::Primary;
        self.open(instance);
        Ok(())
    }

    /// The instance stops answering, and closes nothing. Its peers notice no difference.
    pub fn hang(&mut self, instance: Instance) {
        let node = &mut self.nodes[instance.0];
        node.hung = !node.down;
    }

    /// SQL sessions lose the instance, while its peers and capture clients do not.
    pub fn isolate(&mut self, instance: Instance) {
        let node = &mut self.nodes[instance.0];
        node.isolated = true;
        node.epoch += 1;
    }

    /// Cuts the link that brings redo to a standby.
    pub fn cut(&mut self, instance: Instance) -> Result<()> {
        let site = self.standby(instance)?;
        self.sites[site].cut = true;
        Ok(())
    }

    /// Ends `cut` and `spoil`.
    pub fn heal(&mut self, instance: Instance) {
        let site = self.site_of(instance);
        (self.sites[site].cut, self.sites[site].health) = (false, Health::Normal);
        self.settle();
    }

    /// Delays replay whenever the instance is a standby. It falls behind as time passes, since
    /// what it has replayed stays replayed.
    pub fn set_lag(&mut self, instance: Instance, lag: Millis) -> Result<()> {
        if !self.config.topology.has_standby() {
            return Err(Code::CHECK_FAILED.error("this topology has no standby"));
        }
        let site = self.site_of(instance);
        self.sites[site].lag = lag;
        self.settle();
        Ok(())
    }

    /// An open instance of the rightful primary.
    pub fn open_primary(&self) -> Result<Instance> {
        self.master(self.primary).ok_or_else(|| Code::CANNOT_CONNECT.error("the primary is down"))
    }

    pub(crate) fn standby(&self, instance: Instance) -> Result<usize> {
        match self.role(instance) {
            Role::Standby => Ok(self.site_of(instance)),
            Role::Primary => Err(Code::SWITCHOVER_ON_PRIMARY.error(format!("{instance} is a primary"))),
        }
    }

    /// Stores STOPPED for the started services that match, as the database does by itself.
    pub(crate) fn stop_where(&mut self, site: usize, matches: impl Fn(&Service) -> bool) {
        let started = self.sites[site].catalog.services.iter().filter(|s| s.start().is_some());
        let chosen = started.filter(|service| !service.logical_standby && matches(service));
        for created in chosen.map(|service| service.created).collect::<Vec<_>>() {
            self.edit_service(site, created, |service, _| service.status = Status::Stopped);
        }
    }

    fn open(&mut self, instance: Instance) {
        self.nodes[instance.0].upgrading = false;
        let node = &mut self.nodes[instance.0];
        let restarted = node.down;
        (node.down, node.mounted, node.hung, node.isolated) = (false, false, false, false);
        if !restarted {
            return;
        }
        node.startup = self.now;
        self.settle();
        let started_here = |service: &Service| service.start().is_some_and(|s| s.instance == instance);
        let writer = self.writer(instance);
        if let Some(site) = writer.filter(|_| self.reads(Point::RestartStops)) {
            self.stop_where(site, started_here);
        }
        // What is still stored as started here waits for a client again.
        let catalog = self.sites[writer.unwrap_or(self.site_of(instance))].catalog.clone();
        for service in &catalog.services {
            if let Some(start) = service.start().filter(|start| start.instance == instance) {
                let run = Run::new(start.scn, self.now, service.restart_scn());
                self.nodes[instance.0].runs.insert(service.created, run);
            }
        }
    }

    /// Makes a site a copy of the new primary. What only it had is lost.
    pub(crate) fn convert(&mut self, site: usize) {
        let primary = &self.sites[self.primary];
        let (catalog, scn, resets) = (primary.catalog.clone(), primary.applied, primary.resets);
        self.sites[site].writes = primary.writes.clone();
        let site = &mut self.sites[site];
        (site.role, site.deposed, site.cut, site.health) = (Role::Standby, false, false, Health::Normal);
        site.backlog.clear();
        (site.catalog, site.received, site.applied, site.resets) = (catalog, scn, scn, resets);
    }
}
