//! A connector through Strimzi's KafkaConnector. Strimzi owns the REST API, and Git owns `spec.config`.

use serde_json::{Value, json};

use crate::{
    api::{Key, Kind, Meta},
    connect::{
        Act, ConnectError, ErrorKind, Offset, RunState,
        redact::redact,
        settings::{self, Config},
        status::Cause,
    },
    controller::requests::Kubernetes,
    kubernetes::Error,
    plan::step::Fault,
};

/// Strimzi removes this annotation once it has done what the value says.
const OFFSETS: &str = "strimzi.io/connector-offsets";
/// It is set together with that one, and stays. So a reset is made once, also across a crash.
const RESET_FOR: &str = "ystream.dev/offsets-reset-for";

pub struct Object {
    kind: Kind,
    body: Value,
    pub config: Config,
}

impl Object {
    /// It is asked for by name, and not watched. So Strimzi may be installed at any time, or never.
    pub async fn open(kubernetes: &Kubernetes, key: &Key) -> Result<Option<Self>, ConnectError> {
        for kind in [Kind::KafkaConnector, Kind::BetaKafkaConnector] {
            if let Some(body) =
                kubernetes.get::<Value>(kind, key).await.map_err(|error| failure(error, &Config::new()))?
            {
                return Ok(Some(Self { kind, config: settings::config(&body["spec"]["config"]), body }));
            }
        }
        Ok(None)
    }

    /// The status is a copy from Strimzi's last pass, which may have been for an earlier spec.
    pub fn state(&self) -> RunState {
        let Self { body, config, .. } = self;
        let is_current = body["status"]["observedGeneration"] == body["metadata"]["generation"];
        let shown = RunState::of(if is_current { &body["status"]["connectorStatus"] } else { &Value::Null }, config);
        let older_pause = body["spec"]["pause"] == true;
        match (body["spec"]["state"].as_str().unwrap_or(if older_pause { "paused" } else { "running" }), shown) {
            ("stopped", RunState::Stopped) => RunState::Stopped,
            ("stopped", _) if is_current => self.complaint().map_or(RunState::Stopping, RunState::Rejected),
            ("stopped", _) => RunState::Stopping,
            ("paused", _) => RunState::Paused,
            (_, shown @ (RunState::Running | RunState::Failed(_))) => shown,
            _ if is_current => self.complaint().map_or(RunState::Starting, RunState::Failed),
            _ => RunState::Starting,
        }
    }

    /// Why Strimzi could not bring the connector into Kafka Connect, as after a failed validation.
    fn complaint(&self) -> Option<Cause> {
        let conditions = self.body["status"]["conditions"].as_array()?;
        let not_ready = conditions.iter().find(|condition| condition["type"] == "NotReady")?;
        Some(Cause::of(&not_ready["message"].as_str()?.replace('\n', " "), &self.config))
    }

    pub fn offset(&self) -> Offset {
        let annotations = &self.body["metadata"]["annotations"];
        if annotations[OFFSETS] == "reset" {
            return Offset::Resetting;
        }
        annotations[RESET_FOR].as_str().map_or(Offset::Hidden, |mark| Offset::ResetFor(mark.into()))
    }

    /// It fails if the object has changed since it was read.
    pub async fn act(&self, kubernetes: &Kubernetes, act: &Act) -> Result<(), ConnectError> {
        let mut patch = match act {
            Act::Stop => json!({"spec": {"state": "stopped"}}),
            Act::Resume(_) => json!({"spec": {"state": "running"}}),
            Act::ResetOffsets(mark) => json!({"metadata": {"annotations": {OFFSETS: "reset", RESET_FOR: mark}}}),
            Act::Configure(_) | Act::Restart => {
                return Err(ConnectError { kind: ErrorKind::Refused, message: "Strimzi has no such request".into() });
            }
        };
        patch["metadata"]["resourceVersion"] = self.body["metadata"]["resourceVersion"].clone();
        kubernetes
            .urgent()
            .merge(&Meta::of(self.kind, &self.body).id, &patch)
            .await
            .map_err(|error| failure(error, &self.config))
    }
}

/// A webhook may quote the object.
fn failure(error: Error, config: &Config) -> ConnectError {
    let fault = Fault::from(error);
    let kind = if fault.is_transient() { ErrorKind::Passing } else { ErrorKind::Refused };
    ConnectError { kind, message: redact(&fault.to_string(), config) }
}
