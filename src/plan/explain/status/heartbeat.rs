//! The conditions that rest on the heartbeat: `HeartbeatHealthy` of a database, and `UpToDate` of a service.

use super::conditions::{Conditions, Verdict};
use crate::{
    api::{Finding, Span},
    plan::{
        facts::{
            Facts,
            heartbeat::{Pause, Pulse, pulse},
        },
        resource::Resource,
        state::Reason,
        step::Fault,
    },
    yashan::view::Row,
};

/// How many seconds a client may take to acknowledge. Debezium commits its offsets once a minute.
const PATIENCE: i64 = 120;

pub fn health(facts: &Facts, conditions: &mut Conditions) {
    const TYPE: &str = "HeartbeatHealthy";
    let (Some(heartbeat), Some(pulse)) = (&facts.spec.heartbeat, pulse(facts)) else { return };
    let failing = |why: String| Verdict::no(Reason::HeartbeatFailing, format!("{why}. The streams continue"));
    match pulse {
        Pulse::Unknown => conditions.keep(TYPE),
        Pulse::Beating => {
            let message = format!("{} is updated every {}", heartbeat.table, heartbeat.interval);
            conditions.set(TYPE, Verdict::yes(Reason::Beating, message));
        }
        Pulse::Paused(pause) => conditions.set(TYPE, Verdict::unknown(Reason::HeartbeatPaused, paused(&pause))),
        Pulse::BadTable(finding) => conditions.watch(TYPE, failing(bad_table(finding))),
        Pulse::UpdateFails { instance, fault } => conditions.watch(TYPE, failing(update_fails(&instance, &fault))),
    }
}

fn paused(pause: &Pause) -> String {
    let why = match pause {
        Pause::DatabaseDeleted => "the YashanDatabase is being deleted".into(),
        Pause::Suspended => "suspend is true".into(),
        Pause::Maintenance(key) => format!("YStreamMaintenance {} is in progress", key.name),
        Pause::Abnormal => "the primary is ABNORMAL, and refuses writes".into(),
        Pause::Frozen => "nothing can be changed in the database now; its condition Ready says why".into(),
    };
    format!("no heartbeat is written, because {why}")
}

fn bad_table(finding: Finding) -> String {
    match finding.sql {
        Some(_) => format!("{}; run the SQL that kubectl ystream doctor --sql prints", finding.message),
        None => finding.message,
    }
}

fn update_fails(instance: &str, fault: &Fault) -> String {
    match fault {
        Fault::Database(error) if error.code.is_none() && error.is_transient() => {
            format!("the UPDATE on {instance} fails: {error}; check whether another session has locked the row")
        }
        Fault::Database(error) => format!("the UPDATE on {instance} fails: {error}"),
        _ => format!("the UPDATE on {instance} fails: {fault}"),
    }
}

pub fn up_to_date(facts: &Facts, resource: &Resource, row: &Row, conditions: &mut Conditions) {
    const TYPE: &str = "UpToDate";
    if !resource.spec.heartbeat || !row.started() {
        return;
    }
    let Some(age) = facts.acknowledged_age(row) else {
        return conditions.set(TYPE, Verdict::unknown(Reason::Unobserved, "the acknowledged position cannot be read"));
    };
    let checkpoint = i64::from(resource.spec.parameters.checkpoint_interval);
    let limit = Span::seconds(2 * facts.spec.heartbeat_seconds() + checkpoint + PATIENCE);
    let is_recent = age <= limit.0.as_secs();
    let pulse = pulse(facts);
    // An old position shows lateness only once a heartbeat has had the time to arrive. A new leader has written none yet.
    let is_overdue = facts.memory.owed.get(&row.name).is_some_and(|since| facts.now >= *since + limit.0);
    let stays_late = conditions.was_false(TYPE) && matches!(pulse, Some(Pulse::Beating | Pulse::Unknown));
    if !is_recent && (is_overdue || stays_late) {
        return conditions.watch(TYPE, late(facts, row, limit));
    }

    let database = &resource.database;
    let verdict = match pulse {
        None => in_doubt(&format!("YashanDatabase {database} has no spec.heartbeat; ask its owner to set that field")),
        Some(Pulse::BadTable(_) | Pulse::UpdateFails { .. }) => {
            in_doubt(&format!("the heartbeat fails; see HeartbeatHealthy of YashanDatabase {database}"))
        }
        Some(_) if is_recent && row.acknowledged() > Some(row.start_scn) => Verdict::yes(
            Reason::Current,
            format!("the client has acknowledged every change that is older than {limit}"),
        ),
        Some(Pulse::Paused(pause)) => in_doubt(&paused(&pause)),
        Some(_) if !facts.heartbeat.is_captured_by(row) => {
            in_doubt("the heartbeat table is not known to be in the service's scope")
        }
        Some(_) => Verdict::unknown(Reason::Checking, "waiting for the client to acknowledge a heartbeat"),
    };
    conditions.set(TYPE, verdict);
}

fn in_doubt(why: &str) -> Verdict {
    Verdict::unknown(
        Reason::NoHeartbeat,
        format!("it is not known whether the client is late or the tables have no changes: {why}"),
    )
}

fn late(facts: &Facts, row: &Row, limit: Span) -> Verdict {
    let advice = if facts.runner(row).is_some_and(|instance| instance.attached(row)) {
        "Check whether the client or its sink is slow, and whether its table.include.list has the heartbeat table"
    } else {
        "No client is attached; unless it is taking a snapshot, check its log"
    };
    let message =
        format!("the client has still not acknowledged a heartbeat that was written more than {limit} ago. {advice}");
    Verdict::no(Reason::Late, message)
}
