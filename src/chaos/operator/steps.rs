//! The executor's steps against the model, with answers that get lost and calls that land late.

use std::{collections::BTreeSet, sync::Arc};

use futures::FutureExt;
use serde::Deserialize;
use serde_json::Value;
use yasim_model::{self as model, Instance, Millis};

use crate::{
    api::{FINALIZER, FINISHED, Key, Kind, Ref},
    chaos::{
        LateCall, Sim,
        checker::{Basis, Landing},
        cluster::{LivePod, as_stored, instance, key},
        session::Session,
    },
    controller::confirm::{Fresh, confirm},
    kubernetes::ledger,
    plan::{
        children::{Child, Pod},
        ledger::Ledger,
        memory::SETTLE,
        resource::Resource,
        step::{Fault, Job, Manifest, Step},
    },
    yashan::{
        call::Call,
        dictionary::{self, Owners},
        error::{Class, DbError},
        names::{ServerName, TableName},
        read,
    },
};

pub struct Outcome {
    pub answer: Result<(), Fault>,
    pub takes: Millis,
}

fn outdated() -> Result<(), Fault> {
    Err(Fault::Outdated("it has changed".into()))
}

fn silence(takes: Millis) -> Outcome {
    Outcome { answer: Err(DbError::new(Class::NoAnswer, "no answer").into()), takes }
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
    pub(super) fn step(&mut self, step: &Step, job: &Job, basis: &Arc<Basis>) -> Outcome {
        if step.is_visible() {
            self.active_at = self.now;
            self.log(|| format!("{step}: {}", job.why));
        }
        self.checker.check_step(step, basis);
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
                let mut session = Session::new(self, instance(name));
                match read::confirm(&mut session, service, identity).now_or_never().unwrap() {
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
                self.read_dictionary(instance(name), owners.clone(), heartbeat.clone())
            }
            Step::Beat { instance: name, table } => self.beat(instance(name), table, basis),
            Step::Confirm(check) => confirm(self, &key("prod"), check).now_or_never().unwrap(),
            Step::Finalizer { object, keep, .. } => self.set_finalizer(object, *keep),
            Step::MarkFinished(object, phase) => {
                self.cluster.edit_meta(object, |meta| {
                    meta.annotations.insert(FINISHED.into(), format!("{phase:?}"));
                });
                self.written(object.kind);
                Ok(())
            }
            Step::Create(key, Manifest::Pod(_)) if self.cluster.pods.contains_key(key) => outdated(),
            Step::Create(key, Manifest::Pod(object)) => {
                self.create_pod(key, object, job, basis);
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
                    self.cluster.delete_pod(&object.key, self.now, takes);
                }
                self.written(object.kind);
                Ok(())
            }
            Step::MendPod(..) => unreachable!("no pod here loses its owner, and no Secret is made again"),
            Step::Hurry(..) => unreachable!("no pod here has a grace period past a limit"),
            Step::CheckPod { .. } | Step::TrimSecret { .. } | Step::TryLogin { .. } => Ok(()),
        };
        Outcome { answer, takes: 0 }
    }

    fn read_dictionary(&mut self, place: Instance, owners: Owners, heartbeat: Option<TableName>) -> Result<(), Fault> {
        let dictionary = dictionary::read(&mut Session::new(self, place), owners, heartbeat).now_or_never().unwrap()?;
        self.operator.dictionary = Some(Arc::new(dictionary));
        let rightful = self.database.role(place) == model::Role::Primary && self.stale_primary().is_none();
        self.checker.follow_losses(&self.database, &self.cluster);
        self.checker.dictionary_read(&self.database, rightful && self.shows_dictionary());
        Ok(())
    }

    fn beat(&mut self, place: Instance, table: &TableName, basis: &Basis) -> Result<(), Fault> {
        let table = model::ObjectName::new(table.schema.as_str(), table.table.as_str());
        let result = self.database.update(place, model::ADMIN, &table);
        self.log(|| format!("a heartbeat on {place}: {result:?}"));
        self.checker.check_heartbeat(&self.database, place, basis, result.is_ok());
        match result {
            Ok(true) => Ok(()),
            Ok(false) => Err(DbError::new(Class::Other, "there is no row").into()),
            Err(error) => Err(DbError::from_driver(0, &error.to_string()).into()),
        }
    }

    fn set_finalizer(&mut self, object: &Ref, keep: bool) -> Result<(), Fault> {
        let mut exists = false;
        self.cluster.edit_meta(object, |meta| {
            meta.finalizers = if keep { vec![FINALIZER.into()] } else { Vec::new() };
            exists = true;
        });
        self.written(object.kind);
        self.changed();
        if keep && !exists { outdated() } else { Ok(()) }
    }

    fn create_pod(&mut self, key: &Key, manifest: &Value, job: &Job, basis: &Basis) {
        let mut pod = Pod::new(&Deserialize::deserialize(&manifest["metadata"]).unwrap(), &Default::default());
        pod.id.uid = self.cluster.new_meta(Kind::Pod, "", self.now).id.uid;
        let live = LivePod {
            service: ServerName(pod.service.clone()),
            pod: Arc::new(pod),
            owner: job.about.clone().unwrap(),
            change_at: Some(self.now + self.pick(&[20, 1500])),
            deadline: None,
            lost: false,
        };
        self.checker.check_pod(&self.database, &self.cluster, &live, basis);
        self.cluster.pods.insert(key.clone(), live);
        self.written(Kind::Pod);
    }

    fn send(&mut self, landing: Landing) -> Outcome {
        if !self.answers(landing.instance) {
            return silence(if self.database.is_hung(landing.instance) { 10_000 } else { 0 });
        }
        if self.unlucky(15) {
            // The design takes a call to land within the settle time, or never.
            let delay = self.random.i64(1..SETTLE.as_millis() as i64 - 100);
            self.log(|| format!("  its answer is lost, and it lands in {delay} ms"));
            self.late.push(LateCall { lands_at: self.now + delay, landing });
            return silence(0);
        }
        let reply = self.land(&landing);
        if std::mem::take(&mut self.loses_next_answer) || self.unlucky(15) {
            self.log(|| "  its answer is lost".into());
            self.checker.unheard(&self.database, &landing, &reply.result);
            return silence(0);
        }
        let answer = reply.result.map_err(|error| DbError::from_driver(0, &error.to_string()).into());
        Outcome { answer, takes: reply.after }
    }

    pub fn land(&mut self, landing: &Landing) -> model::Reply {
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
        Call::AddTables(scope) => {
            model::Call::AddTables { name, tables: list(&scope.tables.iter().collect()), schemas: list(&scope.schemas) }
        }
        Call::DropTables(scope) => model::Call::DropTables {
            name,
            tables: list(&scope.tables.iter().collect()),
            schemas: list(&scope.schemas),
        },
        Call::SetParameter(parameter, value) => {
            model::Call::SetParameter { name, parameter: parameter.name().into(), value: parameter.spell(*value) }
        }
        Call::Start => model::Call::Start { name },
        Call::Test(scn) => model::Call::Test { name, target_scn: scn.0 },
        Call::Stop { force } => model::Call::Stop { name, force: *force },
        Call::Drop => model::Call::Drop { name },
    }
}
