//! Reads a ledger of format 2. It knew one kind of gap, the failover, and less of what a spec had asked for.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{Claim, Ledger, Loss, any_table};
use crate::yashan::names::{Scn, ServerName};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Old {
    claims: BTreeMap<ServerName, OldClaim>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct OldClaim {
    failover: Option<Failover>,
}

/// All the failovers that had not been acknowledged. Format 1 has the same record.
#[derive(Deserialize)]
pub(super) struct Failover {
    lost: bool,
    #[serde(default)]
    from: Option<Scn>,
}

pub fn migrate(text: &str) -> serde_json::Result<Ledger> {
    let mut old: Old = serde_json::from_str(text)?;
    let mut ledger: Ledger = serde_json::from_str(text)?;
    for (name, claim) in &mut ledger.claims {
        upgrade(claim, old.claims.remove(name).and_then(|old| old.failover));
    }
    Ok(ledger)
}

/// The first reading of the primary gives the gap its end.
pub(super) fn upgrade(claim: &mut Claim, failover: Option<Failover>) {
    claim.spec_unseen = true;
    if let Some(Failover { lost, from }) = failover {
        claim.gaps.begin(Loss::of_failover(lost), any_table(), from.unwrap_or_default());
    }
}
