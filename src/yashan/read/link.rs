//! A standby's link to the instance that sends it redo.

use k8s_openapi::jiff::SignedDuration;

use super::cells::{HEALTH, node_id};
use crate::yashan::{
    error::DbError,
    rows::{Answer, columns, integer, word},
    view::Link,
};

pub const QUERY: &str =
    "SELECT \"CONNECTION\", STATUS, PEER_ROLE, PEER_NODE_ID, TRANSPORT_LAG, APPLY_LAG FROM V$REPLICATION_STATUS";

pub struct Replication {
    pub link: Link,
    /// The NODE_ID of the sender, if that is a standby.
    pub upstream: Option<String>,
}

impl Replication {
    pub const NOT_NEEDED: Self = Self { link: Link::NotNeeded, upstream: None };

    pub fn of_standby(answer: Answer) -> Self {
        Self::parse(answer).unwrap_or_else(|error| Self { link: Link::Unknown(error), upstream: None })
    }

    fn parse(answer: Answer) -> Result<Self, DbError> {
        let threads = columns(answer)?;
        let mut worst_lag = None;
        let mut damage = None;
        let mut upstream = None;
        for [connection, status, peer_role, peer, transport_lag, apply_lag] in &threads {
            // A thread whose primary instance is down is disconnected while the others go on.
            if !word("CONNECTION", connection, &[("CONNECTED", true), ("DISCONNECTED", false)])? {
                continue;
            }
            damage = damage.or(word("replication status", status, &HEALTH)?);
            // The manual does not say that apply lag includes transport lag.
            let lag = u64::max(integer(transport_lag)?, integer(apply_lag)?);
            worst_lag = worst_lag.max(Some(lag));
            let peer_is_standby = word("PEER_ROLE", peer_role, &[("PRIMARY", false), ("STANDBY", true)])?;
            if peer_is_standby {
                upstream = Some(node_id(peer).unwrap_or_else(|_| peer.clone()));
            }
        }
        let link = if let Some(damage) = damage {
            Link::Damaged(damage)
        } else if let Some(millis) = worst_lag {
            Link::Connected(SignedDuration::from_millis(millis.try_into().unwrap_or(i64::MAX)))
        } else if threads.is_empty() {
            Link::Absent
        } else {
            Link::Broken
        };
        Ok(Self { link, upstream })
    }
}
