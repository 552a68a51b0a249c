//! What a change prepares for later. The planner has no step for it now, so no verdict would show it.

use std::collections::BTreeSet;

use super::{comparison::Comparison, outcome::Outcome};
use crate::{
    api::{
        ABANDON, ACCEPT_DATABASE_ID, ACKNOWLEDGE, Key, MOVE_TO, Meta, REFRESH, RESTART, RETRY, TAKEOVER, json::items,
    },
    plan::{predict::stored::Content, resource::Resource, text::few},
    yashan::call::Procedure,
};

const ANNOTATIONS: [&str; 8] = [ABANDON, ACCEPT_DATABASE_ID, ACKNOWLEDGE, MOVE_TO, REFRESH, RESTART, RETRY, TAKEOVER];

pub fn of_service(comparison: &Comparison, resource: &Resource) -> Vec<String> {
    let key = resource.key();
    let old = comparison.stored_resource(key);
    let mut lines = of_annotations(old.map(|old| &old.meta), &resource.meta);
    if holds_back_a_drop(&comparison.after, key) && !holds_back_a_drop(&comparison.before, key) {
        lines.push("WARNING: once suspend is removed, its service is dropped, and loses its position".into());
    }
    if resource.meta.deleting {
        return lines;
    }
    lines.extend(stricter_limits(comparison, key));
    lines.extend(old.and_then(|old| lost_volumes(old, resource)));
    for (part, is_optional) in resource.followed() {
        if !is_optional && comparison.change.surroundings.content(&part) == Content::Missing {
            lines.push(format!("WARNING: the files no longer have {part}, so its next pod cannot start"));
        }
    }
    lines
}

/// For those of our annotations that are new.
pub fn of_annotations(old: Option<&Meta>, new: &Meta) -> Vec<String> {
    let mut lines = Vec::new();
    for (name, value) in &new.annotations {
        if !name.starts_with("ystream.dev/") || old.is_some_and(|old| old.annotations.get(name) == Some(value)) {
            continue;
        }
        if !ANNOTATIONS.contains(&name.as_str()) {
            lines.push(format!("WARNING: there is no annotation {name}, so it has no effect"));
        } else if name == ABANDON && value == "true" {
            lines.push(format!("with {ABANDON}, its deletion leaves services behind, which hold archives"));
        }
    }
    lines
}

fn holds_back_a_drop(outcome: &Outcome, key: &Key) -> bool {
    outcome.held_back.get(key).is_some_and(|held| held.course.has_call(Procedure::Drop))
}

/// A limit with `action: Drop` that is new, or lower than before.
fn stricter_limits(comparison: &Comparison, key: &Key) -> Vec<String> {
    let mut lines = Vec::new();
    for (name, service) in comparison.after.services.iter().filter(|(_, it)| it.owner.as_ref() == Some(key)) {
        let before = comparison.before.services.get(name).map(|service| service.limits).unwrap_or_default();
        if let Some(size) = service.limits.size.filter(|size| before.size.is_none_or(|old| *size < old)) {
            lines.push(format!("from now on, {name} is dropped if it holds more than {size} of archives"));
        }
        if let Some(time) = service.limits.idle.filter(|time| before.idle.is_none_or(|old| *time < old)) {
            lines.push(format!("from now on, {name} is dropped if it is idle for {time}"));
        }
    }
    lines
}

fn lost_volumes(old: &Resource, new: &Resource) -> Option<String> {
    let claims = |resource: &Resource| -> Option<BTreeSet<String>> {
        let template = resource.spec.capture.as_ref()?.template.value();
        let volumes = items(&template["spec"]["volumes"]).iter();
        Some(volumes.filter_map(|it| it["persistentVolumeClaim"]["claimName"].as_str().map(String::from)).collect())
    };
    let lost = &claims(old)? - &claims(new)?;
    (!lost.is_empty()).then(|| {
        format!(
            "WARNING: its pod no longer gets PersistentVolumeClaim {}. A client that keeps its offset there starts \
             without it",
            few(lost, ", ")
        )
    })
}
