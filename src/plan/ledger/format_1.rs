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
    let unsettled = |call| Intent {
        call,
        instance: String::new(),
        epoch: Epoch { role: Role::Primary, reset: old.reset, startup: String::new() },
    };
    let names = old.services.keys().chain(old.usage.keys());
    let calls = names.map(|name| (Subject::Service(name.clone()), unsettled(Intended::Unrecorded)));
    let issued = old.maintenances.iter().filter(|(_, it)| it.issued);
    let switchovers = issued.map(|(uid, _)| (Subject::Object(uid.clone()), unsettled(Intended::Switchover)));
    let intents = calls.chain(switchovers).collect();
    let services = old.usage.into_iter().map(|(name, usage)| {
        let entry = old.services.get(&name).filter(|entry| entry.identity.as_ref() == Some(&usage.identity));
        (name, Service { reset: old.reset, ..service(usage, entry.and_then(|entry| entry.start.as_ref())) })
    });
    Ok(Ledger {
        intents,
        services: services.collect(),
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

fn claim(old: OldEntry) -> Claim {
    let (generation, count, last) = old.corrections;
    let mut claim = Claim {
        owner: old.owner,
        incarnation: old.incarnation,
        retain: old.retain,
        life: old.identity.map_or(Life::Creating(old.asked), Life::Live),
        previous: Vec::new(),
        offered: old.offered,
        start_point: match old.invalid_start {
            _ if old.proven => StartPoint::Proven,
            Some(error) => StartPoint::Refused(error),
            None if old.testing => StartPoint::Testing,
            None => StartPoint::Untried,
        },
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
    old.end.map_or_else(|| claim.clone(), |end| claim.ended(end))
}

/// Format 1 kept a start after its STOP. The first reading of the primary ends such a run.
fn service(old: OldUsage, last: Option<&OldStart>) -> Service {
    let doubt = if old.forced { Some(Doubt::Forced) } else { old.forcing.as_ref().map(|_| Doubt::PerhapsForced) };
    let mut start = last.map(|last| last.start.clone()).or(doubt.map(|_| Start::default()));
    if let (Some(epoch), Some(startup)) = (start.as_mut().and_then(|start| start.epoch.as_mut()), old.forcing) {
        epoch.startup = startup;
    }
    Service {
        identity: old.identity,
        resume: old.resume_on.is_some(),
        instance: old.resume_on.filter(|name| !name.is_empty()).or(last.map(|last| last.instance.clone())),
        run: start.map_or(Run::Stopped, |start| Run::started(start, doubt)),
        usage: old.usage,
        ..Service::default()
    }
}
