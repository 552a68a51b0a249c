//! The consumer of a started service: its address, its settings and its one pod.

use k8s_openapi::jiff::SignedDuration;

use super::run::restart;
use crate::{
    api::Kind,
    plan::{
        children::{self, Child, Health, Pin, PodPlan},
        pass::{Pass, Task},
        placement,
        resource::Resource,
        state::{Gate, Reason, Standing, State},
        step::{Step, Subject},
        topology::Node,
    },
    yashan::{names::Scn, view::Row},
};

/// How long a dry run vouches for a template.
const CHECK_LIFE: SignedDuration = SignedDuration::from_secs(30);
/// A pod that ends at once is replaced no faster than this.
const SHORTEST_POD: SignedDuration = SignedDuration::from_secs(10);
/// How long after a pod's deletion its RUNNING is given to end by itself, where that is preferred to a STOP.
const LINGER: SignedDuration = SignedDuration::from_mins(2);

fn pin<'a>(pass: &Pass<'a>, resource: &'a Resource, node: Node<'a>, start_scn: Scn) -> Gate<Pin<'a>> {
    let instance = pass
        .spec
        .instance(node.name)
        .ok_or_else(|| Reason::InstanceUnreachable.waiting(pass.topology.absence(node.name)))?;
    let incarnation = pass.own_entry(resource).map_or(resource.spec.incarnation, |entry| entry.incarnation);
    Ok(Pin { resource, instance, database_name: &node.view.database_name, incarnation, start_scn })
}

fn pod_plan(pass: &Pass, pin: &Pin) -> Gate<Option<PodPlan>> {
    let (Some(capture), Some(secret)) = (&pin.resource.spec.capture, pin.resource.capture_secret()) else {
        return Ok(None);
    };
    let facts = match pass.world.secrets.get(&secret) {
        Some(Ok(facts)) => facts,
        Some(Err(problem)) => {
            return Err(Reason::CredentialsMissing.stalled(format!("capture.credentialsSecret: {problem}")));
        }
        None => return Err(Reason::KubernetesUnavailable.waiting(format!("Secret {secret} could not be read"))),
    };
    let admin = pass.world.key.sibling(&pass.spec.credentials_secret.name);
    PodPlan::new(pin, capture, facts, &admin).map(Some).map_err(|why| Reason::InvalidSpec.stalled(why))
}

/// Passes if the API server would take the pod on that instance. It comes before a working pod is
/// given up, and before a service is created that nothing could consume.
pub fn check<'w>(pass: &mut Pass<'w>, resource: &Resource, node: Node) -> Gate {
    let pin = pin(pass, resource, node, node.view.scn)?;
    let Some(plan) = pod_plan(pass, &pin)? else { return Ok(()) };
    let task = Task::of(resource, Reason::Checking, "trying the capture pod's template");
    let now = pass.now;
    if pass
        .track(&task.subject)
        .checked
        .as_ref()
        .is_some_and(|(template, at)| *template == plan.template && now < *at + CHECK_LIFE)
    {
        return Ok(());
    }
    Err(pass
        .act(&task, [Step::CheckPod { key: resource.children.pod.clone(), template: plan.template, pod: plan.pod }]))
}

pub fn serve(pass: &mut Pass, resource: &Resource, row: &Row, node: Node) -> Gate<State> {
    let pin = pin(pass, resource, node, row.start_scn)?;
    let task = Task::of(resource, Reason::PodStarting, format!("pointing clients at {}", node.name));
    let writes = publish(pass, &pin, row);
    let consumer = consume(pass, &pin, row, node, &writes);
    // The address is published whatever becomes of the pod, unless the pod's own job comes first.
    if !writes.is_empty() && pass.idle(&task.subject).is_ok() {
        let state = pass.act(&task, writes);
        return Err(consumer.err().filter(|it| it.standing == Standing::Stalled).unwrap_or(state));
    }
    let role = if node.is_primary() { "primary" } else { "standby" };
    let why = placement::describe(&resource.spec.placement);
    Ok(Reason::Running.ready(format!("started on {} ({role}; {why}){}", node.name, consumer?)))
}

/// The writes that bring the ConfigMap, the Service and its endpoint to this instance.
fn publish(pass: &Pass, pin: &Pin, row: &Row) -> Vec<Step> {
    let scope = row.config.as_ref().map(|config| &config.scope).or(pin
        .resource
        .wanted
        .as_ref()
        .ok()
        .map(|it| &it.config.scope));
    let objects = children::published(pin, scope).into_iter();
    let step = |(kind, key, object): (Kind, crate::api::Key, Option<serde_json::Value>)| match (
        pass.world.children.get(&(kind, key.clone())),
        object,
    ) {
        (None, Some(object)) => Some(Step::Create { kind, key, object }),
        (Some(child), Some(object)) if child.content != Child::content(kind, &object) => {
            Some(Step::Replace { kind, key, object })
        }
        (Some(child), None) => Some(Step::Delete(child.id.clone())),
        _ => None,
    };
    objects.filter_map(step).collect()
}

/// Passes, with the end of the Ready message, once the pod is as declared.
fn consume(pass: &mut Pass, pin: &Pin, row: &Row, node: Node, writes: &[Step]) -> Gate<String> {
    let resource = pin.resource;
    let name = &resource.children.pod.name;
    let replace =
        |pass: &mut Pass, why: String| pass.pod_down(&Task::of(resource, Reason::PodStarting, why), resource.key());
    let Some(pod) = pass.pod(resource.key()) else { return make_pod(pass, pin, row, node, writes) };
    let entry = pass.entry(resource);
    entry.offered = true;
    entry.start.iter_mut().for_each(|start| start.had_pod = true);
    if pod.deadline.is_some() {
        replace(pass, "the capture pod was deleted".into())?;
        return Err(Reason::PodTerminating.waiting(format!(
            "pod {name} is past its grace period, and counts as the consumer until it is gone. If its node is lost \
             for good, run: kubectl delete pod -n {} {name} --force",
            resource.key().namespace
        )));
    }
    if pod.pin != pin.digest() {
        replace(pass, "the capture pod points at another address or start".into())?;
    }
    let Some(plan) = pod_plan(pass, pin)? else {
        return replace(pass, "spec.capture was removed".into()).map(|()| String::new());
    };
    if pod.template != plan.template {
        check(pass, resource, node)?;
        replace(pass, "the capture pod's template or Secret has changed".into())?;
    }
    let secret = fingerprint(pass, resource);
    pass.entry(resource).start.iter_mut().for_each(|start| start.secret.clone_from(&secret));
    match &pod.health {
        Health::Ready => Ok(format!(", and consumed by pod {name}")),
        Health::Starting(why) => Err(Reason::PodStarting.working(format!("pod {name} is not ready{why}"))),
        Health::Failing(why) => Err(Reason::CaptureFailing.stalled(format!(
            "pod {name} fails: {why}; see: kubectl describe pod -n {} {name}",
            resource.key().namespace
        ))),
        Health::Ended { why, evicted } => {
            if *evicted || pass.reached(pod.created + SHORTEST_POD) {
                replace(pass, format!("the capture pod has ended ({why})"))?;
            }
            Err(Reason::CaptureFailing.waiting(format!("pod {name} has ended ({why}), and will be replaced")))
        }
    }
}

fn fingerprint(pass: &Pass, resource: &Resource) -> Option<String> {
    Some(pass.world.secrets.get(&resource.capture_secret()?)?.as_ref().ok()?.fingerprint.clone())
}

fn make_pod(pass: &mut Pass, pin: &Pin, row: &Row, node: Node, writes: &[Step]) -> Gate<String> {
    let resource = pin.resource;
    let Some(plan) = pod_plan(pass, pin)? else {
        pass.entry(resource).start.iter_mut().for_each(|start| start.had_pod = false);
        return Ok(String::new());
    };
    // The next client would be refused for tens of seconds.
    if node.attached(row) && pass.entry(resource).start.as_ref().is_some_and(|start| start.had_pod) {
        // New credentials are no reason to touch the service.
        let last = pass.entry(resource).start.as_ref().and_then(|start| start.secret.clone());
        let deleted = pass.track(&Subject::Service(row.name.clone())).began_at;
        if last.is_some() && last != fingerprint(pass, resource) && !pass.reached(deleted + LINGER) {
            return Err(Reason::PodStarting.working(
                "the capture Secret has changed; the new pod waits until the database has let go of the old one's client",
            ));
        }
        return restart(pass, resource, row, Reason::Restarting, "RUNNING lingers after the last capture pod".into());
    }
    let task = Task::of(resource, Reason::PodStarting, format!("making the capture pod for {}", node.name));
    // The pod may read the ConfigMap. The Service comes later, so that a refusal of it costs no pod.
    let settings = writes.iter().filter(|step| step.name() == "ConfigMap").cloned();
    let create = Step::Create { kind: Kind::Pod, key: resource.children.pod.clone(), object: plan.pod };
    let rest = writes.iter().filter(|step| step.name() != "ConfigMap").cloned();
    let steps: Vec<_> = settings.chain(plan.trim).chain([create]).chain(rest).collect();
    pass.may(&task, &steps)?;
    pass.entry(resource).offered = true;
    Err(pass.act(&task, steps))
}
