//! What the DBA and the machines do to the operator.

use std::sync::Arc;

use strum::Display;
use yasim_model::{
    Call, Config, Database, Health as Wellness, Instance, Millis, Point, Role, SYS, ServiceTruth, Status, scn_at,
};

use super::{
    Elsewhere, Sim,
    checker::{find, reset, unwell},
    cluster::key,
    operator::WriteFaults,
    session::{CELLS, ViewFault},
    users::{RESOURCES, SERVICES},
};
use crate::{
    api::Retention,
    plan::{children::Health, memory::SETTLE},
};

/// What happens to an instance. Its text is for the history.
#[derive(Clone, Copy, Display)]
#[strum(serialize_all = "lowercase")]
enum Mishap {
    Down,
    Up,
    Restarted,
    Hung,
    Isolated,
    Cut,
    Healed,
    Promoted,
    #[strum(to_string = "opened as primary")]
    OpenedAsPrimary,
    Mounted,
    Spoiled,
}

#[derive(Clone, Copy, Display, PartialEq)]
#[strum(serialize_all = "lowercase")]
enum PodEnd {
    Deleted,
    Evicted,
    #[strum(to_string = "lost with its node")]
    Lost,
}

#[derive(Clone, Copy, Display, PartialEq)]
#[strum(serialize_all = "lowercase")]
enum Writes {
    Ledger,
    Status,
    #[strum(to_string = "ledger and status")]
    Both,
}

impl Sim {
    pub(super) fn change_roles(&mut self, promote: Instance, failover: bool) {
        // Nobody promotes a standby while two primaries are open, or in the middle of a switchover.
        if self.database.truth().switching || self.stale_primary().is_some() {
            return;
        }
        let lose_redo = self.one_in(3);
        let _ = if failover { self.failover(promote, lose_redo) } else { self.switchover(promote) };
    }

    pub(super) fn failover(&mut self, promote: Instance, lose_redo: bool) -> yasim_model::Result<()> {
        let before = self.database.truth();
        self.database.failover(promote, lose_redo)?;
        self.log(|| format!("the DBA fails over to {promote}; losing redo: {lose_redo}"));
        self.checker.roles_changed(&before, &self.database, Some(promote));
        self.snapshot = None;
        Ok(())
    }

    pub(super) fn switchover(&mut self, promote: Instance) -> yasim_model::Result<()> {
        let before = self.database.truth();
        self.database.switchover(promote)?;
        self.log(|| format!("the DBA switches over to {promote}"));
        self.checker.roles_changed(&before, &self.database, None);
        self.snapshot = None;
        Ok(())
    }

    pub(super) fn disturb_pod(&mut self) {
        let Some(key) = self.random.choice(self.cluster.pods.keys()).cloned() else { return };
        let how = self.pick(&[PodEnd::Deleted, PodEnd::Evicted, PodEnd::Lost]);
        self.log(|| format!("pod {} is {how}", key.name));
        let live = self.cluster.pods.get_mut(&key).unwrap();
        if how == PodEnd::Evicted && live.deadline.is_none() {
            Arc::make_mut(&mut live.pod).health = Health::Ended { why: "Evicted".into(), evicted: true };
            live.change_at = None;
        } else {
            live.lost |= how == PodEnd::Lost;
            self.cluster.delete_pod(&key, self.now, 300);
        }
    }

    /// The DBA uses the package by hand, a few calls at once, so that states pass between two polls.
    pub(super) fn meddle(&mut self) {
        let name = self.pick(&SERVICES);
        for _ in 0..self.random.u8(1..5) {
            let Some((instance, call)) = self.some_call(name) else { return };
            let _ = self.call_by_hand(instance, &call);
        }
    }

    /// A call that the DBA might make for this service now, and where.
    fn some_call(&mut self, name: &str) -> Option<(Instance, Call)> {
        let primary = self.database.open_primary().ok()?;
        let tables = self.pick(&["SALES.ORDERS", "HR.EMPLOYEES"]).to_owned();
        let truth = self.database.truth();
        let Some(service) = find(&truth, name) else { return Some((primary, Call::create(name))) };
        let name = name.to_owned();
        let choice = self.random.u8(..6);
        if service.status == Status::Started
            && let Some(instance) = service.instance
        {
            return Some((instance, Call::Stop { name, force: false }));
        }
        match choice {
            // Until its first reading, nothing tells the operator's service from one put in its place.
            0 if self.just_made(service) => None,
            0 => Some((primary, Call::Drop { name })),
            1 => Some((primary, Call::AddTables { name, tables, schemas: String::new() })),
            2 => Some((primary, Call::DropTables { name, tables, schemas: String::new() })),
            3 => Some((primary, Call::SetParameter { name, parameter: "PARALLELISM".into(), value: "7".into() })),
            // Where instances share a NODE_ID a move by hand cannot be seen, as the status warns.
            _ if self.database.config().readings.has(Point::SharedNodeIds) => None,
            _ => Some((self.any_instance(), Call::Start { name })),
        }
    }

    /// The DBA changes the list of a service that runs, and starts it again.
    pub(super) fn take_a_table_out(&mut self) {
        let truth = self.database.truth();
        let started: Vec<_> = truth.services.iter().filter_map(|it| Some((it, it.instance?))).collect();
        let Some((service, place)) = self.random.choice(started) else { return };
        let Ok(primary) = self.database.open_primary() else { return };
        let name = service.name.to_string();
        let tables = "SALES.ORDERS".to_owned();
        let change = if service.scope().is_empty() {
            Call::AddTables { name: name.clone(), tables, schemas: String::new() }
        } else {
            Call::DropTables { name: name.clone(), tables, schemas: self.pick(&["", "HR"]).into() }
        };
        let _ = self.call_by_hand(place, &Call::Stop { name: name.clone(), force: false });
        let _ = self.call_by_hand(primary, &change);
        let _ = self.call_by_hand(place, &Call::Start { name });
    }

    pub(super) fn call_by_hand(&mut self, instance: Instance, call: &Call) -> yasim_model::Result<()> {
        self.database.call(instance, SYS, call).result?;
        self.log(|| format!("the DBA calls {call:?} on {instance}"));
        self.checker.called_by_hand(&self.database, call);
        self.note_call(call);
        Ok(())
    }

    fn just_made(&self, service: &ServiceTruth) -> bool {
        service.created > scn_at(self.now - SETTLE.as_millis() as i64 - 100) && self.checker.awaits_reading(service)
    }

    pub(super) fn break_view(&mut self) {
        let (view, columns) = self.pick(&CELLS);
        let mut cell = None;
        if !columns.is_empty() && self.one_in(2) {
            let column = self.pick(columns);
            let nonsense = self.pick(&["?", "n/a", "999999999999999999999999999999999999999999"]);
            cell = Some((column, nonsense));
        }
        let instance = if self.one_in(2) { Some(self.any_instance()) } else { None };
        let fault = ViewFault { instance, view, cell, until: self.now + self.pick(&[200, 5000, 25_000, 600_000]) };
        self.log(|| format!("{fault:?}"));
        self.view_faults.push(fault);
    }

    pub(super) fn break_writes(&mut self) {
        let until = self.now + self.pick(&[50, 1500, 8000, 20_000]);
        let lands = self.one_in(3);
        let which = self.pick(&[Writes::Ledger, Writes::Ledger, Writes::Status, Writes::Both]);
        let seconds = (until - super::START) as f64 / 1000.0;
        self.log(|| format!("each {which} write fails until {seconds:.3}; it lands all the same: {lands}"));
        let ledger = if which == Writes::Status { 0 } else { until };
        let status = if which == Writes::Ledger { 0 } else { until };
        self.write_faults = WriteFaults { ledger, status, lands, ..WriteFaults::default() };
    }

    /// The watches die without a word, and are replaced after `time`.
    pub(super) fn silence_watches(&mut self, time: Millis) {
        self.log(|| format!("the watches are silent for {time} ms"));
        self.silence = self.now - self.silent_for().unwrap_or(0)..self.now + time;
        self.cache_due = Some(self.silence.end);
    }

    /// The hosts come to reach another database, or are put back. With nothing on record the operator would just follow.
    pub(super) fn repoint(&mut self) {
        if self.elsewhere.is_some() {
            self.elsewhere = None;
        } else if let Some(ours) = self.database.truth().services.iter().find(|it| self.checker.is_on_record(it)) {
            let config = Config { database_id: 7, ..self.database.config().clone() };
            self.elsewhere = Some(Elsewhere { database: Database::new(config, self.now), on_record: ours.created });
        }
        let elsewhere = self.elsewhere.is_some();
        self.log(|| format!("the hosts reach another database: {elsewhere}"));
    }

    pub(super) fn step_clock(&mut self) {
        let step = self.pick(&[-86_400_000, -3_600_000, -5000, 5000, 3_600_000, 86_400_000]);
        self.log(|| format!("the wall clock steps by {} s", step / 1000));
        self.wall_offset += step;
    }

    pub(super) fn break_something(&mut self) {
        let instance = self.any_instance();
        let what = self.pick(&[
            Mishap::Down,
            Mishap::Down,
            Mishap::Up,
            Mishap::Up,
            Mishap::Up,
            Mishap::Restarted,
            Mishap::Hung,
            Mishap::Isolated,
            Mishap::Cut,
            Mishap::Healed,
            Mishap::Promoted,
            Mishap::Promoted,
            Mishap::OpenedAsPrimary,
            Mishap::Mounted,
            Mishap::Spoiled,
            Mishap::Spoiled,
            Mishap::Healed,
        ]);
        self.log(|| format!("{instance} is {what}"));
        self.checker.disturbed(self.now);
        match what {
            Mishap::Down => self.database.down(instance),
            Mishap::Up => self.database.up(instance),
            Mishap::Restarted => {
                self.database.down(instance);
                self.database.up(instance);
            }
            Mishap::Mounted => self.database.mount(instance),
            Mishap::Spoiled => {
                let health = match self.database.role(instance) {
                    Role::Primary => Wellness::Abnormal,
                    Role::Standby => self.pick(&[Wellness::NeedRepair, Wellness::RedoMismatch]),
                };
                self.database.spoil(instance, health).ok();
            }
            Mishap::Hung => self.database.hang(instance),
            Mishap::Isolated => self.database.isolate(instance),
            Mishap::Cut => {
                self.database.cut(instance).ok();
            }
            Mishap::Healed => self.database.heal(instance),
            Mishap::Promoted => {
                let failover = self.one_in(2);
                self.change_roles(instance, failover);
            }
            Mishap::OpenedAsPrimary => {
                // Beside a new primary that the operator has not seen, nothing tells the old one from the true one.
                if self.checker.knows_reset_above(reset(&self.database, instance)) {
                    self.database.up_as_primary(instance).ok();
                }
            }
        }
    }

    /// An open primary that a failover has left behind.
    pub(super) fn stale_primary(&self) -> Option<Instance> {
        let instances = self.database.truth().instances;
        let newest = instances.iter().map(|it| reset(&self.database, it.instance)).max()?;
        let open_primaries = instances.iter().filter(|known| known.up && known.role == Role::Primary);
        open_primaries.map(|primary| primary.instance).find(|primary| reset(&self.database, *primary) < newest)
    }

    /// Faults end, and nothing that a user declared is meant to change by itself any more.
    pub(super) fn heal(&mut self) {
        self.log(|| "everything heals".into());
        self.healed = true;
        self.view_faults.clear();
        self.write_faults = WriteFaults::default();
        self.elsewhere = None;
        self.silence.end = self.silence.end.min(self.now);
        self.cache_due = None;
        if self.cluster.database.spec.garbage_collection.dry_run {
            self.toggle_dry_run();
        }
        if self.database.truth().instances.iter().any(unwell) || self.stale_primary().is_some() {
            self.checker.disturbed(self.now);
        }
        while let Some(instance) = self.stale_primary() {
            self.database.down(instance);
        }
        for instance in self.database.config().topology.instances() {
            self.database.up(instance);
            self.database.heal(instance);
            self.database.set_lag(instance, 0).ok();
        }
        for id in self.cluster.maintenances.values().map(|it| it.meta.id.clone()).collect::<Vec<_>>() {
            self.cluster.edit_meta(&id, |meta| meta.deleting = true);
        }
        for name in RESOURCES {
            self.cluster.edit_resource(&key(name), |resource| {
                resource.spec.suspend = false;
                resource.spec.retention = Retention::default();
            });
        }
        for live in self.cluster.pods.values_mut() {
            live.lost = false;
        }
        for consumer in self.consumers.values_mut() {
            consumer.outside = false;
        }
        self.changed();
    }
}
