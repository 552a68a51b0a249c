//! What each instance would show, from the ledger and the YashanDatabase's status.

use k8s_openapi::jiff::SignedDuration;

use super::{
    Stored,
    archives::{HeldSizes, NEWEST_SCN},
    rows::Rows,
};
use crate::{
    api::{Instance, InstanceStatus},
    clock::Tick,
    plan::ledger::{Known, Ledger},
    yashan::{
        error::DbError,
        view::{Link, Logging, Role, Settings, Status, View},
    },
};

/// `index` is the instance's place in the spec.
pub fn of_instance(
    stored: &Stored,
    index: usize,
    instance: &Instance,
    rows: &Rows,
    held: &HeldSizes,
) -> Result<View, DbError> {
    let ledger = &stored.ledger;
    let database = stored.database.as_ref();
    // The change may rename an instance. The ledger and the status have it under its stored name.
    let at_same_address =
        database.and_then(|database| database.spec.instances.iter().find(|it| it.address() == instance.address()));
    let name = &at_same_address.unwrap_or(instance).name;
    let reported = at_same_address.and_then(|it| reported(stored, &it.name));
    if reported.is_some_and(|it| it.role.is_none()) {
        return Err(DbError::unreachable("according to the YashanDatabase's status"));
    }

    let known = ledger.instances.get(name).cloned().unwrap_or_else(|| never_read(ledger, index));
    let link = if known.role == Role::Primary {
        Link::NotNeeded
    } else if reported.is_some_and(|it| it.connected == Some(false)) {
        Link::Broken
    } else {
        Link::Connected(SignedDuration::ZERO)
    };
    let cluster = database.is_some_and(|it| it.status.deployment.as_deref() == Some("Cluster"));
    Ok(View {
        at: Tick::default(),
        database_id: ledger.database_id.clone(),
        database_name: String::new(),
        role: known.role,
        open: true,
        upgrading: false,
        changing: false,
        abnormal: false,
        scn: NEWEST_SCN,
        reset: ledger.highest_reset,
        archiving: true,
        logging: Logging::All,
        logged_types: "HEAP".into(),
        number: known.number,
        master: true,
        startup: known.startup,
        version: String::new(),
        settings: Settings { cluster, node_id: known.node_id, naming: ledger.naming, ..Settings::default() },
        link,
        upstream: None,
        roles: None,
        open_peers: Ok(Vec::new()),
        services: Ok(rows_on(ledger, name, rows)),
        config_error: None,
        archives: Ok(held.archives().into()),
    })
}

/// What the status says of an instance. A status with no primary is ignored, since it would allow no plan at all.
fn reported<'s>(stored: &'s Stored, name: &str) -> Option<&'s InstanceStatus> {
    let status = &stored.database.as_ref()?.status;
    if status.primary.is_some() { status.instances.iter().find(|it| it.name == name) } else { None }
}

/// An instance that was never read is taken for a standby, or for the primary if it is the first of all.
fn never_read(ledger: &Ledger, index: usize) -> Known {
    let role = if ledger.instances.is_empty() && index == 0 { Role::Primary } else { Role::Standby };
    Known { node_id: format!("new-{index}"), number: 0, role, startup: String::new(), cut_off: false }
}

/// Only the instance that runs a service shows it as RUNNING.
fn rows_on(ledger: &Ledger, instance: &str, rows: &Rows) -> Rows {
    let mut rows = rows.clone();
    for row in rows.values_mut() {
        let runs_here = ledger.service(row).is_some_and(|service| service.instance.as_deref() == Some(instance));
        if row.status == Status::Running && !runs_here {
            row.status = Status::Started;
        }
    }
    rows
}
