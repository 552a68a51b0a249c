//! One instance that has answered, and whether the primary's redo reaches it.

use k8s_openapi::jiff::SignedDuration;

use crate::{
    clock::Tick,
    plan::{
        ledger::Epoch,
        state::{Absent, LinkFault, LinkProblem, Unfit},
    },
    yashan::{
        error::DbError,
        view::{Damage, Link, Role, Row, Status, View},
    },
};

#[derive(Clone, Copy)]
pub struct Instance<'w> {
    pub name: &'w str,
    pub view: &'w View,
    feed: Feed<'w>,
}

/// The whole way from the primary. Where that fails, it names the instance at which it does.
#[derive(Clone, Copy)]
enum Feed<'w> {
    NotNeeded,
    /// With how far behind the primary it is.
    Flowing(SignedDuration),
    CutOff(&'w str),
    Damaged(&'w str, Damage),
    Unreadable(&'w str, &'w DbError),
    /// It shows no link, and has no master that does.
    NoLink(&'w str),
    /// With the NODE_ID of the upstream that cannot be found.
    NoUpstream(&'w str, &'w str),
}

/// An instance's name, and what it shows.
type Answer<'w> = (&'w str, &'w View);

/// The part of a NODE_ID that the instances of one cluster share.
pub(super) fn group(node_id: &str) -> Option<&str> {
    node_id.split('-').next()
}

/// `depth` ends a circle of cascade standbys, which readings from different moments can make.
fn feed<'w>((name, view): Answer<'w>, all: &[Answer<'w>], depth: usize) -> Feed<'w> {
    let standbys = all.iter().copied().filter(|(other, view)| *other != name && view.role == Role::Standby);
    let standbys: Vec<_> = if depth < all.len() { standbys.collect() } else { Vec::new() };
    let of_master = standbys.iter().find(|(_, other)| leads(other, view)).map(|master| feed(*master, all, depth + 1));
    match (of_master, &view.link) {
        (Some(damaged @ Feed::Damaged(..)), _) => damaged,
        (_, Link::Damaged(damage)) => Feed::Damaged(name, *damage),
        (Some(known @ (Feed::Flowing(_) | Feed::CutOff(_))), _) => known,
        (Some(unknown), Link::Absent) => unknown,
        (None, Link::Absent) => Feed::NoLink(name),
        (_, Link::NotNeeded) => Feed::NotNeeded,
        (_, Link::Broken) => Feed::CutOff(name),
        (_, Link::Unknown(error)) => Feed::Unreadable(name, error),
        (_, Link::Connected(lag)) => {
            let Some(node_id) = &view.upstream else { return Feed::Flowing(*lag) };
            let upstreams: Vec<_> = standbys.iter().filter(|(_, other)| other.settings.node_id == *node_id).collect();
            let [upstream] = upstreams[..] else { return Feed::NoUpstream(name, node_id) };
            match feed(*upstream, all, depth + 1) {
                Feed::Flowing(more) => Feed::Flowing(lag.saturating_add(more)),
                other => other,
            }
        }
    }
}

/// Whether one instance is the master of another's standby cluster. Only the master receives redo.
fn leads(master: &View, member: &View) -> bool {
    let is_member = member.role == Role::Standby && member.settings.cluster && !member.master;
    is_member && master.master && group(&master.settings.node_id) == group(&member.settings.node_id)
}

impl<'w> Instance<'w> {
    pub fn all(answers: &[Answer<'w>]) -> Vec<Self> {
        answers.iter().map(|&(name, view)| Self { name, view, feed: feed((name, view), answers, 0) }).collect()
    }

    pub fn is_primary(self) -> bool {
        self.view.role == Role::Primary
    }

    /// `reset` is the primary's number, which a standby may not have heard of yet.
    pub fn epoch(self, reset: u64) -> Epoch {
        Epoch { role: self.view.role, reset, startup: self.view.startup.clone() }
    }

    /// It is known to get none of the primary's redo, or to replay none.
    pub fn cut_off(self) -> bool {
        matches!(self.feed, Feed::CutOff(_) | Feed::Damaged(..))
    }

    /// It is known to get redo, or needs none.
    pub fn linked(self) -> bool {
        matches!(self.feed, Feed::NotNeeded | Feed::Flowing(_))
    }

    pub fn needs_repair(self) -> bool {
        matches!(self.feed, Feed::Damaged(..))
    }

    pub fn lag(self) -> Option<SignedDuration> {
        if let Feed::Flowing(lag) = self.feed { Some(lag) } else { None }
    }

    /// Whether it has everything that the primary had at `moment`. Until then, it may show an earlier start.
    pub fn has_replayed(self, moment: Tick) -> bool {
        self.is_primary() || self.lag().is_some_and(|lag| self.view.at >= moment + lag)
    }

    /// Why a standby is not [`Self::linked`].
    pub fn link_problem(self) -> Option<LinkProblem> {
        let (at, fault) = match self.feed {
            Feed::NotNeeded | Feed::Flowing(_) => return None,
            Feed::CutOff(at) => (at, LinkFault::CutOff),
            Feed::Damaged(at, damage) => (at, LinkFault::Damaged(damage)),
            Feed::Unreadable(at, error) => (at, LinkFault::Unreadable(error.clone())),
            Feed::NoLink(at) => (at, LinkFault::NoLink),
            Feed::NoUpstream(at, node_id) => (at, LinkFault::NoUpstream(node_id.into())),
        };
        Some(LinkProblem { standby: self.name.into(), at: at.into(), fault: fault.into() })
    }

    /// The same, if it is not known to be [`Self::cut_off`] either.
    pub fn unknown_link(self) -> Option<LinkProblem> {
        if self.cut_off() { None } else { self.link_problem() }
    }

    /// Why no service is started here, though it is open.
    pub fn objection(self) -> Option<Unfit> {
        if let Some(problem) = self.link_problem() {
            return Some(Unfit::Link(problem));
        }
        if self.view.settings.recover_only && !self.is_primary() {
            return Some(Unfit::RecoverOnly { instance: self.name.into() });
        }
        // On a standalone primary it is a finding, which a resource may accept.
        let is_only_primary = self.is_primary() && !self.view.settings.cluster;
        (self.view.settings.lacks_stream_pool && !is_only_primary)
            .then(|| Unfit::NoStreamPool { instance: self.name.into() })
    }

    pub fn attached(self, row: &Row) -> bool {
        self.view.same(row).is_some_and(|own| own.status == Status::Running)
    }

    /// Whether it too has the service as started, and under the same NODE_ID.
    pub fn shows_start(self, row: &Row) -> bool {
        self.view.same(row).is_some_and(|own| own.started() && own.node_id == row.node_id)
    }

    /// The last error that the service met on this instance. A crashed client leaves one too.
    pub fn error_of(self, row: &Row) -> Option<DbError> {
        let own = self.view.same(row).filter(|own| !own.error.is_empty())?;
        Some(DbError::from_driver(0, &own.error))
    }

    /// Why it has answered and yet cannot be used.
    pub(super) fn defect(self) -> Option<Absent> {
        if self.view.changing {
            Some(Absent::ChangingRole)
        } else if self.view.upgrading {
            Some(Absent::Upgrading)
        } else if !self.view.open {
            Some(Absent::NotOpen)
        } else if self.view.role == Role::LogicalStandby {
            Some(Absent::LogicalStandby)
        } else {
            self.view.services.as_ref().err().cloned().map(Absent::HidesServices)
        }
    }
}
