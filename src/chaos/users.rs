//! What users do: apply, edit and delete resources and maintenances.

use std::sync::Arc;

use serde_json::{Value, json};
use yasim_model::{Instance, scn_at};

use super::{
    Sim,
    cluster::{instance, key},
};
use crate::{
    api::{ABANDON, ACKNOWLEDGE, Gap, Key, Kind, Object, Operation, Phase, RETRY, Span},
    plan::resource::Resource,
};

pub const RESOURCES: [&str; 3] = ["a", "b", "c"];
pub const SERVICES: [&str; 5] = ["A", "B", "C", "THEIRS", "TMP_1"];

impl Sim {
    pub(super) fn happen(&mut self) {
        self.act_on_drained();
        // A mistake in the hosts is soon noticed.
        if self.elsewhere.is_some() && self.one_in(3) {
            self.repoint();
        }
        if self.lossy && self.one_in(3) {
            self.risk_a_gap();
            return self.changed();
        }
        match self.random.u8(..if self.calm { 16 } else { 33 }) {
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
            11 => self.retry(),
            12 => self.toggle_client(),
            13 => self.ask_to_drop(),
            14..=15 => self.rename(),
            27 | 30..=31 => self.meddle(),
            16..=21 => self.break_something(),
            22 => self.crash(),
            23..=24 => self.break_view(),
            25..=26 => self.break_writes(),
            28 => self.repoint(),
            29 => {
                let present = self.one_in(3);
                self.set_heartbeat_row(present);
            }
            _ => self.step_clock(),
        }
        self.changed();
    }

    /// A stream that nothing holds back, so that there is something to lose.
    pub(super) fn start_a_stream(&mut self) {
        let mut spec = json!({"serverName": "A", "allowFindings": ["FutureTables"]});
        for field in ["scope", "capture", "placement", "heartbeat", "deletionPolicy"] {
            spec[field] = self.field(field);
        }
        self.consumers.entry("A".into()).or_default().outside = !self.calm && self.one_in(2);
        self.create("a", spec);
        self.changed();
    }

    fn risk_a_gap(&mut self) {
        match self.random.u8(..13) {
            0..=4 => self.change_table(),
            5 if self.database.oldest_transaction().is_some() => self.commit(),
            5 => {
                self.open_transaction();
                self.apply();
            }
            6 => {
                self.commit();
                self.retry();
            }
            7..=8 if !self.calm => self.take_a_table_out(),
            7..=9 => self.edit_scope(),
            _ => self.acknowledge_something(),
        }
    }

    fn edit_scope(&mut self) {
        let field = self.pick(&["scope", "scope", "clientFilter", "allowFindings"]);
        match self.random.choice(self.cluster.resources.values()).cloned() {
            Some(old) => self.edit(&old, field),
            None => self.apply(),
        }
    }

    /// Mostly a gap that is there, whether or not it has ended.
    fn acknowledge_something(&mut self) {
        let open = self.cluster.resources.values().filter(|resource| !resource.status.gaps.is_empty());
        let open: Vec<_> = open.map(|resource| resource.key().clone()).collect();
        let key = if open.is_empty() { self.any_resource() } else { self.pick(&open) };
        let Some(resource) = self.cluster.resources.get(&key) else { return };
        let id = |gap: Option<&Gap>| gap.map_or(0, |gap| gap.id);
        let (oldest, newest) = (id(resource.status.gaps.first()), id(resource.status.gaps.last()));
        let id = self.pick(&[newest, newest, newest, oldest, oldest - 1, newest + 1, newest + 5]);
        self.acknowledge(&key.name, id);
    }

    pub(super) fn acknowledge(&mut self, resource: &str, id: i64) {
        self.log(|| format!("{resource} acknowledges gap {id}"));
        self.cluster.edit_resource(&key(resource), |resource| {
            resource.meta.annotations.insert(ACKNOWLEDGE.into(), id.to_string());
        });
    }

    pub(super) fn set_deletion_grace(&mut self, seconds: i64) {
        self.log(|| format!("deletionGrace is {seconds}s"));
        Arc::make_mut(&mut self.cluster.database).spec.garbage_collection.deletion_grace = Span::seconds(seconds);
    }

    /// Applies a resource that is to take another's place. That one is pruned before, later or never.
    fn rename(&mut self) {
        let (from, to) = (self.any_resource(), self.any_resource());
        if let Some(mover) = self.cluster.resources.get(&to).filter(|it| it.spec.moved_from.is_some()).cloned() {
            self.log(|| format!("{} loses its movedFrom", to.name));
            return self.cluster.edit_resource(mover.key(), |it| it.spec.moved_from = None);
        }
        if from == to || self.cluster.resources.contains_key(&to) {
            return self.apply();
        }
        let mut spec = match self.cluster.resources.get(&from) {
            Some(old) => json!(old.spec),
            None => json!({"serverName": from.name.to_uppercase(), "scope": self.field("scope")}),
        };
        spec["movedFrom"] = json!({"name": from.name});
        if self.one_in(3) {
            let field = self.pick(&["capture", "state", "placement", "parameters", "suspend", "adopt"]);
            spec[field] = self.field(field);
        }
        self.create(&to.name, spec);
        if self.one_in(2) {
            self.log(|| format!("{} is deleted", from.name));
            self.cluster.edit_resource(&from, |it| it.meta.deleting = true);
        }
    }

    fn toggle_client(&mut self) {
        let name = self.pick(&SERVICES);
        // A second consumer beside a pod is the user's own mistake.
        if self.cluster.resources.values().all(|it| it.name.0 != name || it.spec.capture.is_none()) && !self.calm {
            let consumer = self.consumers.entry(name.into()).or_default();
            consumer.outside ^= true;
            let outside = consumer.outside;
            self.log(|| format!("a client of {name} outside the cluster runs: {outside}"));
        }
    }

    fn retry(&mut self) {
        let key = self.any_resource();
        if self.cluster.resources.contains_key(&key) && self.one_in(2) {
            self.ask_again(&key.name);
        } else if self.stale_primary().is_none() {
            // Beside a primary that was left behind, this would tell the operator to believe it.
            self.ask_again("prod");
        }
    }

    pub(super) fn ask_again(&mut self, name: &str) {
        self.log(|| format!("{name} gets the retry annotation"));
        let (object, value) =
            (self.cluster.resources.get(&key(name)).map_or(&self.cluster.database.meta, |it| &it.meta), self.now);
        self.cluster
            .edit_meta(&object.id.clone(), |meta| drop(meta.annotations.insert(RETRY.into(), value.to_string())));
    }

    pub(super) fn any_instance(&mut self) -> Instance {
        Instance(self.random.usize(..self.database.config().topology.instances().count()))
    }

    fn any_resource(&mut self) -> Key {
        key(self.pick(&RESOURCES))
    }

    pub(super) fn field(&mut self, name: &str) -> Value {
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
            "allowFindings" if self.lossy => json!([
                [],
                ["FutureTables"],
                ["FutureTables"],
                ["FutureTables", "KeyOnlyLogging", "NotChecked"],
                ["FutureTables", "OpenTransactions", "SupplementalLogging", "DatabaseLogging", "NoLogging"],
            ]),
            "allowFindings" => json!([[], ["NotChecked"]]),
            "preflight" => json!(["Enforce", "Enforce", "Enforce", "Enforce", "Enforce", "Warn"]),
            "clientFilter" => json!([
                null,
                {"exclude": ["SALES.CUST*"]},
                {"exclude": ["*.ORDER?", "HR.*"]},
                {"include": ["sales.*"]},
                {"include": ["SALES.ORDERS"]},
            ]),
            "heartbeat" => json!([false, true]),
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
        const FIELDS: [&str; 10] = [
            "heartbeat",
            "scope",
            "state",
            "parameters",
            "placement",
            "capture",
            "retention",
            "deletionPolicy",
            "adopt",
            "suspend",
        ];
        let key = self.any_resource();
        let Some(old) = self.cluster.resources.get(&key).cloned() else {
            let name: String = if self.one_in(6) { self.pick(&SERVICES).into() } else { key.name.to_uppercase() };
            let mut spec = json!({"serverName": name});
            FIELDS.iter().chain(&["allowFindings", "preflight"]).for_each(|field| spec[field] = self.field(field));
            if self.one_in(3) {
                spec["verifyStart"] = json!(false);
            }
            if self.lossy && self.one_in(5) {
                spec["scope"]["clientFilter"] = self.field("clientFilter");
            }
            // With no service there is nothing to adopt, and a stream that has ended needs a higher incarnation.
            if self.database.truth().services.iter().all(|service| *service.name != name) {
                spec["adopt"] = json!(spec["adopt"] == true && self.one_in(4));
                spec["incarnation"] = json!(self.pick(&[1, 1, 1, 2, 3]));
            }
            if !self.calm && self.one_in(8) {
                spec["startScn"] = json!(self.pick(&[scn_at(self.now - 1000), scn_at(self.now - 900_000)]).to_string());
                spec["onInvalidStart"] = json!(self.pick(&["Stall", "UseCurrent"]));
            }
            return self.create(&key.name, spec);
        };
        let field = self.pick(&FIELDS);
        self.edit(&old, field);
    }

    fn edit(&mut self, old: &Resource, field: &str) {
        let (key, mut spec) = (old.key(), json!(old.spec));
        let value = self.field(field);
        if field == "clientFilter" {
            spec["scope"][field] = value.clone();
        } else {
            spec[field] = value.clone();
        }
        let widened = spec["scope"]["allTables"] == true && !old.spec.scope.all_tables;
        let mut incarnation = old.spec.incarnation + i64::from(widened || self.one_in(8));
        let exists = old.status.incarnation.unwrap_or(1);
        if exists < old.spec.incarnation && !widened && self.one_in(2) {
            incarnation = exists;
            self.checker.lowered(&old.name.0);
        }
        spec["incarnation"] = json!(incarnation);
        // Without a pod, the next service has to be told whom it admits.
        if incarnation > old.spec.incarnation && spec["capture"].is_null() && !self.one_in(4) {
            spec["connectUser"] = json!("*");
        }
        self.log(|| format!("{} is edited: {field} {value}, incarnation {incarnation}", key.name));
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

    pub(super) fn declare(&mut self, resource: Resource) {
        self.checker.declared(&resource);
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
        spec["suspendedServices"] = json!(self.pick(&["Block", "Stop"]));
        self.request(&format!("m{}", self.now % 100_000), spec);
    }

    /// Mostly for services that are there, whoever they belong to.
    fn ask_to_drop(&mut self) {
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
        (spec["databaseRef"], spec["timeout"]) = (json!({"name": "prod"}), json!("40s"));
        let meta = self.cluster.new_meta(Kind::Maintenance, name, self.now);
        self.checker.requested(&meta.id.uid, &self.database);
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
            waiting.and_then(|it| Some((it.spec.operation, instance(it.spec.promote.as_ref()?))))
        else {
            return;
        };
        self.change_roles(promote, operation == Operation::Failover);
    }
}
