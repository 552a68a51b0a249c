//! Keeps a capture pod from locking its account, which other clients may share.
//!
//! Ten refused logins in a row lock an account, under some policies five. A client logs in several times at each
//! start, and the kubelet starts it again and again. So the operator tries the login itself, before it makes a pod and
//! after the client has exited. While the database refuses that login, no pod is made, and one that fails is deleted.
//!
//! The operator's try counts too. So all resources with the same user and password share one try, and its answer.

use std::ops::ControlFlow::{Break, Continue};

use k8s_openapi::jiff::SignedDuration;

use super::case::Case;
use crate::{
    api::Source,
    clock::Tick,
    plan::{
        children::SecretFacts,
        facts::{Instance, login::cannot_log_in},
        ledger::RefusedLogin,
        memory::{Answer, Logins},
        resource::Resource,
        rules::decision::{Decision, Record, Rule, Task, note, report},
        state::{Checking, Work},
        step::{Step, Subject},
        text::digest,
    },
    yashan::view::Row,
};

/// How long a try that was not refused vouches for a new pod.
const PASS_LIFE: SignedDuration = SignedDuration::from_secs(30);
/// How long a refusal speaks for a resource that has no record of it.
const REFUSAL_LIFE: SignedDuration = SignedDuration::from_mins(10);
/// The least time from a refusal to the next try. Requests that come together then cost one login.
const SHORTEST_PAUSE: SignedDuration = SignedDuration::from_secs(10);
/// The time from a second refusal to the last try that nobody has asked for.
const LAST_PAUSE: SignedDuration = SignedDuration::from_mins(5);
/// The time between tries while the dictionary shows a locked account as open again. Such a try cannot lock it.
const AFTER_UNLOCK: SignedDuration = SignedDuration::from_mins(1);

/// The login of a resource that has its service.
struct Login<'a> {
    case: Case<'a>,
    row: &'a Row,
    source: Source,
    secret: &'a SecretFacts,
}

/// Met unless the database refuses the login that a new pod would have. A try that has no clear answer holds no pod back.
pub fn is_not_refused(case: Case, instance: Instance) -> Rule {
    let Some(login) = Login::of(case) else { return Continue(()) };
    login.is_not_refused(instance)
}

/// For a pod that stays. A refusal that was about its replacement would be stale by the time of the next.
pub fn forget_refusal(case: Case, row: &Row) -> Rule {
    let Case { facts, resource, .. } = case;
    if facts.refused_login(resource).is_none() || facts.doubts_login(resource) {
        return Continue(());
    }
    note([Record::service(facts, row, |record| record.refused_login = None)])
}

/// For a client that has exited. It is a job of its own, since the kubelet goes on whatever else the resource waits for.
pub fn after_exit(case: Case) -> Option<Decision> {
    let Case { facts, resource, .. } = case;
    if !facts.doubts_login(resource) || case.is_left_alone() {
        return None;
    }
    let pod = facts.children.working_pod(resource.key())?;
    let login = Login::of(case)?;
    let instance = facts.runner(login.row)?;
    // RUNNING may be left from before the exit. But it may also be this client, and that is never stopped.
    let may_stream = instance.attached(login.row) && !pod.exits.client_is_down;
    if facts.refused_login(resource).is_some() && !may_stream {
        let id = &resource.meta.id;
        let task = Task::new(facts, Subject::Pod(id.uid.clone()), Some(id), Work::ProtectingAccount);
        return Some(task.act([Step::Delete(pod.id.clone())]));
    }
    login.is_not_refused(instance).break_value()
}

/// Changes when a user asks for another try.
fn request(resource: &Resource) -> String {
    digest([Some(resource.retry_digest()), resource.restart()].into_iter().collect())
}

impl<'a> Login<'a> {
    fn of(case: Case<'a>) -> Option<Self> {
        let Case { facts, resource, .. } = case;
        let source = resource.capture_secret()?;
        // The operator's own logins have their own guard, and no pod gets them.
        if facts.children.reserved.contains_key(&source.secret) {
            return None;
        }
        Some(Self { case, row: case.own_service()?.row, source, secret: facts.children.client_secret(resource)? })
    }

    fn tries(&self) -> Logins {
        self.case.facts.logins(self.case.resource).copied().unwrap_or_default()
    }

    fn is_not_refused(&self, instance: Instance) -> Rule {
        let Case { facts, resource, .. } = self.case;
        let recorded = facts.refused_login(resource);
        if let Some(code) = self.latest_refusal()
            && recorded.is_none_or(|recorded| recorded.code != code)
        {
            let request = recorded.map_or_else(|| request(resource), |recorded| recorded.request.clone());
            let refused = RefusedLogin { secret: self.secret.stamp.clone(), code, request };
            return note([Record::service(facts, self.row, |record| record.refused_login = Some(refused))]);
        }
        if let (Some(refused), Some(obstacle)) = (recorded, facts.login_obstacle(resource)) {
            return match self.next_try(refused) {
                Some(due) if due <= facts.now => Break(self.try_on(instance).showing(obstacle)),
                Some(due) => Break(Decision::wait(obstacle, due)),
                None => report(obstacle),
            };
        }
        let has_passed = self.tries().passed.is_some_and(|passed| facts.now < passed.ended + PASS_LIFE);
        if has_passed && !facts.doubts_login(resource) { Continue(()) } else { Break(self.try_on(instance)) }
    }

    /// The resources that have a refusal of this same login on record.
    fn refused_resources(&self) -> impl Iterator<Item = (&'a Row, &'a Resource, &'a RefusedLogin)> {
        let facts = self.case.facts;
        facts.rows().filter_map(move |row| {
            let owner = facts.ownership(row).owner()?;
            let refused = facts.refused_login(owner)?;
            (facts.children.client_secret(owner)?.trimmed == self.secret.trimmed).then_some((row, owner, refused))
        })
    }

    /// Its code: from a recent try, or else from the record of any resource.
    fn latest_refusal(&self) -> Option<u32> {
        let Case { facts, resource, .. } = self.case;
        if let Some(last) = self.tries().last
            && let Answer::Refused(code) = last.answer
            && facts.now < last.ended + REFUSAL_LIFE
        {
            return Some(code);
        }
        let any = || self.refused_resources().next().map(|(_, _, refused)| refused);
        facts.refused_login(resource).or_else(any).map(|refused| refused.code)
    }

    /// A wrong password is tried again only on request. Any other refusal also once the dictionary shows no cause.
    fn next_try(&self, refused: &RefusedLogin) -> Option<Tick> {
        let Case { facts, resource, .. } = self.case;
        let tries = self.tries();
        let last = tries.last.map_or(facts.clock.since, |last| last.ended);
        if refused.request != request(resource) {
            return Some(last + SHORTEST_PAUSE);
        }
        let dictionary = facts.dictionary.reading.filter(|dictionary| dictionary.at > last)?;
        if refused.blames_password() || self.secret.user.as_ref().is_some_and(|user| cannot_log_in(dictionary, user)) {
            return None;
        }
        let shows_user = self.secret.user.as_ref().is_some_and(|user| dictionary.has_user(user));
        match tries.failed {
            0 | 1 => Some(last + SHORTEST_PAUSE),
            _ if refused.blames_lock() && shows_user => Some(last + AFTER_UNLOCK),
            2 => Some(last + LAST_PAUSE),
            _ => None,
        }
    }

    /// The try answers the request of every resource that has this login.
    fn try_on(&self, instance: Instance) -> Decision {
        let facts = self.case.facts;
        let digest = self.secret.trimmed.clone();
        let work = Checking::Login(Some(self.source.secret.clone()));
        let task = Task::new(facts, Subject::ClientLogin(digest.clone()), None, work);
        let step = Step::TryClientLogin { instance: instance.name.into(), secret: self.source.clone(), digest };
        let answered = self.refused_resources().map(|(row, owner, refused)| {
            let refused = RefusedLogin { request: request(owner), ..refused.clone() };
            Record::service(facts, row, |record| record.refused_login = Some(refused))
        });
        // The job may be another resource's, and its state names that one's Secret.
        task.act([step]).with(answered).showing(task.state())
    }
}
