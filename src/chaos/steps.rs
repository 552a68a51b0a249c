//! The executor's steps against the model, with answers that get lost and calls that land late.

use std::{collections::BTreeSet, sync::Arc};

use futures::FutureExt;
use serde::Deserialize;
use yasim_model::{self as model, Millis};

use super::{
    Sim,
    checker::{Basis, Landing},
    cluster::{LivePod, as_stored, instance, key},
    session::Session,
};
use crate::{
    api::{FINALIZER, FINISHED, Key, Kind},
    controller::{
        confirm::{Fresh, confirm},
        ledger,
    },
    plan::{
        children::{Child, Pod},
        ledger::Ledger,
        memory::SETTLE,
        resource::Resource,
        step::{Fault, Job, Manifest, Step},
    },
    yashan::{
        call::Call,
        dictionary,
        error::{Class, DbError},
        names::ServerName,
        read,
    },
};

/// What a step answers, and how long that takes.
type Answer = (Result<(), Fault>, Millis);

fn outdated() -> Result<(), Fault> {
    Err(Fault::Outdated("it has changed".into()))
}

fn silence(takes: Millis) -> Answer {
    (Err(DbError::new(Class::NoAnswer, "no answer").into()), takes)
}

impl Fresh for Sim {
    async fn pod(&self, key: &Key) -> Result<Option<Pod>, Fault> {
        Ok(self.cluster.pods.get(key).map(|live| (*live.pod).clone()))
    }

    async fn resource(&self, key: &Key) -> Result<Option<Resource>, Fault> {
        Ok(self.cluster.resources.get(key).map(|resource| (*as_stored(resource)).clone()))
    }

    async fn ledger(&self) -> Result<Option<Ledger>, Fault> {
        self.stored_ledger.as_ref().map(ledger::parse).transpose().map_err(Fault::Unavailable)
    }
}

impl Sim {
    pub(super) fn step(&mut self, step: &Step, job: &Job, basis: &Arc<Basis>) -> Answer {
        if step.is_visible() {
            self.active_at = self.now;
            self.log(|| format!("{step}: {}", job.why));
        }
        self.checker.check_step(step, basis);
        let now = self.now;
        let landing = |name: &str, call| Landing {
            instance: instance(name),
            call,
            basis: basis.clone(),
            about: job.about.clone(),
        };
        let answer = match step {
            Step::Call { instance, service, call } => {
                return self.send(landing(instance, Some(translate(service, call))));
            }
            Step::Drop { instance: name, service, identity } => {
                match read::confirm(&mut Session::new(self, instance(name)), service, identity).now_or_never().unwrap()
                {
                    Ok(()) => return self.send(landing(name, Some(translate(service, &Call::Drop)))),
                    Err(error) => Err(error.into()),
                }
            }
            Step::Switchover { instance, .. } => return self.send(landing(instance, None)),
            Step::ReadDictionary { instance: name, .. } | Step::Beat { instance: name, .. }
                if !self.answers(instance(name)) =>
            {
                return silence(10);
            }
            Step::ReadDictionary { instance: name, owners, heartbeat } => {
                let mut session = Session::new(self, instance(name));
                let read = dictionary::read(&mut session, owners.clone(), heartbeat.clone()).now_or_never().unwrap();
                let rightful =
                    self.database.role(instance(name)) == model::Role::Primary && self.stale_primary().is_none();
                read.map_err(Fault::from).map(|dictionary| {
                    self.operator.dictionary = Some(Arc::new(dictionary));
                    self.checker.follow_losses(&self.database, &self.cluster);
                    self.checker.dictionary_read(&self.database, rightful && self.shows_dictionary());
                })
            }
            Step::Beat { instance: name, table } => {
                let table = model::ObjectName::new(table.schema.as_str(), table.table.as_str());
                let result = self.database.update(instance(name), model::ADMIN, &table);
                self.log(|| format!("a heartbeat on {name}: {result:?}"));
                self.checker.check_heartbeat(&self.database, instance(name), basis, result.is_ok());
                match result {
                    Ok(true) => Ok(()),
                    Ok(false) => Err(DbError::new(Class::Other, "there is no row").into()),
                    Err(error) => Err(DbError::from_driver(0, &error.to_string()).into()),
                }
            }
            Step::Confirm(check) => confirm(self, &key("prod"), check).now_or_never().unwrap(),
            Step::Finalizer { object, keep, .. } => {
                let mut answer = if *keep { outdated() } else { Ok(()) };
                self.cluster.edit_meta(object, |meta| {
                    meta.finalizers = keep.then(|| FINALIZER.into()).into_iter().collect();
                    answer = Ok(());
                });
                self.written(object.kind);
                self.changed();
                answer
            }
            Step::MarkFinished(object, phase) => {
                self.cluster
                    .edit_meta(object, |meta| drop(meta.annotations.insert(FINISHED.into(), format!("{phase:?}"))));
                self.written(object.kind);
                Ok(())
            }
            Step::Create(key, Manifest::Pod(_)) if self.cluster.pods.contains_key(key) => outdated(),
            Step::Create(key, Manifest::Pod(object)) => {
                let mut pod = Pod::new(&Deserialize::deserialize(&object["metadata"]).unwrap(), &Default::default());
                pod.id.uid = self.cluster.new_meta(Kind::Pod, "", now).id.uid;
                let (service, owner) = (ServerName(pod.service.clone()), job.about.clone().unwrap());
                let change_at = Some(now + self.pick(&[20, 1500]));
                let live = LivePod { pod: Arc::new(pod), service, owner, change_at, deadline: None, lost: false };
                self.checker.check_pod(&self.database, &self.cluster, &live, basis);
                self.cluster.pods.insert(key.clone(), live);
                self.written(Kind::Pod);
                Ok(())
            }
            Step::Create(key, manifest) | Step::Replace(key, manifest) => {
                self.cluster.children.insert((manifest.kind(), key.clone()), Arc::new(Child::new(manifest).unwrap()));
                self.written(manifest.kind());
                Ok(())
            }
            Step::Delete(object) => {
                if self.cluster.pods.get(&object.key).is_some_and(|live| live.pod.id == *object) {
                    let takes = self.pick(&[20, 700, 5000]);
                    self.cluster.delete_pod(&object.key, now, takes);
                }
                self.written(object.kind);
                Ok(())
            }
            Step::MendPod(..) => unreachable!("no pod here loses its owner, and no Secret is made again"),
            Step::Hurry(..) => unreachable!("no pod here has a grace period past a limit"),
            Step::CheckPod { .. } | Step::TrimSecret { .. } | Step::TryLogin { .. } => Ok(()),
        };
        (answer, 0)
    }

    fn send(&mut self, landing: Landing) -> Answer {
        if !self.answers(landing.instance) {
            return silence(if self.database.is_hung(landing.instance) { 10_000 } else { 0 });
        }
        if self.unlucky(15) {
            // The design takes a call to land within the settle time, or never.
            let delay = self.random.i64(1..SETTLE.as_millis() as i64 - 100);
            self.log(|| format!("  its answer is lost, and it lands in {delay} ms"));
            self.late.push((self.now + delay, landing));
            return silence(0);
        }
        let reply = self.land(&landing);
        if self.unlucky(15) {
            self.log(|| "  its answer is lost".into());
            return silence(0);
        }
        (reply.result.map_err(|error| DbError::from_driver(0, &error.to_string()).into()), reply.after)
    }

    pub(super) fn land(&mut self, landing: &Landing) -> model::Reply {
        let before = self.database.truth();
        let reply = match &landing.call {
            Some(call) => self.database.call(landing.instance, model::ADMIN, call),
            None => self.database.switchover_by_sql(landing.instance, model::ADMIN),
        };
        if let Err(error) = &reply.result {
            self.log(|| format!("  refused: {error}"));
        }
        self.checker.check_call(&self.database, &self.cluster, landing, &before, &reply.result);
        self.checker.follow_losses(&self.database, &self.cluster);
        reply
    }
}

fn translate(service: &ServerName, call: &Call) -> model::Call {
    fn list<T: ToString>(items: &BTreeSet<T>) -> String {
        items.iter().map(T::to_string).collect::<Vec<_>>().join(",")
    }
    let name = service.0.clone();
    match call {
        Call::Create { user, scn } => {
            let connect_user = user.as_ref().map(ToString::to_string).unwrap_or_default();
            model::Call::Create { name, connect_user, start_scn: Some(scn.0) }
        }
        Call::AddTables(it) => {
            model::Call::AddTables { name, tables: list(&it.tables.iter().collect()), schemas: list(&it.schemas) }
        }
        Call::DropTables(it) => {
            model::Call::DropTables { name, tables: list(&it.tables.iter().collect()), schemas: list(&it.schemas) }
        }
        Call::SetParameter(it, value) => {
            model::Call::SetParameter { name, parameter: it.name().into(), value: it.spell(*value) }
        }
        Call::Start => model::Call::Start { name },
        Call::Test(scn) => model::Call::Test { name, target_scn: scn.0 },
        Call::Stop { force } => model::Call::Stop { name, force: *force },
        Call::Drop => model::Call::Drop { name },
    }
}
