//! `start` and `stop`: set `spec.state`, and wait for the operator's answer.

use std::time::Duration;

use anyhow::Result;
use serde::Serialize;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::{
    POLL,
    attention::{is_true, outdated},
    liveness::{NO_OPERATOR, no_operator},
    name_of, positive,
    survey::Service,
};
use crate::{
    api::{DesiredState, Kind, RESTART, Span, condition},
    cli::{
        Outcome,
        cluster::{Cluster, Error, parse},
        output::{Format, progress, warn},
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
            service = parse(Kind::Service, &cluster.patch(Kind::Service, &key, &patch).await?)?;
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
    let (mut worst, mut answers) = (Outcome::well_if(!abandoned), Vec::new());
    for service in services {
        let (key, state) = (service.meta.key().clone(), service.spec.state);
        let (mut reached, mut message) = (false, "did not wait for the result".to_owned());
        if !flags.no_wait && !abandoned {
            let outcome;
            (outcome, message) = wait(cluster, service, goal, deadline, format).await?;
            progress(format, &format!("{key}: {message}"));
            (worst, reached) = (worst.max(outcome), outcome == Outcome::Well);
        }
        answers.push(Answer { namespace: key.namespace, name: key.name, state, reached, message });
    }
    if let Some(format) = format {
        format.print(&json!({"services": answers}))?;
    }
    Ok(worst)
}

fn deployer(body: &Value) -> Option<&'static str> {
    let marks = [
        ("annotations", "argocd.argoproj.io/tracking-id", "Argo CD"),
        ("labels", "kustomize.toolkit.fluxcd.io/name", "Flux"),
        ("annotations", "meta.helm.sh/release-name", "Helm"),
    ];
    marks.into_iter().find(|(field, name, _)| body["metadata"][field].get(name).is_some()).map(|(.., tool)| tool)
}

async fn wait(
    cluster: &Cluster,
    mut service: Service,
    goal: Goal,
    deadline: Instant,
    format: Option<Format>,
) -> Result<(Outcome, String)> {
    let (id, wanted) = (service.meta.id.clone(), service.spec.state);
    let (mut said, began) = (String::new(), Instant::now());
    loop {
        let Service { meta, spec, status } = &service;
        if spec.state != wanted {
            return Ok((Outcome::Attention, format!("something else has set spec.state back to {:?}", spec.state)));
        }
        let asked = meta.annotation(RESTART).filter(|_| goal == Goal::Restarted);
        if goal == Goal::Restarted && asked.is_none() {
            return Ok((Outcome::Attention, format!("something else has removed the annotation {RESTART}")));
        }
        let stale = outdated(meta, status.observed_generation);
        let ready = condition(&status.conditions, "Ready").filter(|_| stale.is_none());
        let mut news = ready.map_or(stale.unwrap_or_default().into(), |it| format!("{}: {}", it.reason, it.message));
        let unanswered = asked.is_some_and(|value| status.observed_restart.as_deref() != Some(value));
        if unanswered {
            news = format!("not restarted yet; {news}");
            // A stall from before the request may be what the restart ends.
            let stuck = is_true(&status.conditions, "Stalled") || ready.is_some_and(|it| it.reason == "Suspended");
            if stuck && began.elapsed() > STALL_PATIENCE {
                return Ok((Outcome::Attention, news));
            }
        }
        if let Some(ready) = ready.filter(|_| !unanswered) {
            let started = condition(&status.conditions, "Started");
            let (done, word) = match wanted {
                DesiredState::Stopped => (started.is_some_and(|it| it.reason == Reason::Stopped.name()), "Stopped"),
                DesiredState::Running => (started.is_some_and(|it| it.status == "True"), "Started"),
            };
            // A resource that is past a limit, or whose namespace is not allowed, stays stalled once it has stopped.
            let limited =
                [Reason::NamespaceNotAllowed, Reason::LimitExceeded].map(Reason::name).contains(&&*ready.reason);
            if wanted == DesiredState::Stopped && done && limited {
                return Ok((Outcome::Well, format!("{word}. {news}")));
            }
            if ready.status == "True" {
                return Ok((Outcome::Well, news));
            }
            if is_true(&status.conditions, "Stalled") || ready.reason == "Suspended" {
                return Ok((Outcome::Attention, if done { format!("{word}, but {news}") } else { news }));
            }
            if news != said {
                progress(format, &format!("{}: {news}", id.key));
            }
        }
        if Instant::now() >= deadline {
            let kept =
                if asked.is_some() { "the request stays".into() } else { format!("spec.state stays {wanted:?}") };
            return Ok((Outcome::TimedOut, format!("timed out, and {kept}; {news}")));
        }
        said = news;
        sleep(POLL).await;
        match cluster.get(Kind::Service, &id.key).await {
            Ok(Some(body)) if body["metadata"]["uid"] == id.uid => service = parse(Kind::Service, &body)?,
            Ok(_) => return Ok((Outcome::Attention, "the resource has been deleted".into())),
            // The operator goes on through a restart of the API server, and so does the wait.
            Err(Error::Unreachable { .. }) if Instant::now() < deadline => {}
            Err(error) => return Err(error.into()),
        }
    }
}
