//! The words for what keeps the operator from working on a database.

use super::instance::absence;
use crate::{
    api::{ACCEPT_DATABASE_ID, Key, RETRY, TAKEOVER},
    plan::{
        checks::BACK_TO_NORMAL,
        state::{DatabaseObstacle, Duplicate, NotPrimary},
        step::NO_SIGN_OF_WORK,
        text::few,
    },
};

pub fn obstacle(key: &Key, obstacle: &DatabaseObstacle) -> String {
    use DatabaseObstacle::*;
    let Key { namespace, name } = key;
    match obstacle {
        NotFound | NotFoundYet => format!(
            "there is no YashanDatabase {key}; create it. databaseRef cannot be edited, so to use another database, \
             apply a new resource"
        ),
        LedgerUnavailable { why } => {
            format!("the operator changes nothing while the ledger of YashanDatabase {key} is unavailable: {why}")
        }
        SharedNothing { instance } => format!(
            "{instance} belongs to a shared-nothing (ISC) deployment, which has no YStream; use a standalone database \
             or a shared cluster"
        ),
        MixedDatabases { instances: [first, second], ids: [first_id, second_id] } => format!(
            "{first} and {second} are different databases (DATABASE_ID {first_id} and {second_id}); create a \
             YashanDatabase for each database"
        ),
        SameInstance { instances: [first, second] } => format!(
            "{first} and {second} reach the same instance; list each instance once, with its own address. Do not use a \
             load balancer's address"
        ),
        Changed { instance, before, now, has_streams_there } => {
            let which = if *has_streams_there {
                "the streams that still exist there resume, and every other stream"
            } else {
                "every stream"
            };
            format!(
                "{instance} reaches DATABASE_ID {now}, but the services of YashanDatabase {key} are in {before}, so the \
                 operator changes nothing. Point the hosts to the previous database again. If you accept the other \
                 database instead, {which} starts over there with a gap. The old services remain in the previous \
                 database and hold archives. To accept the other database, run: kubectl annotate --overwrite -n \
                 {namespace} yasdb {name} {ACCEPT_DATABASE_ID}={now}"
            )
        }
        DatabaseObstacle::Duplicate { other, evidence } => duplicate(other, evidence),
        TakeoverRequired { uid } => format!(
            "the ledger of YashanDatabase {key} was written for another UID, as happens after a restore. The operator \
             changes nothing. If no other operator manages this database, run: kubectl annotate --overwrite -n \
             {namespace} yasdb {name} {TAKEOVER}={uid}"
        ),
        Suspended => format!("YashanDatabase {key} has suspend: true"),
        DatabaseObstacle::OldPicture(old) => format!(
            "the operator changes nothing, because it cannot follow the changes of {}: {}; check the API server, and \
             the operator's permissions",
            old.kind.names().2,
            old.why
        ),
        DriverUnfit(error) => error.with_fix(),
        DriverMissing(error) => format!("the driver cannot be loaded: {}", error.with_fix()),
        SecretUnusable { problem } => format!("YashanDatabase {key}: {problem}"),
        LoginRefused { secret, rejections } => format!(
            "{} refused the login from Secret {namespace}/{secret}: {}. To avoid locking the account, {}. To try now, \
             change the Secret, or annotate YashanDatabase {key} with a new value of {RETRY}",
            rejections.instance,
            rejections.error,
            rejections.outlook()
        ),
        ServicesClosed(error) => format!("the operator's user cannot read V$YSTREAM_SERVER: {}", error.with_fix()),
        ViewsClosed(error) => format!("the operator's user cannot read the V$ views: {}", error.with_fix()),
        NoPrimary { instances, .. } => {
            format!("no primary can be read: {}", few(instances.iter().map(not_primary), ". "))
        }
        NeverReached(cause) => format!(
            "{}. No primary has been read since YashanDatabase {key} was applied, so check its spec.instances",
            super::obstacle(cause)
        ),
        TwoPrimaries { instances: [first, second], older } => format!(
            "{first} and {second} are both primary, so the operator changes nothing; shut down {}, or convert it to a \
             standby",
            older.as_deref().unwrap_or("one of them")
        ),
        LeftBehind { instance } => format!(
            "{instance} reports that it is primary, but a failover has replaced it; make the new primary reachable. If \
             the database was restored on purpose, annotate YashanDatabase {key} with a new value of {RETRY}"
        ),
        RoleChanging { instance } => {
            format!("a role change is in progress on {instance}; nothing starts until it ends")
        }
        SwitchoverUnanswered { instance } => {
            format!(
                "{instance} is the primary now; waiting for the answer to the switchover, for up to {NO_SIGN_OF_WORK}"
            )
        }
        SwitchoverUnderWay => format!(
            "a switchover is in progress; nothing starts until it ends, or the instances show no sign of it for \
             {NO_SIGN_OF_WORK}"
        ),
        Abnormal { primary } => format!(
            "{primary} is ABNORMAL and refuses writes, for example because the archive disk is full. The status of \
             YashanDatabase {key} shows which services hold archives. Free disk space, and run: {BACK_TO_NORMAL}"
        ),
    }
}

fn duplicate(other: &Key, evidence: &Duplicate) -> String {
    match evidence {
        Duplicate::NoCopy { instance } => format!(
            "isCopy is true, but {instance} is an instance of YashanDatabase {other}; list the copy's own hosts, or \
             use that YashanDatabase"
        ),
        Duplicate::SameInstance => {
            format!("YashanDatabase {other} already manages this database; use that YashanDatabase")
        }
        Duplicate::SameId => format!(
            "YashanDatabase {other} already manages this database; use that YashanDatabase, or set isCopy: true if \
             this database is a restored copy"
        ),
    }
}

fn not_primary(instance: &NotPrimary) -> String {
    match instance {
        NotPrimary::Standby(name) => format!("{name} is a standby"),
        NotPrimary::Absent(absent) => absence(absent),
    }
}
