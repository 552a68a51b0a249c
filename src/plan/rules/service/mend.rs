//! The metadata and the trimmed Secret of a capture pod that may stay.
//! It is a job of its own, since the stream does not wait for it.

use super::{case::Case, template};
use crate::plan::{
    rules::decision::{Decision, Task},
    state::Checking,
    step::Subject,
};

pub fn decide(case: Case) -> Option<Decision> {
    let Case { facts, resource, .. } = case;
    if !facts.children.needs_mending(resource) || case.is_left_alone() {
        return None;
    }
    let pod = facts.children.pod(resource.key())?;
    let row = case.own_service()?.row;
    let pin = template::pin(case, facts.runner(row)?, row.start_scn).continue_value()?;
    let plan = template::pod_plan(case, &pin).continue_value()?.filter(|plan| plan.change(pod).is_none())?;
    let mut steps = Vec::new();
    if !pod.owned || facts.children.copy_is_broken(resource) {
        steps.extend(plan.trim());
    }
    steps.push(plan.mend(pod));
    let id = &resource.meta.id;
    Some(Task::new(facts, Subject::Pod(id.uid.clone()), Some(id), Checking::MendingPod).act(steps))
}
