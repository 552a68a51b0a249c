//! The changes that a pull request can have.

use std::sync::Arc;

use serde_json::{Value, json};

use super::super::{Sim, cluster::key, heartbeat, users::RESOURCES};
use crate::{
    api::{
        ABANDON, ACKNOWLEDGE, CredentialsRef, Database, Kind, MOVE_TO, Maintenance, Object, REFRESH, RESTART, RETRY,
        TAKEOVER, crd,
    },
    plan::{
        predict::{Content, login_parts, plan_command::Change},
        resource::Resource,
    },
};

/// Those that a new resource gets.
const FIELDS: [&str; 8] =
    ["scope", "state", "parameters", "placement", "capture", "deletionPolicy", "adopt", "heartbeat"];
/// Those that only an edit sets.
const LATER_FIELDS: [&str; 7] =
    ["suspend", "retention", "allowFindings", "preflight", "verifyStart", "onInvalidStart", "children"];
const ANNOTATIONS: [&str; 6] = [RESTART, RETRY, REFRESH, ACKNOWLEDGE, ABANDON, MOVE_TO];

const DATABASE_FIELDS: [&str; 12] = [
    "instances",
    "garbageCollection",
    "defaultRetention",
    "heartbeat",
    "suspend",
    "tenants",
    "allowedNamespaces",
    "allowAdoption",
    "credentialsSecret",
    "isCopy",
    "archiveCapacity",
    "children",
];
const DATABASE_ANNOTATIONS: [&str; 4] = [RETRY, REFRESH, TAKEOVER, ABANDON];

impl Sim {
    /// Mostly of one or two resources.
    pub(super) fn some_change(&mut self) -> Change {
        let mut change = Change::default();
        match self.random.u8(..10) {
            0..=2 => change.database = Some(self.some_database_edit()),
            3 => {
                let login = CredentialsRef::named("cdc").source(&key("cdc"));
                let [_user, password] = login_parts(&login);
                change.surroundings.parts.insert(password, Content::Edited);
            }
            4 if self.one_in(2) => {
                change.maintenances.push(self.some_drop());
                return change;
            }
            _ => {}
        }
        let names = [self.pick(&RESOURCES), self.pick(&RESOURCES)];
        let is_empty = change.database.is_none() && change.surroundings.parts.is_empty();
        let count = usize::from(is_empty) + usize::from(names[0] != names[1] && self.one_in(2));
        change.resources = names[..count].iter().map(|name| self.some_resource(name)).collect();
        // Which of two gets a service depends on its tables, which a plan cannot read. It refuses both.
        change.resources.dedup_by(|one, other| one.spec.adopt && other.spec.adopt && one.name == other.name);
        change
    }

    pub(super) fn make(&mut self, change: Change) {
        if let Some(database) = change.database {
            self.log(|| format!("the database is now {}, {:?}", json!(database.spec), database.meta.annotations));
            self.cluster.database = Arc::new(database);
        }
        if !change.surroundings.parts.is_empty() {
            self.log(|| "the client's Secret has new content".into());
            self.cluster.secret_version += 1;
        }
        for resource in change.resources {
            let Resource { meta, spec, .. } = &resource;
            let key = meta.key().clone();
            self.log(|| {
                format!("{} is now {}, {:?}, deleted: {}", key.name, json!(spec), meta.annotations, meta.deleting)
            });
            self.declare(resource);
            self.cluster.edit_resource(&key, |_| ());
        }
        for maintenance in change.maintenances {
            self.request(&maintenance.meta.key().name, json!(maintenance.spec));
        }
    }

    /// A new version of one resource, or its deletion, as far as the CRD allows.
    fn some_resource(&mut self, name: &str) -> Resource {
        match self.cluster.resources.get(&key(name)).cloned() {
            Some(old) => self.some_edit(&old),
            None => self.some_new_resource(name),
        }
    }

    fn some_new_resource(&mut self, name: &str) -> Resource {
        let mut spec = json!({});
        for field in FIELDS {
            spec[field] = self.field(field);
        }
        spec["databaseRef"] = json!({"name": "prod"});
        spec["serverName"] = json!(name.to_uppercase());
        // With no service there is nothing to adopt.
        spec["adopt"] = json!(spec["adopt"] == true && self.one_in(3));
        let other = key(self.pick(&RESOURCES));
        match self.cluster.resources.get(&other).cloned() {
            Some(from) if self.one_in(2) => {
                spec = json!(from.spec);
                spec["movedFrom"] = json!({"name": other.name});
            }
            _ if self.one_in(3) => {
                spec["serverName"] = json!("THEIRS");
                spec["adopt"] = json!(!self.one_in(4));
            }
            // A service of this name may have been retained.
            _ => spec["incarnation"] = json!(1 + i64::from(self.one_in(3))),
        }
        let meta = self.cluster.new_meta(Kind::Service, name, self.now);
        Resource::new(Object::parse(meta, &json!({"spec": spec})).unwrap())
    }

    fn some_edit(&mut self, old: &Resource) -> Resource {
        let mut meta = old.meta.clone();
        let mut spec = json!(old.spec);
        match self.random.u8(..12) {
            0..=2 => meta.deleting = true,
            3 | 4 => {
                let name = self.pick(&ANNOTATIONS);
                meta.annotations.insert(name.into(), self.annotation(name));
            }
            5 | 6 => {
                let field = if old.spec.suspend { "suspend" } else { self.pick(&LATER_FIELDS) };
                spec[field] = self.later_field(field, old);
            }
            7 if self.one_in(2) => spec["scope"]["clientFilter"] = self.field("clientFilter"),
            _ => {
                let field = self.pick(&FIELDS);
                spec[field] = self.field(field);
                let widened = spec["scope"]["allTables"] == true && !old.spec.scope.all_tables;
                spec["incarnation"] = json!(old.spec.incarnation + i64::from(widened || self.one_in(12)));
            }
        }
        let spec = serde_json::from_value(spec).unwrap();
        meta.generation += i64::from(meta.deleting != old.meta.deleting || spec != old.spec);
        Resource::new(Object { meta, spec, status: old.status.clone() })
    }

    fn later_field(&mut self, name: &str, old: &Resource) -> Value {
        match name {
            "suspend" => json!(!old.spec.suspend),
            "retention" => json!({"idleTimeout": "20s", "action": self.pick(&["Warn", "Drop"])}),
            "onInvalidStart" => json!("UseCurrent"),
            "children" => json!({"labels": {"team": self.pick(&["a", "b"])}}),
            _ => self.field(name),
        }
    }

    fn annotation(&mut self, name: &str) -> String {
        match name {
            ABANDON => "true".into(),
            ACKNOWLEDGE => "1".into(),
            MOVE_TO => key(self.pick(&RESOURCES)).to_string(),
            TAKEOVER => self.cluster.database.meta.id.uid.clone(),
            _ => self.now.to_string(),
        }
    }

    fn some_database_edit(&mut self) -> Database {
        let mut database = (*self.cluster.database).clone();
        if self.one_in(6) {
            let name = self.pick(&DATABASE_ANNOTATIONS);
            database.meta.annotations.insert(name.into(), self.annotation(name));
            return database;
        }
        let often = ["instances", "garbageCollection"];
        let field = match database.spec.suspend {
            true => "suspend",
            false if self.one_in(3) => self.pick(&often),
            false => self.pick(&DATABASE_FIELDS),
        };
        let mut spec = json!(database.spec);
        json_patch::merge(&mut spec, &json!({field: self.database_field(field, &database)}));
        let spec = serde_json::from_value(spec).unwrap();
        database.meta.generation += i64::from(spec != database.spec);
        Database { spec, ..database }
    }

    /// A merge patch for the field.
    fn database_field(&mut self, name: &str, old: &Database) -> Value {
        let choices = match name {
            "instances" => {
                let mut instances = json!(old.spec.instances);
                let edited = &mut instances[self.random.usize(..old.spec.instances.len())];
                // Each host leads to the instance of its name.
                let (field, value) = self.pick(&[
                    ("host", json!(format!("{}.example.org", edited["name"].as_str().unwrap()))),
                    ("scheduling", json!({"nodeSelector": {"zone": "a"}})),
                ]);
                edited[field] = value;
                json!([instances])
            }
            "garbageCollection" => json!([
                {"deletionGrace": "0s"},
                {"deletionGrace": "12s"},
                {"dryRun": !old.spec.garbage_collection.dry_run},
                {"unmanaged": {"namePattern": "TMP_*"}},
            ]),
            "defaultRetention" => json!([null, {"idleTimeout": "20s", "action": "Drop"}]),
            "heartbeat" if self.stored().heartbeat.is_some() => {
                json!([null, {"table": heartbeat::table().to_string()}])
            }
            "heartbeat" => json!([null]),
            "suspend" => json!([!old.spec.suspend]),
            "tenants" => json!([[], [{"namespaces": ["other"], "maxServices": 1}]]),
            "allowedNamespaces" => json!([[], ["*"]]),
            "credentialsSecret" => json!([{"name": "another"}]),
            "archiveCapacity" => json!(["1Ti"]),
            "children" => json!([{"labels": {"team": "dba"}}]),
            _ => json!([false, true]),
        };
        self.pick(choices.as_array().unwrap())
    }

    fn some_drop(&mut self) -> Maintenance {
        let service = self.pick(&["THEIRS", "TMP_1", "A", "B", "C"]);
        let spec = json!({"databaseRef": {"name": "prod"}, "operation": "Drop", "services": [service]});
        let meta = self.cluster.new_meta(Kind::Maintenance, &format!("m{}", self.now), self.now);
        Object::parse(meta, &json!({"spec": spec})).unwrap()
    }
}

#[test]
fn each_field_of_a_spec_is_changed_here_or_has_a_reason_not_to_be() {
    let identity = ["databaseRef", "serverName", "incarnation", "movedFrom"];
    // The first two cannot be edited by themselves. This simulation has no TLS, no Kafka Connect, and its own pace.
    let left_out = ["connectUser", "startScn", "connector", "kafkaConnect", "caSecret", "pollInterval"];
    let covered = [&identity[..], &FIELDS, &LATER_FIELDS, &DATABASE_FIELDS, &left_out].concat();
    for crd in crd::all().unwrap().iter().filter(|crd| crd["spec"]["names"]["kind"] != "YStreamMaintenance") {
        let fields = &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"];
        for field in fields.as_object().unwrap().keys() {
            assert!(covered.contains(&field.as_str()), "{field} is never changed");
        }
    }
}
