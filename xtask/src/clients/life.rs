//! One story for three clients at once. After each part of it, every topic has to equal its table.

use std::fs;

use serde_json::{Value, json};
use testkit::api::text;
use testkit::strimzi::Strimzi;
use testkit::testbed::manifests::merged;
use testkit::workspace;

use super::{Shared, rig::Rig};

/// The topics of the connector with the REST API, of Strimzi's connector, and of Debezium Server.
const PREFIXES: [&str; 3] = ["sales", "shop", "server"];
const ORDERS: &str = "SALES.ORDERS";
const CUSTOMERS: &str = "SALES.CUSTOMERS";
const EMPLOYEES: &str = "HR.EMPLOYEES";

pub struct Life<'a> {
    rig: Rig<'a>,
    resources: [String; 3],
    tables: Vec<&'static str>,
    _strimzi: Strimzi,
}

impl<'a> Life<'a> {
    pub fn begin(shared: &'a Shared) -> Self {
        let rig = Rig::new(shared);
        let strimzi = Strimzi::start(&shared.cluster, "v1", rig.ns(), shared.kafka.connect.clone());
        // The broker creates a topic for its first record. Debezium ignores a signal with another key.
        PREFIXES.iter().for_each(|prefix| shared.kafka.topics.send(&format!("{prefix}-signal"), "nobody:{}"));
        rig.start_connector("sales", json!({}));
        rig.apply(&rig.example("kafka-connect/strimzi.yaml"));
        rig.apply(&rig.example("debezium-server/volume.yaml"));
        rig.create(rig.debezium_server("server"));
        let resources = ["connect", "shop", "debezium"].map(String::from);
        let life = Self { rig, resources, tables: vec![ORDERS, CUSTOMERS], _strimzi: strimzi };
        life.check("a first snapshot under traffic");
        life
    }

    pub fn edits(&mut self) {
        self.switch_over_and_back();
        self.move_to_a_standby();
        self.add_a_table();
        self.filter();
        self.rename();
        self.delete_and_undo();
        self.create_again();
    }

    pub fn crashes(&mut self) {
        self.kill_the_worker();
        self.kill_the_operator();
        self.rig.assert_clean();
    }

    fn edit(&self, patch: Value) {
        self.resources.iter().for_each(|name| self.rig.edit(name, patch.clone()));
    }

    fn ready(&self) {
        self.resources.iter().for_each(|name| _ = self.rig.ready(name));
    }

    #[track_caller]
    fn check(&self, what: &str) {
        self.ready();
        self.rig.topics_equal(&PREFIXES, &self.tables);
        for name in &self.resources {
            self.rig.wait_condition("yss", name, "Complete", "True", None);
        }
        self.rig.shared.passed(what);
    }

    fn snapshots(&self, table: &str) -> [usize; 3] {
        PREFIXES.map(|prefix| self.rig.shared.kafka.topics.topic(&format!("{prefix}.{table}")).snapshots)
    }

    fn switch_over_and_back(&self) {
        let snapshots = self.snapshots(ORDERS);
        for instance in ["db-2", "db-1"] {
            self.rig.plugin(&format!("switchover prod --to {instance} --execute"));
            let clients: Vec<_> = self.rig.sim.state().services.into_iter().map(|service| service.client).collect();
            assert_eq!(
                clients,
                [(); 3].map(|()| Some(instance.into())),
                "the command ended before the clients were back"
            );
            self.rig.sim.sql(instance, &format!("TRUNCATE TABLE {CUSTOMERS}"));
            self.check(&format!("a switchover to {instance}, and a TRUNCATE"));
        }
        // A new snapshot would hide a loss.
        assert_eq!(self.snapshots(ORDERS), snapshots);
    }

    fn move_to_a_standby(&self) {
        self.edit(json!({"placement": {"role": "Standby"}}));
        self.check("a move to a standby");
        assert!(self.rig.sim.state().services.iter().all(|service| service.client.as_deref() == Some("db-2")));
    }

    fn add_a_table(&mut self) {
        self.edit(json!({"scope": {"tables": [ORDERS, CUSTOMERS, EMPLOYEES]}}));
        self.ready();
        self.rig.topics_flow(&PREFIXES, EMPLOYEES);
        // The signal of the manual, word for word.
        let manual = fs::read_to_string(workspace::root().join("docs/clients.md")).expect("it is a page");
        let signal = manual.split('\'').find(|part| part.starts_with("sales:{")).expect("the page has a signal");
        for prefix in PREFIXES {
            assert!(!self.rig.lost(prefix, EMPLOYEES, EMPLOYEES).is_empty(), "{prefix} has the old rows already");
            self.rig.shared.kafka.topics.send(&format!("{prefix}-signal"), &signal.replacen("sales", prefix, 1));
        }
        self.tables.push(EMPLOYEES);
        self.check("an added table, with its existing rows");
    }

    fn filter(&mut self) {
        self.edit(json!({"scope": {"tables": [EMPLOYEES], "schemas": ["SALES"], "clientFilter": {"exclude": ["SALES.CUST*"]}}}));
        self.ready();
        self.rig.topics_flow(&PREFIXES, ORDERS);
        let customers = PREFIXES.map(|prefix| self.rig.topic(prefix, CUSTOMERS));
        self.rig.dba("CREATE TABLE SALES.LATER (ID INTEGER PRIMARY KEY)");
        self.tables = vec!["SALES.LATER", ORDERS, EMPLOYEES];
        self.check("a filter, and a table that is created later");
        assert!(PREFIXES.map(|prefix| self.rig.topic(prefix, CUSTOMERS)) == customers, "the filter lets rows through");
    }

    fn manifest(&self, name: &str) -> Value {
        let spec = self.rig.get("yss", name).expect("it exists")["spec"].take();
        json!({"kind": "YStreamService", "metadata": {"name": name}, "spec": spec})
    }

    fn rename(&mut self) {
        let snapshots = self.snapshots(ORDERS);
        for old in self.resources.clone() {
            let patch = json!({"metadata": {"name": format!("{old}2")}, "spec": {"movedFrom": {"name": old}}});
            self.rig.create(merged(self.manifest(&old), patch));
            self.rig.delete("yss", &old);
        }
        // The ConfigMap has the resource's name.
        for mut object in self.rig.documents("kafka-connect/strimzi.yaml").split_off(1) {
            object =
                serde_json::from_str(&object.to_string().replace("shop-ystream", "shop2-ystream")).expect("it is JSON");
            self.rig.apply(&object.to_string());
        }
        self.resources.iter_mut().for_each(|name| name.push('2'));
        self.check("a rename");
        assert_eq!(self.snapshots(ORDERS), snapshots);
    }

    fn delete_and_undo(&self) {
        let snapshots = self.snapshots(ORDERS);
        let manifests = self.resources.each_ref().map(|name| self.manifest(name));
        self.resources.iter().for_each(|name| self.rig.delete("yss", name));
        self.resources.iter().for_each(|name| self.rig.wait_gone("yss", name));
        assert_eq!(self.rig.shared.kafka.connect.states("sales").expect("it exists"), "STOPPED");
        manifests.into_iter().for_each(|manifest| _ = self.rig.create(manifest));
        self.check("a deletion and its undo");
        assert_eq!(self.snapshots(ORDERS), snapshots);
    }

    fn create_again(&self) {
        let [rest, strimzi, _] = &self.resources;
        let snapshots = self.snapshots(ORDERS);
        self.edit(json!({"incarnation": 2}));
        for name in [rest, strimzi] {
            let stall = self.rig.stalled(name, "ConnectorMismatch");
            assert!(stall.message.contains("stays stopped"), "{stall:?}");
        }
        self.rig.shared.kafka.connect.ask("DELETE", "/sales/offsets").expect("the connector is stopped");
        self.rig.edit(strimzi, json!({"connector": {"onRecreate": "ResetOffsets"}}));
        self.rig.ready(rest);
        self.rig.acknowledge(rest, &self.rig.gap(rest, "OffsetBehind"));
        self.check("a new incarnation");
        assert_eq!(self.snapshots(ORDERS), snapshots.map(|count| count + 1));

        self.rig.edit(rest, json!({"incarnation": 3, "connector": {"onRecreate": "ResetOffsets"}}));
        self.check("a new incarnation with ResetOffsets");
        let config = self.rig.shared.kafka.connect.ask("GET", "/sales/config").expect("it exists");
        assert_eq!(text(&config["schema.history.internal.kafka.topic"]), "sales-schema-history-incarnation-3");
    }

    fn kill_the_worker(&self) {
        let Shared { kafka, java, .. } = self.rig.shared;
        let notice =
            || _ = self.rig.wait_condition("yss", &self.resources[0], "Ready", "False", Some("ConnectorFailing"));
        kafka.replace_worker(java, notice).expect("the worker starts again");
        self.check("a killed worker");
    }

    /// At the worst moment: the connectors are stopped, and only the ledger says by whom.
    fn kill_the_operator(&mut self) {
        self.rig.sim.ctl(&["fault", "START", "--hold"]);
        self.rig.maintain("crash", "Switchover", json!({"promote": "db-2", "execute": true}));
        self.rig.wait_held();
        self.rig.operator.kill();
        self.rig.land_held();
        self.rig.operator.start();
        self.rig.completed("crash");
        self.check("a killed operator, in a switchover");
    }
}
