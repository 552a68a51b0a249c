//! Creates a YStreamMaintenance, and follows it to its end.

use std::time::Duration;

use anyhow::{Result, bail};
use console::style;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::poll::{Look, look_again};
use crate::{
    api::{Key, Kind, Maintenance, MaintenanceSpec, Operation, Phase, condition},
    cli::{
        Outcome,
        cluster::{Cluster, if_permitted, parse},
        output::{Format, duration, progress, warn},
        statuses::{is_over, is_true},
    },
    kubernetes::{Creation, without_managed_fields},
};

/// Beyond the maintenance's own timeout: the time in which the services resume, or a last call ends.
const GRACE: Duration = Duration::from_secs(180);

/// A maintenance that is yet to be created.
pub struct Draft<'a> {
    cluster: &'a Cluster,
    spec: MaintenanceSpec,
    manifest: Value,
}

/// One that exists, and has not ended.
pub struct Open {
    body: Value,
    is_new: bool,
}

impl<'a> Draft<'a> {
    /// Its name is the database's, then `purpose`, which has to be fit for a name.
    pub fn new(cluster: &'a Cluster, purpose: &str, spec: MaintenanceSpec) -> Self {
        let (version, kind, _) = Kind::Maintenance.names();
        let stem = format!("{}-{purpose}", spec.database_ref.name);
        let prefix = format!("{}-", stem[..stem.floor_char_boundary(50)].trim_end_matches(['-', '.']));
        let metadata = json!({"generateName": prefix, "namespace": cluster.namespace});
        let manifest = json!({"apiVersion": version, "kind": kind, "metadata": metadata, "spec": spec});
        Self { cluster, spec, manifest }
    }

    /// Fails if the API server would not take it from this user.
    pub async fn validate(&self) -> Result<()> {
        let dry_run = Creation { dry_run: true, ..Creation::default() };
        self.cluster.create(Kind::Maintenance, &self.cluster.namespace, &self.manifest, dry_run).await?;
        Ok(())
    }

    pub fn print(&self, format: Option<Format>) -> Result<Outcome> {
        format.unwrap_or(Format::Yaml).print(&self.manifest)?;
        Ok(Outcome::Well)
    }

    pub async fn create(&self) -> Result<Open> {
        let body = self
            .cluster
            .create(Kind::Maintenance, &self.cluster.namespace, &self.manifest, Creation::default())
            .await?;
        Ok(Open { body, is_new: true })
    }

    /// The same maintenance, if it is open, so that the command can be repeated after an interruption.
    /// Fails if another is open that `competes` with it.
    pub async fn underway(&self, competes: impl Fn(&MaintenanceSpec) -> bool) -> Result<Option<Open>> {
        let all = if_permitted(self.cluster.list(Kind::Maintenance, Some(&self.cluster.namespace)).await)?;
        for body in all.unwrap_or_default() {
            let Ok(other): Result<Maintenance> = parse(Kind::Maintenance, &body) else { continue };
            let is_rival = other.spec.database_ref == self.spec.database_ref && competes(&other.spec);
            if !is_rival || is_over(&other) || other.meta.deleting {
                continue;
            }
            if other.spec == (MaintenanceSpec { timeout: other.spec.timeout, ..self.spec.clone() }) {
                return Ok(Some(Open { body, is_new: false }));
            }
            let key = other.meta.key();
            bail!(
                "YStreamMaintenance {key} is in progress with other settings; wait for it to end, or cancel it: {}",
                undo(key)
            );
        }
        Ok(None)
    }
}

impl Open {
    /// Names it, follows it unless `no_wait`, and prints it if data is asked for.
    pub async fn attend(mut self, cluster: &Cluster, no_wait: bool, format: Option<Format>) -> Result<Outcome> {
        let maintenance: Maintenance = parse(Kind::Maintenance, &self.body)?;
        let key = maintenance.meta.key();
        let verb = if self.is_new { "created" } else { "is already in progress" };
        progress(format, &format!("YStreamMaintenance {key} {verb}"));
        let mut outcome = Outcome::Well;
        if !no_wait {
            progress(
                format,
                &format!("The maintenance continues if you interrupt this command. To cancel it: {}", undo(key)),
            );
            outcome = follow(cluster, maintenance, &mut self.body, format).await?;
        }
        if let Some(format) = format {
            format.print(&without_managed_fields(self.body))?;
        }
        Ok(outcome)
    }
}

fn undo(key: &Key) -> String {
    format!("kubectl delete ysm {} -n {}", key.name, key.namespace)
}

/// How far a maintenance has got.
#[derive(PartialEq)]
struct Stage {
    phase: Phase,
    message: String,
}

impl Stage {
    fn of(maintenance: &Maintenance) -> Self {
        let ready = condition(&maintenance.status.conditions, "Ready");
        Self {
            phase: maintenance.status.phase.unwrap_or(Phase::Pending),
            message: ready.map_or("waiting for the operator".into(), |ready| ready.message.clone()),
        }
    }

    fn announce(&self, spec: &MaintenanceSpec, elapsed: Duration, format: Option<Format>) {
        // A derived `Debug` does not pad.
        let name = format!("{:?}", self.phase);
        let name = style(format!("{name:9}"));
        let name = match self.phase {
            Phase::Completed => name.green(),
            Phase::Failed => name.red(),
            _ => name.yellow(),
        };
        progress(format, &format!("{:>6}  {name}  {}", duration(elapsed.as_secs().cast_signed()), self.message));
        if self.phase == Phase::Drained && !spec.execute {
            let standby = spec.promote.as_deref().unwrap_or_default();
            let label = style("Next step:").bold();
            progress(format, &format!("{label} run ALTER DATABASE SWITCHOVER on {standby}, or use yasboot"));
        }
    }
}

/// Prints each new stage until the maintenance ends. `body` is kept up to date.
async fn follow(
    cluster: &Cluster,
    mut maintenance: Maintenance,
    body: &mut Value,
    format: Option<Format>,
) -> Result<Outcome> {
    let id = maintenance.meta.id.clone();
    let began = Instant::now();
    let deadline = began + maintenance.spec.timeout.0.unsigned_abs() + GRACE;
    let mut last_stage = None;
    loop {
        let stage = Stage::of(&maintenance);
        if last_stage.as_ref() != Some(&stage) {
            stage.announce(&maintenance.spec, began.elapsed(), format);
        }
        match stage.phase {
            Phase::Completed => {
                let is_ready = is_true(&maintenance.status.conditions, "Ready");
                return Ok(Outcome::well_if(is_ready && !maintenance.meta.deleting));
            }
            Phase::Failed => return Ok(Outcome::Attention),
            _ => last_stage = Some(stage),
        }
        if Instant::now() >= deadline {
            warn(&format!("the wait timed out; YStreamMaintenance {} has not ended", id.key));
            return Ok(Outcome::TimedOut);
        }
        match look_again(cluster, &id, deadline).await? {
            Look::Found(latest) => {
                maintenance = parse(Kind::Maintenance, &latest)?;
                *body = latest;
            }
            Look::Gone => {
                let result = match maintenance.spec.operation {
                    Operation::Drop => "; kubectl ystream status shows which services are left",
                    _ => ", and the services resume",
                };
                progress(format, &format!("The maintenance has been deleted{result}."));
                return Ok(Outcome::Attention);
            }
            Look::NoAnswer => {}
        }
    }
}
