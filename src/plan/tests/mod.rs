//! The planner's own tests. Most are golden plans: a `Scene` is set up and played until planning
//! again gives nothing, and what happened is compared with a file in `snapshots/`.

#[macro_use]
mod scene;

mod adopting;
mod advice;
mod archive_edges;
mod bad_starts;
mod call_outcomes;
mod call_results;
mod capture;
mod child_names;
mod child_writes;
mod claiming;
mod cluster_members;
mod collecting;
mod compatibility;
mod completeness;
mod cost;
mod crash_reports;
mod crashing;
mod creating;
mod database;
mod database_identity;
mod defaults;
mod deleting;
mod derived_names;
mod disk;
mod drained;
mod draining;
mod drop_schedule;
mod dropping;
mod dry_runs;
mod expiring;
mod exporting;
mod extremes;
mod failing_clients;
mod failing_over;
mod filter;
mod findings;
mod gap_checks;
mod gaps;
mod hand_changes;
mod handovers;
mod heartbeat;
mod heartbeat_health;
mod history;
mod imports;
mod inspecting;
mod lateness;
mod ledger_crowding;
mod ledger_saving;
mod life;
mod long_lists;
mod lost_services;
mod maintenance;
mod maintenance_start;
mod message_text;
mod moving;
mod neighbours;
mod old_statuses;
mod outcome;
mod ownership;
mod pending_steps;
mod placement;
mod placing;
mod plan_alarms;
mod plan_assumptions;
mod plan_command;
mod plan_details;
mod plan_losses;
mod planned;
mod pod_health;
mod pod_turnover;
mod predicted_clients;
mod predicting;
mod preflight;
mod previews;
mod promoting;
mod reading_specs;
mod readouts;
mod refused_specs;
mod remembering;
mod rereading;
mod role_changes;
mod room;
mod scope_changes;
mod shutting_down;
mod slow_verifying;
mod sparing;
mod standby_links;
mod start_points;
mod starting;
mod starting_again;
mod status_writes;
mod successors;
mod suspended_pods;
mod teams;
mod timelines;
mod winding_down;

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
