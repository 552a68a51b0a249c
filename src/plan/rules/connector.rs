//! Stopping a service's connector. Its resource's rules resume it, in `service/connector.rs`.

use std::ops::ControlFlow::{Break, Continue};

use k8s_openapi::jiff::SignedDuration;

use super::decision::{Decision, Next, Record, Rule, Task, report, settled};
use crate::{
    api::{CONNECTOR_STOP_LIMIT, Span},
    connect::{Act, Connector, RunState},
    plan::{
        facts::{Facts, Link},
        ledger::{Claim, Pause, Steered},
        memory::Timer,
        state::{Checking, ConnectorObstacle, Obstacle, Who, Work},
        step::{Step, Subject},
    },
    yashan::names::ServerName,
};

/// Kafka Connect has no conditional request. So what cannot be undone rests on a reading that is no older than this.
const FRESH: SignedDuration = SignedDuration::from_secs(1);

/// The jobs for one connector. They have a subject of their own, so that a slow Kafka Connect holds up no call.
pub struct Steering<'a> {
    facts: &'a Facts<'a>,
    pub link: Link<'a>,
    task: Task<'a>,
}

impl<'a> Steering<'a> {
    /// `purpose` is the task that needs something of the connector.
    pub fn new(facts: &'a Facts, link: Link<'a>, purpose: &Task<'a>) -> Self {
        let subject = Subject::Connector(link.service.clone());
        Self { facts, link, task: Task::new(facts, subject, purpose.about, purpose.work.clone()) }
    }

    pub fn report<T>(&self, obstacle: ConnectorObstacle) -> Rule<T> {
        let Link { record, service, owner } = self.link;
        let who = Who { resource: owner.clone(), service: service.clone(), database: self.facts.database.key.clone() };
        report(Obstacle::Connector(who.into(), Box::new((record.id.clone(), obstacle))))
    }

    /// Met with the connector, or with `None` if it does not exist.
    pub fn find(&self) -> Rule<Option<&'a Connector>> {
        settled(self.facts, &self.task.subject)?;
        match self.facts.connectors.find(self.link) {
            Ok(connector) => Continue(Some(connector)),
            Err(ConnectorObstacle::Unread) => self.read(),
            Err(ConnectorObstacle::Missing) => Continue(None),
            Err(obstacle) => self.report(obstacle),
        }
    }

    pub fn read<T>(&self) -> Rule<T> {
        let id = &self.link.record.id;
        let task = Task::new(self.facts, self.task.subject.clone(), self.task.about, Checking::Connector(id.clone()));
        Break(task.act([Step::ReadConnector(id.clone())]))
    }

    pub fn is_fresh(&self) -> Rule {
        let reading = self.facts.connectors.readings.get(&self.link.record.id);
        if reading.is_some_and(|reading| self.facts.now <= reading.at + FRESH) { Continue(()) } else { self.read() }
    }

    /// The job that does this to the connector, if its settings are still as they were read.
    pub fn act(&self, connector: &Connector, act: Act) -> Decision {
        self.task.act([Step::Steer {
            connector: self.link.record.id.clone(),
            settings: connector.settings.digest,
            act,
        }])
    }

    /// The claim, after an edit of its connector's record.
    pub fn record(&self, edit: impl FnOnce(&mut Steered)) -> Option<Record> {
        let mut claim: Claim = self.facts.ledger.claims.get(self.link.service)?.clone();
        edit(claim.connector.as_mut()?);
        Some(Record::claim(self.link.service, claim))
    }

    /// Met once the connector is stopped, whoever has stopped it.
    pub fn stop(&self, connector: &Connector) -> Rule {
        let pause = self.link.record.pause;
        let stop =
            || Break(self.act(connector, Act::Stop).with(self.record(|record| record.pause = Some(Pause::Stopping))));
        match (&connector.state, pause) {
            // It only looks stopped.
            (_, Some(Pause::Resuming)) => stop(),
            (RunState::Stopped, _) | (RunState::Rejected(_), Some(Pause::Stopped)) => Continue(()),
            (RunState::Rejected(cause), _) => self.report(ConnectorObstacle::Rejected(cause.text.clone())),
            (RunState::Paused, _) => self.report(ConnectorObstacle::Paused),
            (RunState::Stopping | RunState::Unassigned, _) => report(self.waiting(None)),
            (_, Some(_)) => {
                self.await_last_request(self.waiting(None))?;
                stop()
            }
            (_, None) => {
                // If somebody else has stopped it since the last reading, it must not become ours to resume.
                self.is_fresh()?;
                stop()
            }
        }
    }

    /// Met once our last request has had the time to show, so that it is worth making again.
    pub fn await_last_request(&self, waiting: Work) -> Rule {
        const SHOWS_WITHIN: SignedDuration = SignedDuration::from_secs(10);
        let Some(steered_at) = self.facts.track(&self.task.subject).and_then(|track| track.steered_at) else {
            return Continue(());
        };
        let until = steered_at + SHOWS_WITHIN;
        if self.facts.now < until { Break(Decision::wait(waiting, until)) } else { Continue(()) }
    }

    fn waiting(&self, limit: Option<Span>) -> Work {
        Work::AwaitingConnector { work: self.task.work.clone().into(), connector: self.link.record.id.clone(), limit }
    }
}

/// Met once a service's connector is seen stopped, however long that takes. It comes before whatever would make a
/// running connector drop rows.
pub fn stopped(facts: &Facts, task: &Task, service: &ServerName) -> Rule {
    let Some(link) = facts.link(service) else { return Continue(()) };
    let steering = Steering::new(facts, link, task);
    if let Some(connector) = steering.find()? {
        steering.stop(connector)?;
    }
    steering.is_fresh()
}

/// The same, but met after a limit too. A connector that runs on only fails, and is restarted later.
pub fn down(facts: &Facts, task: &Task, service: &ServerName) -> Rule {
    let Some(link) = facts.link(service) else { return Continue(()) };
    let can_be_stopped = match facts.connectors.find(link) {
        Ok(connector) => connector.state != RunState::Paused,
        Err(obstacle) => matches!(obstacle, ConnectorObstacle::Unread | ConnectorObstacle::Unreadable(_)),
    };
    let limit = task.pod_limit.map_or(CONNECTOR_STOP_LIMIT, |limit| Span(limit.0.min(CONNECTOR_STOP_LIMIT.0)));
    let until = facts.since(&Timer::Connector(service.clone())) + limit.0;
    if !can_be_stopped || until <= facts.now {
        return Continue(());
    }
    let steering = Steering::new(facts, link, task);
    let stop = || steering.find()?.map_or(Continue(()), |connector| steering.stop(connector));
    let Break(decision) = stop() else { return Continue(()) };
    let next = match decision.next {
        Next::Rest => Next::LookAgain(until),
        Next::LookAgain(at) => Next::LookAgain(at.min(until)),
        next => next,
    };
    Break(Decision { state: steering.waiting(Some(limit)).into(), next })
}
