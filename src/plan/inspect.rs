//! What the operator would find in a world, for `ystream-operator check`.

use std::collections::BTreeMap;

use super::{
    commit,
    facts::preflight,
    memory::Memory,
    report,
    state::{Reason, Standing, State},
    world::World,
};
use crate::{
    api::{DatabaseStatus, Finding, Key},
    yashan::names::Ident,
};

pub struct Inspection {
    pub status: DatabaseStatus,
    pub resources: BTreeMap<Key, Outlook>,
}

pub struct Outlook {
    /// All of them, where a status lists the first few. `None` if preflight could not run.
    pub findings: Option<Vec<Finding>>,
    /// What else it would wait for.
    pub obstacle: Option<State>,
}

/// `users` has the user in each capture Secret, where that is known. `None` for a world with no database.
pub fn inspect(world: &World, users: &BTreeMap<Key, Ident>) -> Option<Inspection> {
    let (facts, decisions, _) = commit::run(world, Memory::default());
    let (mut status, _) = report::database::status(&facts, world.database.as_ref()?);
    status.prerequisites.extend(preflight::closed_dictionary(&facts).filter(|_| world.resources.is_empty()));
    let outlook = |resource: &super::resource::Resource| {
        let basis = resource.wanted.as_ref().ok().zip(world.dictionary.as_ref()).zip(facts.primary());
        let hinders = |state: &&State| {
            matches!(state.standing, Standing::Waiting | Standing::Stalled) && state.reason != Reason::PreflightFailed
        };
        // A fault in the spec comes last in the rules, since a service that runs is not stopped for it.
        let invalid = resource.wanted.as_ref().err().map(|why| Reason::InvalidSpec.stalled(why));
        let user = resource.capture_secret().and_then(|secret| users.get_key_value(&secret));
        Outlook {
            findings: basis.map(|((wanted, dictionary), primary)| {
                let more = user.into_iter().flat_map(|user| preflight::secret_user(&facts, wanted, user, dictionary));
                preflight::all(&facts, wanted, dictionary, primary.view).into_iter().chain(more).collect()
            }),
            obstacle: invalid.or_else(|| decisions.services.get(resource.key()).filter(hinders).cloned()),
        }
    };
    Some(Inspection { resources: world.resources.iter().map(|it| (it.key().clone(), outlook(it))).collect(), status })
}
