//! What the DBA and the machines do to the operator.

use std::sync::Arc;

use yasim_model::{
    Call, Config, Database, Health as Wellness, Instance, Point, Role, SYS, ServiceTruth, Status, scn_at,
};

use super::{
    Sim,
    checker::{reset, unwell},
    cluster::key,
    operator::WriteFaults,
    session::{CELLS, ViewFault},
    users::{RESOURCES, SERVICES},
};
use crate::{
    api::Retention,
    plan::{children::Health, memory::SETTLE},
};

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
        Ok(())
    }

    pub(super) fn switchover(&mut self, promote: Instance) -> yasim_model::Result<()> {
        let before = self.database.truth();
        self.database.switchover(promote)?;
        self.log(|| format!("the DBA switches over to {promote}"));
        self.checker.roles_changed(&before, &self.database, None);
        Ok(())
    }

    pub(super) fn disturb_pod(&mut self) {
        let Some(key) = self.random.choice(self.cluster.pods.keys()).cloned() else { return };
        let how = self.pick(&["deleted", "evicted", "lost with its node"]);
        self.log(|| format!("pod {} is {how}", key.name));
        let live = self.cluster.pods.get_mut(&key).unwrap();
        if how == "evicted" && live.deadline.is_none() {
            (Arc::make_mut(&mut live.pod).health, live.change_at) =
                (Health::Ended { why: "Evicted".into(), evicted: true }, None);
        } else {
            live.lost |= how.starts_with("lost");
            self.cluster.delete_pod(&key, self.now, 300);
        }
    }

    /// The DBA uses the package by hand, a few calls at once, so that states pass between two polls.
    pub(super) fn meddle(&mut self) {
        let name = self.pick(&SERVICES).to_owned();
        for _ in 0..self.random.u8(1..5) {
            let truth = self.database.truth();
            let service = truth.services.iter().find(|it| *it.name == name);
            let Ok(primary) = self.database.open_primary() else { return };
            let (name, tables, schemas) =
                (name.clone(), self.pick(&["SALES.ORDERS", "HR.EMPLOYEES"]).to_owned(), String::new());
            let (instance, call) = match service.map(|it| (it.status, it.instance, self.random.u8(..6))) {
                None => (primary, Call::create(&name)),
                Some((Status::Started, Some(instance), _)) => (instance, Call::Stop { name, force: false }),
                // Until its first reading, nothing tells the operator's service from one put in its place.
                Some((.., 0)) if service.is_some_and(|it| self.just_made(it)) => return,
                Some((.., 0)) => (primary, Call::Drop { name }),
                Some((.., 1)) => (primary, Call::AddTables { name, tables, schemas }),
                Some((.., 2)) => (primary, Call::DropTables { name, tables, schemas }),
                Some((.., 3)) => {
                    (primary, Call::SetParameter { name, parameter: "PARALLELISM".into(), value: "7".into() })
                }
                // Where instances share a NODE_ID a move by hand cannot be seen, as the status warns.
                _ if self.database.config().readings.has(Point::SharedNodeIds) => return,
                _ => (self.any_instance(), Call::Start { name }),
            };
            let _ = self.call_by_hand(instance, &call);
        }
    }

    /// The DBA changes the list of a service that runs, and starts it again.
    pub(super) fn take_a_table_out(&mut self) {
        let truth = self.database.truth();
        let started: Vec<_> = truth.services.iter().filter_map(|it| Some((it, it.instance?))).collect();
        let (Some((service, place)), Ok(primary)) = (self.random.choice(started), self.database.open_primary()) else {
            return;
        };
        let (name, tables, schemas) = (service.name.to_string(), "SALES.ORDERS".to_owned(), String::new());
        let change = if service.scope().is_empty() {
            Call::AddTables { name: name.clone(), tables, schemas }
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
        if let Call::DropTables { name, .. } = call {
            let emptied =
                self.database.truth().services.into_iter().find(|it| *it.name == **name && it.scope().is_empty());
            emptied.iter().for_each(|service| self.checker.emptied_by_hand(service));
        }
        let configures = matches!(call, Call::AddTables { .. } | Call::DropTables { .. } | Call::SetParameter { .. });
        self.checker.called_by_hand(&self.database, call.service(), configures);
        Ok(())
    }

    fn just_made(&self, service: &ServiceTruth) -> bool {
        service.created > scn_at(self.now - SETTLE.as_millis() as i64 - 100) && self.checker.awaits_reading(service)
    }

    pub(super) fn break_view(&mut self) {
        let (view, columns) = self.pick(&CELLS);
        let cell = (!columns.is_empty() && self.one_in(2))
            .then(|| (self.pick(columns), self.pick(&["?", "n/a", "999999999999999999999999999999999999999999"])));
        let instance = self.one_in(2).then(|| self.any_instance());
        let fault = ViewFault { instance, view, cell, until: self.now + self.pick(&[200, 5000, 25_000, 600_000]) };
        self.log(|| format!("{fault:?}"));
        self.view_faults.push(fault);
    }

    pub(super) fn break_writes(&mut self) {
        let (until, lands) = (self.now + self.pick(&[50, 1500, 8000, 20_000]), self.one_in(3));
        let which = self.pick(&["ledger", "ledger", "status", "ledger and status"]);
        self.log(|| {
            format!(
                "each {which} write fails until {:.3}; it lands all the same: {lands}",
                (until - super::START) as f64 / 1000.0
            )
        });
        let [ledger, status] = ["ledger", "status"].map(|it| if which.contains(it) { until } else { 0 });
        self.write_faults = WriteFaults { ledger, status, lands, ..WriteFaults::default() };
    }

    /// The hosts come to reach another database, or are put back. With nothing on record the operator would just follow.
    pub(super) fn repoint(&mut self) {
        let ours = self.database.truth().services.into_iter().find(|it| self.checker.is_on_record(it));
        let config = Config { database_id: 7, ..self.database.config().clone() };
        let other =
            ours.filter(|_| self.elsewhere.is_none()).map(|ours| (Database::new(config, self.now), ours.created));
        self.elsewhere = other;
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
            "down",
            "down",
            "up",
            "up",
            "up",
            "restarted",
            "hung",
            "isolated",
            "cut",
            "healed",
            "promoted",
            "promoted",
            "opened as primary",
            "mounted",
            "spoiled",
            "spoiled",
            "healed",
        ]);
        self.log(|| format!("{instance} is {what}"));
        self.checker.disturbed(self.now);
        match what {
            "down" => self.database.down(instance),
            "up" => self.database.up(instance),
            "restarted" => {
                self.database.down(instance);
                self.database.up(instance);
            }
            "mounted" => self.database.mount(instance),
            "spoiled" => {
                let health = match self.database.role(instance) {
                    Role::Primary => Wellness::Abnormal,
                    Role::Standby => self.pick(&[Wellness::NeedRepair, Wellness::RedoMismatch]),
                };
                self.database.spoil(instance, health).ok();
            }
            "hung" => self.database.hang(instance),
            "isolated" => self.database.isolate(instance),
            "cut" => drop(self.database.cut(instance)),
            "healed" => self.database.heal(instance),
            "promoted" => {
                let failover = self.one_in(2);
                self.change_roles(instance, failover);
            }
            // Beside a new primary that the operator has not seen, nothing tells the old one from the true one.
            _ if self.checker.knows_reset_above(reset(&self.database, instance)) => {
                drop(self.database.up_as_primary(instance))
            }
            _ => {}
        }
    }

    /// An open primary that a failover has left behind.
    pub(super) fn stale_primary(&self) -> Option<Instance> {
        let instances = self.database.truth().instances;
        let newest = instances.iter().map(|it| reset(&self.database, it.instance)).max()?;
        let stale = instances
            .iter()
            .find(|it| it.up && it.role == Role::Primary && reset(&self.database, it.instance) < newest);
        stale.map(|it| it.instance)
    }

    /// Faults end, and nothing that a user declared is meant to change by itself any more.
    pub(super) fn heal(&mut self) {
        self.log(|| "everything heals".into());
        (self.healed, self.view_faults, self.write_faults) = (true, Vec::new(), WriteFaults::default());
        self.elsewhere = None;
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
            self.cluster
                .edit_resource(&key(name), |it| (it.spec.suspend, it.spec.retention) = (false, Retention::default()));
        }
        self.cluster.pods.values_mut().for_each(|live| live.lost = false);
        self.consumers.values_mut().for_each(|consumer| consumer.outside = false);
        self.changed();
    }
}
