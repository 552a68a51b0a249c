//! Which instance a service is started on.

use std::collections::BTreeSet;

use super::{
    maintenance,
    pass::Pass,
    resource::Resource,
    state::{Gate, Reason},
    text::few,
    topology::Node,
};
use crate::{
    api::{DesiredState, Placement, PlacementRole, Span},
    yashan::view::{Archive, Row},
};

/// Whether a service that runs here may stay. Lag and load are reasons to choose, never to move.
pub fn fits(placement: &Placement, node: Node) -> bool {
    match (&placement.instance, placement.role.unwrap_or_default()) {
        (Some(instance), _) => instance == node.name,
        (None, PlacementRole::Primary) => node.is_primary(),
        (None, PlacementRole::Standby) => !node.is_primary(),
        (None, PlacementRole::PreferStandby) => true,
    }
}

pub fn describe(placement: &Placement) -> String {
    match &placement.instance {
        Some(instance) => format!("placement.instance is {instance}"),
        None => format!("placement.role is {:?}", placement.role.unwrap_or_default()),
    }
}

/// `row` is the service, unless it is yet to be created.
pub fn choose<'w>(pass: &Pass<'w>, resource: &Resource, row: Option<&Row>) -> Gate<Node<'w>> {
    maintenance::steady(pass)?;
    let placement = &resource.spec.placement;
    if let Some(instance) = placement.instance.as_ref().filter(|name| pass.spec.instance(name).is_none()) {
        let listed = few(pass.spec.instances.iter().map(|it| &it.name), ", ");
        return Err(Reason::InvalidSpec
            .stalled(format!("placement.instance is {instance}, but the database's instances are {listed}")));
    }
    let (mut eligible, mut objections, mut held) = (Vec::new(), Vec::new(), false);
    for name in pass
        .spec
        .instances
        .iter()
        .map(|it| it.name.as_str())
        .filter(|name| placement.instance.as_ref().is_none_or(|it| it == name))
    {
        let node = pass.topology.node(name);
        objections.push(match (node, maintenance::holder(pass, name)) {
            (Some(node), _) if !fits(placement, node) => {
                format!("{name} is {}", if node.is_primary() { "primary" } else { "a standby" })
            }
            (_, Some(holder)) => {
                held = true;
                format!("{name} is held by YStreamMaintenance {}", holder.meta.key())
            }
            (None, _) => pass.topology.absence(name),
            (Some(node), _) if node.cut_off() => format!("{name} is cut off from its primary"),
            (Some(node), _) if node.view.lag.map(Span) > Some(placement.max_lag) => {
                format!("{name} is further behind than placement.maxLag ({})", placement.max_lag)
            }
            (Some(node), _) => {
                eligible.push(node);
                continue;
            }
        });
    }
    let previous = pass.own_entry(resource).and_then(|entry| entry.start.as_ref()).map(|start| start.instance.as_str());
    let lacks = |node: Node| row.is_some_and(|row| Some(node.name) != previous && lacks_archives(pass, node, row));
    let best = eligible
        .into_iter()
        .min_by_key(|node| (lacks(*node), node.is_primary(), Some(node.name) != previous, load(pass, resource, *node)));
    match best {
        Some(node) if lacks(node) => Err(Reason::ArchivesMissing.stalled(format!(
            "{}, but {} no longer has archive logs that the service needs; let the client catch up where the logs \
             are, or restore them there",
            describe(placement),
            node.name
        ))),
        Some(node) => Ok(node),
        None => {
            let reason = if held { Reason::Maintenance } else { Reason::NoEligibleInstance };
            Err(reason.waiting(format!("{}, and {}", describe(placement), few(objections, ". "))))
        }
    }
}

/// How many other services run on an instance, or are about to.
fn load(pass: &Pass, resource: &Resource, node: Node) -> usize {
    let ours = pass.ledger.services.iter().filter(|(name, entry)| {
        **name != resource.name
            && entry.end.is_none()
            && pass.declarer(name).map_or_else(
                || node.view.service(name).is_some_and(Row::started),
                |owner| owner.spec.state == DesiredState::Running,
            )
            && entry.start.as_ref().is_some_and(|start| start.instance == node.name)
    });
    let others =
        node.view.rows().filter(|row| pass.ledger.entry_of(row).is_none() && pass.locate(row) == Some(node.name));
    ours.count() + others.count()
}

/// Whether another instance has an archive that the service needs, and this one has lost it.
/// Not every instance may hold archives for a service.
pub fn lacks_archives(pass: &Pass, node: Node, row: &Row) -> bool {
    let Ok(own) = &node.view.archives else { return false };
    let kept: BTreeSet<_> = own.iter().filter(|file| !file.deleted).map(|file| (file.thread, file.sequence)).collect();
    // The newest file of a thread may still be in this instance's online redo.
    let newer = |list: &[Archive], file: &Archive| {
        list.iter().rev().any(|it| it.thread == file.thread && it.sequence > file.sequence)
    };
    let deleted = |file: &Archive| own.iter().any(|it| (it.thread, it.sequence) == (file.thread, file.sequence));
    pass.topology.nodes.iter().filter_map(|other| other.view.archives.as_ref().ok()).any(|theirs| {
        let mut missing = theirs.iter().filter(|file| {
            !file.deleted && file.last_scn > row.restart_scn && !kept.contains(&(file.thread, file.sequence))
        });
        missing.any(|file| deleted(file) || newer(own, file))
    })
}
