//! What the DBA does with maintenances.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{
    Sim,
    cluster::{instance, key},
    users::SERVICES,
};
use crate::api::{Kind, Object, Operation, Phase};

impl Sim {
    pub(super) fn maintain(&mut self) {
        let instance = self.any_instance().to_string();
        let mut spec = match self.random.u8(..if self.calm { 3 } else { 4 }) {
            0 => json!({"operation": "Shutdown", "instances": self.pick(&[vec![], vec![&instance], vec![&instance]])}),
            3 => json!({"operation": "Failover", "promote": instance}),
            choice => json!({"operation": "Switchover", "promote": instance, "execute": choice == 1}),
        };
        spec["unmanagedServices"] = json!(self.pick(&["Block", "Ignore", "Stop"]));
        spec["suspendedServices"] = json!(self.pick(&["Block", "Stop"]));
        self.request(&format!("m{}", self.now % 100_000), spec);
    }

    /// Mostly for services that are there, whoever they belong to.
    pub(super) fn ask_to_drop(&mut self) {
        let there = self.database.truth().services.iter().map(|it| it.name.to_string()).collect::<Vec<_>>();
        let mut services = Vec::new();
        for _ in 0..self.pick(&[1, 1, 1, 2]) {
            services.push(if there.is_empty() || self.one_in(5) {
                self.pick(&SERVICES).into()
            } else {
                self.pick(&there)
            });
        }
        self.request(&format!("m{}", self.now % 100_000), json!({"operation": "Drop", "services": services}));
    }

    pub(super) fn request(&mut self, name: &str, mut spec: Value) {
        self.log(|| format!("{name} is applied: {spec}"));
        spec["databaseRef"] = json!({"name": "prod"});
        spec["timeout"] = json!("40s");
        let meta = self.cluster.new_meta(Kind::Maintenance, name, self.now);
        self.checker.requested(&meta.id.uid, &self.database);
        let maintenance = Object::parse(meta, &json!({"spec": spec})).unwrap();
        self.cluster.maintenances.entry(key(name)).or_insert(Arc::new(maintenance));
    }

    pub(super) fn end_maintenance(&mut self) {
        if let Some(id) = self.random.choice(self.cluster.maintenances.values()).map(|it| it.meta.id.clone()) {
            self.log(|| format!("{} is deleted", id.key.name));
            self.cluster.edit_meta(&id, |meta| meta.deleting = true);
        }
    }

    /// The DBA who waits for `Drained`.
    pub(super) fn act_on_drained(&mut self) {
        let waiting = self.cluster.maintenances.values().find(|maintenance| {
            maintenance.status.phase == Some(Phase::Drained) && !maintenance.spec.execute && !maintenance.meta.deleting
        });
        if let Some(maintenance) = waiting
            && let Some(promote) = &maintenance.spec.promote
        {
            self.change_roles(instance(promote), maintenance.spec.operation == Operation::Failover);
        }
    }
}
