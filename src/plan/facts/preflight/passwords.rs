//! Passwords that are about to expire.

use std::collections::BTreeMap;

use k8s_openapi::jiff::SignedDuration;

use super::finding::finding;
use crate::{
    api::{CheckName, Finding},
    plan::{facts::Facts, resource::ConnectUser},
    yashan::{dictionary::Dictionary, names::Ident, view::View},
};

const NOTICE: SignedDuration = SignedDuration::from_hours(14 * 24);
/// Under separation of duties, a password lasts at most seven days.
const SHORT_NOTICE: SignedDuration = SignedDuration::from_hours(3 * 24);

/// `who` names the user in the message.
pub fn expiry(user: &Ident, who: &str, dictionary: &Dictionary, view: &View) -> Option<Finding> {
    let expiry = dictionary.expiries.as_ref().ok()?.get(user)?;
    let notice = if view.settings.separate_duties { SHORT_NOTICE } else { NOTICE };
    if expiry.left >= notice {
        return None;
    }
    let verb = if expiry.left.is_negative() { "expired" } else { "expires" };
    let message = format!(
        "{who} has a password that {verb} at {} (in the database's time zone), and the database may then refuse new \
         logins; give the user a new password, and put it in the Secret",
        expiry.at.strftime("%Y-%m-%d %H:%M")
    );
    Some(finding(&CheckName::PasswordExpiry.name(), user, message, None, false))
}

/// How long the passwords of the operator's user and of the clients' users last, of those that ever expire.
pub fn time_left(facts: &Facts) -> BTreeMap<Ident, SignedDuration> {
    let Some(dictionary) = facts.dictionary.reading else { return BTreeMap::new() };
    let Ok(expiries) = &dictionary.expiries else { return BTreeMap::new() };
    let mut users = Vec::from_iter(facts.dictionary.operator.parse::<Ident>());
    for resource in facts.resources.admitted() {
        if let Ok(ConnectUser::Only(user)) = resource.wanted.as_ref().map(|wanted| &wanted.user) {
            users.push(user.clone());
        }
        users.extend(facts.children.client_secret(resource).and_then(|secret| secret.user.clone()));
    }
    let since_reading = facts.now - dictionary.at;
    let left = |user: Ident| Some((user.clone(), expiries.get(&user)?.left - since_reading));
    users.into_iter().filter_map(left).collect()
}
