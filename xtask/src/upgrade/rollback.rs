//! The release leads again after the upgrade, and then gives way once more.

use serde_json::{Value, json};
use xtask::api::text;
use xtask::released::Release;
use xtask::testbed::{Operator, Site};

use super::case::Trial;
use super::snapshot::Snapshot;

/// Whether the release has to refuse the ledger. The format is all that the test reads of it.
pub fn is_too_new(site: &Site, release: &Release) -> bool {
    let stored = site.get("configmap", "prod-ledger").expect("the database has a ledger");
    let ledger: Value = serde_json::from_str(text(&stored["data"]["ledger.json"])).expect("the ledger is JSON");
    ledger["format"].as_u64().expect("the ledger has a format") > release.ledger_format
}

/// The release is asked to stop a service, and either does so or says why it cannot.
pub fn under_the_release(trial: &mut Trial, release: &Release, leader: &Operator) {
    let site = &trial.site;
    let declare = |state: &str| site.edit("orders", json!({"state": state}));
    trial.wait_seen_by(leader);
    if is_too_new(site, release) {
        declare("Stopped");
        for (kind, name) in [("yasdb", "prod"), ("yss", "orders")] {
            site.wait_condition(kind, name, "Ready", "False", Some("LedgerUnavailable"));
        }
        trial.assert_only(&[]);
        trial.before.assert_pods_kept(site, &[]);
        declare("Running");
    } else {
        trial.assert_only(&[]);
        trial.before.assert_pods_kept(site, &[]);
        let instance = text(&site.ready("orders")["instance"]).to_owned();
        for state in ["Stopped", "Running"] {
            declare(state);
            site.ready("orders");
        }
        assert_eq!(trial.before.calls_since(site), ["STOP", "START"].map(|call| format!("{call} ORDERS@{instance}")));
    }
    site.flows("orders");
    trial.before.assert_positions_kept(site, &[]);
    trial.before = Snapshot::take(site);
}

pub fn upgraded_again(trial: &mut Trial, leader: &Operator) {
    let site = &trial.site;
    trial.wait_seen_by(leader);
    trial.assert_only(&[]);
    site.wait_condition("yasdb", "prod", "Ready", "True", None);
    for service in site.list("yss") {
        site.ready(text(&service["metadata"]["name"]));
    }
    site.flows("orders");
    trial.before.assert_pods_kept(site, &[]);
    trial.before.assert_positions_kept(site, &[]);
}
