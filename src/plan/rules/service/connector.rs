//! The connector of a started service: giving it the address and the list, resuming it, and telling how it does.

use std::ops::ControlFlow::{Break, Continue};

use k8s_openapi::jiff::SignedDuration;

use super::case::{Case, Owned};
use crate::{
    api::OnRecreate,
    connect::{Act, Changes, Connector, Offset, RunState, status::Cause},
    plan::{
        children::Pin,
        connector_settings::Wanted,
        facts::{Instance, Link},
        include_list::IncludeList,
        ledger::{Pause, Restarts, Steered},
        rules::{
            connector::Steering,
            decision::{Decision, Rule, note, report, require},
        },
        state::{ConnectorObstacle, ConnectorWork, ReadyClient, Work},
        text::digest,
    },
};

/// The wait after the first restart. It doubles with each further one.
const FIRST_WAIT: SignedDuration = SignedDuration::from_secs(5);
const LONGEST_WAIT: SignedDuration = SignedDuration::from_mins(5);
/// A failure this long after the last restart is a first one again.
const FORGOTTEN: SignedDuration = SignedDuration::from_mins(15);

/// A connector that can be steered, and what it is to have.
#[derive(Clone, Copy)]
struct Client<'a> {
    case: Case<'a>,
    service: Owned<'a>,
    instance: Instance<'a>,
    link: Link<'a>,
    connector: &'a Connector,
    wanted: Wanted<'a>,
}

/// Met once the connector runs as declared, if there is one. The ConfigMap is up to date.
pub fn decide(
    case: Case,
    pin: &Pin,
    service: Owned,
    instance: Instance,
    list: IncludeList,
) -> Rule<Option<ReadyClient>> {
    let Some(link) = Link::of(&service.row.name, service.claim) else { return Continue(None) };
    let steering = steering(case, link, ConnectorWork::Starting);
    let Some(connector) = steering.find()? else { return steering.report(ConnectorObstacle::Missing) };
    let client = Client { case, service, instance, link, connector, wanted: Wanted { pin, list } };

    client.has_every_table()?;
    client.forgets_earlier_service()?;
    client.has_settings()?;
    client.runs()?;
    if let Some(obstacle) = client.leftover() {
        return steering.report(obstacle);
    }
    Continue(Some(ReadyClient::Connector { id: link.record.id.clone(), attached: instance.attached(service.row) }))
}

fn steering<'a>(case: Case<'a>, link: Link<'a>, work: ConnectorWork) -> Steering<'a> {
    Steering::new(case.facts, link, &case.task(Work::Connector(link.record.id.clone(), work)))
}

impl<'a> Client<'a> {
    fn steering(self, work: ConnectorWork) -> Steering<'a> {
        steering(self.case, self.link, work)
    }

    fn record(self) -> &'a Steered {
        self.link.record
    }

    fn work(self, work: ConnectorWork) -> Work {
        Work::Connector(self.record().id.clone(), work)
    }

    fn has_every_table(self) -> Rule {
        let Some(obstacle) = self.link.list_problem(&self.connector.settings, self.wanted.list) else {
            return Continue(());
        };
        let steering = self.steering(ConnectorWork::KeepingRows);
        // While it is stopped, the database keeps the rows for it.
        if matches!(obstacle, ConnectorObstacle::LacksTables(_)) {
            steering.stop(self.connector)?;
        }
        steering.report(obstacle)
    }

    /// Met once its offsets and its schema history are not those of an earlier service.
    fn forgets_earlier_service(self) -> Rule {
        let Self { case, connector, wanted: Wanted { pin, .. }, .. } = self;
        let steering = self.steering(ConnectorWork::Resetting);
        let is_new = self.record().stale || self.record().given.is_none();
        if is_new && connector.offset == Offset::Unread && !matches!(connector.state, RunState::Stopping) {
            return steering.read();
        }
        if connector.offset == Offset::Resetting && connector.state == RunState::Stopped {
            return report(self.work(ConnectorWork::AwaitingReset));
        }
        if !self.record().stale {
            return Continue(());
        }
        steering.stop(connector)?;

        let history = self.wanted.next_history(self.link.owner, &connector.settings);
        if let Some((key, _)) = history
            && self.record().id.is_strimzi()
        {
            return steering.report(ConnectorObstacle::OldHistory(key));
        }
        let mark = Offset::mark(pin.incarnation, pin.start_scn);
        if !connector.offset.begins_with(pin.start_scn, &mark) {
            if case.resource.spec.connector.as_ref().is_some_and(|spec| spec.on_recreate == OnRecreate::ResetOffsets) {
                steering.is_fresh()?;
                return Break(steering.act(connector, Act::ResetOffsets(mark)));
            }
            return steering.report(ConnectorObstacle::OldOffsets(connector.offset.position()));
        }
        // A connector that has taken its snapshot already needs the history that it wrote then.
        if connector.offset == Offset::Empty
            && let Some(history) = history
        {
            self.may_log_in(&steering)?;
            let mut changes = self.wanted.changes(&connector.settings);
            let record = steering.record(|record| {
                record.refused = None;
                record.history = Some(digest(history.1.as_str().into()));
            });
            changes.extend([history]);
            return Break(steering.act(connector, Act::Configure(changes)).with(record));
        }
        note(steering.record(|record| record.stale = false))
    }

    /// Met once it has the address and the list, or gets them when we resume it.
    fn has_settings(self) -> Rule {
        let steering = self.steering(ConnectorWork::Configuring { instance: self.instance.name.into() });
        let pause = self.record().pause;
        let changes = self.changes();
        // A task reads the ConfigMap only when it starts.
        let has_old_values = self.record().id.is_strimzi() && self.record().given != Some(self.wanted.digest());
        let is_outdated = (!changes.is_empty() || has_old_values) && pause != Some(Pause::Resuming);
        if is_outdated || pause == Some(Pause::Stopping) {
            steering.stop(self.connector)?;
        }
        // Whoever has stopped it may resume it at any time.
        if !changes.is_empty() && pause.is_none() {
            self.may_log_in(&steering)?;
            return Break(
                steering
                    .act(self.connector, Act::Configure(changes))
                    .with(steering.record(|record| record.refused = None)),
            );
        }
        Continue(())
    }

    fn changes(self) -> Changes {
        // Strimzi would undo any change of the configuration.
        if self.record().id.is_strimzi() {
            return Changes::new();
        }
        let settings = &self.connector.settings;
        let mut changes = self.wanted.changes(settings);
        // The user's file still has the first name of the schema history, and may be posted again.
        let history = self.wanted.next_history(self.link.owner, settings);
        changes.extend(history.filter(|(_, name)| self.record().history == Some(digest(name.as_str().into()))));
        changes
    }

    fn runs(self) -> Rule {
        let steering = self.steering(ConnectorWork::Starting);
        match (&self.connector.state, self.record().pause) {
            (RunState::Running, _) => Continue(()),
            // Strimzi's copy of the status may be two minutes old.
            (RunState::Starting, _) if self.record().id.is_strimzi() && self.is_attached() => Continue(()),
            (RunState::Starting | RunState::Unassigned, _) => report(self.work(ConnectorWork::Starting)),
            (RunState::Failed(cause), _) => self.restart(cause),
            (RunState::Paused, _) => steering.report(ConnectorObstacle::Paused),
            (RunState::Stopped | RunState::Stopping | RunState::Rejected(_), None) => {
                steering.report(ConnectorObstacle::StoppedByOther)
            }
            (RunState::Stopped | RunState::Stopping | RunState::Rejected(_), Some(pause)) => self.resume(pause),
        }
    }

    fn is_attached(self) -> bool {
        self.instance.attached(self.service.row)
    }

    /// RUNNING stays for tens of seconds after a task has gone, and the next task would be refused meanwhile.
    fn last_task_lingers(self) -> bool {
        self.is_attached() && self.case.facts.run(self.service.row).start().is_some_and(|start| start.had_pod)
    }

    fn resume(self, pause: Pause) -> Rule {
        let Self { case, service, .. } = self;
        let steering = self.steering(ConnectorWork::Resuming { instance: self.instance.name.into() });
        if pause == Pause::Resuming {
            steering.await_last_request(self.work(ConnectorWork::Starting))?;
        }
        self.may_log_in(&steering)?;
        if self.last_task_lingers() {
            require(case.choose(Some(service.row)))?;
            return case.restart(service.row, Work::ClearingOldClient);
        }
        let record = steering.record(|record| {
            record.pause = Some(Pause::Resuming);
            record.given = Some(self.wanted.digest());
            record.refused = None;
        });
        Break(steering.act(self.connector, Act::Resume(self.changes())).with(record))
    }

    /// Each start of a task is a login, and so is each change of the configuration.
    fn may_log_in(self, steering: &Steering) -> Rule {
        if self.record().refused != Some(self.case.resource.retry_digest()) {
            return Continue(());
        }
        let cause = match &self.connector.state {
            RunState::Failed(cause) => Some(cause.text.clone()),
            _ => None,
        };
        steering.report(ConnectorObstacle::LoginRefused(cause))
    }

    fn restart(self, cause: &Cause) -> Rule {
        let Case { facts, resource, .. } = self.case;
        let steering = self.steering(ConnectorWork::Restarting { cause: cause.text.clone() });
        self.may_log_in(&steering)?;
        let mut count = 0;
        let mut due = facts.now;
        if let Some(restarts) = &self.record().restarts {
            let last = facts.clock.tick_at(restarts.last);
            if facts.now < last + FORGOTTEN && restarts.retry == resource.retry_digest() {
                count = restarts.count;
                due = last + (FIRST_WAIT * (1 << count.saturating_sub(1).min(10))).min(LONGEST_WAIT);
            }
        }
        let failed =
            ConnectorObstacle::Failed { cause: cause.text.clone(), restarts: count, next: facts.clock.wall_at(due) };
        let failed = failed.of(resource, &self.record().id);
        if facts.now < due {
            return Break(Decision::wait(failed, due));
        }
        steering.is_fresh().map_break(|reading| reading.showing(failed.clone()))?;
        // A stop and a resume also give a new task, and leave room to clear a RUNNING that lingers.
        let stops = self.record().id.is_strimzi() || self.last_task_lingers();
        let record = steering.record(|record| {
            record.restarts =
                Some(Restarts { count: count.saturating_add(1), last: facts.wall, retry: resource.retry_digest() });
            record.refused = None;
            record.pause = stops.then_some(Pause::Stopping);
        });
        Break(steering.act(self.connector, if stops { Act::Stop } else { Act::Restart }).with(record))
    }

    /// What only the KafkaConnector's author can correct, and is no reason to keep it from running.
    fn leftover(self) -> Option<ConnectorObstacle> {
        let settings = &self.connector.settings;
        let follows = |host: &str| self.link.is_own_name(host);
        let fixed = self.wanted.fixed_address(self.link.owner, settings, follows).map(ConnectorObstacle::FixedAddress);
        fixed.or_else(|| settings.unset().next().map(|(key, value)| ConnectorObstacle::UnsafeDefault(key, value)))
    }
}
