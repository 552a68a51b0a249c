//! What users, DBAs and the machines do to the operator.

use std::sync::Arc;

use serde_json::{Value, json};
use yasim_model::{Call, Instance, Point, Role, SYS, ServiceTruth, Status, scn_at};

use super::{Sim, cluster::key};
use crate::{
    api::{ABANDON, Key, Kind, Object, Operation, Phase, Retention},
    plan::{children::Health, memory::SETTLE, resource::Resource},
};

const RESOURCES: [&str; 3] = ["a", "b", "c"];
const SERVICES: [&str; 5] = ["A", "B", "C", "THEIRS", "TMP_1"];

impl Sim {
    pub(super) fn happen(&mut self) {
        self.act_on_drained();
        match self.random.u8(..if self.calm { 12 } else { 22 }) {
            0..=4 => self.apply(),
            5 => self.delete(),
            6..=7 => self.maintain(),
            8 => self.end_maintenance(),
            9 => self.disturb_pod(),
            10 => {
                let (instance, lag) = (self.any_instance(), self.pick(&[0, 400, 4000, 12_000]));
                self.log(|| format!("{instance} lags by {lag} ms when a standby"));
                self.database.set_lag(instance, lag).ok();
            }
            11 => {
                let name = self.pick(&SERVICES);
                // A second consumer beside a pod is the user's own mistake.
                if self.cluster.resources.values().all(|it| it.name.0 != name || it.spec.capture.is_none())
                    && !self.calm
                {
                    let consumer = self.consumers.entry(name.into()).or_default();
                    consumer.outside ^= true;
                    let outside = consumer.outside;
                    self.log(|| format!("a client of {name} outside the cluster runs: {outside}"));
                    self.checker.disturbed_at = self.now;
                }
            }
            12..=14 => self.meddle(),
            15..=20 => self.break_something(),
            _ => self.crash(),
        }
        self.changed();
    }

    fn any_instance(&mut self) -> Instance {
        Instance(self.random.usize(..self.database.config().topology.instances().count()))
    }

    fn any_resource(&mut self) -> Key {
        key(self.pick(&RESOURCES))
    }

    fn field(&mut self, name: &str) -> Value {
        let choices = match name {
            "scope" => json!([
                {"tables": ["SALES.ORDERS"]},
                {"tables": ["SALES.CUSTOMERS"]},
                {"tables": ["sales.orders", "SALES.CUSTOMERS"], "schemas": ["HR"]},
                {"schemas": ["SALES"]},
                {"allTables": true},
            ]),
            "state" => json!(["Running", "Running", "Running", "Stopped"]),
            "parameters" => json!([{}, {"parallelism": 2}, {"txnLcrSpillThreshold": "1Gi"}]),
            "placement" => {
                json!([{}, {}, {"role": "Standby"}, {"role": "PreferStandby"}, {"instance": self.any_instance().to_string()}])
            }
            "capture" => {
                let capture = |image| json!({"credentialsSecret": {"name": "cdc"}, "template": {"spec": {"containers": [{"image": image}]}}});
                json!([null, capture("one"), capture("two")])
            }
            "retention" => json!([{}, {}, {}, {"idleTimeout": "20s", "action": "Drop"}]),
            "deletionPolicy" => json!(["Delete", "Delete", "Retain"]),
            _ => json!([false, false, false, false, true]),
        };
        let mut value = self.pick(choices.as_array().unwrap());
        if name == "placement" {
            (value["maxLag"], value["failoverDelay"]) = (json!("5s"), json!("8s"));
        }
        value
    }

    /// Creates a resource, or edits it as far as the CRD's rules allow.
    fn apply(&mut self) {
        const FIELDS: [&str; 9] =
            ["scope", "state", "parameters", "placement", "capture", "retention", "deletionPolicy", "adopt", "suspend"];
        let key = self.any_resource();
        let Some(old) = self.cluster.resources.get(&key).cloned() else {
            let name = if self.one_in(6) { self.pick(&SERVICES).into() } else { key.name.to_uppercase() };
            let mut spec = json!({"serverName": name, "verifyStart": self.one_in(4)});
            FIELDS.iter().for_each(|field| spec[field] = self.field(field));
            if !self.calm && self.one_in(8) {
                spec["startScn"] = json!(self.pick(&[scn_at(self.now - 1000), scn_at(self.now - 900_000)]).to_string());
                spec["onInvalidStart"] = json!(self.pick(&["Stall", "UseCurrent"]));
            }
            return self.create(&key.name, spec);
        };
        let mut spec = serde_json::to_value(&old.spec).unwrap();
        let field = self.pick(&FIELDS);
        spec[field] = self.field(field);
        let widened = spec["scope"]["allTables"] == true && !old.spec.scope.all_tables;
        let incarnation = old.spec.incarnation + i64::from(widened || self.one_in(8));
        spec["incarnation"] = json!(incarnation);
        self.log(|| format!("{} is edited: {field} {}, incarnation {incarnation}", key.name, spec[field]));
        let mut meta = old.meta.clone();
        meta.generation += 1;
        self.declare(Resource::new(Object {
            meta,
            spec: serde_json::from_value(spec).unwrap(),
            status: old.status.clone(),
        }));
    }

    pub(super) fn create(&mut self, name: &str, mut spec: Value) {
        self.log(|| format!("{name} is applied: {spec}"));
        spec["databaseRef"] = json!({"name": "prod"});
        let meta = self.cluster.new_meta(Kind::Service, name, self.now);
        self.declare(Resource::new(Object::parse(meta, &json!({"spec": spec})).unwrap()));
    }

    fn declare(&mut self, resource: Resource) {
        let (checker, name) = (&mut self.checker, &resource.name.0);
        if !checker.namers.entry(name.clone()).or_default().insert(resource.key().name.clone())
            && resource.meta.generation == 1
        {
            checker.reapplied.insert(name.clone());
        }
        checker.expiring.extend(resource.spec.retention.action.map(|_| name.clone()));
        if let Some(consumer) = self.consumers.get_mut(&resource.name.0).filter(|_| resource.spec.capture.is_some()) {
            consumer.outside = false;
        }
        self.cluster.resources.insert(resource.key().clone(), Arc::new(resource));
    }

    fn delete(&mut self) {
        let (key, how) = (
            self.any_resource(),
            self.pick(&["deleted", "deleted", "deleted", "abandoned", "stripped of its finalizer"]),
        );
        self.log(|| format!("{} is {how}", key.name));
        self.cluster.edit_resource(&key, |it| {
            it.meta.deleting = true;
            match how {
                "deleted" => {}
                "abandoned" => drop(it.meta.annotations.insert(ABANDON.into(), "true".into())),
                _ => it.meta.finalizers.clear(),
            }
        });
    }

    fn maintain(&mut self) {
        let instance = self.any_instance().to_string();
        let mut spec = match self.random.u8(..if self.calm { 3 } else { 4 }) {
            0 => json!({"operation": "Shutdown", "instances": self.pick(&[vec![], vec![&instance], vec![&instance]])}),
            3 => json!({"operation": "Failover", "promote": instance}),
            choice => json!({"operation": "Switchover", "promote": instance, "execute": choice == 1}),
        };
        spec["unmanagedServices"] = json!(self.pick(&["Block", "Ignore", "Stop"]));
        self.request(&format!("m{}", self.now % 100_000), spec);
    }

    pub(super) fn request(&mut self, name: &str, mut spec: Value) {
        self.log(|| format!("{name} is applied: {spec}"));
        (spec["databaseRef"], spec["timeout"]) = (json!({"name": "prod"}), json!("40s"));
        let meta = self.cluster.new_meta(Kind::Maintenance, name, self.now);
        self.cluster
            .maintenances
            .entry(key(name))
            .or_insert(Arc::new(Object::parse(meta, &json!({"spec": spec})).unwrap()));
    }

    fn end_maintenance(&mut self) {
        if let Some(id) = self.random.choice(self.cluster.maintenances.values()).map(|it| it.meta.id.clone()) {
            self.log(|| format!("{} is deleted", id.key.name));
            self.cluster.edit_meta(&id, |meta| meta.deleting = true);
        }
    }

    /// The DBA who waits for `Drained`.
    fn act_on_drained(&mut self) {
        let waiting = self
            .cluster
            .maintenances
            .values()
            .find(|it| it.status.phase == Some(Phase::Drained) && !it.spec.execute && !it.meta.deleting);
        let Some((operation, promote)) =
            waiting.and_then(|it| Some((it.spec.operation, super::steps::instance(it.spec.promote.as_ref()?))))
        else {
            return;
        };
        self.change_roles(promote, operation == Operation::Failover);
    }

    fn change_roles(&mut self, promote: Instance, failover: bool) {
        let truth = self.database.truth();
        // Nobody promotes a standby while two primaries are open, or in the middle of a switchover.
        if truth.switching || self.two_primaries() {
            return;
        }
        let lose_redo = self.one_in(3);
        let done =
            if failover { self.database.failover(promote, lose_redo) } else { self.database.switchover(promote) };
        if done.is_ok() {
            self.log(|| {
                format!("the DBA promotes {promote}; failover: {failover}, losing redo: {}", failover && lose_redo)
            });
            self.checker.disturbed_at = self.now;
            self.checker.lost_redo |= failover && lose_redo;
        }
    }

    fn disturb_pod(&mut self) {
        let Some(key) = self.random.choice(self.cluster.pods.keys()).cloned() else { return };
        let how = self.pick(&["deleted", "evicted", "lost with its node"]);
        self.log(|| format!("pod {} is {how}", key.name));
        let live = self.cluster.pods.get_mut(&key).unwrap();
        if how == "evicted" && live.pod.deadline.is_none() {
            (Arc::make_mut(&mut live.pod).health, live.change_at) =
                (Health::Ended { why: "Evicted".into(), evicted: true }, None);
        } else {
            live.lost |= how.starts_with("lost");
            self.cluster.delete_pod(&key, self.now, 300);
        }
    }

    /// The DBA uses the package by hand, a few calls at once, so that states pass between two polls.
    fn meddle(&mut self) {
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
            if self.database.call(instance, SYS, &call).result.is_ok() {
                self.log(|| format!("the DBA calls {call:?} on {instance}"));
                self.checker.disturbed_at = self.now;
                self.checker.meddled.insert(call.service().into());
            }
        }
    }

    fn just_made(&self, service: &ServiceTruth) -> bool {
        let recent = service.created > scn_at(self.now - SETTLE.as_millis() as i64 - 100);
        recent && self.checker.made.contains(&service.created) && !self.recognises(service)
    }

    /// Whether the ledger has the identity of a service of this name.
    pub(super) fn recognises(&self, service: &ServiceTruth) -> bool {
        let mut entries = self.operator.ledger.iter().flat_map(|ledger| &ledger.services);
        entries.any(|(name, entry)| *name.0 == *service.name && entry.identity.is_some())
    }

    fn break_something(&mut self) {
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
        ]);
        self.log(|| format!("{instance} is {what}"));
        self.checker.disturbed_at = self.now;
        match what {
            "down" => self.database.down(instance),
            "up" => self.database.up(instance),
            "restarted" => {
                self.database.down(instance);
                self.database.up(instance);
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
            _ if self.operator.ledger.as_ref().is_some_and(|it| it.reset > self.reset(instance)) => {
                drop(self.database.up_as_primary(instance))
            }
            _ => {}
        }
    }

    pub(super) fn reset(&self, instance: Instance) -> u64 {
        self.database.database(instance).reset_point.split('-').next().unwrap().parse().unwrap()
    }

    pub(super) fn two_primaries(&self) -> bool {
        let truth = self.database.truth();
        let open =
            || truth.instances.iter().filter(|it| it.up && it.role == Role::Primary).map(|it| self.reset(it.instance));
        open().min() != open().max()
    }

    /// Faults end, and nothing that a user declared is meant to change by itself any more.
    pub(super) fn heal(&mut self) {
        self.log(|| "everything heals".into());
        (self.healed, self.checker.disturbed_at) = (true, self.now);
        let instances: Vec<_> = self.database.config().topology.instances().collect();
        let newest = instances.iter().map(|it| self.reset(*it)).max().unwrap();
        for &instance in &instances {
            if self.database.role(instance) == Role::Primary && self.reset(instance) < newest {
                self.database.down(instance);
            }
        }
        for &instance in &instances {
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
