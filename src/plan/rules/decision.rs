//! What a rule returns.

use std::ops::ControlFlow::{self, Break, Continue};

use k8s_openapi::jiff::SignedDuration;

use crate::{
    api::{Meta, Ref, Span},
    clock::Tick,
    plan::{
        facts::{Facts, Instance, new_record},
        ledger::{Claim, Intended, Intent, Progress, Service},
        memory::Warning,
        resource::Resource,
        state::{Checking, Failure, Handover, Obstacle, ScopeChange, SetBy, Stage, State, Told, Work},
        step::{LONG_CALL, Step, Subject},
    },
    yashan::{names::ServerName, view::Row},
};

const SLOW_CALL: SignedDuration = SignedDuration::from_secs(5);

/// `Break` is a decision. `Continue` says that the rule is met, so the next one is asked.
pub type Rule<T = ()> = ControlFlow<Decision, T>;

#[derive(Clone)]
pub struct Decision {
    /// What to report.
    pub state: State,
    pub next: Next,
}

#[derive(Clone)]
pub enum Next {
    /// Nothing, until the next poll or change.
    Rest,
    LookAgain(Tick),
    /// Nothing, until the API server has room for a new service.
    AwaitTurn,
    /// Write this down, and ask the rules again.
    Note(Vec<Record>),
    /// Write this down, and start the job once the ledger is saved.
    Act(Box<Action>, Vec<Record>),
}

/// A job, before it has its words.
#[derive(Clone)]
pub struct Action {
    pub subject: Subject,
    pub about: Option<Ref>,
    pub work: Work,
    pub steps: Vec<Step>,
}

/// What a decision adds to the ledger, the memory or the events. `commit` writes it, with any entry in the history.
#[derive(Clone)]
pub enum Record {
    /// With what to report while it is under way.
    JobBegun(Subject, State),
    Intent(Subject, Intent),
    Claim(ServerName, Box<Claim>),
    NoClaim(ServerName),
    /// A claim on a service that was there already.
    TakeOver {
        resource: Ref,
        service: ServerName,
        claim: Box<Claim>,
        handover: Box<Handover>,
    },
    /// The claim's filter has changed, after a client may have read.
    FilterChanged(ServerName),
    /// Calls for an edit begin. They lead to the scopes with the digests in `aims`.
    EditBegun {
        service: ServerName,
        change: Option<ScopeChange>,
        aims: Vec<String>,
    },
    Service(ServerName, Box<Service>),
    Warning(ServerName, SetBy, Warning),
    NoWarning(ServerName, SetBy),
    Advance(Box<Advance>),
    News(Told),
}

/// A maintenance's next record.
#[derive(Clone)]
pub struct Advance {
    pub uid: String,
    pub progress: Progress,
    /// What its message is to say. `None` keeps the message.
    pub stage: Option<Stage>,
}

impl Record {
    pub fn claim(name: &ServerName, claim: Claim) -> Self {
        Self::Claim(name.clone(), claim.into())
    }

    /// A service's record after an edit.
    pub fn service(facts: &Facts, row: &Row, edit: impl FnOnce(&mut Service)) -> Self {
        let mut service = match facts.ledger.service(row) {
            Some(service) => service.clone(),
            None => new_record(row, &facts.ledger, facts.primary(), facts.wall),
        };
        edit(&mut service);
        Self::Service(row.name.clone(), service.into())
    }
}

impl From<State> for Decision {
    fn from(state: State) -> Self {
        Self { state, next: Next::Rest }
    }
}

impl Decision {
    pub fn wait(state: impl Into<State>, until: Tick) -> Self {
        Self { state: state.into(), next: Next::LookAgain(until) }
    }

    /// Adds records that are written only if the job starts.
    pub fn with(mut self, more: impl IntoIterator<Item = Record>) -> Self {
        if let Next::Act(_, records) = &mut self.next {
            records.extend(more);
        }
        self
    }

    /// The same, but reported as `state`.
    pub fn showing(self, state: impl Into<State>) -> Self {
        Self { state: state.into(), ..self }
    }

    /// The same, but reported as `obstacle` if there is one.
    pub fn despite(self, obstacle: Option<Obstacle>) -> Self {
        match obstacle {
            Some(obstacle) => self.showing(obstacle),
            None => self,
        }
    }

    pub fn acts(&self) -> bool {
        matches!(self.next, Next::Act(..))
    }
}

/// Ends the rules with nothing to do but report this.
pub fn report<T>(state: impl Into<State>) -> Rule<T> {
    Break(Decision::from(state.into()))
}

/// Ends the rules with these records. The rules are then asked again, in the same pass.
pub fn note<T>(records: impl IntoIterator<Item = Record>) -> Rule<T> {
    Break(Decision { state: Checking::UpdatingLedger.into(), next: Next::Note(records.into_iter().collect()) })
}

/// Goes on unless something stands in the way.
pub fn unless(obstacle: Option<impl Into<State>>) -> Rule {
    obstacle.map_or(Continue(()), report)
}

/// Goes on with a value, or reports why there is none.
pub fn require<T>(value: Result<T, Obstacle>) -> Rule<T> {
    value.map_or_else(report, Continue)
}

/// The decision of the first rule that made one, or else of their end.
pub fn conclude(rules: Rule<impl Into<Decision>>) -> Decision {
    match rules {
        Break(decision) => decision,
        Continue(last) => last.into(),
    }
}

/// Met once no job is under way for the subject, and no call can still land.
pub fn settled(facts: &Facts, subject: &Subject) -> Rule {
    if facts.busy.contains(subject) {
        unless(job_under_way(facts, subject))?;
        return report(Checking::StepInProgress);
    }
    if facts.in_flight(subject) {
        unless(facts.failure(subject).and_then(Failure::obstacle))?;
        return report(Checking::EarlierCallMayLand);
    }
    Continue(())
}

/// What a job does. Once its call is slow, that is with the limit of the wait.
fn job_under_way(facts: &Facts, subject: &Subject) -> Option<State> {
    let track = facts.track(subject)?;
    match (track.doing.clone()?, facts.ledger.intents.get(subject)) {
        (State::Working(work), Some(intent)) if track.began_at + SLOW_CALL <= facts.now => {
            let is_long = matches!(intent.call, Intended::Test | Intended::Switchover);
            let limit = if is_long { LONG_CALL } else { Span(facts.intervals.call) };
            Some(Work::AwaitingAnswer { work, instance: intent.instance.clone(), limit }.into())
        }
        (doing, _) => Some(doing),
    }
}

/// Who acts, and why.
pub struct Task<'a> {
    facts: &'a Facts<'a>,
    pub subject: Subject,
    /// The object that gets an event for each call.
    pub about: Option<&'a Ref>,
    pub work: Work,
    /// The longest that it waits for a pod, if it is not the pod's own resource that asks.
    pub pod_limit: Option<Span>,
}

impl<'a> Task<'a> {
    pub fn new(facts: &'a Facts, subject: Subject, about: Option<&'a Ref>, work: impl Into<Work>) -> Self {
        Self { facts, subject, about, work: work.into(), pod_limit: None }
    }

    pub fn of(facts: &'a Facts, resource: &'a Resource, work: impl Into<Work>) -> Self {
        Self::new(facts, Subject::Service(resource.name.clone()), Some(&resource.meta.id), work)
    }

    /// For any service, with a resource or without.
    pub fn for_row(facts: &'a Facts, row: &Row, work: Work) -> Self {
        let about = facts.database.events_go_to(facts.ownership(row).owner());
        Self::new(facts, Subject::Service(row.name.clone()), about, work)
    }

    /// For steps that touch no service.
    pub fn on(facts: &'a Facts, meta: &'a Meta, work: impl Into<Work>) -> Self {
        Self::new(facts, Subject::Object(meta.id.uid.clone()), Some(&meta.id), work)
    }

    pub fn with_pod_limit(self, limit: Span) -> Self {
        Self { pod_limit: Some(limit), ..self }
    }

    /// The same task, at a later part of its work.
    pub fn then(self, later: impl FnOnce(Box<Work>) -> Work) -> Self {
        Self { work: later(self.work.into()), ..self }
    }

    pub fn state(&self) -> State {
        self.work.clone().into()
    }

    /// A job of these steps, unless an earlier one or a back-off makes it wait. It holds no call.
    pub fn act(&self, steps: impl IntoIterator<Item = Step>) -> Decision {
        if let Break(wait) = settled(self.facts, &self.subject) {
            return wait;
        }
        let steps: Vec<_> = steps.into_iter().collect();
        if steps.is_empty() {
            return self.state().into();
        }
        let is_tried_again = |failure: &&Failure| steps.iter().any(|step| step.kind() == failure.step);
        let failure = self.facts.failure(&self.subject).filter(is_tried_again);
        // The failure stays on show during the next try, so that the status does not flicker.
        let state = failure.and_then(Failure::obstacle).map_or_else(|| self.state(), State::from);
        if let Some(failure) = failure
            && self.facts.now < failure.retry_at
        {
            return Decision::wait(state, failure.retry_at);
        }
        let action =
            Action { subject: self.subject.clone(), about: self.about.cloned(), work: self.work.clone(), steps };
        Decision { state, next: Next::Act(action.into(), Vec::new()) }
    }

    /// The same for steps that end in calls to `instance`, with their intent.
    pub fn call(&self, call: Intended, instance: Instance, steps: impl IntoIterator<Item = Step>) -> Decision {
        let intent = Intent { call, instance: instance.name.into(), epoch: self.facts.epoch(instance) };
        self.act(steps).with([Record::Intent(self.subject.clone(), intent)])
    }
}
