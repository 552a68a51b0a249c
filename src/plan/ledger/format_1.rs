//! Reads a ledger of format 1.
//!
//! Two things are not carried over, since a new leader does them again anyway: the warning before
//! a drop, and the wait for a call that may still land.

use std::collections::BTreeMap;

use k8s_openapi::jiff::Timestamp;
use serde::Deserialize;

use super::{
    format_2::{self, Failover},
    *,
};
use crate::{
    api::{Key, PlacementRole},
    yashan::{names::Scn, view::Identity},
};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Old {
    database_uid: String,
    database_id: String,
    reset: u64,
    instances: BTreeMap<String, Known>,
    services: BTreeMap<ServerName, OldEntry>,
    usage: BTreeMap<ServerName, OldUsage>,
    maintenances: BTreeMap<String, OldProgress>,
    rejections: Option<Rejections>,
    retry: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct OldEntry {
    owner: Key,
    incarnation: i64,
    retain: bool,
    identity: Option<Identity>,
    asked: Vec<Scn>,
    operator_chose_start: bool,
    bad_starts: u8,
    invalid_start: Option<String>,
    testing: bool,
    proven: bool,
    offered: bool,
    start: Option<OldStart>,
    tolerated: Option<String>,
    corrections: (i64, u8, Timestamp),
    narrowed: bool,
    failover: Option<Failover>,
    end: Option<End>,
    retry: Option<String>,
}

#[derive(Deserialize)]
struct OldStart {
    instance: String,
    #[serde(default)]
    placement: PlacementRole,
    #[serde(flatten)]
    start: Start,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct OldUsage {
    identity: Identity,
    resume_on: Option<String>,
    forced: bool,
    /// The start-up time of the instance that was sent a STOP with `force`.
    forcing: Option<String>,
    #[serde(flatten)]
    usage: Usage,
}

#[derive(Deserialize)]
struct OldProgress {
    issued: bool,
    #[serde(flatten)]
    progress: Progress,
}

pub fn migrate(text: &str) -> serde_json::Result<Ledger> {
    let old: Old = serde_json::from_str(text)?;
    let intents = intents(&old);
    let mut services = BTreeMap::new();
    for (name, usage) in old.usage {
        let entry = old.services.get(&name).filter(|entry| entry.identity.as_ref() == Some(&usage.identity));
        let last_start = entry.and_then(|entry| entry.start.as_ref());
        services.insert(name, Service { reset: old.reset, ..service(usage, last_start) });
    }
    Ok(Ledger {
        intents,
        services,
        claims: old.services.into_iter().map(|(name, entry)| (name, claim(entry))).collect(),
        maintenances: old.maintenances.into_iter().map(|(uid, it)| (uid, it.progress)).collect(),
        database_uid: old.database_uid,
        database_id: old.database_id,
        reset: old.reset,
        highest_reset: old.reset,
        instances: old.instances,
        rejections: old.rejections,
        retry: old.retry,
        ..Ledger::default()
    })
}

/// Format 1 did not record calls, so one may be under way for any service. It did record a switchover.
fn intents(old: &Old) -> BTreeMap<Subject, Intent> {
    let unsettled = |call| Intent {
        call,
        instance: String::new(),
        epoch: Epoch { role: Role::Primary, reset: old.reset, startup: String::new() },
    };
    let mut intents = BTreeMap::new();
    for name in old.services.keys().chain(old.usage.keys()) {
        intents.insert(Subject::Service(name.clone()), unsettled(Intended::Unrecorded));
    }
    for (uid, maintenance) in &old.maintenances {
        if maintenance.issued {
            intents.insert(Subject::Object(uid.clone()), unsettled(Intended::Switchover));
        }
    }
    intents
}

fn claim(old: OldEntry) -> Claim {
    let (generation, count, last) = old.corrections;
    let start_point = if old.proven {
        StartPoint::Proven
    } else if let Some(error) = old.invalid_start {
        StartPoint::Refused(error)
    } else if old.testing {
        StartPoint::Testing
    } else {
        StartPoint::Untried
    };
    let mut claim = Claim {
        owner: old.owner,
        incarnation: old.incarnation,
        retain: old.retain,
        life: old.identity.map_or(Life::Creating(old.asked), Life::Live),
        offered: old.offered,
        start_point,
        operator_chose_start: old.operator_chose_start,
        bad_starts: old.bad_starts,
        placement: old.start.map(|start| start.placement).unwrap_or_default(),
        drift: Drift {
            tolerated: old.tolerated,
            corrections: Corrections { generation, count, last },
            narrowed: old.narrowed,
        },
        retry: old.retry,
        ..Claim::default()
    };
    format_2::upgrade(&mut claim, old.failover);
    match old.end {
        Some(end) => claim.ended(end),
        None => claim,
    }
}

fn service(old: OldUsage, last_start: Option<&OldStart>) -> Service {
    let run = run(&old, last_start);
    let instance = match &old.resume_on {
        Some(name) if !name.is_empty() => Some(name.clone()),
        _ => last_start.map(|last| last.instance.clone()),
    };
    Service {
        identity: old.identity,
        resume: old.resume_on.is_some(),
        instance,
        run,
        usage: old.usage,
        ..Service::default()
    }
}

/// Format 1 kept a start after its STOP. The first reading of the primary ends such a run.
fn run(old: &OldUsage, last_start: Option<&OldStart>) -> Run {
    let doubt = if old.forced {
        Some(Doubt::Forced)
    } else if old.forcing.is_some() {
        Some(Doubt::PerhapsForced)
    } else {
        None
    };
    let mut start = match last_start {
        Some(last) => last.start.clone(),
        None if doubt.is_some() => Start::default(),
        None => return Run::Stopped,
    };
    if let Some(epoch) = &mut start.epoch
        && let Some(startup) = &old.forcing
    {
        epoch.startup.clone_from(startup);
    }
    Run::started(start, doubt)
}
