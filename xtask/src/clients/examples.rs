//! The files in `examples`, with only the connector's class and the addresses replaced.

use std::fs;

use serde_json::{Value, json};
use testkit::testbed::manifests::merged;
use testkit::workspace;

use super::{java::STAND_IN, kafka, rig::Rig};

impl Rig<'_> {
    pub fn example(&self, file: &str) -> String {
        self.readdressed(&fs::read_to_string(workspace::root().join("examples").join(file)).expect("it is an example"))
    }

    pub fn readdressed(&self, text: &str) -> String {
        let kafka = &self.shared.kafka;
        text.replace("io.debezium.connector.yashandb.YashanDbConnector", STAND_IN)
            .replace("16881", &(self.sim.port() + 1).to_string())
            .replace("16882", &(self.sim.port() + 2).to_string())
            .replace("kafka.example.com:9092", &kafka.broker)
            .replace("http://connect.example.com:8083", &kafka.connect.url)
            .replace("configmaps:default/", &format!("configmaps:{}/", self.ns()))
            .replace("namespace: default", &format!("namespace: {}", kafka::NAMESPACE))
    }

    pub fn documents(&self, file: &str) -> Vec<Value> {
        let text = self.example(file);
        serde_saphyr::from_multiple(&text).expect("it is YAML")
    }

    /// Creates the example's connector. A name other than the example's also replaces its topics' prefix.
    pub fn post_connector(&self, text: &str, name: &str) {
        let connector = serde_json::from_str(&text.replace("\"sales", &format!("\"{name}"))).expect("it is JSON");
        self.shared.kafka.connect.call("POST", "", &connector).expect("Kafka Connect takes the example");
    }

    /// The example for the REST API, under this name, with `patch` merged into the spec of the resource `connect`.
    pub fn start_connector(&self, name: &str, patch: Value) {
        let service = self.documents("kafka-connect/service.yaml").remove(0);
        let named = merged(json!({"connector": {"name": name}}), patch);
        self.create(merged(service, json!({"spec": named})));
        self.post_connector(&self.example("kafka-connect/connector.json"), name);
    }

    /// The example for Debezium Server. The kubelet's stand-in runs no images, so it gets a command.
    pub fn debezium_server(&self, prefix: &str) -> Value {
        let mut service = self.documents("debezium-server/service.yaml").remove(0);
        let container = &mut service["spec"]["capture"]["template"]["spec"]["containers"][0];
        container["command"] = json!([workspace::root().join("clients/debezium-server")]);
        container["args"] = json!(self.shared.java.words("dev.ystream.tools.Server"));
        container["env"][0]["value"] = json!(prefix);
        // What docs/clients.md adds for loading rows.
        let signals = [("ENABLED_CHANNELS", "kafka"), ("KAFKA_BOOTSTRAP_SERVERS", &self.shared.kafka.broker)];
        let variables =
            signals.map(|(key, value)| json!({"name": format!("DEBEZIUM_SOURCE_SIGNAL_{key}"), "value": value}));
        container["env"].as_array_mut().expect("the example has variables").extend(variables);
        service
    }
}
