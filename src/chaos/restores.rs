//! Backups of the database and of etcd, and their restores.

use k8s_openapi::api::core::v1::ConfigMap;
use yasim_model::Call;

use super::{Sim, checker::Checker, cluster::Cluster};
use crate::plan::ledger::Intended;

/// A snapshot of etcd.
pub struct Snapshot {
    cluster: Cluster,
    ledger: Option<ConfigMap>,
    checker: Checker,
    /// Those that the database has taken since.
    pub calls: Vec<Call>,
}

impl Sim {
    pub(super) fn back_up_database(&mut self) {
        self.log(|| "the database is backed up".into());
        self.backup = Some(self.database.back_up());
    }

    pub(super) fn restore_database(&mut self) {
        if self.database.truth().switching || self.elsewhere.is_some() {
            return;
        }
        let Some(backup) = self.backup.take() else { return };
        self.log(|| "the database is restored".into());
        let before = self.database.truth();
        self.database.restore(&backup, true);
        self.checker.database_restored(&before, &self.database, backup.scn);
        self.snapshot = None;
    }

    /// Not while a CREATE is on its way: the checker counts all later calls as the DBA's.
    pub(super) fn snapshot_etcd(&mut self) {
        if !self.late.is_empty() || self.intends(|call| *call == Intended::Create) {
            return;
        }
        self.log(|| "etcd gets a snapshot".into());
        self.snapshot = Some(Box::new(Snapshot {
            cluster: self.cluster.clone(),
            ledger: self.stored_ledger.clone(),
            checker: self.checker.clone(),
            calls: Vec::new(),
        }));
    }

    /// The operator's term ends, which for its memory is a crash. A restore takes longer than any call is on its way.
    pub(super) fn restore_etcd(&mut self) {
        if !self.late.is_empty() || self.database.truth().switching || self.elsewhere.is_some() {
            return;
        }
        let Some(snapshot) = self.snapshot.take() else { return };
        self.log(|| "etcd is restored".into());
        self.cluster.go_back_to(snapshot.cluster);
        self.stored_ledger = snapshot.ledger;
        self.checker.kubernetes_restored(snapshot.checker, &snapshot.calls, &self.database);
        // A second consumer beside a pod is the user's own mistake.
        for resource in self.cluster.resources.values().filter(|resource| resource.spec.capture.is_some()) {
            self.consumers.entry(resource.name.0.clone()).or_default().outside = false;
        }
        self.crash();
    }

    /// For each call that the database takes, from anybody.
    pub(super) fn note_call(&mut self, call: &Call) {
        if let Some(snapshot) = &mut self.snapshot {
            snapshot.calls.push(call.clone());
        }
    }
}
