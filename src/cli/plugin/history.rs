//! `history`: what has happened to a stream.

use anyhow::Result;
use serde_json::json;

use super::{
    liveness::{NO_OPERATOR, no_operator},
    name_of,
    survey::Service,
};
use crate::{
    api::{HistoryEntry, Key, Kind, ServiceStatus},
    cli::{
        Outcome,
        cluster::{Cluster, parse},
        findings::open_gaps,
        output::{self, Format, print_screen, table},
        statuses::outdated,
    },
    plan::ledger::ENTRIES,
};

#[derive(clap::Args)]
#[group(id = "history-flags")]
pub struct Flags {
    /// The YStreamService.
    #[arg(value_parser = |text: &str| name_of(Kind::Service, text))]
    service: String,
}

pub async fn run(cluster: &Cluster, flags: &Flags, format: Option<Format>) -> Result<Outcome> {
    let Service { meta, status, .. } = parse(Kind::Service, &cluster.require(Kind::Service, &flags.service).await?)?;
    let key = meta.key();
    let mut warnings = Vec::new();
    if no_operator(cluster).await {
        warnings.push(format!("{NO_OPERATOR}, so the latest events may be missing"));
    } else if let Some(why) = outdated(&meta, status.observed_generation) {
        warnings.push(format!("YStreamService {key}: {why}"));
    }
    match format {
        Some(format) => format.print(&json!({
            "warnings": warnings,
            "namespace": key.namespace,
            "name": key.name,
            "serverName": status.server_name,
            "history": status.history,
            "gaps": status.gaps,
        }))?,
        None => print_screen(&warnings, [text(key, &status)])?,
    }
    Ok(Outcome::well_if(warnings.is_empty()))
}

fn text(key: &Key, status: &ServiceStatus) -> String {
    let mut text = if status.history.is_empty() {
        format!("YStreamService {key} has no history yet.\n")
    } else {
        table(["TIME", "EVENT", "SCN", "MESSAGE"], status.history.iter().map(cells).collect())
    };
    if status.history.len() >= ENTRIES {
        text += "Older entries may have been removed.\n";
    }
    text + &output::notes(open_gaps(key, status).as_slice())
}

fn cells(HistoryEntry { at, scn, event, message }: &HistoryEntry) -> [String; 4] {
    [at.0.to_string(), event.clone(), scn.clone().unwrap_or("-".into()), message.clone()]
}
