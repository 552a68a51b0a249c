//! Creates a YStreamMaintenance, and follows it to its end.

use std::time::Duration;

use anyhow::{Result, bail};
use console::style;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::{POLL, attention::is_over};
use crate::{
    api::{Key, Kind, Maintenance, MaintenanceSpec, Operation, Phase, condition},
    cli::{
        Outcome,
        cluster::{Cluster, Error, if_permitted, parse},
        output::{Format, duration, progress, warn},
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
        self.cluster
            .create(Kind::Maintenance, &self.manifest, Creation { dry_run: true, ..Creation::default() })
            .await?;
        Ok(())
    }

    pub fn print(&self, format: Option<Format>) -> Result<Outcome> {
        format.unwrap_or(Format::Yaml).print(&self.manifest).map(|()| Outcome::Well)
    }

    pub async fn create(&self) -> Result<Open> {
        Ok(Open {
            body: self.cluster.create(Kind::Maintenance, &self.manifest, Creation::default()).await?,
            is_new: true,
        })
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
        let (key, verb) = (maintenance.meta.key(), if self.is_new { "created" } else { "is already in progress" });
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

async fn follow(cluster: &Cluster, first: Maintenance, body: &mut Value, format: Option<Format>) -> Result<Outcome> {
    let (id, began) = (first.meta.id, Instant::now());
    let deadline = began + first.spec.timeout.0.unsigned_abs() + GRACE;
    let mut said = None;
    loop {
        let Maintenance { spec, status, meta } = parse(Kind::Maintenance, body)?;
        let phase = status.phase.unwrap_or(Phase::Pending);
        let message = condition(&status.conditions, "Ready").map_or("waiting for the operator", |it| &it.message);
        let news = Some((phase, message.to_owned()));
        if said != news {
            let name = style(format!("{:9}", format!("{phase:?}")));
            let name = match phase {
                Phase::Completed => name.green(),
                Phase::Failed => name.red(),
                _ => name.yellow(),
            };
            progress(format, &format!("{:>6}  {name}  {message}", duration(began.elapsed().as_secs().cast_signed())));
            if phase == Phase::Drained && !spec.execute {
                let standby = spec.promote.unwrap_or_default();
                let turn = style("Next step:").bold();
                progress(format, &format!("{turn} run ALTER DATABASE SWITCHOVER on {standby}, or use yasboot"));
            }
        }
        said = news;
        match phase {
            Phase::Completed => return Ok(Outcome::well_if(!meta.deleting)),
            Phase::Failed => return Ok(Outcome::Attention),
            _ if Instant::now() >= deadline => {
                warn(&format!("the wait timed out; YStreamMaintenance {} has not ended", id.key));
                return Ok(Outcome::TimedOut);
            }
            _ => sleep(POLL).await,
        }
        match cluster.get(Kind::Maintenance, &id.key).await {
            Ok(Some(latest)) if latest["metadata"]["uid"] == id.uid => *body = latest,
            Ok(_) => {
                let result = match spec.operation {
                    Operation::Drop => "; kubectl ystream status shows which services are left",
                    _ => ", and the services resume",
                };
                progress(format, &format!("The maintenance has been deleted{result}."));
                return Ok(Outcome::Attention);
            }
            Err(Error::Unreachable { .. }) if Instant::now() < deadline => {}
            Err(error) => return Err(error.into()),
        }
    }
}
