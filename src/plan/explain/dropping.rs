//! The words for why a service is dropped, and why it is not.

use crate::{
    api::{ABANDON, DeletionPolicy, Key, MOVE_TO, Size},
    plan::{
        resource::Resource,
        state::{Capacity, DropBlocker, DropRefusal, DropRule, DropWarning, Kept, NamedAs, SetBy, Spared, Until},
        text::whole,
    },
    yashan::names::ServerName,
};

/// The rest of a sentence that begins with "if" or "because".
pub fn rule(rule: DropRule) -> String {
    let retention = |set_by| match set_by {
        SetBy::Resource => "retention",
        SetBy::Tenant => "the tenant limit retention",
    };
    match rule {
        DropRule::Deleted { grace } => {
            format!("its resource has been deleted for longer than garbageCollection.deletionGrace ({grace})")
        }
        DropRule::OrphanedUnderDeletionGrace { grace } => {
            format!("its resource is gone, and it is idle for longer than garbageCollection.deletionGrace ({grace})")
        }
        DropRule::Orphaned { grace } => {
            format!("its resource is gone, and it is idle for longer than garbageCollection.orphanGrace ({grace})")
        }
        DropRule::DiskFilling { capacity } => format!(
            "its resource is gone, and its archives are about to reach {} before garbageCollection.deletionGrace ends",
            limit(capacity)
        ),
        DropRule::Unmanaged { timeout } => format!(
            "it matches garbageCollection.unmanaged.namePattern, and is idle for longer than unmanaged.idleTimeout \
             ({timeout})"
        ),
        DropRule::Idle { timeout, set_by } => {
            format!("it is idle for longer than {}.idleTimeout ({timeout})", retention(set_by))
        }
        DropRule::Size { limit, set_by } => {
            format!("it holds more than {}.maxArchiveSize ({limit})", retention(set_by))
        }
    }
}

pub fn size(size: Option<Size>) -> String {
    size.map_or("an unknown size".into(), |size| size.to_string())
}

pub fn warning(warning: &DropWarning) -> String {
    let (prefix, verb) = if warning.dry_run { ("dryRun: ", "would") } else { ("", "will") };
    format!(
        "{prefix}{} {verb} be dropped at {}, if by then {}. To keep the service, {}",
        warning.service,
        whole(warning.at),
        rule(warning.rule),
        how_to_keep(warning)
    )
}

fn how_to_keep(warning: &DropWarning) -> &'static str {
    match warning.rule {
        DropRule::Size { set_by: SetBy::Tenant, .. } => {
            "let a client catch up, or ask the owner of the YashanDatabase to raise that limit in spec.tenants"
        }
        DropRule::Idle { set_by: SetBy::Tenant, .. } => {
            "let a client read it, or ask the owner of the YashanDatabase to raise that limit in spec.tenants"
        }
        DropRule::Size { .. } => "raise that limit, or set retention.action: Warn",
        DropRule::Idle { .. } if warning.is_declared_stopped => {
            "set spec.state: Running and attach a client, or set retention.action: Warn"
        }
        DropRule::Idle { .. } => "attach a client, or set retention.action: Warn",
        DropRule::DiskFilling { .. } => {
            "apply its YStreamService again and let a client read, or add disk space and raise any archiveCapacity"
        }
        DropRule::Unmanaged { .. } if warning.is_started => "attach a client, or adopt it with a YStreamService",
        DropRule::Unmanaged { .. } => "start it and attach a client, or adopt it with a YStreamService",
        DropRule::Deleted { .. } | DropRule::Orphaned { .. } | DropRule::OrphanedUnderDeletionGrace { .. } => {
            if warning.is_started {
                "attach a client, or apply its YStreamService again"
            } else {
                "apply its YStreamService again, or apply a new YStreamService that names the old resource in \
                 spec.movedFrom"
            }
        }
    }
}

/// `owner` is the resource that declares the service.
pub fn kept(why: &Kept, owner: Option<&Key>) -> String {
    let why = match why {
        Kept::OfLogicalStandby => "a logical standby needs it".into(),
        Kept::Retained => "it was retained when its resource was deleted".into(),
        Kept::NotCovered => "garbageCollection.unmanaged does not cover it".into(),
        Kept::OnlyWarns => "its retention.action is Warn".into(),
        Kept::NamedBy(resource) => format!("{resource} names it"),
        Kept::OwnerUnseen => "the operator cannot read that resource".into(),
        Kept::OwnerSuspended => "is suspended".into(),
        Kept::OwnerBarred => "its namespace is not allowed".into(),
        Kept::OwnerIsBeingDeleted => "is still being deleted".into(),
        Kept::ClientAttached => "a client is attached".into(),
        Kept::InUse => "it is in use".into(),
        Kept::WithinSize => "it is within the tenant limit retention.maxArchiveSize".into(),
        Kept::Unobserved => "the instance that may run it cannot be checked; see status.warnings".into(),
        Kept::Uncounted => "V$YSTREAM_STAT cannot be read; see status.warnings".into(),
        Kept::DatabaseSuspended => "the database is suspended".into(),
        Kept::DatabaseOnlyObserved => "the operator changes nothing now; see the condition Ready".into(),
        Kept::Maintenance(maintenance) => format!("YStreamMaintenance {} pauses its drop", maintenance.name),
    };
    match owner {
        Some(owner) => format!("{owner} declares it, and {why}"),
        None => why,
    }
}

/// Why a service stays after its resource is deleted.
pub fn after_deletion(until: &Until, owner: &Resource) -> String {
    match until {
        Until::MovedTo(_) => format!("it has the annotation {MOVE_TO}"),
        Until::Adopted if owner.spec.deletion_policy == DeletionPolicy::Retain => "its deletionPolicy is Retain".into(),
        Until::Adopted => "its namespace is not allowed".into(),
        Until::Collected => format!("it has the annotation {ABANDON}"),
        Until::DryRunEnds => "garbageCollection.dryRun is true".into(),
        Until::GraceEnds(grace) => format!("deletionGrace is {grace}"),
    }
}

pub fn spared(why: Spared) -> &'static str {
    match why {
        Spared::ClientPresent => "a client is present",
        Spared::DryRun => "garbageCollection.dryRun is true",
        Spared::AnnouncedAgain => "the drop was announced again, and the new notice period must end first",
        Spared::UseUnknown => "the operator cannot check now whether the service is in use",
        Spared::RuleNoLongerApplies => "the service was used, or the rule no longer applies",
        Spared::SentAtLastMoment => "a client was sent changes at the last moment",
        Spared::InstanceUnreachable => "an instance that could show a late client is unreachable",
        Spared::StartedByHand => "someone has started the service",
    }
}

pub fn blocker(name: &ServerName, blocker: &DropBlocker) -> String {
    match blocker {
        DropBlocker::OfLogicalStandby => format!("{name} is the database's own service for a logical standby"),
        DropBlocker::Declared { owner } => format!(
            "YStreamService {owner} declares {name}; to drop the service, delete that resource with deletionPolicy: \
             Delete"
        ),
        DropBlocker::Named { resource, as_ } => {
            let named = match as_ {
                NamedAs::Service(service) => service.to_string(),
                NamedAs::MovedFrom(owner) => owner.to_string(),
            };
            format!("YStreamService {resource} names {named}, so {name} is kept for it; delete that resource first")
        }
        DropBlocker::ClientPresent => {
            format!("{name} has a client; stop the client, and wait until the service's status is no longer RUNNING")
        }
    }
}

pub fn refusal(name: &ServerName, refusal: &DropRefusal) -> String {
    match refusal {
        DropRefusal::Blocked(by) => blocker(name, by),
        DropRefusal::NoSuchService { near: None } => format!("the database has no service {name}"),
        DropRefusal::NoSuchService { near: Some(near) } => {
            format!("the database has no service {name} (did you mean {near}?)")
        }
        DropRefusal::MayBeAnother => format!(
            "{name} might not be the same service as when the drop was requested; to drop the service that has this \
             name now, create a new maintenance"
        ),
        DropRefusal::HadClient => format!("{name} has had a client since the drop was requested"),
        DropRefusal::PositionMoved => format!(
            "the position of {name} has moved since the drop was requested, so a client may still use the service"
        ),
    }
}

pub fn limit(capacity: Capacity) -> String {
    match capacity {
        Capacity::Given(size) => format!("archiveCapacity ({size})"),
        Capacity::DiskGroup(_) => "the capacity of their disk group".into(),
    }
}
