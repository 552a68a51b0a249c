//! `restart`: gives the annotation a new value, and waits until the service runs again.

use anyhow::{Result, bail, ensure};
use serde_json::json;

use super::{
    refresh::new_value,
    state::{self, Flags, Goal},
    survey::Service,
};
use crate::{
    api::{DesiredState, Kind, RESTART, condition},
    cli::{
        Outcome,
        cluster::{Cluster, parse},
        output::{Format, progress},
        statuses::{has_reason, reason_and_message},
    },
    plan::state::Reason,
};

pub async fn run(cluster: &Cluster, flags: &Flags, format: Option<Format>) -> Result<Outcome> {
    // A wrong name restarts none of the others.
    let mut services = Vec::new();
    for body in flags.find(cluster).await? {
        let service = parse(Kind::Service, &body)?;
        check_restartable(&service)?;
        services.push(service);
    }
    let value = new_value();
    for service in &mut services {
        let key = service.meta.key().clone();
        let patch = json!({"metadata": {"uid": service.meta.id.uid, "annotations": {RESTART: value}}});
        *service = parse(Kind::Service, &cluster.patch_and_disown(Kind::Service, &key, &patch).await?)?;
        let what = if service.spec.capture.is_some() { "a new capture pod" } else { "a STOP and a START" };
        progress(format, &format!("{key}: asked for {what}"));
    }
    state::conclude(cluster, flags, services, Goal::Restarted, format).await
}

fn check_restartable(Service { meta, spec, status }: &Service) -> Result<()> {
    let key = meta.key();
    ensure!(spec.state == DesiredState::Running, "{key} has spec.state: Stopped; use kubectl ystream start");
    ensure!(!spec.suspend, "{key} has spec.suspend: true, so the operator would not restart it");
    if has_reason(&status.conditions, "Started", Reason::NotCreated) {
        let why = condition(&status.conditions, "Ready").map(reason_and_message);
        bail!("{key} has no service to restart; {}", why.unwrap_or_default());
    }
    Ok(())
}
