//! `switchover`: a maintenance that lets a standby become primary.

use anyhow::{Result, bail};

use super::{
    liveness::{NO_OPERATOR, no_operator},
    maintenance::Draft,
    name_of, positive,
};
use crate::{
    api::{Database, Kind, MaintenanceSpec, NameRef, Operation, Span, UnmanagedServices},
    cli::{
        Outcome,
        cluster::{Cluster, choices, object_name, parse},
        output::Format,
    },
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
    let draft = Draft::new(cluster, &format!("to-{}", flags.to), flags.spec());
    if flags.dry_run {
        draft.validate().await?;
        return draft.print(format);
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
