//! The words for a service that is gone.

use super::next;
use crate::plan::{
    ledger::{Cause, End, Gone},
    state::{How, Lost, Who},
    text::whole,
};

const NAME_IS_TAKEN: &str =
    "Also either adopt the existing service with spec.adopt: true, or drop it manually, which loses its position too";

pub fn lost(who: &Who, lost: &Lost) -> String {
    let name = &who.service;
    let accept = format!("accept the gap, set spec.incarnation to {}", next(lost.incarnation));
    let position_lost = format!("Its position is lost; to start over and {accept}");
    match &lost.how {
        How::Lowered => format!(
            "{name} was dropped, and spec.incarnation was raised. Lowering spec.incarnation does not restore the \
             service. {position_lost}"
        ),
        How::Dropped(end) => format!("{name} {}. {position_lost}", was_dropped(end)),
        How::Expired(end) => format!("{name} {}; to start over and {accept}", was_dropped(end)),
        How::InOtherDatabase { name_is_taken } => {
            let adopt =
                if *name_is_taken { ", and take over the service of that name with spec.adopt: true" } else { "" };
            format!(
                "{name} remains in the previous database, and holds archives there until it is dropped manually. To \
                 resume it, point the hosts to the previous database again. To start over in this database and \
                 {accept}{adopt}"
            )
        }
        How::ReplacedByEarlier => format!(
            "{name} was lost in a failover or a restore, which brought back an earlier service of that name. {position_lost}. \
             {NAME_IS_TAKEN}"
        ),
        How::ReplacedByUnmanaged => format!(
            "{name} was dropped, and the service that now has its name is unmanaged. {position_lost}. {NAME_IS_TAKEN}"
        ),
        How::InRestore => {
            format!("{name} is gone, because the database was restored to an earlier time. {position_lost}")
        }
        How::Removed => format!(
            "{name} is no longer in the database, and the operator did not drop it. A manual DROP, a failover or a \
             restore removed it. {position_lost}"
        ),
        How::NotInLedger => format!("{name} is missing from both the database and the ledger. {position_lost}"),
    }
}

fn was_dropped(end: &End) -> String {
    let why = match end.gone {
        None => end.cause,
        Some(Gone::Dropped(first)) => first,
        Some(Gone::Lost) => return format!("was gone already when its resource was deleted, at {}", whole(end.at)),
    };
    format!("was dropped at {}, at {}, because {}", whole(end.at), end.position, cause(why))
}

/// The rest of a sentence that begins with "because".
pub fn cause(cause: Cause) -> &'static str {
    match cause {
        Cause::Deleted => "its resource was deleted",
        Cause::Incarnation => "spec.incarnation was raised",
        Cause::BadStart => "the database refused its start point",
        Cause::Idle => "it was idle for longer than the idleTimeout that applied to it",
        Cause::Size => "it held more than the maxArchiveSize that applied to it",
        Cause::Orphaned | Cause::Unmanaged => "its resource was gone",
        Cause::DiskFilling => "its resource was gone, and its archives were about to fill the disk",
        Cause::Requested => "a YStreamMaintenance requested the drop",
    }
}
