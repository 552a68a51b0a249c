//! The executor's steps, against the model and the Kubernetes in memory.

use std::{collections::BTreeSet, sync::Arc};

use futures::FutureExt;
use serde::Deserialize;
use serde_json::Value;
use yasim_model::{self as model, Instance};

use super::calls::{Outcome, silence, translate};
use crate::{
    api::{FINALIZER, FINISHED, Key, Kind, Meta, Ref},
    chaos::{
        Sim,
        checker::{Basis, Landing},
        cluster::{LivePod, as_stored, instance, key},
        session::Session,
    },
    controller::confirm::{Fresh, confirm},
    kubernetes::ledger,
    plan::{
        children::{Child, Pod},
        ledger::Ledger,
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

fn outdated() -> Result<(), Fault> {
    Err(Fault::Outdated("it has changed".into()))
}

impl Fresh for Sim {
    async fn meta(&self, kind: Kind, key: &Key) -> Result<Option<Meta>, Fault> {
        Ok(match kind {
            Kind::Database => Some(self.cluster.database.meta.clone()),
            Kind::Service => self.cluster.resources.get(key).map(|resource| resource.meta.clone()),
            _ => self.cluster.maintenances.get(key).map(|maintenance| maintenance.meta.clone()),
        })
    }

    async fn pod(&self, key: &Key) -> Result<Option<Pod>, Fault> {
        Ok(self.cluster.pods.get(key).map(|live| (*live.pod).clone()))
    }

    async fn resource(&self, key: &Key) -> Result<Option<Resource>, Fault> {
        Ok(self.cluster.resources.get(key).map(|resource| (*as_stored(resource)).clone()))
    }

    async fn resources(&self, _: Option<&BTreeSet<String>>) -> Result<Vec<Arc<Resource>>, Fault> {
        Ok(self.cluster.resources.values().map(as_stored).collect())
    }

    async fn ledger(&self, _: &Key) -> Result<Option<Ledger>, Fault> {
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
        self.checker.check_picture(step, job.about.as_ref(), basis, &self.cluster);
        let landing = |name: &str, call| Landing {
            instance: instance(name),
            call,
            basis: basis.clone(),
            about: job.about.clone(),
            is_stray: false,
        };
        let answer = match step {
            Step::Call { instance, service, call } => {
                return self.send(landing(instance, Some(translate(service, call))));
            }
            Step::Drop { instance: name, service, identity } => {
                let mut session = Session::new(self, instance(name));
                match read::confirm(&mut session, service, identity).now_or_never().unwrap() {
                    Ok(()) => return self.send(landing(name, Some(translate(service, &Call::Drop)))),
                    Err(error) => Err(error.before_call().into()),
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
            Step::ReadConnector(_) | Step::Steer { .. } => unreachable!("no resource here has a connector"),
            Step::CheckPod { .. } | Step::TrimSecret { .. } | Step::TryLogin { .. } | Step::TryClientLogin { .. } => {
                Ok(())
            }
        };
        answer.into()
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
}
