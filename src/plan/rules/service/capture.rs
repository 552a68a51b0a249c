//! The consumer of a started service: its address, its settings and its one pod.

use std::{
    borrow::Cow,
    ops::ControlFlow::{Break, Continue},
};

use k8s_openapi::jiff::SignedDuration;
use serde_json::Value;

use super::{
    case::{Case, Owned},
    terms,
};
use crate::{
    api::{Kind, Span},
    plan::{
        children::{self, BACK_OFF, Health, Pin, PodPlan},
        facts::Instance,
        include_list::IncludeList,
        ledger::{Claim, Run},
        memory::Timer,
        rules::{
            decision::{Decision, Record, Rule, Task, report, require, settled, unless},
            placement,
        },
        state::{Reason, Standing, State},
        step::{Manifest, Step, StepKind, Subject},
    },
    yashan::{filter::Filter, names::Scn, view::Row},
};

/// How long a dry run vouches for a template.
const CHECK_LIFE: SignedDuration = SignedDuration::from_secs(30);
/// A pod that ends at once is replaced no faster than this.
const SHORTEST_POD: SignedDuration = SignedDuration::from_secs(10);
/// How long after a pod has gone its RUNNING is given to end by itself, where that is preferred to a STOP.
const LINGER: SignedDuration = SignedDuration::from_mins(2);

pub fn pin<'a>(Case { facts, resource, .. }: Case<'a>, at: Instance<'a>, start_scn: Scn) -> Rule<Pin<'a>> {
    let listed = facts.spec.instance(at.name);
    let instance = require(listed.ok_or_else(|| Reason::InstanceUnreachable.waiting(facts.topology.absence(at.name))))?;
    let incarnation = facts.claim_of(resource).map_or(resource.spec.incarnation, |claim| claim.incarnation);
    static NO_FILTER: Filter = Filter { include: Vec::new(), exclude: Vec::new() };
    let filter = facts.claim_of(resource).map_or(&NO_FILTER, |claim| &claim.filter);
    Continue(Pin { resource, instance, database_name: &at.view.database_name, incarnation, start_scn, filter })
}

fn valid<T>(result: Result<T, String>) -> Rule<T> {
    require(result.map_err(|why| Reason::InvalidSpec.stalled(why)))
}

/// Why a resource cannot have its children of these kinds, if another resource has one of their names.
pub fn clash(Case { facts, resource, .. }: Case, kinds: &[Kind]) -> Option<State> {
    let (world, names) = (facts.world, &resource.children);
    let taken = |kind: &Kind| {
        let key = match kind {
            Kind::Pod => resource.spec.capture.as_ref().map(|_| &names.pod)?,
            Kind::ConfigMap => &names.config_map,
            _ => resource.spec.children.service.then_some(&names.service)?,
        };
        let owner = if *kind == Kind::Pod {
            &world.pods.get(key)?.owner
        } else {
            &world.children.get(&(*kind, key.clone()))?.owner
        };
        owner.as_ref().filter(|owner| **owner != resource.key().name).map(|owner| children::taken(*kind, key, owner))
    };
    kinds.iter().find_map(taken).map(|why| Reason::Conflict.stalled(why))
}

/// Met unless the pod would get a Secret that a database or a maintenance names.
fn keeps_secrets(case @ Case { facts, resource, .. }: Case, plan: &PodPlan) -> Rule {
    let world = facts.world;
    let login = world.database.iter().map(|it| (&it.meta.id, Some(&it.spec.credentials_secret)));
    let own = login.chain(world.maintenances.iter().map(|it| (&it.meta.id, it.spec.credentials_secret.as_ref())));
    for secret in resource.pod_secrets() {
        let here = own.clone().find(|(by, named)| named.is_some_and(|it| by.key.sibling(&it.name) == secret));
        let by = match (here, world.reserved.get(&secret)) {
            (Some((by, _)), _) => format!("{} {}", by.kind, by.key),
            (_, Some(Some(by))) => by.clone(),
            (_, Some(None)) => {
                return report(Reason::KubernetesUnavailable.waiting(format!("Secret {secret} could not be read")));
            }
            (_, None) => continue,
        };
        let why = format!(
            "capture uses Secret {}, which {by} names for the operator's own login; give the client a Secret of its own",
            secret.name
        );
        // A pod that was made before the Secret was named would go on getting each new password.
        if facts.pod(resource.key()).is_some_and(|pod| plan.made(pod)) {
            case.pod_down(Reason::Stopping, &why)?;
        }
        return valid(Err(why));
    }
    Continue(())
}

/// Met with `None` if the resource has no capture pod.
pub fn pod_plan<'a>(case @ Case { facts, resource, .. }: Case<'a>, pin: &'a Pin) -> Rule<Option<PodPlan<'a>>> {
    let (Some(capture), Some(source)) = (&resource.spec.capture, resource.capture_secret()) else {
        return Continue(None);
    };
    let secret = match facts.world.secrets.get(&source) {
        Some(Ok(secret)) => secret,
        Some(Err(problem)) => {
            return report(Reason::CredentialsMissing.stalled(format!("capture.credentialsSecret: {problem}")));
        }
        None => {
            return report(
                Reason::KubernetesUnavailable.waiting(format!("Secret {} could not be read", source.secret)),
            );
        }
    };
    let plan = valid(PodPlan::new(pin, capture, secret, &facts.world.followed))?;
    keeps_secrets(case, &plan)?;
    unless(terms::unnamed_client(case))?;
    unless(terms::other_user(case))?;
    Continue(Some(plan))
}

/// Met if the API server would take the pod on that instance. It comes before a working pod is
/// given up, and before a service is created that nothing could consume.
pub fn check(case: Case, subject: Subject, instance: Instance) -> Rule {
    let pin = pin(case, instance, instance.view.scn)?;
    let Some(plan) = pod_plan(case, &pin)? else { return Continue(()) };
    let checked = case.facts.track(&subject).and_then(|track| track.checked.as_ref());
    if checked.is_some_and(|(template, at)| *template == plan.template && case.facts.now < *at + CHECK_LIFE) {
        return Continue(());
    }
    let step =
        Step::CheckPod { key: case.resource.children.pod.clone(), pod: valid(plan.render())?, template: plan.template };
    let (about, why) = (Some(&case.resource.meta.id), "trying the capture pod's template");
    Break(Task::new(case.facts, subject, about, Reason::Checking, why).act([step]))
}

/// Met with the state of a service whose clients have all that they need.
pub fn serve(case: Case, service: Owned, instance: Instance) -> Rule<State> {
    unless(clash(case, &[Kind::Pod, Kind::ConfigMap]))?;
    let pin = pin(case, instance, service.row.start_scn)?;
    let writes = publish(case, &pin, service.row);
    let consumer = consume(case, &pin, service, instance, &writes);
    // The address is published whatever becomes of the pod, unless the pod's own job comes first.
    if !writes.is_empty() && !matches!(&consumer, Break(decision) if decision.acts()) {
        let stalled = consumer.break_value().map(|it| it.state).filter(|state| state.standing == Standing::Stalled);
        return Break(
            case.task(Reason::PodStarting, format!("pointing clients at {}", instance.name))
                .act(writes)
                .showing(stalled),
        );
    }
    let role = if instance.is_primary() { "primary" } else { "standby" };
    let why = placement::describe(&case.resource.spec.placement);
    let ready = Reason::Running.ready(format!("started on {} ({role}; {why}){}", instance.name, consumer?));
    Continue(clash(case, &[Kind::DnsService]).unwrap_or(ready))
}

/// Met unless a suspended resource is owed the pod that a drain has ended, and can have it now.
pub fn give_back(case: Case) -> Rule {
    let Case { facts, resource, .. } = case;
    let owed = |row: &&Row| facts.ledger.service(row).is_some_and(|service| service.resume_pod && !service.resume);
    let row = facts.primary().and_then(|primary| primary.view.service(&resource.name)).filter(owed);
    let Some((row, claim)) = row.zip(facts.claim_of(resource)) else { return Continue(()) };
    settled(facts, &case.subject())?;
    if case.has_working_pod() || resource.spec.capture.is_none() {
        return Break(Decision::note([Record::service(facts, row, |service| service.resume_pod = false)]));
    }
    // A RUNNING that lingers is waited for, since no STOP is ours to make.
    let free = |it: &Instance| facts.holder(it.name).is_none() && !it.attached(row);
    match (facts.runner(row).filter(free), facts.run(row)) {
        (Some(instance), Run::Started(start)) if start.shown => {
            serve(case, Owned { row, claim }, instance).map_continue(drop)
        }
        _ => Continue(()),
    }
}

/// The writes that bring the ConfigMap, the Service and its endpoint to this instance.
fn publish(case: Case, pin: &Pin, row: &Row) -> Vec<Step> {
    let declared = || {
        let mut scope = case.facts.wanted(case.resource).ok()?.config.scope.clone();
        let heartbeat = case.facts.heartbeat_for(case.resource).filter(|table| !scope.covers(table));
        scope.tables.extend(heartbeat.cloned());
        Some(Cow::Owned(scope))
    };
    let scope = row.config.as_ref().map(|config| Cow::Borrowed(&config.scope)).or_else(declared);
    let heartbeat = case.facts.heartbeat_for(case.resource);
    let tables = scope.as_deref().map(|scope| IncludeList { scope, filter: pin.filter, heartbeat });
    children::writes(pin, tables, &case.facts.world.children)
}

/// Met, with the end of the Ready message, once the pod is as declared.
fn consume(case: Case, pin: &Pin, service: Owned, instance: Instance, writes: &[Step]) -> Rule<String> {
    let Case { facts, resource, .. } = case;
    let (name, namespace) = (&resource.children.pod.name, &resource.key().namespace);
    let Some(pod) = facts.pod(resource.key()) else {
        let say_so = |decision: Decision| {
            let invalid = Some(&decision.state).filter(|it| {
                it.standing == Standing::Stalled
                    && [Reason::InvalidSpec, Reason::CredentialsMissing].contains(&it.reason)
            });
            let state = invalid.map(|it| it.worded(format!("{}. Until then, there is no capture pod", it.message)));
            decision.showing(state)
        };
        return make_pod(case, pin, service, instance, writes).map_break(say_so);
    };
    let replace = |why: &str| case.pod_down(Reason::PodStarting, why);
    if pod.grace.is_some() {
        replace("the capture pod was deleted")?;
        return report(Reason::PodTerminating.waiting(format!(
            "pod {name} is past its grace period, and no new pod can start until it is gone. If its node is lost \
             for good, remove any finalizer from the pod, and run: kubectl delete pod -n {namespace} {name} --force"
        )));
    }
    if pod.pin != pin.digest() {
        replace("the service's address or start point has changed since the capture pod was made")?;
    }
    let Some(plan) = pod_plan(case, pin)? else {
        return replace("spec.capture was removed").map_continue(|()| String::new());
    };
    if let Some(why) = plan.change(pod).or_else(|| case.restart_asked(service.claim)) {
        valid(resource.spec.capture.iter().try_for_each(|capture| capture.template.check_metadata()))?;
        if let Some((part, _)) =
            resource.followed().find(|(part, optional)| !optional && !facts.world.followed.contains_key(part))
        {
            return report(Reason::PodRefused.stalled(format!(
"{why}. The old pod stays, because a new pod cannot start without {part}; create that, or change capture.template"
)));
        }
        check(case, case.subject(), instance)?;
        replace(&why)?;
    }
    let failing = facts.keeps_failing(resource);
    match &pod.health {
        // RUNNING may be that of an earlier client, or of another, and then this pod's is being refused.
        Health::Ready if instance.attached(service.row) => Continue(format!("; pod {name} is ready")),
        Health::Ready => Continue(format!("; pod {name} is ready, and no client is attached")),
        Health::Starting(why) => report(Reason::PodStarting.working(format!("pod {name} is not ready{why}"))),
        // One crash is no loop yet, and a stall that ends at the next start would flicker.
        Health::Failing(why) if why.ends_with(BACK_OFF) && pod.exits.count == 1 => {
            report(Reason::PodStarting.working(format!("pod {name} is not ready: {why}")))
        }
        Health::Failing(why) => report(failing.filter(|_| why.ends_with(BACK_OFF)).unwrap_or_else(|| {
            Reason::CaptureFailing
                .stalled(format!("pod {name} fails: {why}; see: kubectl describe pod -n {namespace} {name}"))
        })),
        Health::Ended { why, evicted } => {
            let until = facts.since(&Timer::Pod(pod.id.uid.clone())) + SHORTEST_POD;
            if *evicted || until <= facts.now {
                replace(&format!("the capture pod has ended ({why})"))?;
            }
            Break(
                Decision::wait(
                    Reason::CaptureFailing.waiting(format!("pod {name} has ended ({why}), and will be replaced")),
                    until,
                )
                .showing(failing),
            )
        }
    }
}

fn make_pod(case: Case, pin: &Pin, Owned { row, claim }: Owned, instance: Instance, writes: &[Step]) -> Rule<String> {
    let facts = case.facts;
    let Some(plan) = pod_plan(case, pin)? else { return Continue(String::new()) };
    let (pod, secret): (Value, _) = (valid(plan.render())?, &plan.secret.stamp.object);
    // The next client would be refused for tens of seconds.
    if let Some(start) = facts.run(row).start().filter(|start| start.had_pod && instance.attached(row)) {
        let until = facts.since(&Timer::NoPod(case.resource.key().clone())) + LINGER;
        // New credentials are no reason to touch the service.
        if start.secret.as_ref().is_some_and(|last| last != secret)
            && facts.now < until
            && case.restart_asked(claim).is_none()
        {
            let why = format!(
                "the capture Secret has changed; the new pod waits up to {} for the database to notice that the old client has gone",
                Span(LINGER)
            );
            return Break(Decision::wait(Reason::PodStarting.working(why), until));
        }
        // With nowhere to start it again, waiting is the shorter way.
        require(case.choose(Some(row)))?;
        return case.restart(
            row,
            Reason::Restarting,
            "the service still reads RUNNING after the last capture pod, and would refuse the next client",
        );
    }
    // The pod may read the ConfigMap. The Service comes later, so that a refusal of it costs no pod.
    let (settings, rest): (Vec<_>, Vec<_>) =
        writes.iter().cloned().partition(|it| it.kind() == StepKind::Write(Kind::ConfigMap));
    let create = Step::Create(case.resource.children.pod.clone(), Manifest::Pod(pod));
    let steps = settings.into_iter().chain(plan.trim()).chain([create]).chain(rest);
    let credentials = Record::service(facts, row, |service| {
        if let Run::Started(start) = &mut service.run {
            start.secret = Some(secret.clone());
        }
    });
    let offered = Record::claim(&row.name, Claim { offered: true, ..case.restarted(claim) });
    Break(
        case.task(Reason::PodStarting, format!("making the capture pod for {}", instance.name))
            .act(steps)
            .with([offered, credentials]),
    )
}
