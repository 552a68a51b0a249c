//! What `yasim ctl` prints. SCNs are strings, since a reader that takes numbers as doubles rounds them.

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::{Map, Value, json};
use yasim_model::{Anomaly, InstanceTruth, Parameter, ServiceTruth};
use yasim_wire::{Response, Table};

use super::state::State;

pub fn calls(state: &State) -> Result<String> {
    state.calls.iter().map(|call| Ok(serde_json::to_string(call)? + "\n")).collect()
}

pub fn rows(response: Response) -> String {
    let mut rows = Vec::new();
    if let Response::Rows(Table { columns, cells, .. }) = response {
        for row in cells.chunks(columns.len()) {
            rows.push(
                columns.iter().map(|it| it.name.clone()).zip(row.iter().map(|cell| json!(cell))).collect::<Map<_, _>>(),
            );
        }
    }
    format!("{}\n", json!(rows))
}

pub fn state(state: &State) -> Result<String> {
    let truth = state.database.truth();
    let anomalies = |repeats: bool| -> Vec<_> {
        let reports = state.anomalies.iter();
        let chosen = reports.filter(|(_, anomaly)| matches!(anomaly, Anomaly::Repeat { .. }) == repeats);
        chosen.map(|(service, anomaly)| json!({"service": service, "text": anomaly.to_string()})).collect()
    };
    let report = json!({
        "nodes": truth.instances.iter().map(|truth| node(state, truth)).collect::<Vec<_>>(),
        "services": truth.services.iter().map(|truth| service(state, truth)).collect::<Vec<_>>(),
        "switching": truth.switching,
        "updates": truth.updates,
        "last_update": truth.last_update.map(|instance| instance.to_string()),
        "held": state.held,
        "reads": state.reads,
        "rows": state.rows,
        "gaps": anomalies(false),
        "repeats": anomalies(true),
    });
    Ok(serde_json::to_string_pretty(&report)? + "\n")
}

fn node(state: &State, truth: &InstanceTruth) -> Value {
    let mut sessions = BTreeMap::<&str, u32>::new();
    for session in state.sessions.values().filter(|session| session.instance == truth.instance) {
        *sessions.entry(&session.user).or_default() += 1;
    }
    json!({
        "name": truth.instance.to_string(),
        "role": truth.role.name(),
        "up": truth.up,
        "hung": truth.hung,
        "isolated": truth.isolated,
        "cut": truth.cut,
        "mounted": state.database.is_mounted(truth.instance),
        "status": truth.health.name(),
        "current_scn": truth.current_scn.to_string(),
        "sessions": sessions,
        "queries": state.queries.get(&truth.instance).unwrap_or(&0),
        "archive_files": truth.archive_files,
        "archive_bytes": truth.archive_bytes,
    })
}

fn service(state: &State, truth: &ServiceTruth) -> Value {
    let parameters = Parameter::ALL.map(|parameter| (parameter.name(), truth.parameter(parameter)));
    json!({
        "id": truth.id,
        "name": truth.name,
        "type": if truth.logical_standby { "LOGICAL STANDBY" } else { "API" },
        "status": if truth.running { "RUNNING" } else { truth.status.name() },
        "force_stopped": truth.force_stopped,
        "instance": truth.instance.map(|instance| instance.to_string()),
        "client": truth.clients.first().map(ToString::to_string),
        "connect_user": truth.connect_user,
        "tables": truth.scope().tables.iter().map(ToString::to_string).collect::<Vec<_>>(),
        "schemas": truth.scope().schemas,
        "captures": state.database.captures(&truth.name).iter().map(ToString::to_string).collect::<Vec<_>>(),
        "parameters": BTreeMap::from(parameters),
        "create_scn": truth.created.to_string(),
        "start_scn": truth.start_scn.to_string(),
        "acknowledged": truth.acknowledged.map(|scn| scn.to_string()),
    })
}
