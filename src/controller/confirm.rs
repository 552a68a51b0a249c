//! The last checks before a STOP, a DROP or a change of owner. They go past the watches, which may lag.

use std::{collections::BTreeSet, sync::Arc};

use crate::{
    api::{Key, Kind, Meta},
    plan::{
        children::Pod,
        contest::Contest,
        ledger::{Intended, Ledger, Life},
        names::Names,
        resource::Resource,
        step::{Check, Fault, Subject},
    },
    yashan::{names::ServerName, view::Identity},
};

/// What the API server has now.
pub trait Fresh {
    async fn meta(&self, kind: Kind, key: &Key) -> Result<Option<Meta>, Fault>;
    /// Only one that a YStreamService owns.
    async fn pod(&self, key: &Key) -> Result<Option<Pod>, Fault>;
    async fn resource(&self, key: &Key) -> Result<Option<Resource>, Fault>;
    /// Those of any database in these namespaces, or in all, as far as they can be read.
    async fn resources(&self, namespaces: Option<&BTreeSet<String>>) -> Result<Vec<Arc<Resource>>, Fault>;
    async fn ledger(&self, database: &Key) -> Result<Option<Ledger>, Fault>;
}

/// Fails if things are no longer as the plan saw them.
pub async fn confirm(fresh: &impl Fresh, database: &Key, check: &Check) -> Result<(), Fault> {
    match check {
        Check::NoPod { owner, overdue } => no_pod(fresh, owner, overdue.as_deref()).await,
        Check::NoConsumer { key, service } => no_consumer(fresh, key, service).await,
        Check::Resource { key, names, expected } => {
            let found = declaration(fresh, key, database, names).await?;
            match (found, expected) {
                (None, None) => Ok(()),
                (Some(found), Some(expected)) if found.asks_the_same(expected) => Ok(()),
                _ => Err(changed(Kind::Service, key)),
            }
        }
        Check::Unchanged(expected) => match fresh.meta(expected.id.kind, expected.key()).await? {
            Some(found) if found.asks_the_same(expected) => Ok(()),
            _ => Err(changed(expected.id.kind, expected.key())),
        },
        Check::Contenders { contest, known } => no_other_contender(fresh, database, contest, known).await,
        Check::Ledger { database_uid, service, identity, owner } => {
            let agrees = fresh.ledger(database).await?.is_some_and(|ledger| {
                ledger.database_uid == *database_uid
                    && intends_drop(&ledger, service)
                    && owner_of(&ledger, service, identity) == owner.as_ref()
            });
            if !agrees {
                return Err(Fault::Outdated(format!("the ledger has changed for {service}")));
            }
            Ok(())
        }
    }
}

fn changed(kind: Kind, key: &Key) -> Fault {
    Fault::Outdated(format!("{kind} {key} has changed"))
}

async fn no_other_contender(
    fresh: &impl Fresh,
    database: &Key,
    contest: &Contest,
    known: &[Meta],
) -> Result<(), Fault> {
    for resource in fresh.resources(contest.namespaces.as_ref()).await? {
        let contends = resource.database == *database && contest.has(&resource);
        if contends && !known.iter().any(|known| known.asks_the_same(&resource.meta)) {
            return Err(changed(Kind::Service, resource.key()));
        }
    }
    Ok(())
}

/// `overdue` is the UID of a pod that is past its grace period, and so does not count.
async fn no_pod(fresh: &impl Fresh, owner: &Key, overdue: Option<&str>) -> Result<(), Fault> {
    let key = Names::pod(owner);
    let Some(pod) = fresh.pod(&key).await? else { return Ok(()) };
    if !pod.is_of(owner) || overdue == Some(&pod.id.uid) {
        return Ok(());
    }
    Err(Fault::Outdated(format!(
        "pod {key} still exists; if it lacks the label ystream.dev/managed=true, add that label or delete it"
    )))
}

async fn no_consumer(fresh: &impl Fresh, key: &Key, service: &ServerName) -> Result<(), Fault> {
    if fresh.pod(key).await?.is_some_and(|pod| pod.service == service.0) {
        return Err(Fault::Outdated(format!("pod {key} may still read {service}; delete the pod if it does not end")));
    }
    Ok(())
}

/// The metadata of a YStreamService, if it names one of these services of this database.
async fn declaration(
    fresh: &impl Fresh,
    key: &Key,
    database: &Key,
    names: &[ServerName],
) -> Result<Option<Meta>, Fault> {
    let Some(resource) = fresh.resource(key).await? else { return Ok(None) };
    if resource.database != *database || !names.contains(&resource.name) {
        return Ok(None);
    }
    Ok(Some(resource.meta))
}

fn intends_drop(ledger: &Ledger, service: &ServerName) -> bool {
    let intent = ledger.intents.get(&Subject::Service(service.clone()));
    intent.is_some_and(|intent| matches!(intent.call, Intended::Drop(_)))
}

/// The claim on an earlier service of the same name does not count.
fn owner_of<'a>(ledger: &'a Ledger, service: &ServerName, identity: &Identity) -> Option<&'a Key> {
    let claim = ledger.claims.get(service)?;
    (claim.life == Life::Live(identity.clone())).then_some(&claim.owner)
}
