//! The planner's own tests. Most are golden plans: a `Scene` is set up and played until planning
//! again gives nothing, and what happened is compared with a file in `snapshots/`.

#[macro_use]
mod scene;

mod capture;
mod collecting;
mod compatibility;
mod cost;
mod crashing;
mod database;
mod defaults;
mod disk;
mod dropping;
mod extremes;
mod filter;
mod gaps;
mod heartbeat;
mod history;
mod imports;
mod inspecting;
mod life;
mod maintenance;
mod moving;
mod ownership;
mod placement;
mod plan_command;
mod predicting;
mod preflight;
mod room;
mod teams;

use k8s_openapi::jiff::SignedDuration;
use serde_json::json;

use self::scene::*;
use super::step::{Fault, StepKind};
use crate::{
    api::{ABANDON, ACCEPT_DATABASE_ID, ACKNOWLEDGE, Kind, REFRESH, RETRY},
    yashan::{
        archives::Archive,
        call::{Call, Parameter, Procedure},
        names::Scn,
        scope::Scope,
        view::{Link, Logging, Role, Sent, Status},
    },
};

const STOP: Call = Call::Stop { force: false };

fn seconds(count: i64) -> SignedDuration {
    SignedDuration::from_secs(count)
}

/// The SCN that many seconds after a new service's start.
fn scn_after(seconds: i64) -> Scn {
    Scn(1000 << 22).earlier(-seconds)
}

fn position_after(seconds: i64) -> String {
    format!("{}-0-1-0-0", scn_after(seconds))
}

fn call(procedure: Procedure) -> StepKind {
    StepKind::Call(procedure)
}

fn tables(names: &[&str]) -> Scope {
    Scope { tables: names.iter().map(|name| name.parse().unwrap()).collect(), ..Scope::default() }
}

/// Files of 1Gi with these sequence numbers, each a little later than a new service's start.
fn archives(sequences: std::ops::Range<u64>) -> std::sync::Arc<[Archive]> {
    let file = |sequence| Archive::file(sequence, Scn((1000 + sequence as i64) << 22), 1 << 30);
    sequences.map(file).collect()
}

/// The Secret of this name, with its usual keys.
fn login(name: &str) -> crate::api::Source {
    crate::api::CredentialsRef::named(&key(name).name).source(&key(name))
}
