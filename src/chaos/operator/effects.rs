//! What a pass does to the world. A crash or a failed write is possible at each effect.

use std::{collections::BTreeSet, sync::Arc};

use k8s_openapi::{api::core::v1::ConfigMap, apimachinery::pkg::apis::meta::v1::ObjectMeta};

use super::{Running, writes::Fate};
use crate::{
    api::Key,
    chaos::{Sim, checker::Basis},
    controller::{ledger::Shelf, pass::Effects},
    kubernetes::Error,
    plan::{
        Report,
        figures::Figures,
        step::{Job, Notice, Subject},
    },
};

/// One pass's way out to the simulated world. After a crash it has no more effects.
pub struct Pass<'a> {
    pub sim: &'a mut Sim,
    pub basis: Arc<Basis>,
    /// The objects whose status the API server has not taken, or the watch has not shown back.
    pub unwritten: Vec<Key>,
    pub unsaved: bool,
    pub crashed: bool,
}

impl Pass<'_> {
    fn crashes(&mut self) -> bool {
        self.crashed = self.crashed || self.sim.maybe_crash();
        self.crashed
    }

    fn fails<T>(&mut self, code: u16) -> Result<T, Error> {
        self.unsaved = true;
        Err(Error::from_status(code, "the API server fails".into()))
    }
}

impl Shelf for Pass<'_> {
    fn watched_version(&self, _: &Key) -> Option<u64> {
        self.sim.stored_ledger.as_ref()?.metadata.resource_version.as_ref()?.parse().ok()
    }

    async fn read(&mut self, _: &Key) -> Result<Option<ConfigMap>, Error> {
        let sim = &mut *self.sim;
        if sim.now < sim.write_faults.ledger && (sim.write_faults.unreadable || sim.unlucky(4)) {
            self.fails(500)
        } else {
            Ok(sim.stored_ledger.clone())
        }
    }

    async fn write(&mut self, key: &Key, mut object: ConfigMap) -> Result<ObjectMeta, Error> {
        let version = self.watched_version(key);
        if self.crashes() || object.metadata.resource_version != version.map(|it| it.to_string()) {
            return self.fails(409);
        }
        let Fate { lands, answered } = self.sim.fate(self.sim.write_faults.ledger);
        object.metadata.resource_version = Some((version.unwrap_or(0) + 1).to_string());
        let meta = object.metadata.clone();
        if lands {
            self.sim.stored_ledger = Some(object);
            self.sim.active_at = self.sim.now;
        }
        if !answered {
            self.sim.log(|| format!("the ledger's write fails; it lands all the same: {lands}"));
            return self.fails(500);
        }
        self.sim.checker.saved(self.sim.now);
        self.crashes();
        Ok(meta)
    }

    async fn delete(&mut self, _: &Key, _: String) -> Result<(), Error> {
        unreachable!("the chaos test never deletes its database")
    }
}

impl Effects for Pass<'_> {
    fn publish(&mut self, notices: Vec<Notice>, _: Figures) {
        if self.crashed {
            return;
        }
        let sim = &mut *self.sim;
        if !self.unsaved && sim.stored_ledger.is_some() {
            sim.checker.saved(sim.now);
        }
        for notice in &notices {
            sim.log(|| format!("event on {}: {}: {}", notice.about.key.name, notice.reason, notice.message));
            match notice.reason {
                "CollectionDue" => sim.checker.warned(&notice.about.key, sim.now),
                "Adopted" => sim.checker.check_adoption(&sim.database, &sim.cache, &notice.about),
                "Moved" => sim.checker.check_move(&sim.database, &sim.cluster, &sim.cache, &notice.about),
                _ => {}
            }
        }
    }

    fn give_up(&mut self, subjects: Vec<Subject>) {
        if !self.crashed {
            subjects.iter().for_each(|subject| self.sim.give_up(subject));
        }
    }

    async fn start(&mut self, jobs: Vec<Job>, _: BTreeSet<String>) {
        if jobs.is_empty() || self.crashed {
            return;
        }
        let sim = &mut *self.sim;
        let at = sim.now + sim.random.i64(1..8);
        for job in jobs {
            sim.operator.running.push(Running {
                job,
                basis: self.basis.clone(),
                index: 0,
                at,
                answer: Ok(()),
                mute: None,
                given_up: false,
            });
        }
    }

    async fn report(&mut self, reports: Vec<Report>) -> bool {
        let mut all_answered = true;
        for Report { object, status, .. } in reports {
            if self.crashes() {
                break;
            }
            let Fate { lands, answered } = self.sim.fate(self.sim.write_faults.status);
            if lands {
                self.sim.store_status(&object, status);
            } else {
                self.sim.log(|| format!("the status of {} is not written", object.key.name));
                self.unwritten.push(object.key);
            }
            all_answered &= answered;
        }
        all_answered
    }
}
