//! The words for a gap: what happened, and how to repair it.

use crate::{
    api::{ACKNOWLEDGE, Key},
    plan::{
        ledger::{Gap, Loss},
        text::few,
    },
};

fn tables(gap: &Gap) -> String {
    const SPELLED: usize = 3;
    let more = gap.more.saturating_add(gap.tables.len().saturating_sub(SPELLED));
    let named = few(gap.tables.iter().take(SPELLED), ", ");
    if gap.affects_any_table() {
        "some tables".into()
    } else if more == 0 {
        named
    } else if gap.tables.is_empty() {
        format!("up to {more} tables")
    } else {
        format!("{named} and {more} more")
    }
}

fn what(gap: &Gap) -> String {
    match gap.loss {
        Loss::Uncapturable => format!("YStream could not capture all changes of {}", tables(gap)),
        Loss::Removed if gap.affects_any_table() => "a manual call or a failover may have removed tables".into(),
        Loss::Removed => format!("a manual call or a failover removed {} from the service", tables(gap)),
        Loss::EarlyClient => "a client attached before the transactions at the start point had ended".into(),
        Loss::Unlisted if gap.affects_any_table() => "the connector's list may have lacked tables".into(),
        Loss::Unlisted => format!("the connector dropped the rows of {}, which its list lacked", tables(gap)),
        Loss::OffsetBehind => "the connector's offset was from before the service's start".into(),
        Loss::RedoLost => "a failover lost redo".into(),
        Loss::FailedOver => "a failover may have lost redo".into(),
        Loss::Restored => "the database was restored to an earlier time, which may have undone changes".into(),
    }
}

pub fn headline(gap: &Gap) -> String {
    format!("gap {}: {}", gap.id, what(gap))
}

fn range(gap: &Gap) -> String {
    match gap.to {
        Some(to) => format!("from SCN {} to {to}", gap.from),
        None => format!("since SCN {}", gap.from),
    }
}

pub fn acknowledged(gap: &Gap) -> String {
    format!("{ACKNOWLEDGE} closed gap {}, {}: {}", gap.id, range(gap), what(gap))
}

/// What happened, and what to do next. `resource` is the stream's YStreamService.
pub fn with_repair(gap: &Gap, Key { namespace, name }: &Key) -> String {
    let ack = format!("then run: kubectl ystream ack {name} -n {namespace}");
    let next = match (gap.loss, gap.to) {
        (Loss::Uncapturable, None) => format!(
            "The loss goes on. Fix the tables, or leave them out with scope.clientFilter; see: kubectl ystream doctor \
             {name} -n {namespace}"
        ),
        (Loss::Removed, None) => "The loss goes on until the service has the tables of its spec again".into(),
        (Loss::EarlyClient, None) => "Wait until those transactions have ended".into(),
        (Loss::Unlisted, None) => "The loss goes on until the connector's list has the service's tables".into(),
        (Loss::OffsetBehind, None) => {
            "Set spec.connector.onRecreate: ResetOffsets, so that the connector takes a new snapshot".into()
        }
        (Loss::OffsetBehind, Some(_)) => {
            format!("Remove the rows from the target that the new snapshot does not have, {ack}")
        }
        (Loss::Uncapturable | Loss::Removed | Loss::Unlisted, Some(_)) if !gap.affects_any_table() => {
            format!("Take a new snapshot of those tables if you still need them, {ack}")
        }
        (Loss::Uncapturable | Loss::Removed | Loss::EarlyClient | Loss::Unlisted, Some(_)) => {
            format!("Take a new snapshot, {ack}")
        }
        (Loss::RedoLost | Loss::FailedOver, _) => format!(
            "The client may have changes that the database does not have. Compare the two or take a new snapshot, {ack}"
        ),
        (Loss::Restored, _) => format!(
            "The client may have changes that the database no longer has, and an offset that skips new ones. If not \
             done yet: stop the client, clear its offset and its target, and raise spec.incarnation. Take a new \
             snapshot, {ack}"
        ),
    };
    format!("{}, {}. {next}", what(gap), range(gap))
}
