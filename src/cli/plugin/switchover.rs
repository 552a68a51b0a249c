//! `switchover`: creates a YStreamMaintenance, and follows it to its end.

use std::time::Duration;

use anyhow::{Result, bail};
use console::style;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::{
    attention::is_over,
    liveness::{NO_OPERATOR, no_operator},
    name_of, positive,
    state::POLL,
};
use crate::{
    api::{
        Database, Kind, Maintenance, MaintenanceSpec, NameRef, Operation, Phase, Span, UnmanagedServices, condition,
    },
    cli::{
        Outcome,
        cluster::{Cluster, Error, choices, if_permitted, object_name, parse},
        output::{Format, duration, progress, warn},
    },
};

/// Beyond the maintenance's own timeout: the time in which the services resume.
const GRACE: Duration = Duration::from_secs(180);

#[derive(clap::Args)]
#[group(id = "switchover-flags")]
pub struct Flags {
    /// The YashanDatabase.
    #[arg(value_parser = |text: &str| name_of(Kind::Database, text))]
    database: String,
    /// The standby that becomes primary.
    #[arg(long, value_name = "INSTANCE")]
    to: String,
    /// Have the operator run ALTER DATABASE SWITCHOVER. Without it, you switch over when told to.
    #[arg(long)]
    execute: bool,
    /// A Secret with the login for that statement. Default: the database's own.
    #[arg(long, value_name = "SECRET", requires = "execute", value_parser = object_name)]
    credentials_secret: Option<String>,
    /// What to do about started services that are not the operator's.
    #[arg(long, value_name = "ACTION", default_value = "block", ignore_case = true)]
    unmanaged_services: Unmanaged,
    /// If the roles have not changed by then, the maintenance fails and the services resume.
    #[arg(long, value_name = "DURATION", default_value = "30m", value_parser = positive)]
    timeout: Span,
    /// Return as soon as the maintenance is created.
    #[arg(long)]
    no_wait: bool,
    /// Print the maintenance, and create nothing.
    #[arg(long)]
    dry_run: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Unmanaged {
    Block,
    Ignore,
    Stop,
}

impl Flags {
    fn spec(&self) -> MaintenanceSpec {
        MaintenanceSpec {
            database_ref: NameRef { name: self.database.clone() },
            operation: Operation::Switchover,
            promote: Some(self.to.clone()),
            instances: Vec::new(),
            services: Vec::new(),
            execute: self.execute,
            credentials_secret: self.credentials_secret.clone().map(|name| NameRef { name }),
            unmanaged_services: match self.unmanaged_services {
                Unmanaged::Block => UnmanagedServices::Block,
                Unmanaged::Ignore => UnmanagedServices::Ignore,
                Unmanaged::Stop => UnmanagedServices::Stop,
            },
            timeout: self.timeout,
        }
    }
}

pub async fn run(cluster: &Cluster, flags: &Flags, format: Option<Format>) -> Result<Outcome> {
    let database: Database = parse(Kind::Database, &cluster.require(Kind::Database, &flags.database).await?)?;
    if database.spec.instance(&flags.to).is_none() {
        let known = database.spec.instances.iter().map(|it| it.name.clone()).collect();
        bail!("YashanDatabase {} has no instance {}{}", database.meta.key(), flags.to, choices(known));
    }
    let (spec, (version, kind, _)) = (flags.spec(), Kind::Maintenance.names());
    let stem = format!("{}-to-{}", flags.database, flags.to);
    let prefix = format!("{}-", stem[..stem.floor_char_boundary(50)].trim_end_matches(['-', '.']));
    let metadata = json!({"generateName": prefix, "namespace": cluster.namespace});
    let manifest = json!({"apiVersion": version, "kind": kind, "metadata": metadata, "spec": spec});
    if flags.dry_run {
        cluster.create(Kind::Maintenance, &manifest, true).await?;
        return format.unwrap_or(Format::Yaml).print(&manifest).map(|()| Outcome::Well);
    }
    // A maintenance that nothing answers now would go off later, when nobody expects it.
    if no_operator(cluster).await {
        bail!("{NO_OPERATOR}, so nothing would stop the services; no maintenance was created");
    }
    if database.spec.suspend {
        bail!("YashanDatabase {} is suspended; set its suspend to false first", database.meta.key());
    }
    let (mut body, verb) = match underway(cluster, &spec).await? {
        Some(body) => (body, "is already under way"),
        None => (cluster.create(Kind::Maintenance, &manifest, false).await?, "created"),
    };
    let maintenance: Maintenance = parse(Kind::Maintenance, &body)?;
    let key = maintenance.meta.key();
    progress(format, &format!("YStreamMaintenance {key} {verb}"));
    let mut outcome = Outcome::Well;
    if !flags.no_wait {
        let undo = format!("kubectl delete ysm {} -n {}", key.name, key.namespace);
        progress(format, &format!("It goes on if you interrupt this command. To call it off: {undo}"));
        outcome = follow(cluster, maintenance, &mut body, format).await?;
    }
    if let Some(format) = format {
        body["metadata"].as_object_mut().map(|metadata| metadata.remove("managedFields"));
        format.print(&body)?;
    }
    Ok(outcome)
}

/// The same switchover, if it is open, so that the command can be repeated after an interruption.
async fn underway(cluster: &Cluster, spec: &MaintenanceSpec) -> Result<Option<Value>> {
    for body in if_permitted(cluster.list(Kind::Maintenance, Some(&cluster.namespace)).await)?.unwrap_or_default() {
        let Ok(other): Result<Maintenance> = parse(Kind::Maintenance, &body) else { continue };
        let changes_roles = other.spec.database_ref == spec.database_ref && other.spec.operation.changes_roles();
        if !changes_roles || is_over(&other) || other.meta.deleting {
            continue;
        }
        if other.spec == (MaintenanceSpec { timeout: other.spec.timeout, ..spec.clone() }) {
            return Ok(Some(body));
        }
        let key = other.meta.key();
        bail!(
            "YStreamMaintenance {key} is under way with other settings; let it end, or call it off: kubectl delete ysm {} -n {}",
            key.name,
            key.namespace
        );
    }
    Ok(None)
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
                let turn = style("Your turn:").bold();
                progress(format, &format!("{turn} run ALTER DATABASE SWITCHOVER on {standby}, or use yasboot"));
            }
        }
        said = news;
        match phase {
            Phase::Completed => return Ok(Outcome::well_if(!meta.deleting)),
            Phase::Failed => return Ok(Outcome::Attention),
            _ if Instant::now() >= deadline => {
                warn(&format!("gave up waiting; YStreamMaintenance {} is still open", id.key));
                return Ok(Outcome::TimedOut);
            }
            _ => sleep(POLL).await,
        }
        match cluster.get(Kind::Maintenance, &id.key).await {
            Ok(Some(latest)) if latest["metadata"]["uid"] == id.uid => *body = latest,
            Ok(_) => {
                progress(format, "The maintenance has been deleted, and the services resume.");
                return Ok(Outcome::Attention);
            }
            Err(Error::Unreachable(..)) if Instant::now() < deadline => {}
            Err(error) => return Err(error.into()),
        }
    }
}
