//! The controller's own pass, with the checker's looks before and after it.

use std::{cell::RefCell, sync::Arc};

use futures::FutureExt;
use yasim_model::Millis;

use super::effects::Pass;
use crate::{
    api::Key,
    chaos::{
        Sim,
        checker::{Basis, Shown},
        cluster::START,
    },
    clock::Tick,
    plan::{memory::Memory, world::World},
};

const POLL: Millis = 10_000;
/// How long a failing ledger may go unreported: two passes, and a watch that lags.
const UNSAVED_PATIENCE: Millis = 5000;

impl Sim {
    pub(super) fn pass(&mut self) {
        let (mut world, shown) = self.observe();
        if self.operator.poll_at <= self.now {
            self.operator.poll_at = self.now + POLL;
        }
        let mut passes = self.operator.passes.take().unwrap();
        let planner = self.planner;
        // A status write of this pass may bring the watches up to date, after the plan was made.
        let basis = Arc::new(Basis {
            shown: shown.clone(),
            database: self.cache.database.clone(),
            resources: self.cache.resources.values().cloned().collect(),
            maintenances: self.cache.maintenances.values().cloned().collect(),
            silence: self.silent_for().unwrap_or(0),
            stored: self.cluster.clone(),
        });
        let unwritten = self.maintenances_with_stale_status();
        let unsaved = world.old_picture.is_some();
        let mut pass = Pass { sim: self, basis: basis.clone(), unwritten, unsaved, crashed: false };
        passes.ledger.load(&mut pass, &mut world).now_or_never().unwrap();
        let has_ledger = world.ledger.is_ok();
        if has_ledger {
            pass.sim.show_with_ledger(&shown);
        }

        // A crash or a failed write may come between a plan and its jobs.
        let planned = RefCell::new(Vec::new());
        let watched_planner = |world: &World, memory: &Memory| {
            let plan = planner(world, memory);
            planned.borrow_mut().extend(plan.jobs.iter().cloned());
            plan
        };
        let next = passes.run(&mut pass, world, watched_planner).now_or_never().unwrap();
        let Pass { unwritten, unsaved, crashed, .. } = pass;
        for job in planned.take() {
            if let Some(resource) = basis.resources.iter().find(|it| Some(&it.meta.id) == job.about.as_ref()) {
                self.checker.planned(&job, resource);
            }
        }
        if crashed {
            return;
        }

        self.operator.passes = Some(passes);
        self.schedule_pass(next.wake);
        self.checker.check_drained(&self.database, &self.cluster, &shown, &unwritten);
        self.check_waits(&shown, has_ledger);
        if unsaved {
            self.follow_failed_save(unwritten.is_empty());
        } else {
            self.operator.unsaved_since = None;
        }
    }

    fn check_waits(&mut self, shown: &Shown, has_ledger: bool) {
        let clear = has_ledger && self.view_faults.iter().all(|fault| fault.until <= self.now) && !shown.elsewhere;
        for wait in self.operator.running.iter_mut().filter_map(|running| running.mute.as_mut()) {
            self.checker.check_wait(&self.database, wait, shown, clear);
        }
    }

    /// Those whose last status the watch has yet to show.
    fn maintenances_with_stale_status(&self) -> Vec<Key> {
        let mut stale = Vec::new();
        for (key, stored) in &self.cluster.maintenances {
            if self.cache.maintenances.get(key).is_none_or(|watched| watched.status != stored.status) {
                stale.push(key.clone());
            }
        }
        stale
    }

    /// Tells the checker what a pass can learn only if it has its ledger.
    fn show_with_ledger(&mut self, shown: &Shown) {
        let clear = self.shows_dictionary();
        self.checker.show_leavers(&self.cache, shown.at);
        self.checker.follow_losses(&self.database, &self.cluster);
        self.checker.show_losses(&self.database.truth(), &self.cache, shown, clear);
    }

    /// `wake` is when the plan has asked for the next pass.
    fn schedule_pass(&mut self, wake: Option<Tick>) {
        let soonest = self.now + 1;
        // The pass itself has asked for another at once.
        if self.operator.pass_at == soonest {
            return;
        }
        let mut next = self.operator.poll_at;
        if let Some(wake) = wake {
            let rounded_up = (wake.0.as_nanos() + 999_999).div_euclid(1_000_000);
            next = next.min(START + rounded_up as Millis);
        }
        self.operator.pass_at = next.max(soonest);
    }

    /// Statuses have to say that nothing can be saved, once they could be written for long enough.
    fn follow_failed_save(&mut self, statuses_written: bool) {
        let since = match self.operator.unsaved_since {
            Some(since) if statuses_written => since,
            _ => self.now,
        };
        self.operator.unsaved_since = Some(since);
        if self.now - since > UNSAVED_PATIENCE {
            let due = self.now - UNSAVED_PATIENCE;
            // What was applied while the watches were silent is shown only when that ends. Creation times are
            // whole seconds.
            let applied_before = if self.silence.contains(&due) { self.silence.start / 1000 * 1000 } else { due };
            self.checker.check_unsaved(&self.cluster, &self.cache, applied_before);
        }
    }
}
