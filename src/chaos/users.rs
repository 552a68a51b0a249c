//! What users do: apply, edit and delete resources.

use std::sync::Arc;

use serde_json::{Value, json};
use strum::Display;
use yasim_model::{Instance, scn_at};

use super::{Sim, cluster::key};
use crate::{
    api::{ABANDON, ACKNOWLEDGE, Gap, GarbageCollection, Key, Kind, Object, RETRY, Span},
    plan::resource::Resource,
};

pub const RESOURCES: [&str; 3] = ["a", "b", "c"];
pub const SERVICES: [&str; 5] = ["A", "B", "C", "THEIRS", "TMP_1"];
/// The fields that any edit may change.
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

/// How a resource is deleted. Its text is for the history.
#[derive(Clone, Copy, Display)]
#[strum(serialize_all = "lowercase")]
enum Deletion {
    Deleted,
    Abandoned,
    #[strum(to_string = "stripped of its finalizer")]
    Stripped,
}

impl Sim {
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

    pub(super) fn edit_scope(&mut self) {
        let field = self.pick(&["scope", "scope", "clientFilter", "allowFindings"]);
        match self.random.choice(self.cluster.resources.values()).cloned() {
            Some(old) => self.edit(&old, field),
            None => self.apply(),
        }
    }

    /// Mostly a gap that is there, whether or not it has ended.
    pub(super) fn acknowledge_something(&mut self) {
        let open = self.cluster.resources.values().filter(|resource| !resource.status.gaps.is_empty());
        let open: Vec<_> = open.map(|resource| resource.key().clone()).collect();
        let key = if open.is_empty() { self.any_resource() } else { self.pick(&open) };
        let Some(resource) = self.cluster.resources.get(&key) else { return };
        let id = |gap: Option<&Gap>| gap.map_or(0, |gap| gap.id);
        let oldest = id(resource.status.gaps.first());
        let newest = id(resource.status.gaps.last());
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
        self.edit_collection(|collection| collection.deletion_grace = Span::seconds(seconds));
    }

    pub(super) fn toggle_dry_run(&mut self) {
        self.log(|| "dryRun is toggled".into());
        self.edit_collection(|collection| collection.dry_run ^= true);
    }

    fn edit_collection(&mut self, edit: impl FnOnce(&mut GarbageCollection)) {
        let database = Arc::make_mut(&mut self.cluster.database);
        database.meta.generation += 1;
        edit(&mut database.spec.garbage_collection);
    }

    /// Applies a resource that is to take another's place. That one is pruned before, later or never.
    pub(super) fn rename(&mut self) {
        let from = self.any_resource();
        let to = self.any_resource();
        if self.cluster.resources.get(&to).is_some_and(|it| it.spec.moved_from.is_some()) {
            self.log(|| format!("{} loses its movedFrom", to.name));
            return self.cluster.edit_resource(&to, |it| it.spec.moved_from = None);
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

    pub(super) fn toggle_client(&mut self) {
        let name = self.pick(&SERVICES);
        // A second consumer beside a pod is the user's own mistake.
        if self.cluster.resources.values().all(|it| it.name.0 != name || it.spec.capture.is_none()) && !self.calm {
            let consumer = self.consumers.entry(name.into()).or_default();
            consumer.outside ^= true;
            let outside = consumer.outside;
            self.log(|| format!("a client of {name} outside the cluster runs: {outside}"));
        }
    }

    pub(super) fn retry(&mut self) {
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
        let object = match self.cluster.resources.get(&key(name)) {
            Some(resource) => resource.meta.id.clone(),
            None => self.cluster.database.meta.id.clone(),
        };
        self.cluster.edit_meta(&object, |meta| {
            meta.annotations.insert(RETRY.into(), self.now.to_string());
        });
    }

    pub(super) fn any_instance(&mut self) -> Instance {
        Instance(self.random.usize(..self.database.config().topology.instances().count()))
    }

    fn any_resource(&mut self) -> Key {
        key(self.pick(&RESOURCES))
    }

    /// One of the values that this field of a spec may have.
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
            value["maxLag"] = json!("5s");
            value["failoverDelay"] = json!("8s");
        }
        value
    }

    /// Creates a resource, or edits it as far as the CRD's rules allow.
    pub(super) fn apply(&mut self) {
        let key = self.any_resource();
        if let Some(old) = self.cluster.resources.get(&key).cloned() {
            let field = self.pick(&FIELDS);
            self.edit(&old, field);
        } else {
            let spec = self.some_spec(&key);
            self.create(&key.name, spec);
        }
    }

    fn some_spec(&mut self, key: &Key) -> Value {
        let name: String = if self.one_in(6) { self.pick(&SERVICES).into() } else { key.name.to_uppercase() };
        let mut spec = json!({"serverName": name});
        for field in FIELDS.into_iter().chain(["allowFindings", "preflight"]) {
            spec[field] = self.field(field);
        }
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
        spec
    }

    fn edit(&mut self, old: &Resource, field: &str) {
        let key = old.key();
        let mut spec = json!(old.spec);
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
        if resource.spec.capture.is_some()
            && let Some(consumer) = self.consumers.get_mut(&resource.name.0)
        {
            consumer.outside = false;
        }
        self.cluster.resources.insert(resource.key().clone(), Arc::new(resource));
    }

    pub(super) fn delete(&mut self) {
        let key = self.any_resource();
        let how = self.pick(&[
            Deletion::Deleted,
            Deletion::Deleted,
            Deletion::Deleted,
            Deletion::Abandoned,
            Deletion::Stripped,
        ]);
        self.log(|| format!("{} is {how}", key.name));
        self.cluster.edit_resource(&key, |resource| {
            resource.meta.deleting = true;
            match how {
                Deletion::Deleted => {}
                Deletion::Abandoned => {
                    resource.meta.annotations.insert(ABANDON.into(), "true".into());
                }
                Deletion::Stripped => resource.meta.finalizers.clear(),
            }
        });
    }
}
