//! The executor's steps against the model, with answers that get lost and calls that land late.

use std::{collections::BTreeSet, sync::Arc};

use yasim_model::{self as model, Instance, Millis};

use super::{Sim, Verdict, checker::Basis, cluster::LivePod, observe::identity, time};
use crate::{
    api::{FINALIZER, FINISHED, Kind},
    plan::{
        children::{Child, Pod},
        memory::SETTLE,
        step::{Fault, Job, Step},
    },
    yashan::{
        call::Call,
        error::{Class, DbError},
        names::ServerName,
    },
};

/// A call of the operator's, on its way to an instance.
pub struct Landing {
    pub instance: Instance,
    /// `None` is a switchover.
    pub call: Option<model::Call>,
    pub basis: Arc<Basis>,
    pub late: bool,
}

/// What a step answers, and how long that takes.
type Answer = (Result<(), Fault>, Millis);

pub fn instance(name: &str) -> Instance {
    Instance(name.trim_start_matches("db-").parse::<usize>().unwrap() - 1)
}

fn outdated() -> Result<(), Fault> {
    Err(Fault::Outdated("it has changed".into()))
}

fn silence(takes: Millis) -> Answer {
    (Err(DbError::new(Class::NoAnswer, "no answer").into()), takes)
}

impl Sim {
    pub(super) fn step(&mut self, step: &Step, job: &Job, basis: &Arc<Basis>) -> Verdict<Answer> {
        if step.is_visible() {
            self.active_at = self.now;
            self.log(|| format!("{step}: {}", job.why));
        }
        let now = self.now;
        let answer = match step {
            Step::Call { instance, service, call } => {
                return self.send(instance, Some(translate(service, call)), basis);
            }
            Step::Drop { instance: name, service, identity: expected, .. } => {
                if self
                    .database
                    .servers(instance(name))
                    .iter()
                    .any(|row| *row.name == service.0 && identity(row) == *expected)
                {
                    return self.send(name, Some(translate(service, &Call::Drop)), basis);
                }
                Err(DbError::new(Class::Outdated, "it is another service now").into())
            }
            Step::Switchover { instance, .. } => return self.send(instance, None, basis),
            Step::ReadDictionary { instance: name, .. } if !self.in_sight(instance(name)) => return Ok(silence(10)),
            Step::ReadDictionary { instance: name, .. } => {
                self.operator.dictionary = Some(Arc::new(self.dictionary(instance(name))));
                Ok(())
            }
            Step::ConfirmNoPod(key) => match self.cluster.pods.get(key) {
                Some(live)
                    if live.pod.deadline.is_none_or(|deadline| time(now) < deadline) && self.sabotage != Some(2) =>
                {
                    outdated()
                }
                _ => Ok(()),
            },
            Step::ConfirmResource { key, service, expected } => {
                let found = self.cluster.resources.get(key).filter(|it| it.name == *service);
                if found.map(|it| (it.meta.id.uid.clone(), it.meta.generation)) == *expected {
                    Ok(())
                } else {
                    outdated()
                }
            }
            Step::Finalizer { keep: false, .. } if self.sabotage == Some(10) => Err(Fault::Refused("never".into())),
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
            Step::Create { kind: Kind::Pod, key, .. }
                if self.cluster.pods.contains_key(key) && self.sabotage != Some(1) =>
            {
                outdated()
            }
            Step::Create { kind: Kind::Pod, key, object } => {
                let owner = job.about.clone().unwrap();
                let service = basis.world.resources.iter().find(|it| it.meta.id == owner).unwrap().name.clone();
                let mut pod = Pod { created: time(now), ..Pod::new(object) };
                pod.id.uid = self.cluster.new_meta(Kind::Pod, "", now).id.uid;
                let change_at = Some(now + self.pick(&[20, 1500]));
                let live = LivePod { pod: Arc::new(pod), service, owner, change_at, lost: false };
                self.check_pod(&live, basis)?;
                self.cluster.pods.insert(key.clone(), live);
                self.written(Kind::Pod);
                Ok(())
            }
            Step::Create { kind, key, object } | Step::Replace { kind, key, object } => {
                self.cluster.children.insert((*kind, key.clone()), Arc::new(Child::new(*kind, object)));
                self.written(*kind);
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
            Step::CheckPod { .. } | Step::TrimSecret { .. } | Step::TryLogin { .. } => Ok(()),
        };
        Ok((answer, 0))
    }

    fn send(&mut self, name: &str, mut call: Option<model::Call>, basis: &Arc<Basis>) -> Verdict<Answer> {
        let instance = if self.sabotage == Some(3) { Instance(0) } else { instance(name) };
        if let (Some(7), Some(model::Call::AddTables { name, .. })) = (self.sabotage, &call) {
            call = Some(model::Call::Start { name: name.clone() });
        }
        if !self.in_sight(instance) {
            return Ok(silence(if self.database.is_hung(instance) { 10_000 } else { 0 }));
        }
        let faulty = !self.calm && !self.healed;
        let mut landing = Landing { instance, call, basis: basis.clone(), late: false };
        if faulty && self.one_in(15) {
            // The design takes a call to land within the settle time, or never.
            let delay = self.random.i64(1..SETTLE.as_millis() as i64 - 100);
            self.log(|| format!("  its answer is lost, and it lands in {delay} ms"));
            landing.late = true;
            self.late.push((self.now + delay, landing));
            return Ok(silence(0));
        }
        let takes = self.land(&landing)?;
        if faulty && self.one_in(15) {
            self.log(|| "  its answer is lost".into());
            return Ok(silence(0));
        }
        Ok(match takes {
            Ok(takes) => (Ok(()), takes),
            Err((error, takes)) => (Err(DbError::from_driver(0, &error.to_string()).into()), takes),
        })
    }

    pub(super) fn land(&mut self, landing: &Landing) -> Verdict<Result<Millis, (model::Error, Millis)>> {
        let before = self.database.truth();
        let reply = match &landing.call {
            Some(call) => self.database.call(landing.instance, model::ADMIN, call),
            None => self.database.switchover_by_sql(landing.instance, model::ADMIN),
        };
        match &reply.result {
            Err(error) => self.log(|| format!("  refused: {error}")),
            Ok(()) if landing.late => self.log(|| format!("a late call lands: {:?}", landing.call)),
            Ok(()) => {}
        }
        self.check_call(landing, &before, &reply.result)?;
        Ok(reply.result.map(|()| reply.after).map_err(|error| (error, reply.after)))
    }
}

fn translate(service: &ServerName, call: &Call) -> model::Call {
    fn list<T: ToString>(items: &BTreeSet<T>) -> String {
        items.iter().map(T::to_string).collect::<Vec<_>>().join(",")
    }
    let name = service.0.clone();
    match call {
        Call::Create { scn, .. } => model::Call::Create { name, connect_user: String::new(), start_scn: Some(scn.0) },
        Call::AddTables(it) => model::Call::AddTables { name, tables: list(&it.tables), schemas: list(&it.schemas) },
        Call::DropTables(it) => model::Call::DropTables { name, tables: list(&it.tables), schemas: list(&it.schemas) },
        Call::SetParameter(it, value) => {
            model::Call::SetParameter { name, parameter: it.name().into(), value: it.spell(*value) }
        }
        Call::Start => model::Call::Start { name },
        Call::Test(scn) => model::Call::Test { name, target_scn: scn.0 },
        Call::Stop { force } => model::Call::Stop { name, force: *force },
        Call::Drop => model::Call::Drop { name },
    }
}
