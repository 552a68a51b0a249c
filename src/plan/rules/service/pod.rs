//! The one capture pod of a started service: making it, replacing it, and telling how it does.

use std::ops::ControlFlow::{Break, Continue};

use k8s_openapi::jiff::SignedDuration;

use super::{
    case::{Case, Owned},
    login,
    template::{self, pod_plan, valid},
};
use crate::{
    api::{Kind, Span},
    plan::{
        children::{Health, Pin, Pod},
        facts::Instance,
        ledger::{Claim, Run},
        memory::Timer,
        rules::decision::{Decision, Record, Rule, report, require, unless},
        state::{PodChange, PodObstacle, ReadyClient, Reason, State, Work},
        step::{Manifest, Step, StepKind},
    },
};

/// A pod that ends at once is replaced no faster than this.
const SHORTEST_POD: SignedDuration = SignedDuration::from_secs(10);
/// How long after a pod has gone its RUNNING is given to end by itself, where that is preferred to a STOP.
const LINGER: SignedDuration = SignedDuration::from_mins(2);

/// Met once the pod is as declared, and ready if there is one. `writes` are those for the other children.
pub fn decide(case: Case, pin: &Pin, service: Owned, instance: Instance, writes: &[Step]) -> Rule<Option<ReadyClient>> {
    let Some(pod) = case.facts.children.pod(case.resource.key()) else {
        make(case, pin, service, instance, writes).map_break(|decision| say_there_is_none(case, decision))?;
        return Continue(None);
    };
    let replace = |why| case.pod_down(Work::ReplacingPod(why));
    if pod.grace.is_some() {
        replace(PodChange::Deleted)?;
        return report(PodObstacle::PastGracePeriod.of(case.resource));
    }
    if pod.pin != pin.digest() {
        replace(PodChange::Pin)?;
    }
    let Some(plan) = pod_plan(case, pin)? else {
        replace(PodChange::CaptureRemoved)?;
        return Continue(None);
    };
    let asked = case.asks_for_restart(service.claim).then_some(PodChange::RestartAsked);
    if let Some(change) = plan.change(pod).or(asked) {
        next_could_start(case, &change, instance)?;
        replace(change)?;
    }
    login::forget_refusal(case, service.row)?;
    is_ready(case, pod)?;
    // RUNNING may be that of an earlier client, or of another, and then this pod's is being refused.
    Continue(Some(ReadyClient::Pod { name: pod.id.key.name.clone(), attached: instance.attached(service.row) }))
}

/// With a fault in the template or the Secret, nothing else says that the stream is not read.
fn say_there_is_none(case: Case, decision: Decision) -> Decision {
    match decision.state {
        State::Blocked(obstacle) if matches!(obstacle.reason(), Reason::InvalidSpec | Reason::CredentialsMissing) => {
            Decision { state: PodObstacle::NoPod(obstacle).of(case.resource).into(), next: decision.next }
        }
        _ => decision,
    }
}

/// A pod that works is not given up for one that cannot start.
fn next_could_start(case: Case, change: &PodChange, instance: Instance) -> Rule {
    let Case { facts, resource, .. } = case;
    if let Some(capture) = &resource.spec.capture {
        valid(case, capture.template.check_metadata())?;
    }
    for (part, is_optional) in resource.followed() {
        if !is_optional && !facts.children.followed.contains_key(&part) {
            return report(PodObstacle::NextLacks { change: change.clone(), part }.of(resource));
        }
    }
    template::check(case, case.subject(), instance)?;
    login::is_not_refused(case, instance)
}

fn is_ready(case: Case, pod: &Pod) -> Rule {
    let Case { facts, resource, .. } = case;
    let not_ready =
        |why: Option<&String>| report(Work::PodNotReady { pod: pod.id.key.name.clone(), why: why.cloned() });
    match &pod.health {
        Health::Ready => Continue(()),
        Health::Starting(why) => not_ready(why.as_ref()),
        Health::BackingOff(why) => {
            unless(facts.keeps_failing(resource))?;
            // One crash is no loop yet, and a stall that ends at the next start would flicker.
            not_ready(Some(why))
        }
        Health::Stuck(why) => report(PodObstacle::Stuck(why.clone()).of(resource)),
        Health::Ended { why, evicted } => {
            let until = facts.since(&Timer::Pod(pod.id.uid.clone())) + SHORTEST_POD;
            if *evicted || until <= facts.now {
                case.pod_down(Work::ReplacingPod(PodChange::Ended(why.clone())))?;
            }
            let waiting = Decision::wait(PodObstacle::Ended(why.clone()).of(resource), until);
            Break(waiting.despite(facts.keeps_failing(resource)))
        }
    }
}

/// Met only if the resource wants no pod.
fn make(case: Case, pin: &Pin, service: Owned, instance: Instance, writes: &[Step]) -> Rule {
    let Case { facts, resource, .. } = case;
    let Owned { row, claim } = service;
    let Some(plan) = pod_plan(case, pin)? else { return Continue(()) };
    let pod = valid(case, plan.render())?;
    let secret = &plan.secret.stamp.object;
    last_client_is_gone(case, service, instance, secret)?;
    login::is_not_refused(case, instance)?;

    // The pod may read the ConfigMap. The Service comes later, so that a refusal of it costs no pod.
    let is_settings = |step: &Step| step.kind() == StepKind::Write(Kind::ConfigMap);
    let (mut steps, later): (Vec<_>, Vec<_>) = writes.iter().cloned().partition(is_settings);
    steps.extend(plan.trim());
    steps.push(Step::Create(resource.children.pod.clone(), Manifest::Pod(pod)));
    steps.extend(later);

    let offered = Record::claim(&row.name, Claim { offered: true, ..case.restarted(claim) });
    let credentials = Record::service(facts, row, |record| {
        if let Run::Started(start) = &mut record.run {
            start.secret = Some(secret.clone());
        }
    });
    Break(case.task(Work::MakingPod { instance: instance.name.into() }).act(steps).with([offered, credentials]))
}

/// RUNNING stays for tens of seconds after a pod has gone, and the next client would be refused meanwhile.
fn last_client_is_gone(case: Case, Owned { row, claim }: Owned, instance: Instance, secret: &str) -> Rule {
    let facts = case.facts;
    let Some(start) = facts.run(row).start() else { return Continue(()) };
    if !start.had_pod || !instance.attached(row) {
        return Continue(());
    }
    // New credentials are no reason to touch the service.
    let has_new_secret = start.secret.as_ref().is_some_and(|last| last != secret);
    let until = facts.since(&Timer::NoPod(case.resource.key().clone())) + LINGER;
    if has_new_secret && facts.now < until && !case.asks_for_restart(claim) {
        return Break(Decision::wait(Work::AwaitingOldClient { limit: Span(LINGER) }, until));
    }
    // With nowhere to start it again, waiting is the shorter way.
    require(case.choose(Some(row)))?;
    case.restart(row, Work::ClearingOldClient)
}
