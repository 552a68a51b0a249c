//! `start` and `stop`: set `spec.state`, and wait for the operator's answer.

use std::{fmt, time::Duration};

use anyhow::Result;
use serde::Serialize;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::{
    liveness::{NO_OPERATOR, no_operator},
    name_of,
    poll::{Look, look_again},
    positive,
    survey::Service,
};
use crate::{
    api::{DesiredState, Kind, RESTART, Span, condition},
    cli::{
        Outcome,
        cluster::{Cluster, parse},
        output::{Format, progress, warn},
        statuses::{has_reason, is_true, outdated},
    },
    plan::state::Reason,
};

/// How long the operator gets to begin the restart of a service that was stalled.
const STALL_PATIENCE: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
#[group(id = "state-flags")]
pub struct Flags {
    /// The YStreamServices.
    #[arg(required = true, value_name = "SERVICE", value_parser = |text: &str| name_of(Kind::Service, text))]
    names: Vec<String>,
    /// Return as soon as the resource is changed.
    #[arg(long)]
    no_wait: bool,
    /// How long to wait. A timeout does not undo the change.
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = positive)]
    timeout: Span,
}

impl Flags {
    /// All of them first, so that a misspelt name changes none of the others.
    pub async fn find(&self, cluster: &Cluster) -> Result<Vec<Value>> {
        let mut bodies = Vec::new();
        for name in &self.names {
            bodies.push(cluster.require(Kind::Service, name).await?);
        }
        Ok(bodies)
    }
}

/// What a wait is for.
#[derive(Clone, Copy, PartialEq)]
pub enum Goal {
    /// The service is in its `spec.state`.
    AsDeclared,
    /// The same, after the operator has acted on its restart annotation.
    Restarted,
}

#[derive(Serialize)]
struct Answer {
    namespace: String,
    name: String,
    state: DesiredState,
    /// Whether the operator has confirmed that state.
    reached: bool,
    message: String,
}

pub async fn run(cluster: &Cluster, flags: &Flags, state: DesiredState, format: Option<Format>) -> Result<Outcome> {
    let mut services = Vec::new();
    for body in &flags.find(cluster).await? {
        let mut service: Service = parse(Kind::Service, body)?;
        let key = service.meta.key().clone();
        if service.spec.state == state {
            progress(format, &format!("{key}: spec.state is already {state:?}"));
        } else {
            let patch = json!({"metadata": {"uid": service.meta.id.uid}, "spec": {"state": state}});
            service = parse(Kind::Service, &cluster.patch_and_disown(Kind::Service, &key, &patch).await?)?;
            progress(format, &format!("{key}: spec.state set to {state:?}"));
            if let Some(tool) = deployer(body) {
                warn(&format!("{key} is deployed by {tool}, which may undo this; set spec.state in its source too"));
            }
        }
        services.push(service);
    }
    conclude(cluster, flags, services, Goal::AsDeclared, format).await
}

/// Waits for services that have just been changed, and prints what became of each.
pub async fn conclude(
    cluster: &Cluster,
    flags: &Flags,
    services: Vec<Service>,
    goal: Goal,
    format: Option<Format>,
) -> Result<Outcome> {
    let abandoned = no_operator(cluster).await;
    if abandoned {
        warn(&format!("{NO_OPERATOR}; the change takes effect when an operator runs"));
    }
    let deadline = Instant::now() + flags.timeout.0.unsigned_abs();
    let mut worst = Outcome::well_if(!abandoned);
    let mut answers = Vec::new();
    for service in services {
        let key = service.meta.key().clone();
        let mut answer = Answer {
            namespace: key.namespace.clone(),
            name: key.name.clone(),
            state: service.spec.state,
            reached: false,
            message: "did not wait for the result".into(),
        };
        if !flags.no_wait && !abandoned {
            let End { outcome, message } = wait(cluster, service, goal, deadline, format).await?;
            progress(format, &format!("{key}: {message}"));
            worst = worst.max(outcome);
            answer.reached = outcome == Outcome::Well;
            answer.message = message;
        }
        answers.push(answer);
    }
    if let Some(format) = format {
        format.print(&json!({"services": answers}))?;
    }
    Ok(worst)
}

/// The tool that deploys an object, by the mark that it leaves.
fn deployer(body: &Value) -> Option<&'static str> {
    let labels = &body["metadata"]["labels"];
    let annotations = &body["metadata"]["annotations"];
    if annotations.get("argocd.argoproj.io/tracking-id").is_some() {
        Some("Argo CD")
    } else if labels.get("kustomize.toolkit.fluxcd.io/name").is_some() {
        Some("Flux")
    } else if annotations.get("meta.helm.sh/release-name").is_some() {
        Some("Helm")
    } else {
        None
    }
}

/// How a wait has ended.
struct End {
    outcome: Outcome,
    message: String,
}

impl End {
    fn well(message: impl ToString) -> Self {
        Self { outcome: Outcome::Well, message: message.to_string() }
    }

    fn attention(message: impl ToString) -> Self {
        Self { outcome: Outcome::Attention, message: message.to_string() }
    }
}

/// What a status says about the change that is waited for.
#[derive(PartialEq)]
struct News {
    /// The operator has yet to act on the restart annotation.
    restart_is_pending: bool,
    readiness: Readiness,
}

#[derive(PartialEq)]
enum Readiness {
    /// Why the status does not describe the spec.
    Outdated(&'static str),
    Absent,
    Said {
        reason: String,
        message: String,
    },
}

impl News {
    fn of(Service { meta, status, .. }: &Service, goal: Goal) -> Self {
        let readiness = match (outdated(meta, status.observed_generation), condition(&status.conditions, "Ready")) {
            (Some(why), _) => Readiness::Outdated(why),
            (None, None) => Readiness::Absent,
            (None, Some(ready)) => Readiness::Said { reason: ready.reason.clone(), message: ready.message.clone() },
        };
        let is_unanswered = status.observed_restart.as_deref() != meta.annotation(RESTART);
        Self { restart_is_pending: goal == Goal::Restarted && is_unanswered, readiness }
    }

    /// Whether the operator has seen the change, and has said where the service stands.
    fn is_answer(&self) -> bool {
        !self.restart_is_pending && matches!(self.readiness, Readiness::Said { .. })
    }

    fn has_reason(&self, wanted: Reason) -> bool {
        matches!(&self.readiness, Readiness::Said { reason, .. } if reason == wanted.name())
    }
}

impl fmt::Display for News {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.restart_is_pending {
            f.write_str("not restarted yet; ")?;
        }
        match &self.readiness {
            Readiness::Outdated(why) => f.write_str(why),
            Readiness::Absent => Ok(()),
            Readiness::Said { reason, message } => write!(f, "{reason}: {message}"),
        }
    }
}

async fn wait(
    cluster: &Cluster,
    mut service: Service,
    goal: Goal,
    deadline: Instant,
    format: Option<Format>,
) -> Result<End> {
    let id = service.meta.id.clone();
    let wanted = service.spec.state;
    let began = Instant::now();
    let mut last_news = None;
    loop {
        if service.spec.state != wanted {
            return Ok(End::attention(format!("something else has set spec.state back to {:?}", service.spec.state)));
        }
        if goal == Goal::Restarted && service.meta.annotation(RESTART).is_none() {
            return Ok(End::attention(format!("something else has removed the annotation {RESTART}")));
        }
        let news = News::of(&service, goal);
        // A stall from before the request may be what the restart ends.
        if news.restart_is_pending && is_stuck(&service, &news) && began.elapsed() > STALL_PATIENCE {
            return Ok(End::attention(news));
        }
        if news.is_answer() {
            if let Some(end) = settled(&service, &news) {
                return Ok(end);
            }
            if last_news.as_ref() != Some(&news) {
                progress(format, &format!("{}: {news}", id.key));
            }
        }
        if Instant::now() >= deadline {
            let kept = match goal {
                Goal::Restarted => "the request stays".into(),
                Goal::AsDeclared => format!("spec.state stays {wanted:?}"),
            };
            return Ok(End { outcome: Outcome::TimedOut, message: format!("timed out, and {kept}; {news}") });
        }
        last_news = Some(news);
        match look_again(cluster, &id, deadline).await? {
            Look::Found(body) => service = parse(Kind::Service, &body)?,
            Look::Gone => return Ok(End::attention("the resource has been deleted")),
            Look::NoAnswer => {}
        }
    }
}

/// Whether the operator will get no further by itself.
fn is_stuck(service: &Service, news: &News) -> bool {
    is_true(&service.status.conditions, "Stalled") || news.has_reason(Reason::Suspended)
}

/// `None` while the operator is still at work.
fn settled(service: &Service, news: &News) -> Option<End> {
    let conditions = &service.status.conditions;
    let is_stopped = service.spec.state == DesiredState::Stopped && has_reason(conditions, "Started", Reason::Stopped);
    let is_started = service.spec.state == DesiredState::Running && is_true(conditions, "Started");
    if is_true(conditions, "Ready") {
        return Some(End::well(news));
    }
    if !is_stuck(service, news) {
        return None;
    }
    if is_stopped {
        // That is what was asked for, whatever else keeps the resource from being Ready.
        Some(End::well(format!("Stopped. {news}")))
    } else if is_started {
        Some(End::attention(format!("Started, but {news}")))
    } else {
        Some(End::attention(news))
    }
}
