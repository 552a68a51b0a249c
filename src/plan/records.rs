//! Keeps the ledger in step with what was observed, before and after the decisions.

use super::{
    Save,
    ledger::Failover,
    memory::SETTLE,
    pass::{Pass, Task, finalizer},
    state::{Reason, State},
    step::{Step, Subject},
    text::few,
    topology::Node,
};
use crate::{
    api::{DeletionPolicy, Key, Operation, RETRY},
    yashan::{
        call::Call,
        names::{Scn, ServerName},
        view::{Role, Row},
    },
};

/// How many services that are gone, with their resources, stay on record.
const TOMBSTONES: usize = 64;

pub fn update(pass: &mut Pass) {
    pass.ledger.rejections.clone_from(&pass.world.rejections);
    if pass.restored().is_none() {
        policies(pass);
        if let Ok(primary) = pass.topology.primary {
            notice_failover(pass, primary);
            services(pass, primary);
            pass.ledger.database_id.clone_from(&primary.view.database_id);
            pass.ledger.reset = primary.view.reset;
            pass.ledger.instances =
                pass.topology.known.iter().map(|(name, known)| ((*name).into(), known.clone())).collect();
        }
    }
    if let Some(database) = &pass.world.database {
        let retry = database.meta.annotation(RETRY).map(Into::into);
        if pass.ledger.retry != retry && pass.topology.primary.is_err() {
            pass.ledger.reset = 0;
        }
        pass.ledger.retry = retry;
    }
    let away = pass.spec.instances.iter().filter(|it| pass.topology.node(&it.name).is_none_or(Node::cut_off));
    pass.memory.away =
        away.map(|it| (it.name.clone(), pass.memory.away.get(&it.name).copied().unwrap_or(pass.now))).collect();
}

fn policies(pass: &mut Pass) {
    for resource in &pass.world.resources {
        if pass.own_entry(resource).is_none() {
            continue;
        }
        // A namespace that was taken off the list can have nothing dropped, however its resource goes.
        let barred = pass.world.database.is_some() && !pass.allows(resource);
        let entry = pass.entry(resource);
        entry.retain = barred || resource.spec.deletion_policy == DeletionPolicy::Retain;
        let retry = resource.meta.annotation(RETRY);
        if retry.is_some() && entry.retry.as_deref() != retry {
            (entry.invalid_start, entry.tolerated, entry.failover, entry.bad_starts) = (None, None, None, 0);
            entry.retry = retry.map(Into::into);
            pass.track(&Subject::Service(resource.name.clone())).succeeded.clear();
        }
    }
}

fn services(pass: &mut Pass, primary: Node) {
    for row in primary.view.rows() {
        let subject = Subject::Service(row.name.clone());
        if pass.idle(&subject).is_err() {
            continue;
        }
        let track = pass.track(&subject);
        // Over a longer while, somebody may have put another in its place.
        let created = matches!(track.succeeded[..], [Step::Call { call: Call::Create { .. }, .. }])
            && primary.view.at < track.changed_at + SETTLE;
        let forced = matches!(track.succeeded[..], [Step::Call { call: Call::Stop { force: true }, .. }]);
        let settled = track.unsettled_until <= primary.view.at;
        let usage = pass.usage(row);
        usage.forced = row.started() && (usage.forced || forced);
        usage.forcing.take_if(|_| !row.started());
        let Some(entry) = pass.ledger.services.get_mut(&row.name) else { continue };
        // With the answer to CREATE lost, the start SCN is the only mark of our own on a service.
        if entry.identity.is_none() && !row.internal && (created || entry.asked.contains(&row.start_scn)) {
            (entry.identity, entry.asked) = (Some(row.identity.clone()), Vec::new());
        }
        // The DROP did not happen, or a failover undid it. Whoever wanted it decides again.
        if entry.describes(row) && settled {
            entry.end = None;
        }
    }
    pass.ledger
        .usage
        .retain(|name, usage| primary.view.service(name).is_some_and(|row| row.identity == usage.identity));

    let gone = |name: &ServerName| primary.view.service(name).and_then(|row| pass.ledger.entry_of(row)).is_none();
    let tombstones = pass.ledger.services.iter().filter(|(name, _)| gone(name) && !pass.declared(name));
    let mut tombstones: Vec<_> =
        tombstones.map(|(name, entry)| (entry.end.as_ref().map(|end| end.at), name.clone())).collect();
    tombstones.sort();
    for (_, name) in &tombstones[..tombstones.len().saturating_sub(TOMBSTONES)] {
        pass.ledger.services.remove(name);
    }
}

/// The reset number may grow at a switchover too, but then the old primary goes on as a standby.
fn notice_failover(pass: &mut Pass, primary: Node) {
    let ledger = &pass.ledger;
    if ledger.database_id != primary.view.database_id || primary.view.reset <= ledger.reset {
        return;
    }
    let demoted = pass.topology.seen.iter().any(|node| {
        let known = ledger.instances.get(node.name);
        !node.is_primary()
            && known.is_some_and(|known| known.role == Role::Primary && known.startup == node.view.startup)
    });
    let issued = pass.world.maintenances.iter().any(|it| {
        it.spec.operation == Operation::Switchover
            && pass
                .memory
                .tracks
                .get(&Subject::Object(it.meta.id.uid.clone()))
                .is_some_and(|track| matches!(track.succeeded[..], [Step::Switchover { .. }]))
            && ledger.maintenances.contains_key(&it.meta.id.uid)
    });
    if demoted || issued {
        return;
    }
    let was_cut_off = pass.memory.cut_off.contains(primary.name);
    for row in primary.view.rows() {
        // One that we had dropped may be back, with a stored status that is no longer true.
        if row.started() && pass.ledger.services.get(&row.name).is_some_and(|entry| !entry.describes(row)) {
            pass.usage(row).forcing = Some(primary.view.startup.clone());
        }
        let before = pass.ledger.usage_of(row).and_then(|usage| Scn::of_position(&usage.position));
        let lost = was_cut_off || before > Scn::of_position(&row.applied);
        if let Some(entry) =
            pass.ledger.services.get_mut(&row.name).filter(|entry| entry.describes(row) && entry.offered)
        {
            entry.failover = Some(Failover { at: pass.now, lost });
        }
    }
}

impl Pass<'_> {
    /// The resource whose pod may be consuming a service. A resource that took the name of the
    /// service's last owner, for another service, has the same pod name; the pod says whose it is.
    pub fn consumer(&self, row: &Row) -> Option<Key> {
        let owner = &self.ledger.entry_of(row)?.owner;
        let reused = self.world.resources.iter().any(|it| it.key() == owner && it.name != row.name);
        (!reused || self.pod(owner).is_some_and(|pod| pod.service == row.name.0)).then(|| owner.clone())
    }
}

/// What a deleted YashanDatabase still waits for.
pub fn remaining(pass: &Pass) -> Option<State> {
    let resources = pass.world.resources.iter().filter(|it| pass.allows(it) || pass.own_entry(it).is_some());
    let names: Vec<_> = resources.map(|resource| resource.key()).collect();
    (!names.is_empty()).then(|| {
        Reason::ServicesRemain.stalled(format!(
            "the deletion waits for the YStreamServices that refer to this database; delete them: {}",
            few(names, ", ")
        ))
    })
}

/// Decides what becomes of the ledger's ConfigMap, and of the database's finalizer.
pub fn close(pass: &mut Pass) -> Save {
    let world = pass.world;
    if pass.topology.primary.is_ok() {
        pass.memory.cut_off =
            pass.topology.nodes.iter().filter(|node| node.cut_off()).map(|node| node.name.into()).collect();
    }
    let database = world.database.as_ref().map(|database| &database.meta);
    let in_use = remaining(pass).is_some() || world.busy.iter().any(|subject| matches!(subject, Subject::Service(_)));
    let leaving = database.is_none_or(|meta| meta.deleting) && !in_use;
    if let Some(meta) = database {
        pass.act(&Task::on(meta, Reason::Deleting, "updating the finalizer"), finalizer(meta, !leaving));
    }
    let nothing_to_record = world.resources.is_empty() && world.maintenances.is_empty() && world.rejections.is_none();
    let stored = match &world.ledger {
        Err(_) => return Save::Nothing,
        Ok(None) if database.is_none_or(|meta| meta.deleting) => return Save::Nothing,
        // Until the finalizer is on, the database could go unseen and leave an empty ledger behind.
        Ok(None) if database.is_some_and(|meta| !meta.has_finalizer()) && nothing_to_record => return Save::Nothing,
        Ok(stored) => stored.as_ref(),
    };
    if leaving {
        let alive = pass.ledger.services.iter().any(|(name, entry)| {
            pass.ledger.usage.get(name).is_some_and(|usage| Some(&usage.identity) == entry.identity.as_ref())
        });
        // A ledger that is found alone may be the first part of a restore, and is what makes that safe.
        return match alive || database.is_none() {
            false => Save::Delete,
            true if world.ledger_protected => Save::Release,
            true => Save::Nothing,
        };
    }
    let due = pass.now >= pass.memory.ledger_saved_at + world.intervals.figures;
    let changed = stored.is_none_or(|stored| !pass.ledger.same_at_rest(stored) || (due && pass.ledger != *stored));
    if changed || (!world.ledger_protected && database.is_some_and(|meta| !meta.deleting)) {
        pass.memory.ledger_saved_at = pass.now;
        return Save::Write;
    }
    Save::Nothing
}
