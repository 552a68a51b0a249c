//! `history`: what has happened to a stream.

use anyhow::Result;
use serde_json::json;

use super::{
    attention::outdated,
    liveness::{NO_OPERATOR, no_operator},
    name_of,
    survey::Service,
};
use crate::{
    api::{HistoryEntry, Kind},
    cli::{
        Outcome,
        cluster::{Cluster, parse},
        findings::open_gaps,
        output::{self, Format, print, table},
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
    let notes = Vec::from_iter(open_gaps(key, &status));
    let warnings = Vec::from_iter(match no_operator(cluster).await {
        true => Some(format!("{NO_OPERATOR}, so the latest events may be missing")),
        false => outdated(&meta, status.observed_generation).map(|why| format!("YStreamService {key}: {why}")),
    });
    match format {
        Some(format) => format.print(&json!({
            "warnings": warnings,
            "namespace": key.namespace,
            "name": key.name,
            "serverName": status.server_name,
            "history": status.history,
            "gaps": status.gaps,
        }))?,
        None => {
            let full = status.history.len() >= ENTRIES;
            let text = match status.history.is_empty() {
                true => format!("YStreamService {key} has no history yet.\n"),
                false => table(["TIME", "EVENT", "SCN", "MESSAGE"], status.history.into_iter().map(cells).collect()),
            };
            print(
                &output::warnings(&warnings)
                    .chain([text
                        + if full { "Older entries may have been removed.\n" } else { "" }
                        + &output::notes(&notes)])
                    .collect::<Vec<_>>()
                    .join("\n"),
            )?;
        }
    }
    Ok(Outcome::well_if(warnings.is_empty()))
}

fn cells(HistoryEntry { at, scn, event, message }: HistoryEntry) -> [String; 4] {
    [at.0.to_string(), event, scn.unwrap_or("-".into()), message]
}
