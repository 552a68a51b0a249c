//! The words for Kubernetes events, and for the entries of a stream's history.

pub use super::gaps::{acknowledged as gap_acknowledged, headline as gap_opened};
use super::{connector, dropping, loss, names, work::start_point};
use crate::{
    api::Key,
    plan::{
        ledger::End,
        state::{Handover, Happened, News, Outlives, ScopeChange, Told, Until},
        step::Notice,
        text::{few, stored, whole},
    },
    yashan::names::ServerName,
};

pub const FILTER_CHANGED: &str =
    "scope.clientFilter has changed; the existing rows of a table that it now lets through are not sent";
/// Stands for the entry of an edit, in a ledger that is out of room.
pub const EDITED: &str = "edited";

pub fn notice(Told { about, news }: &Told) -> Notice {
    let normal = |reason, message: String| Notice::normal(about, reason, message);
    let warning = |reason, message: String| Notice::warning(about, reason, message);
    match &**news {
        News::NewStream { service, earlier } => warning("NewStream", new_stream(service, earlier.as_ref())),
        News::StartSkipped { error, start } => warning(
            "StartSkipped",
            format!(
                "{error}; because spec.onInvalidStart is UseCurrent, changes between that start point and SCN {start} \
                 are not captured"
            ),
        ),
        News::StartNotVerified => warning(
            "StartNotVerified",
            "a client attached before TEST could run, so the start point was not checked".into(),
        ),
        News::FoundMoved { service, from, to } => {
            warning("FoundMoved", format!("{service} was started on {from}, and now runs on {to}"))
        }
        News::GapOpened { service, gap } => warning("GapOpened", format!("{service}: {}", gap_opened(gap))),
        News::GapAcknowledged(gap) => normal("GapAcknowledged", gap_acknowledged(gap)),
        News::FilterChanged => normal("ScopeChanged", FILTER_CHANGED.into()),
        News::ConnectorLeftStopped(id) => warning(
            "ConnectorLeftStopped",
            format!(
                "spec.connector no longer names {id}, which the operator has stopped; {}",
                connector::how_to_resume(id)
            ),
        ),
        News::ScopeChanging { change, removes_later } => normal("ScopeChanged", scope_changing(change, *removes_later)),

        News::Handover { service, handover: how @ Handover::Adopted { .. } } => {
            normal("Adopted", handover(service, how))
        }
        News::Handover { service, handover: how @ Handover::Moved { .. } } => {
            normal("Moved", format!("{service} {}", handover(service, how)))
        }
        News::LeftToSuccessor { resource, service } => normal(
            "ServiceLeft",
            format!(
                "YStreamService {resource} was deleted, and leaves {service} unchanged, so that this resource can take \
                 it over"
            ),
        ),
        News::Outlives(service) if is_retained(service) => normal("ServiceRetained", outlives(service)),
        News::Outlives(service) => normal("DropPutOff", outlives(service)),
        News::ServicesLeft { database, services } => warning(
            "ServicesLeft",
            format!(
                "these services stay in the database and hold archives, and nothing collects them any more: {}. Drop \
                 them manually, or apply YashanDatabase {database} again and take over its ledger",
                few(services, ", ")
            ),
        ),

        News::NearSizeLimit { service, size, limit, dry_run } => {
            let verb = if *dry_run { "would" } else { "will" };
            warning(
                "NearArchiveLimit",
                format!(
                    "{service} holds {size} of archives, and {verb} be dropped if it exceeds maxArchiveSize ({limit})"
                ),
            )
        }
        News::CollectionDue(due) => warning("CollectionDue", dropping::warning(due)),
        News::WouldCollect { service, position, frees, rule } => warning(
            "WouldCollect",
            format!(
                "dryRun: {service} would be dropped now, at {position}, freeing {}: {}",
                dropping::size(*frees),
                dropping::rule(*rule)
            ),
        ),
        News::CollectionCancelled { service, why } => warning(
            "CollectionCancelled",
            format!(
                "{service} is not dropped, and is started again if it was stopped for the drop: {}",
                dropping::spared(*why)
            ),
        ),
    }
}

fn new_stream(name: &ServerName, earlier: Option<&End>) -> String {
    match earlier {
        Some(end) => format!(
            "{name} is a new service. The earlier service ended at {}, at {}. Changes between that point and the new \
             start are not captured. A client's stored offset belongs to the earlier service",
            whole(end.at),
            end.position
        ),
        None => format!("{name} is a new service; the last position of the earlier service is not known"),
    }
}

fn scope_changing(change: &ScopeChange, removes_later: bool) -> String {
    let mut parts = Vec::new();
    if !change.added.is_empty() && change.from_all_tables {
        parts.push(
            "narrowing from all tables: the database may still parse other tables, so filter them in the client too"
                .into(),
        );
    } else if !change.added.is_empty() {
        parts.push(format!("adding {}: existing rows are not backfilled", names(&change.added)));
    }
    if !change.removed.is_empty() && !removes_later {
        parts.push(format!(
            "removing {}: the database may still parse removed tables, so filter them in the client too",
            names(&change.removed)
        ));
    }
    parts.join("; ")
}

/// The entry for a change of the scope that we make.
pub fn scope_changed(change: &ScopeChange) -> String {
    // Half of an entry for each, so that the additions cannot push the removals out.
    const PART_BYTES: usize = 148;
    let mut parts = Vec::new();
    if !change.added.is_empty() && change.from_all_tables {
        parts.push(format!("narrowed from all tables to {}", names(&change.added)));
    } else if !change.added.is_empty() {
        parts.push(format!("added {}, with no backfill", names(&change.added)));
    }
    if !change.removed.is_empty() {
        parts.push(format!("removed {}", names(&change.removed)));
    }
    parts.iter().map(|part| stored(part, PART_BYTES)).collect::<Vec<_>>().join("; ")
}

pub fn handover(service: &ServerName, handover: &Handover) -> String {
    match handover {
        Handover::Adopted { from: None, position } => format!("took over {service} at {position}"),
        Handover::Adopted { from: Some(from), position } => {
            format!("took over {service} from YStreamService {from} at {position}")
        }
        Handover::Moved { from, to, position } => format!("moved from YStreamService {from} to {to} at {position}"),
    }
}

fn is_retained(service: &Outlives) -> bool {
    matches!(service.until, Until::MovedTo(_) | Until::Adopted)
}

fn outlives(kept: &Outlives) -> String {
    let Outlives { resource, service, database: Key { namespace, name }, position, until, is_limited } = kept;
    let state = if is_retained(kept) { "retained" } else { "stopped" };
    let until = match until {
        Until::MovedTo(to) => format!("until YStreamService {to} takes it over and reads it, or until it is dropped"),
        Until::Adopted => "until it is adopted and read, or until it is dropped".into(),
        Until::Collected => "until it is collected as an orphan".into(),
        Until::DryRunEnds => "and is not dropped while garbageCollection.dryRun is true".into(),
        Until::GraceEnds(grace) => format!(
            "and is dropped after garbageCollection.deletionGrace ({grace}), unless the resource is applied again"
        ),
    };
    let limit =
        if *is_limited { ". The tenant limit retention can drop it sooner, even if it has a resource" } else { "" };
    let quoted = service.0.replace('\'', r"'\''");
    format!(
        "YStreamService {resource} was deleted, and {service} is {state} at {position}. It holds archives {until}\
         {limit}. To drop it now: kubectl ystream drop {name} '{quoted}' -n {namespace}"
    )
}

/// The entry for something that was seen to happen.
pub fn entry(happened: &Happened) -> String {
    match happened {
        Happened::Begun { incarnation, from_spec } => {
            format!("incarnation {incarnation} begins at {}", start_point(*from_spec))
        }
        Happened::ExistsAgain => "the service exists again, for example because a failover undid its DROP".into(),
        Happened::FoundAgain => "the service is in the database again".into(),
        Happened::Dropped(end) => format!("dropped at {}, because {}", end.position, loss::cause(end.cause)),
        Happened::LeftInOtherDatabase { database_id } => {
            format!("the service remains in the database with DATABASE_ID {database_id}")
        }
        Happened::Vanished => {
            "a manual DROP, a failover or a restore removed the service; its client had acknowledged at least this SCN"
                .into()
        }
        Happened::TakenByRestore => "the restored database does not have the service".into(),
        Happened::TakenByFailover { primary, lost_redo } => format!(
            "the failover to {primary} {} redo; compare the client's data with the database, starting at this SCN",
            if *lost_redo { "lost" } else { "may have lost" }
        ),
        Happened::ScopeChangedByOthers { removed } if removed.is_empty() => {
            "a manual call or a failover changed the scope".into()
        }
        Happened::ScopeChangedByOthers { removed } => {
            format!("a manual call or a failover removed {} from the scope", names(removed))
        }
    }
}
