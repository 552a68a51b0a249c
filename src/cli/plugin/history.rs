//! `history`: what has happened to a stream.

use anyhow::{Result, anyhow};
use serde_json::json;

use super::{
    deleted::{databases, lists_service_of},
    liveness::{NO_OPERATOR, no_operator},
    name_of,
    survey::Service,
};
use crate::{
    api::{Database, HistoryEntry, Key, Kind, ServiceStatus},
    cli::{
        Outcome,
        cluster::{Cluster, if_permitted, parse, parse_ledger},
        findings::open_gaps,
        output::{self, Format, count, print_screen, table},
        statuses::{outdated, owner_key},
    },
    plan::{ledger::ENTRIES, names::Names, status_of_deleted},
};

#[derive(clap::Args)]
#[group(id = "history-flags")]
pub struct Flags {
    /// The YStreamService. It may be deleted.
    #[arg(value_parser = |text: &str| name_of(Kind::Service, text))]
    service: String,
}

/// A stream's past, from its resource or from a ledger.
struct Past {
    status: ServiceStatus,
    warning: Option<String>,
    notes: Vec<String>,
}

pub async fn run(cluster: &Cluster, flags: &Flags, format: Option<Format>) -> Result<Outcome> {
    let key = cluster.key(&flags.service);
    let past = match cluster.get(Kind::Service, &key).await? {
        Some(body) => Past::of_resource(parse(Kind::Service, &body)?),
        None => Past::of_deleted(cluster, &key).await?,
    };
    let warnings = if no_operator(cluster).await {
        vec![format!("{NO_OPERATOR}, so the latest events may be missing")]
    } else {
        Vec::from_iter(past.warning.clone())
    };
    match format {
        Some(format) => format.print(&json!({
            "warnings": warnings,
            "namespace": key.namespace,
            "name": key.name,
            "serverName": past.status.server_name,
            "history": past.status.history,
            "gaps": past.status.gaps,
            "notes": past.notes,
        }))?,
        None => print_screen(&warnings, [past.text(&key)])?,
    }
    Ok(Outcome::well_if(warnings.is_empty()))
}

impl Past {
    fn of_resource(Service { meta, status, .. }: Service) -> Self {
        let key = meta.key();
        let warning = outdated(&meta, status.observed_generation).map(|why| format!("YStreamService {key}: {why}"));
        Self { notes: Vec::from_iter(open_gaps(key, &status)), warning, status }
    }

    /// A name may have been used for several services. That of the latest entry is meant.
    async fn of_deleted(cluster: &Cluster, key: &Key) -> Result<Self> {
        let mut found = Vec::new();
        let mut unread = None;
        for database in databases(cluster).await? {
            let ledger_key = Names::ledger(database.meta.key());
            let ledger = match if_permitted(cluster.get(Kind::ConfigMap, &ledger_key).await)? {
                Some(Some(config_map)) => parse_ledger(config_map),
                Some(None) => continue,
                None => Err(anyhow!("you have no permission to get that")),
            };
            match ledger {
                Ok(ledger) => {
                    for (name, claim) in ledger.claims.iter().filter(|(_, claim)| claim.owner == *key) {
                        found.push(Self::on_record(key, &database, status_of_deleted(name, claim)));
                    }
                }
                Err(why) if lists_service_of(&database, key) => {
                    unread = Some(format!(
                        "YStreamService {key} is deleted, and its history is in ConfigMap {ledger_key}: {why}"
                    ));
                }
                Err(_) => {}
            }
        }
        if let Some(why) = unread {
            return Err(anyhow!(why));
        }
        match found.into_iter().max_by_key(|past| past.status.history.last().map(|entry| entry.at.0)) {
            Some(past) => Ok(past),
            None => Err(cluster.missing(Kind::Service, &key.name).await),
        }
    }

    fn on_record(key: &Key, database: &Database, status: ServiceStatus) -> Self {
        let name = status.server_name.as_deref().unwrap_or_default();
        let mut note = format!("YStreamService {key} is deleted");
        let mut services = database.status.services.iter();
        if let Some(listed) = services.find(|listed| listed.name == name && owner_key(listed).as_ref() == Some(key)) {
            note += &match &listed.collect_at {
                Some(at) if !database.spec.garbage_collection.dry_run => {
                    format!(", and {name} will be dropped at {}", at.0)
                }
                _ => format!(", and {name} is kept"),
            };
            note += ". To go on at its position, apply the resource again";
        }
        let mut notes = vec![note];
        if !status.gaps.is_empty() {
            notes.push(format!("{name} has {}; -o yaml shows more", count(status.gaps.len(), "open gap")));
        }
        Self { status, warning: None, notes }
    }

    fn text(&self, key: &Key) -> String {
        let history = &self.status.history;
        let mut text = if history.is_empty() {
            format!("YStreamService {key} has no history yet.\n")
        } else {
            table(["TIME", "EVENT", "SCN", "MESSAGE"], history.iter().map(cells).collect())
        };
        if history.len() >= ENTRIES {
            text += "Older entries may have been removed.\n";
        }
        text + &output::notes(&self.notes)
    }
}

fn cells(HistoryEntry { at, scn, event, message }: &HistoryEntry) -> [String; 4] {
    [at.0.to_string(), event.clone(), scn.clone().unwrap_or("-".into()), message.clone()]
}
