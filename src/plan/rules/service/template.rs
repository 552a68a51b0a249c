//! What a capture pod is made from, and whether it may be made.

use std::ops::ControlFlow::{Break, Continue};

use k8s_openapi::jiff::SignedDuration;

use super::{case::Case, terms};
use crate::{
    api::{Key, Ref},
    plan::{
        children::{Pin, PodPlan},
        facts::{Facts, Instance},
        include_list,
        rules::decision::{Rule, Task, report, require, unless},
        state::{Checking, PodObstacle, Reserved, Reserver, RunObstacle, SpecObstacle, Work},
        step::{Step, Subject},
    },
    yashan::{filter::Filter, names::Scn},
};

/// How long a dry run vouches for a template.
const CHECK_LIFE: SignedDuration = SignedDuration::from_secs(30);

static NO_FILTER: Filter = Filter { include: Vec::new(), exclude: Vec::new(), ignores_case: false };

pub fn pin<'a>(case: Case<'a>, at: Instance<'a>, start_scn: Scn) -> Rule<Pin<'a>> {
    let Case { facts, resource, .. } = case;
    let Some(instance) = facts.spec.instance(at.name) else {
        return report(RunObstacle::InstanceAbsent(facts.topology.absence(at.name)).of(resource));
    };
    let incarnation = case.claim().map_or(resource.spec.incarnation, |claim| claim.incarnation);
    let filter = case.claim().map_or(&NO_FILTER, |claim| &claim.filter);
    let list_by_file = resource.spec.has_preset() && has_long_list(case, filter);
    let database_name = &at.view.database_name;
    Continue(Pin { resource, instance, database_name, incarnation, start_scn, filter, list_by_file })
}

/// The service's own list counts, since an edit may be held back.
fn has_long_list(case: Case, filter: &Filter) -> bool {
    let bytes = match case.own_service().and_then(|service| service.row.config.as_ref()) {
        Some(config) => include_list::bytes(&config.scope, filter),
        None => case.accepted_spec().map_or(0, |wanted| wanted.list_bytes),
    };
    include_list::needs_file(bytes)
}

/// Goes on with a value, or reports the fault in the template that keeps it from being made.
pub fn valid<T>(case: Case, result: Result<T, String>) -> Rule<T> {
    require(result.map_err(|why| SpecObstacle::Invalid(why).of(case.resource)))
}

/// Met once the Secrets and ConfigMaps of the resource's pod have been read. To get here is what has them read.
pub fn sources_are_read(Case { facts, resource, .. }: Case) -> Rule {
    unless(facts.children.unread.contains(resource.key()).then_some(Checking::Sources))
}

/// Met with `None` if the resource has no capture pod.
pub fn pod_plan<'a>(case: Case<'a>, pin: &'a Pin) -> Rule<Option<PodPlan<'a>>> {
    let Case { facts, resource, .. } = case;
    let (Some(capture), Some(source)) = (&resource.spec.capture, resource.capture_secret()) else {
        return Continue(None);
    };
    sources_are_read(case)?;
    let secret = match facts.children.secrets.get(&source) {
        Some(Ok(secret)) => secret,
        Some(Err(problem)) => return report(PodObstacle::SecretUnusable { problem: problem.clone() }.of(resource)),
        None => return report(PodObstacle::SecretUnread(source.secret).of(resource)),
    };
    let plan = valid(case, PodPlan::new(pin, capture, secret, facts.children.followed))?;
    keeps_secrets(case, &plan)?;
    unless(terms::unnamed_client(case))?;
    unless(terms::other_user(case))?;
    Continue(Some(plan))
}

/// Met unless the pod would get a Secret that a database or a maintenance names.
fn keeps_secrets(case: Case, plan: &PodPlan) -> Rule {
    let Case { facts, resource, .. } = case;
    for secret in resource.pod_secrets() {
        let by = match (named_here(facts, &secret), facts.children.reserved.get(&secret)) {
            (Some(object), _) => Reserver::Here(object.clone()),
            (None, Some(Some(object))) => Reserver::Elsewhere(object.clone()),
            (None, Some(None)) => return report(PodObstacle::SecretUnread(secret).of(resource)),
            (None, None) => continue,
        };
        let reserved = Reserved { secret: secret.name, by };
        // A pod that was made before the Secret was named would go on getting each new password.
        if facts.children.pod(resource.key()).is_some_and(|pod| plan.made(pod)) {
            case.pod_down(Work::ProtectingSecret(reserved.clone()))?;
        }
        return report(PodObstacle::SecretReserved(reserved).of(resource));
    }
    Continue(())
}

/// This database, or the maintenance of it, that logs in with a Secret.
fn named_here<'w>(facts: &Facts<'w>, secret: &Key) -> Option<&'w Ref> {
    if let Some(database) = facts.database.object
        && database.meta.key().sibling(&database.spec.credentials_secret.name) == *secret
    {
        return Some(&database.meta.id);
    }
    let naming = facts.maintenances.iter().find(|maintenance| {
        let login = maintenance.spec.credentials_secret.as_ref();
        login.is_some_and(|login| maintenance.meta.key().sibling(&login.name) == *secret)
    });
    naming.map(|maintenance| &maintenance.meta.id)
}

/// Met if the API server would take the pod on that instance. It comes before a working pod is
/// given up, and before a service is created that nothing could consume.
pub fn check(case: Case, subject: Subject, instance: Instance) -> Rule {
    let Case { facts, resource, .. } = case;
    let pin = pin(case, instance, instance.view.scn)?;
    let Some(plan) = pod_plan(case, &pin)? else { return Continue(()) };
    let last = facts.track(&subject).and_then(|track| track.dry_run.as_ref());
    if last.is_some_and(|last| last.template == plan.template && facts.now < last.at + CHECK_LIFE) {
        return Continue(());
    }
    let pod = valid(case, plan.render())?;
    let step = Step::CheckPod { key: resource.children.pod.clone(), pod, template: plan.template };
    Break(Task::new(facts, subject, Some(&resource.meta.id), Checking::PodTemplate).act([step]))
}
