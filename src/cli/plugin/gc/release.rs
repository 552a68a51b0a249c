//! Which services have to release their archives together before the disk gains anything, and how each can.

use std::cmp::Reverse;

use console::style;
use serde::Serialize;

use crate::{
    api::{Database, DesiredState, ListedService, Ownership},
    cli::{
        output::{paragraph, size},
        plugin::{
            holds::{before_deletion, delete_command, drop_command, held},
            survey::{Service, Site},
        },
        statuses::capacity_bytes,
    },
};

/// A position is not worth less than this part of what is held.
const LEAST_PART: i64 = 20;
/// Nor less than this, unless the whole disk is small.
const LEAST_BYTES: i64 = 1 << 30;

/// Services that hold nearly the same files.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Step {
    services: Vec<Holder>,
    /// When all of them, and those of the earlier steps, have released their archives.
    freed_bytes: i64,
    /// Drops them, and those of the earlier steps. `None` if one of these cannot be dropped.
    drop_command: Option<String>,
    /// Why there is no such command.
    drop_blocker: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Holder {
    name: String,
    /// The way that loses nothing.
    to_release: String,
}

/// The largest holders first. Services whose drop would free next to nothing are in no step.
pub fn steps(site: &Site, database: &Database) -> Vec<Step> {
    let mut holders: Vec<_> = database.status.services.iter().collect();
    holders.sort_by_key(|service| Reverse(held(service)));
    let holds: Vec<_> = holders.iter().map(|service| held(service)).collect();
    let capacity = capacity_bytes(database);

    let mut steps = Vec::new();
    let mut start = 0;
    for (end, freed_bytes) in cuts(&holds, capacity) {
        let holder = |service: &&ListedService| Holder {
            name: service.name.clone(),
            to_release: to_release(site, database, service),
        };
        let drop = drop_all(site, database, &holders[..end]);
        steps.push(Step {
            services: holders[start..end].iter().map(holder).collect(),
            freed_bytes,
            drop_command: drop.clone().ok(),
            drop_blocker: drop.err(),
        });
        start = end;
    }
    steps
}

/// How many of the largest holds have to go for each gain that is worth it, and what is then freed in all.
/// Every hold runs to the newest archive, so the largest that stays decides.
fn cuts(largest_first: &[i64], capacity: Option<i64>) -> Vec<(usize, i64)> {
    let total = largest_first.first().copied().unwrap_or(0);
    let floor = capacity.map_or(LEAST_BYTES, |capacity| LEAST_BYTES.min(capacity / LEAST_PART));
    let least = (total / LEAST_PART).max(floor).max(1);
    let mut cuts = Vec::new();
    let mut freed_before = 0;
    for gone in 1..=largest_first.len() {
        let freed = total.saturating_sub(largest_first.get(gone).copied().unwrap_or(0));
        if freed.saturating_sub(freed_before) >= least {
            cuts.push((gone, freed));
            freed_before = freed;
        }
    }
    cuts
}

fn to_release(site: &Site, database: &Database, service: &ListedService) -> String {
    let owner = site.owner(service);
    let first = match (database.spec.suspend, owner.is_some_and(|owner| owner.spec.suspend)) {
        (false, false) => "",
        (true, false) => "set the database's suspend to false, then ",
        (false, true) => "set its suspend to false, then ",
        (true, true) => "set suspend to false on the resource and on the database, then ",
    };
    let attached = service.server_status == "RUNNING";
    let spec = owner.map(|Service { spec, .. }| spec);
    match service.ownership {
        Ownership::LogicalStandby => "let the logical standby catch up".into(),
        _ if owner.is_some_and(|owner| owner.meta.deleting) => {
            format!("{first}let its deletion finish, apply it again, and let a client catch up")
        }
        _ if attached && spec.is_some_and(|spec| !spec.heartbeat) => {
            "make its client acknowledge; this needs a heartbeat if the tables rarely change".into()
        }
        _ if attached => "make its client acknowledge".into(),
        _ if spec.is_some_and(|spec| spec.state == DesiredState::Stopped) => {
            format!("{first}start it, and let a client catch up")
        }
        Ownership::Managed => format!("{first}let a client attach and catch up"),
        Ownership::Unmanaged => format!("{first}adopt it, and let a client catch up"),
        Ownership::Retained | Ownership::Deleted | Ownership::Orphaned => {
            format!("{first}apply its resource again, and let a client catch up")
        }
    }
}

/// One command line, since dropping only some of them would lose positions for nothing.
fn drop_all(site: &Site, database: &Database, services: &[&ListedService]) -> Result<String, String> {
    if database.spec.suspend {
        return Err("the database is suspended".into());
    }
    let mut commands = Vec::new();
    let mut to_drop = Vec::new();
    for service in services {
        match site.owner(service) {
            Some(owner) => {
                if let Some(step) = before_deletion(service, owner) {
                    return Err(format!("first {step}"));
                }
                if owner.meta.deleting {
                    return Err(format!("YStreamService {} is still being deleted", owner.meta.key()));
                }
                commands.push(delete_command(owner));
                if service.outlives_resource.is_some() {
                    to_drop.push(service.name.as_str());
                }
            }
            None => match &service.drop_blocker {
                Some(blocker) => return Err(blocker.clone()),
                None => to_drop.push(service.name.as_str()),
            },
        }
    }
    if !to_drop.is_empty() {
        commands.push(drop_command(&site.key, to_drop));
    }
    Ok(commands.join(" && "))
}

pub fn text(steps: &[Step]) -> String {
    let mut text = String::new();
    let mut names: Vec<&str> = Vec::new();
    for Step { services, freed_bytes, drop_command, drop_blocker } in steps {
        names.extend(services.iter().map(|holder| holder.name.as_str()));
        let title = style(format!("To free {}", size(*freed_bytes))).bold();
        let (who, loss) = match names[..] {
            [only] => (format!("{only} must release its archives"), "its position".into()),
            _ => (
                format!("all of {} must release their archives, because they hold the same files", names.join(", ")),
                format!("these {} positions", names.len()),
            ),
        };
        text += &format!("\n{}", paragraph(0, &format!("{title}, {who}:")));
        text.extend(services.iter().map(|holder| paragraph(2, &format!("{}: {}.", holder.name, holder.to_release))));
        if let Some(command) = drop_command {
            text += &format!("  Or, to lose {loss} permanently, run: {command}\n");
        }
        if let Some(blocker) = drop_blocker {
            text += &paragraph(2, &format!("A drop is not possible now: {blocker}."));
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    const MIB: i64 = 1 << 20;
    const GIB: i64 = 1 << 30;

    #[test]
    fn a_step_ends_only_where_it_frees_something_worth_a_position() {
        let nearly = 100 * GIB - 48 * MIB;
        for (holds, capacity, expected) in [
            (&[100 * GIB, 100 * GIB, nearly, 48 * MIB][..], None, &[(3, nearly)][..]),
            (&[8 * GIB, 3 * GIB, 3 * GIB, 0], None, &[(1, 5 * GIB), (3, 8 * GIB)]),
            (&[1000 * GIB, 990 * GIB], None, &[(2, 1000 * GIB)]),
            (&[48 * MIB], None, &[]),
            (&[48 * MIB], Some(50 * MIB), &[(1, 48 * MIB)]),
            (&[0, 0], Some(0), &[]),
            (&[], None, &[]),
        ] {
            assert_eq!(cuts(holds, capacity), expected, "{holds:?}");
        }
    }
}
