//! `switchover`: a maintenance that lets a standby become primary.

use anyhow::{Result, bail};

use super::{
    liveness::{NO_OPERATOR, no_operator},
    maintenance::Draft,
    name_of, positive,
    stored::Reader,
};
use crate::{
    api::{
        CredentialsRef, DEFAULT_KEYS, Database, Key, Kind, MaintenanceSpec, Meta, NameRef, Object, Operation,
        POD_GRACE_LIMIT, Span, SuspendedServices, UnmanagedServices,
    },
    cli::{
        Outcome,
        cluster::{Cluster, choices, object_name, parse},
        output::{Format, aside, paragraph, printable, warn},
    },
    plan::predict::dry_run::{self, DryRun},
};

#[derive(clap::Args)]
#[group(id = "switchover-flags")]
pub struct Flags {
    /// The YashanDatabase.
    #[arg(value_parser = |text: &str| name_of(Kind::Database, text))]
    database: String,
    /// The standby that becomes primary.
    #[arg(long, value_name = "INSTANCE")]
    to: String,
    /// Let the operator run ALTER DATABASE SWITCHOVER. Without this flag, you switch over when the command tells you
    /// to.
    #[arg(long)]
    execute: bool,
    /// A Secret with the login for --execute. Default: the Secret of the YashanDatabase.
    #[arg(long, value_name = "SECRET", requires = "execute", value_parser = object_name)]
    credentials_secret: Option<String>,
    /// The key of the user name in that Secret.
    #[arg(long, value_name = "KEY", requires = "credentials_secret", default_value = DEFAULT_KEYS[0])]
    username_key: String,
    /// The key of the password in that Secret.
    #[arg(long, value_name = "KEY", requires = "credentials_secret", default_value = DEFAULT_KEYS[1])]
    password_key: String,
    /// What to do about unmanaged services that are started.
    #[arg(long, value_name = "ACTION", default_value = "block", ignore_case = true)]
    unmanaged_services: Unmanaged,
    /// What to do about started services whose YStreamService is suspended.
    #[arg(long, value_name = "ACTION", default_value = "block", ignore_case = true)]
    suspended_services: Suspended,
    /// If the roles do not change within this time, the maintenance fails and the services resume.
    #[arg(long, value_name = "DURATION", default_value = "30m", value_parser = positive)]
    timeout: Span,
    /// The maximum grace period of a capture pod.
    #[arg(long, value_name = "DURATION", default_value_t = POD_GRACE_LIMIT, value_parser = positive)]
    pod_grace_limit: Span,
    /// Return as soon as the maintenance is created.
    #[arg(long)]
    no_wait: bool,
    /// Show what would block the switchover and which streams would pause, print the maintenance, and create nothing.
    /// Exits with 3 if it is blocked.
    #[arg(long)]
    dry_run: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Unmanaged {
    Block,
    Ignore,
    Stop,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Suspended {
    Block,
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
            credentials_secret: self.credentials_secret.clone().map(|name| CredentialsRef {
                name,
                username_key: self.username_key.clone(),
                password_key: self.password_key.clone(),
            }),
            unmanaged_services: match self.unmanaged_services {
                Unmanaged::Block => UnmanagedServices::Block,
                Unmanaged::Ignore => UnmanagedServices::Ignore,
                Unmanaged::Stop => UnmanagedServices::Stop,
            },
            suspended_services: match self.suspended_services {
                Suspended::Block => SuspendedServices::Block,
                Suspended::Stop => SuspendedServices::Stop,
            },
            timeout: self.timeout,
            pod_grace_limit: self.pod_grace_limit,
        }
    }
}

pub async fn run(cluster: &Cluster, flags: &Flags, format: Option<Format>) -> Result<Outcome> {
    let database: Database = parse(Kind::Database, &cluster.require(Kind::Database, &flags.database).await?)?;
    if database.spec.instance(&flags.to).is_none() {
        let known = database.spec.instances.iter().map(|it| it.name.clone()).collect();
        bail!("YashanDatabase {} has no instance {}{}", database.meta.key(), flags.to, choices(known));
    }
    let draft = Draft::new(cluster, &format!("to-{}", flags.to), flags.spec());
    if flags.dry_run {
        draft.validate().await?;
        let prediction = predict(cluster, database.meta.key(), flags).await;
        match &prediction {
            Ok(dry_run) if dry_run.obstacles.is_empty() && database.status.primary.as_ref() == Some(&flags.to) => {
                aside(&format!("{} is already the primary, so nothing would change.", flags.to));
            }
            Ok(dry_run) => aside(&describe(dry_run)),
            Err(error) => warn(&format!("it is not known what would block the switchover: {error:#}")),
        }
        draft.print(format)?;
        return Ok(Outcome::well_if(prediction.is_ok_and(|dry_run| dry_run.obstacles.is_empty())));
    }
    // A maintenance that nothing answers now would go off later, when nobody expects it.
    if no_operator(cluster).await {
        bail!("{NO_OPERATOR}, so nothing would stop the services; no maintenance was created");
    }
    if database.spec.suspend {
        bail!("YashanDatabase {} is suspended; set its suspend to false first", database.meta.key());
    }
    let open = match draft.underway(|other| other.operation.changes_roles()).await? {
        Some(open) => open,
        None => draft.create().await?,
    };
    open.attend(cluster, flags.no_wait, format).await
}

async fn predict(cluster: &Cluster, database: &Key, flags: &Flags) -> Result<DryRun> {
    let stored = Reader::new(cluster).stored(database, &Default::default()).await?;
    let meta = Meta { created: stored.now, ..Meta::new(Kind::Maintenance, &Default::default()) };
    Ok(dry_run::of_maintenance(&stored, &Object { meta, spec: flags.spec(), status: Default::default() }))
}

fn describe(DryRun { obstacles, paused }: &DryRun) -> String {
    let mut text = if obstacles.is_empty() {
        "No known problem blocks the switchover.\n".into()
    } else {
        list("Blocked. Nothing would be stopped until this is fixed:", obstacles)
    };
    if paused.is_empty() {
        text += "No stream would pause.\n";
    } else {
        text += &list("These streams would pause:", paused);
    }
    text += "Not checked by this command: the arbiter, a cascade standby, missing archives, the login of \
             --credentials-secret, and whether the clients can log in again (see kubectl ystream doctor).";
    text
}

fn list(heading: &str, lines: &[String]) -> String {
    let mut text = format!("{heading}\n");
    for line in lines {
        text += &paragraph(2, &printable(line));
    }
    text
}
