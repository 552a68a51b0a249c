//! The words for what the planner has found and decided. Nothing here decides, and nothing reads these words again.
//!
//! Each file has the sentences for the file of its name in `state`. `status` puts them into statuses and conditions.

mod connector;
mod database;
mod dropping;
mod failure;
mod gaps;
mod instance;
mod limit;
mod loss;
mod maintenance;
pub mod news;
mod ownership;
mod pod;
mod run;
mod spec;
mod stage;
pub mod status;
mod work;

pub use self::{
    dropping::rule as drop_rule,
    instance::{absence, link},
    ownership::will_move,
    stage::stage,
    work::{unknown_node, work},
};
use super::{
    few::Few,
    state::{DeletionWaits, Label, Leftover, Obstacle, Ready, ReadyClient, Reason, Running, Standing, State, Who},
};
use crate::api::{ABANDON, Key, RETRY};

pub const LOADING_ROWS: &str = "\"Load existing rows\" in docs/clients.md";
const LOG_GONE_FIX: &str = "restore the archive log, or raise spec.incarnation to start over and accept the gap";

/// What the condition `Ready` says.
#[derive(Clone, Debug, PartialEq)]
pub struct Summary {
    pub standing: Standing,
    pub reason: Reason,
    pub message: String,
}

impl Summary {
    fn new(label: Label, message: impl Into<String>) -> Self {
        Self { standing: label.standing, reason: label.reason, message: message.into() }
    }

    pub fn of(state: &State) -> Self {
        Self::new(state.label(), self::state(state))
    }

    pub fn of_obstacle(obstacle: &Obstacle) -> Self {
        Self::new(obstacle.label(), self::obstacle(obstacle))
    }
}

pub fn state(state: &State) -> String {
    match state {
        State::Ready(Ready::Running(running)) => self::running(running),
        State::Ready(Ready::Stopped) => {
            "stopped as declared; the service keeps its position, and still holds archives".into()
        }
        State::Ready(Ready::NotCreated) => {
            "spec.state is Stopped, so the service is not created yet. It would hold archives, and its start point \
             would get old"
                .into()
        }
        State::Working(doing) => work(doing),
        State::Blocked(blocker) => obstacle(blocker),
    }
}

pub fn obstacle(obstacle: &Obstacle) -> String {
    match obstacle {
        Obstacle::Database(key, obstacle) => database::obstacle(key, obstacle),
        Obstacle::Maintenance(obstacle) => maintenance::obstacle(obstacle),
        Obstacle::Halt(obstacle) => run::halt_obstacle(obstacle),
        Obstacle::Failed(failed) => failure::failure(failed),
        Obstacle::Ownership(who, obstacle) => ownership::obstacle(who, obstacle),
        Obstacle::Loss(who, lost) => loss::lost(who, lost),
        Obstacle::Limit(who, obstacle) => limit::obstacle(who, obstacle),
        Obstacle::Spec(who, obstacle) => spec::obstacle(who, obstacle),
        Obstacle::Run(who, obstacle) => run::obstacle(who, obstacle),
        Obstacle::Pod(who, obstacle) => pod::obstacle(who, obstacle),
        Obstacle::Connector(who, about) => connector::obstacle(who, &about.0, &about.1),
        Obstacle::Deletion(who, waits) => deletion_waits(who, waits),
    }
}

fn running(running: &Running) -> String {
    let role = if running.on_primary { "primary" } else { "standby" };
    let started = format!("started on {} ({role}; {})", running.instance, instance::placement(&running.placement));
    let (client, attached) = match &running.client {
        None => return started,
        Some(ReadyClient::Pod { name, attached }) => (format!("pod {name} is ready"), attached),
        Some(ReadyClient::Connector { id, attached }) => (format!("{id} runs"), attached),
    };
    if *attached { format!("{started}; {client}") } else { format!("{started}; {client}, and no client is attached") }
}

fn deletion_waits(who: &Who, waits: &DeletionWaits) -> String {
    let mut message = format!("the deletion waits: {}", obstacle(&waits.obstacle));
    if waits.pod_is_gone {
        message += ". The capture pod is gone, so the stream is not read";
    }
    if waits.suspended {
        message += ". The deletion continues when spec.suspend is false";
    }
    let holds =
        |end| format!("If you finish the deletion now, the service holds archives until it is {end}. To do that");
    let way_out = match waits.leaves {
        Leftover::Nothing => "Its service is gone already. To finish the deletion now".into(),
        Leftover::Orphan => holds("collected as an orphan"),
        Leftover::Retained => holds("dropped"),
    };
    let Key { namespace, name } = &who.resource;
    format!("{message}. {way_out}, run: kubectl annotate -n {namespace} yss {name} {ABANDON}=true")
}

/// The items with commas between them, and a count of the rest.
fn listed<T>(items: &Few<T>, word: impl Fn(&T) -> String) -> String {
    let first: Vec<_> = items.first.iter().map(word).collect();
    match items.more {
        0 => first.join(", "),
        more => format!("{}, and {more} more", first.join(", ")),
    }
}

fn names<T: ToString>(items: &Few<T>) -> String {
    listed(items, T::to_string)
}

fn ask_again() -> String {
    format!("annotate this resource with a new value of {RETRY}")
}

/// The value of `spec.incarnation` that starts over after this one.
fn next(incarnation: i64) -> i128 {
    i128::from(incarnation) + 1
}
