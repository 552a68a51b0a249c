//! Stands in for Strimzi's operator: it carries one namespace's KafkaConnectors into a Kafka Connect.
//!
//! Like Strimzi, it overwrites what was changed through the REST API, and its status is a copy from its last pass.

use std::collections::BTreeMap;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};
use std::{env, fs};

use anyhow::Result;
use serde_json::{Value, json};

use crate::api::{Api, text};
use crate::cluster::Cluster;
use crate::connect::Connect;

/// Strimzi's own is two minutes.
const PASS_EVERY: Duration = Duration::from_secs(1);
const OFFSETS: &str = "strimzi.io/connector-offsets";

/// A small CRD of our own, or else the one in the file that `YSTREAM_STRIMZI_CRD` names.
pub fn install_crd(cluster: &Cluster, version: &str) -> Result<()> {
    let anything = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    let own = json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": "kafkaconnectors.kafka.strimzi.io"},
        "spec": {
            "group": "kafka.strimzi.io",
            "scope": "Namespaced",
            "names": {"kind": "KafkaConnector", "plural": "kafkaconnectors"},
            "versions": [{
                "name": version, "served": true, "storage": true,
                "subresources": {"status": {}}, "schema": {"openAPIV3Schema": anything},
            }],
        },
    });
    let file = tempfile::NamedTempFile::new()?;
    match env::var_os("YSTREAM_STRIMZI_CRD").filter(|_| version == "v1") {
        Some(path) => fs::write(&file, fs::read(path)?)?,
        None => fs::write(&file, own.to_string())?,
    }
    cluster.install_crds(file.path())
}

/// It ends on drop.
pub struct Strimzi(#[expect(dead_code, reason = "dropping it ends the thread")] Sender<()>);

impl Strimzi {
    pub fn start(cluster: &Cluster, version: &str, namespace: &str, connect: Connect) -> Self {
        let api = cluster.api().clone();
        let path = format!("/apis/kafka.strimzi.io/{version}/namespaces/{namespace}/kafkaconnectors");
        let (sender, ended) = mpsc::channel();
        thread::spawn(move || {
            let mut passes = BTreeMap::new();
            while ended.recv_timeout(Duration::from_millis(100)) == Err(RecvTimeoutError::Timeout) {
                for object in api.list(&path).unwrap_or_default() {
                    let name = text(&object["metadata"]["name"]).to_owned();
                    let generation = &object["metadata"]["generation"];
                    let is_recent = |(last, at): &(Value, Instant)| last == generation && at.elapsed() < PASS_EVERY;
                    if !passes.get(&name).is_some_and(is_recent) {
                        // The next pass makes up for one that fails.
                        let _ = pass(&api, &format!("{path}/{name}"), &connect, &object);
                        passes.insert(name, (generation.clone(), Instant::now()));
                    }
                }
            }
        });
        Self(sender)
    }
}

fn pass(api: &Api, path: &str, connect: &Connect, object: &Value) -> Result<()> {
    let (shown, conditions) = match carry_over(api, path, connect, object) {
        Ok(shown) => (shown, json!([{"type": "Ready", "status": "True"}])),
        Err(error) => (Value::Null, json!([{"type": "NotReady", "status": "True", "message": format!("{error:#}")}])),
    };
    let status = json!({"observedGeneration": object["metadata"]["generation"], "connectorStatus": shown, "conditions": conditions});
    api.merge_patch(&format!("{path}/status"), &json!({"status": status})).map(drop)
}

/// Returns the connector's status.
fn carry_over(api: &Api, path: &str, connect: &Connect, object: &Value) -> Result<Value> {
    let (name, spec) = (text(&object["metadata"]["name"]), &object["spec"]);
    let mut config = json!({"name": name, "connector.class": spec["class"]});
    for (key, value) in spec["config"].as_object().into_iter().flatten() {
        config[key] = value.as_str().map_or_else(|| value.to_string(), Into::into).into();
    }
    if connect.ask("GET", &format!("/{name}/config")).ok().as_ref() != Some(&config) {
        connect.call("PUT", &format!("/{name}/config"), &config)?;
    }
    let is_stopped = connect.states(name).is_ok_and(|states| states.starts_with("STOPPED"));
    match (spec["state"] == "stopped", is_stopped) {
        (true, false) => _ = connect.ask("PUT", &format!("/{name}/stop"))?,
        (false, true) => _ = connect.ask("PUT", &format!("/{name}/resume"))?,
        (true, true) if object["metadata"]["annotations"][OFFSETS] == "reset" => {
            connect.ask("DELETE", &format!("/{name}/offsets"))?;
            api.merge_patch(path, &json!({"metadata": {"annotations": {OFFSETS: null}}}))?;
        }
        _ => {}
    }
    Ok(connect.ask("GET", &format!("/{name}/status")).unwrap_or_default())
}
