//! What is known of the login in a capture Secret.

use super::Facts;
use crate::{
    clock::Tick,
    plan::{
        ledger::RefusedLogin,
        memory::{Logins, Timer},
        resource::{ConnectUser, Resource},
        state::{Obstacle, PodObstacle},
        step::Subject,
    },
    yashan::{
        dictionary::{Dictionary, has_expired},
        error::DbError,
        grants::{CAPTURE, LOGIN},
        names::Ident,
    },
};

/// Whether the dictionary shows that no password would let this user in.
pub fn cannot_log_in(dictionary: &Dictionary, user: &Ident) -> bool {
    let Some(status) = dictionary.users.as_ref().ok().and_then(|users| users.get(user)) else { return false };
    status.contains("LOCKED") || has_expired(status) || lacks_all(dictionary, user, &[LOGIN, "CONNECT", "DBA"])
}

fn lacks_all(dictionary: &Dictionary, user: &Ident, grants: &[&str]) -> bool {
    dictionary.granted_to(user).is_ok_and(|held| !grants.iter().any(|grant| held.contains(grant)))
}

impl Facts<'_> {
    /// The operator's own tries of the login that a resource's Secret has now.
    pub fn logins(&self, resource: &Resource) -> Option<&Logins> {
        let secret = self.children.client_secret(resource)?;
        Some(&self.track(&Subject::ClientLogin(secret.trimmed.clone()))?.logins)
    }

    pub fn refused_login(&self, resource: &Resource) -> Option<&RefusedLogin> {
        self.claim_of(resource)?;
        self.ledger.services.get(&resource.name)?.refused_login.as_ref()
    }

    /// What to report of that.
    pub fn login_obstacle(&self, resource: &Resource) -> Option<Obstacle> {
        let code = self.refused_login(resource)?.code;
        let secret = resource.capture_secret()?.secret;
        // With swapped keys, the name is the password.
        let user =
            if DbError::proves_user(Some(code)) { self.children.client_secret(resource)?.user.clone() } else { None };
        Some(PodObstacle::LoginRefused { secret, user, code }.of(resource))
    }

    /// Whether a resource's client has exited of late, and its login has not been tried since, or was refused.
    pub fn doubts_login(&self, resource: &Resource) -> bool {
        let Some(crashes) = self.memory.crashes.get(resource.key()) else { return false };
        let passed_at = self.logins(resource).and_then(|logins| logins.passed).map(|passed| passed.began);
        crashes.are_recent() && crashes.client_exited_at > passed_at
    }

    /// Whether the dictionary says that a resource's client cannot get in, and it has since that was read.
    pub fn client_contradicts(&self, resource: &Resource, dictionary: &Dictionary) -> bool {
        let user = match self.resources.wanted(resource).map(|wanted| &wanted.user) {
            Ok(ConnectUser::Only(user)) => Some(user),
            _ => self.children.client_secret(resource).and_then(|secret| secret.user.as_ref()),
        };
        let Some(user) = user else { return false };
        let is_later = |at: Option<Tick>| at > Some(dictionary.at);
        // A client that was there before says nothing: a lock ends no session.
        let has_attached = is_later(self.memory.timers.0.get(&Timer::Attached(resource.name.clone())).copied());
        let has_logged_in = is_later(self.logins(resource).and_then(Logins::accepted_at));
        if has_attached && (!dictionary.has_user(user) || lacks_all(dictionary, user, &[CAPTURE, "DBA"])) {
            return dictionary.users.is_ok();
        }
        (has_attached || has_logged_in) && cannot_log_in(dictionary, user)
    }
}
