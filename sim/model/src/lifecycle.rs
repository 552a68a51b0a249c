//! START, TEST and STOP: the calls that depend on which instance takes them.

use crate::{
    Code, Database, Error, Instance, Millis, Point, Reply, Result, Role, Scn, Status,
    capture::Run,
    catalog::{Service, Start},
    error::require,
    scn_at,
};

impl Database {
    pub fn set_test_time(&mut self, time: Millis) {
        self.test_time = time;
    }

    /// Sets the age at which a start SCN is too old.
    pub fn set_undo_retention(&mut self, time: Millis) {
        self.config.undo_retention = time;
    }

    pub(crate) fn start(&mut self, instance: Instance, name: &str) -> Result<()> {
        // A standby goes by what it has replayed, and the primary then checks again.
        let local = self.site(instance).catalog.service(name)?;
        local.require_idle()?;
        let site = self.writer(instance).ok_or_else(no_primary)?;
        let service = self.stored(site, local)?;
        service.require_idle()?;
        require(self.has_stream_pool(instance) || self.reads(Point::EmptyPoolFailsClient), Code::POOL_EXHAUSTED)?;
        if self.recover_only {
            return Err(Code::CHECK_FAILED.error("STANDBY_RECOVER_ONLY is TRUE"));
        }

        let first = service.last_start.is_none();
        let undo_since = scn_at(self.now - self.config.undo_retention);
        require(!first || service.start_scn >= undo_since, Code::SNAPSHOT_TOO_OLD)?;
        self.check_redo(instance, service.restart_scn())?;

        let start_scn = match (first, service.explicit_start) {
            (true, false) => self.scn + 1,
            (true, true) if self.reads(Point::ExplicitStartMoves) => service.start_scn.saturating_add(1),
            _ => service.start_scn,
        };
        let (created, position) = (service.created, service.applied.unwrap_or(start_scn));
        self.edit_service(site, created, |service, scn| {
            service.status = Status::Started;
            service.start_scn = start_scn;
            service.last_start = Some(Start { instance, scn, filter: service.filter.clone() });
        });
        self.nodes[instance.0].runs.insert(created, Run::new(self.scn, self.now, position));
        Ok(())
    }

    pub(crate) fn test(&mut self, instance: Instance, name: &str, target: Scn) -> Result<Reply> {
        let service = self.claim(instance, name)?;
        let (created, start_scn) = (service.created, service.start_scn);
        self.check_redo(instance, start_scn)?;
        // The scan sees a broken DDL only if it gets as far as that DDL's commit.
        let broken = self.traffic.ddl_around(start_scn).is_some_and(|commit| commit <= target);
        let (moves, until) = (self.reads(Point::TestMovesPosition), self.now + self.test_time);
        let reached = target.min(self.current_scn(instance));
        if let Some(run) = self.nodes[instance.0].runs.get_mut(&created) {
            run.busy_until = until;
            if moves {
                run.captured = run.captured.max(reached);
            }
        }
        Ok(Reply { result: require(!broken, Code::START_INSIDE_DDL), after: self.test_time })
    }

    pub(crate) fn stop(&mut self, instance: Instance, name: &str, force: bool) -> Result<()> {
        let local = self.site(instance).catalog.service(name)?;
        self.check_may_stop(instance, local)?;
        let created = local.created;
        match self.writer(instance) {
            Some(site) => {
                self.check_may_stop(instance, self.stored(site, local)?)?;
                self.edit_service(site, created, |service, _| service.status = Status::Stopped);
            }
            None if force => {}
            None => return Err(no_primary()),
        }
        if let Some(run) = self.nodes[instance.0].runs.get_mut(&created) {
            run.end(self.now);
        }
        Ok(())
    }

    /// Finds a service that is started on this instance and free for a client or for TEST.
    pub(crate) fn claim(&self, instance: Instance, name: &str) -> Result<&Service> {
        let service = self.site(instance).catalog.service(name)?;
        let start = service.start().ok_or_else(|| service.wrong_status())?;
        if start.instance != instance {
            return Err(self.started_elsewhere(start.instance));
        }
        let refused = |status| Code::WRONG_STATUS.error(format!("ystream server {name} is {status}"));
        match self.run(instance, service) {
            Some(run) if run.is_running(self.now) => Err(refused("RUNNING")),
            Some(run) if run.start == start.scn && run.stopped.is_none() => Ok(service),
            _ => Err(refused("not started on this instance")),
        }
    }

    /// The `NODE_ID` parameter, as group, node and endpoint.
    pub(crate) fn node_id(&self, instance: Instance) -> (usize, usize, usize) {
        let threads = self.config.topology.threads();
        if self.reads(Point::SharedNodeIds) {
            (1, 1, 1)
        } else if self.config.topology.is_cluster() {
            (instance.0 / threads + 1, instance.0 % threads + 1, instance.0 + 1)
        } else {
            (1, instance.0 + 1, instance.0 + 1)
        }
    }

    pub(crate) fn started_elsewhere(&self, starter: Instance) -> Error {
        let (group, node, _) = self.node_id(starter);
        Code::STARTED_ELSEWHERE.error(format!("the ystream server was started on group: {group} node: {node}"))
    }

    fn check_may_stop(&self, instance: Instance, service: &Service) -> Result<()> {
        let starter = service.start().ok_or_else(|| service.wrong_status())?.instance;
        let allowed = if self.site_of(starter) == self.site_of(instance) {
            starter == instance || self.nodes[starter.0].down
        } else {
            self.role(instance) == Role::Primary
        };
        if allowed { Ok(()) } else { Err(self.started_elsewhere(starter)) }
    }

    /// The primary's row for a service that a standby may know only as it once was.
    fn stored(&self, site: usize, local: &Service) -> Result<&Service> {
        let gone = || Code::NO_SUCH_SERVICE.error(format!("ystream server {} does not exist", local.name));
        Ok(self.sites[site].catalog.created_at(local.created).ok_or_else(gone)?)
    }
}

fn no_primary() -> Error {
    Code::CHECK_FAILED.error("the standby is not connected to its primary")
}
