//! What is checked before a maintenance stops anything.

use super::{advance, holds, phase};
use crate::{
    api::{FINISHED, Maintenance, Operation, Phase, Placement, PlacementRole},
    plan::{
        pass::{Pass, Task},
        placement,
        state::{Gate, Reason},
        step::Step,
        text::few,
        topology::Node,
    },
    yashan::view::Role,
};

/// Gives the maintenance its first phase, or says what it waits for.
pub fn plan<'w>(pass: &mut Pass<'w>, maintenance: &'w Maintenance) -> Gate {
    let spec = &maintenance.spec;
    // A backup taken before the annotation was written still has the status.
    if let Some(over @ (Phase::Completed | Phase::Failed)) = maintenance.status.phase {
        let reason = if over == Phase::Failed { Reason::Withdrawn } else { Reason::Completed };
        advance(pass, maintenance, over, reason, "it ended earlier, and does not run again");
        return Ok(());
    }
    pass.may_change()?;
    if let Some(unknown) = spec.promote.iter().chain(&spec.instances).find(|name| pass.spec.instance(name).is_none()) {
        let listed = few(pass.spec.instances.iter().map(|it| &it.name), ", ");
        return fail(
            pass,
            maintenance,
            Reason::InvalidSpec,
            format!("there is no instance {unknown}; the database's are {listed}"),
        );
    }
    if let Some(promote) = &spec.promote {
        queue(pass, maintenance)?;
        if pass.topology.primary.is_ok() && pass.topology.node(promote).is_some_and(Node::is_primary) {
            advance(
                pass,
                maintenance,
                Phase::Completed,
                Reason::Completed,
                format!("{promote} is already primary; nothing was stopped"),
            );
            return Ok(());
        }
        if spec.operation == Operation::Switchover && spec.execute {
            pass.topology.primary.clone()?;
            if let Err((reason, why)) = check_standby(pass, promote) {
                return fail(pass, maintenance, reason, why);
            }
            if let Some(why) = try_login(pass, maintenance, promote)? {
                return fail(pass, maintenance, Reason::CredentialsRejected, why);
            }
        }
    }
    advance(pass, maintenance, Phase::Draining, Reason::Draining, "stopping the services");
    let primaries = pass.topology.known.iter().filter(|(_, known)| known.role == Role::Primary);
    let primaries: Vec<_> = primaries.map(|(name, _)| (*name).to_owned()).collect();
    // An old primary that is out of sight is still on record as one; but so is a member of the primary's cluster.
    let topology = &pass.topology;
    let current = |name: &String| match &topology.primary {
        Ok(primary) => topology.node(name).is_some() || topology.in_cluster_of(*primary, name),
        Err(_) => true,
    };
    let primaries = primaries.into_iter().filter(current).filter(|name| Some(name) != spec.promote.as_ref()).collect();
    if let Some(progress) = pass.ledger.maintenances.get_mut(&maintenance.meta.id.uid) {
        (progress.holds, progress.primaries) = (true, primaries);
    }
    Ok(())
}

fn fail(pass: &mut Pass, maintenance: &Maintenance, reason: Reason, why: String) -> Gate {
    advance(
        pass,
        maintenance,
        Phase::Failed,
        reason,
        format!("{why}. Nothing was stopped; delete this maintenance and make another"),
    );
    Ok(())
}

/// Role changes go one at a time, the oldest first.
fn queue(pass: &Pass, maintenance: &Maintenance) -> Gate {
    let ahead = pass.world.maintenances.iter().find(|other| {
        let open = match phase(pass, other) {
            Some(phase) => holds(pass, other) || (phase == Phase::Resuming && !other.meta.deleting),
            None => {
                other.meta.seniority() < maintenance.meta.seniority()
                    && !other.meta.deleting
                    && other.meta.annotation(FINISHED).is_none()
            }
        };
        // A switchover that has not begun waits for a primary, which only the failover can bring.
        let yields = phase(pass, other).is_none()
            && (other.spec.operation, maintenance.spec.operation) == (Operation::Switchover, Operation::Failover);
        other.spec.operation != Operation::Shutdown && open && !yields
    });
    match ahead {
        Some(other) => Err(Reason::Queued
            .waiting(format!("waiting for YStreamMaintenance {} to end, or to be deleted", other.meta.key().name))),
        None => super::steady(pass),
    }
}

/// The instance that takes the switchover statement: on a cluster, the master among `promote`'s peers.
pub fn executor<'w>(pass: &Pass<'w>, promote: &str) -> Option<Node<'w>> {
    let node = pass.topology.node(promote)?;
    let peers = pass.topology.nodes.iter().filter(|peer| pass.topology.in_cluster_of(node, peer.name));
    if !node.view.settings.cluster || node.view.master {
        Some(node)
    } else {
        peers.copied().find(|peer| peer.view.master)
    }
}

/// Passes if `promote` can be switched over to, and can then run the services.
pub fn check_standby(pass: &Pass, promote: &str) -> Result<(), (Reason, String)> {
    let unfit = |why: String| Err((Reason::StandbyNotReady, why));
    let Some(node) = pass.topology.node(promote) else { return unfit(pass.topology.absence(promote)) };
    if node.cut_off() {
        return unfit(format!("{promote} is cut off from its primary; repair the link"));
    }
    if executor(pass, promote).is_none() {
        return unfit(format!(
            "the master instance of {promote}'s cluster is not in sight; list it in the YashanDatabase"
        ));
    }
    let shutting = |it: &&std::sync::Arc<Maintenance>| {
        holds(pass, it)
            && it.spec.operation == Operation::Shutdown
            && (it.spec.instances.is_empty() || it.spec.instances.iter().any(|name| name == promote))
    };
    if let Some(other) = pass.world.maintenances.iter().find(shutting) {
        return unfit(format!("{promote} is held by YStreamMaintenance {}", other.meta.key().name));
    }
    let rows = pass.topology.primary.iter().flat_map(|primary| primary.view.rows());
    // Any other placement can stay with the archives, or go to them.
    let follows = |Placement { instance, role, .. }: &Placement| {
        instance.is_none() && role.unwrap_or_default() == PlacementRole::Primary
    };
    let stranded: Vec<_> = rows
        .filter(|row| pass.owner(row).is_some_and(|owner| follows(&owner.spec.placement)))
        .filter(|row| placement::lacks_archives(pass, node, row))
        .map(|row| &row.name)
        .collect();
    if stranded.is_empty() {
        return Ok(());
    }
    let why = format!(
        "{promote} no longer has archive logs that are needed by {}; let the clients catch up first",
        few(stranded, ", ")
    );
    Err((Reason::ArchivesMissing, why))
}

/// Passes once the maintenance's own credentials have been tried, with what was wrong with them.
fn try_login(pass: &mut Pass, maintenance: &Maintenance, promote: &str) -> Gate<Option<String>> {
    let Some(secret) = &maintenance.spec.credentials_secret else { return Ok(None) };
    let secret = maintenance.meta.key().sibling(&secret.name);
    if let Some(Err(problem)) = pass.world.secrets.get(&secret) {
        return Err(Reason::CredentialsMissing.stalled(format!("credentialsSecret: {problem}")));
    }
    let task = Task::on(&maintenance.meta, Reason::Checking, format!("trying the login from Secret {secret}"));
    pass.idle(&task.subject)?;
    let track = pass.track(&task.subject);
    // One try only, since each failure counts toward locking the account.
    if let Some(failure) = &track.failure {
        return Ok(Some(format!("the login from Secret {secret} failed: {}", failure.fault)));
    }
    if track.succeeded.is_empty() {
        return Err(pass.act(&task, [Step::TryLogin { instance: promote.into(), secret }]));
    }
    Ok(None)
}
