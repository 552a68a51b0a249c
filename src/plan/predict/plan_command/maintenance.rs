//! The effect of a new YStreamMaintenance.

use super::{
    comparison::Comparison,
    effect::{Effect, Verdict},
};
use crate::{
    api::{Kind, Maintenance, Operation},
    plan::{predict::dry_run, text::few},
    yashan::names::ServerName,
};

pub fn effect(comparison: &Comparison, maintenance: &Maintenance) -> Effect {
    let key = maintenance.meta.key();
    if maintenance.spec.operation != Operation::Drop {
        return by_dry_run(comparison, maintenance);
    }
    if let Some(ready) = comparison.after.maintenances.get(key)
        && ready.status != "True"
    {
        return Effect::new(Kind::Maintenance, key, Verdict::Refused, [ready.message.clone()]);
    }
    let losses = maintenance.spec.services.iter().filter_map(|name| comparison.loss(&ServerName(name.clone())));
    Effect::new(Kind::Maintenance, key, Verdict::LosesPosition, losses)
}

fn by_dry_run(comparison: &Comparison, maintenance: &Maintenance) -> Effect {
    let dry_run = dry_run::of_maintenance(comparison.stored, maintenance);
    let verdict = if dry_run.obstacles.is_empty() { Verdict::New } else { Verdict::Refused };
    let stops = verdict == Verdict::New && !dry_run.paused.is_empty();
    let mut lines: Vec<_> = dry_run.obstacles.iter().map(|obstacle| format!("blocked by: {obstacle}")).collect();
    if !dry_run.paused.is_empty() {
        lines.push(format!("these streams pause: {}", few(dry_run.paused, ", ")));
    }
    Effect { stops, ..Effect::new(Kind::Maintenance, maintenance.meta.key(), verdict, lines) }
}
