//! A started service at work: its client, what that is sent, and checkpoints.

use crate::{
    Batch, Code, Database, Error, Instance, Millis, ObjectName, Offset, Parameter, Point, Result, Scn,
    catalog::{Catalog, Service},
    error::require,
    privileges::CAPTURE,
};

const TABLES_NAMED_IN_A_BATCH: usize = 3;

/// An attached client. Once it has been cut off, every use of it fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Client {
    pub instance: Instance,
    service: Scn,
    id: u64,
}

/// What one instance keeps in memory about a service that it started.
#[derive(Clone, Debug, Default)]
pub(crate) struct Run {
    /// The SCN of the START.
    pub start: Scn,
    pub started: Millis,
    pub stopped: Option<Millis>,
    pub client: Option<u64>,
    /// Until then it reads RUNNING with no client: TEST is at work, or a client has just left.
    pub busy_until: Millis,
    pub error: Option<Error>,
    pub captured: Scn,
    pub rows_sent: i64,
    sent: Option<Offset>,
    /// An acknowledged position, and when the checkpoint that stores it is due.
    unsaved: Option<(Scn, Millis)>,
}

impl Run {
    pub fn new(start: Scn, started: Millis, captured: Scn) -> Self {
        Self { start, started, captured, ..Self::default() }
    }

    pub fn is_running(&self, now: Millis) -> bool {
        self.client.is_some() || now < self.busy_until
    }

    pub fn disconnect(&mut self) {
        (self.client, self.busy_until, self.unsaved) = (None, 0, None);
    }

    pub fn end(&mut self, now: Millis) {
        self.disconnect();
        self.stopped.get_or_insert(now);
    }
}

impl Database {
    /// Attaches a client, which resumes from its own offset unless the service is already past it.
    pub fn attach(
        &mut self,
        instance: Instance,
        name: &str,
        (user, password): (&str, &str),
        offset: Option<Offset>,
    ) -> Result<Client> {
        require(!self.nodes[instance.0].down, Code::CANNOT_CONNECT)?;
        let user = self.authenticate(instance, user, password)?;
        require(self.switch.is_none(), Code::CHANGING_ROLE)?;
        let service = self.claim(instance, name)?;
        let admitted = service.connect_user.as_ref().is_none_or(|only| *only == user);
        require(admitted && self.holds(&user, CAPTURE), Code::NO_PRIVILEGE)?;

        let origin = service.created;
        let own = offset.filter(|offset| offset.origin == origin).map_or(0, |offset| offset.scn);
        let scn = service.restart_scn().max(own);
        self.clients_attached += 1;
        let client = Client { instance, service: origin, id: self.clients_attached };
        let has_memory = require(self.has_stream_pool(instance), Code::POOL_EXHAUSTED);
        let readable = has_memory.and_then(|()| self.check_redo(instance, scn)).map_err(|error| self.as_raised(error));
        let sent = Offset { origin, scn, change: self.traffic.changes_until(scn) };
        if let Some(run) = self.nodes[instance.0].runs.get_mut(&origin) {
            match &readable {
                Ok(()) => (run.client, run.sent) = (Some(client.id), Some(sent)),
                Err(error) => run.error = Some(error.clone()),
            }
        }
        readable.map(|()| client)
    }

    /// Everything that the instance has replayed since the client last asked.
    pub fn receive(&mut self, client: Client) -> Result<Batch> {
        let from = self.attached(client)?.sent.ok_or_else(lost)?;
        if let Err(error) = self.check_redo(client.instance, from.scn) {
            let error = self.as_raised(error);
            let run = self.attached(client)?;
            run.disconnect();
            run.error = Some(error.clone());
            return Err(error);
        }
        let catalog = &self.site(client.instance).catalog;
        let service = catalog.created_at(client.service).ok_or_else(lost)?;
        let scn = self.current_scn(client.instance).max(from.scn);
        let to = Offset { scn, change: self.traffic.changes_until(scn), ..from };

        let straddlers_count = self.reads(Point::OpenTransactionDelivered);
        let committed = self.traffic.transactions.iter().filter(|transaction| {
            (from.scn < transaction.end && transaction.end <= scn)
                && (straddlers_count || transaction.start >= service.start_scn)
        });
        let changes = (to.change - from.change).max(0) + committed.count() as i64;
        let (mut rows, mut tables) = (0, Vec::new());
        // Beats have no numbers: one that is missed or comes again is no break in the application's changes.
        let writes = &self.site(client.instance).writes;
        if changes > 0 || writes.any_after(from.scn) {
            for table in self.captured_tables(catalog, service) {
                let written = if catalog.dictionary.tables[table].table.heartbeat {
                    (writes.until(table, scn).len() - writes.until(table, from.scn).len()) as i64
                } else {
                    changes
                };
                rows += written;
                if written > 0 && tables.len() < TABLES_NAMED_IN_A_BATCH {
                    tables.push(table.to_string());
                }
            }
        }
        let run = self.attached(client)?;
        (run.sent, run.captured) = (Some(to), scn);
        run.rows_sent += rows;
        Ok(Batch { from, to, rows, tables })
    }

    /// The position counts from the next checkpoint, and is forgotten if the service stops first.
    pub fn acknowledge(&mut self, client: Client, scn: Scn) -> Result<()> {
        let service = self.site(client.instance).catalog.created_at(client.service).ok_or_else(lost)?;
        let interval = service.parameters[Parameter::CheckpointInterval as usize] * 1000;
        let now = self.now;
        let run = self.attached(client)?;
        let due = now + interval - (now - run.started) % interval;
        run.unsaved = Some((scn.min(run.captured), due));
        Ok(())
    }

    /// The client closes in good order. RUNNING lingers all the same.
    pub fn detach(&mut self, client: Client) {
        let until = self.now + self.config.linger;
        if let Ok(run) = self.attached(client) {
            (run.client, run.busy_until) = (None, until);
        }
    }

    /// The client vanishes, which also leaves an error behind until the next START.
    pub fn crash(&mut self, client: Client) {
        if let Ok(run) = self.attached(client) {
            run.error = Some(lost());
        }
        self.detach(client);
    }

    /// Parsing fails: the client is cut off, and the error stays until the next START.
    pub fn fail_parsing(&mut self, name: &str, code: Code) -> Result<()> {
        let service = self.sites[self.primary].catalog.service(name)?;
        let (instance, created) = (service.start().ok_or_else(|| service.wrong_status())?.instance, service.created);
        if let Some(run) = self.nodes[instance.0].runs.get_mut(&created) {
            run.disconnect();
            run.error = Some(code.typical());
        }
        Ok(())
    }

    /// Whether the client's service reads past this table's changes, because it was started without the table.
    pub fn skips(&self, client: Client, table: &ObjectName) -> bool {
        let catalog = &self.site(client.instance).catalog;
        let both = catalog.created_at(client.service).zip(catalog.dictionary.tables.get(table));
        both.is_some_and(|(service, stored)| !service.parses(table, stored))
    }

    pub(crate) fn run(&self, instance: Instance, service: &Service) -> Option<&Run> {
        self.nodes[instance.0].runs.get(&service.created)
    }

    /// The tables whose rows a client gets, or would get after a START.
    pub(crate) fn captured_tables<'a>(
        &self,
        catalog: &'a Catalog,
        service: &'a Service,
    ) -> impl Iterator<Item = &'a ObjectName> + use<'a> {
        let release = self.config.release;
        let missed_ddl = self.traffic.ddl_around(service.start_scn).map(|_| self.altered_table());
        catalog.dictionary.tables.iter().filter_map(move |(name, stored)| {
            let captured = service.parses(name, stored)
                && catalog.dictionary.capturable(name, &stored.table, release)
                && missed_ddl.as_ref() != Some(name);
            captured.then_some(name)
        })
    }

    /// Each instance, service and time of a checkpoint that has something to store.
    pub(crate) fn checkpoints_due(&self) -> impl Iterator<Item = (Instance, Scn, Millis)> {
        self.nodes.iter().enumerate().flat_map(|(index, node)| {
            let runs = node.runs.iter();
            runs.filter_map(move |(&created, run)| Some((Instance(index), created, run.unsaved?.1)))
        })
    }

    pub(crate) fn checkpoint(&mut self) {
        let due: Vec<_> = self.checkpoints_due().filter(|&(_, _, at)| at <= self.now).collect();
        for (instance, created, _) in due {
            // A standby that is cut off has nowhere to store it, and nor has a primary that is ABNORMAL.
            let Some(site) = self.writer(instance).filter(|_| self.check_writable(instance, false).is_ok()) else {
                continue;
            };
            let Some(run) = self.nodes[instance.0].runs.get_mut(&created) else {
                continue;
            };
            let (Some((position, _)), start) = (run.unsaved.take(), run.start) else {
                continue;
            };
            self.edit_service(site, created, |service, _| {
                if service.start().is_some_and(|current| current.scn == start) {
                    service.applied = Some(position.max(service.restart_scn()));
                }
            });
        }
    }

    /// Ends each run whose instance has learned of a STOP that was made elsewhere.
    pub(crate) fn end_stale_runs(&mut self) {
        let (threads, now) = (self.config.topology.threads(), self.now);
        for (index, node) in self.nodes.iter_mut().enumerate() {
            let site = &self.sites[index / threads];
            node.runs.retain(|&created, run| {
                let Some(service) = site.catalog.created_at(created) else {
                    return false;
                };
                let in_force = service.start().is_some_and(|start| start.scn == run.start);
                if !in_force && site.applied >= run.start {
                    run.end(now);
                }
                true
            });
        }
    }

    fn attached(&mut self, client: Client) -> Result<&mut Run> {
        let run = self.nodes[client.instance.0].runs.get_mut(&client.service);
        run.filter(|run| run.client == Some(client.id)).ok_or_else(lost)
    }
}

fn lost() -> Error {
    Code::SESSION_LOST.typical()
}
