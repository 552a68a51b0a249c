//! `drop`: shows what is freed and what is lost, asks, and has a maintenance drop the services.

mod review;

use anyhow::{Result, anyhow, bail};

use self::review::Review;
use super::{
    liveness::{NO_OPERATOR, no_operator},
    maintenance::Draft,
    name_of, positive,
    question::confirm,
    refresh::{self, PATIENCE},
    survey::Site,
};
use crate::{
    api::{Database, Kind, MaintenanceSpec, NameRef, Operation, POD_GRACE_LIMIT, Span, UnmanagedServices},
    cli::{
        Outcome,
        cluster::{Cluster, parse},
        output::{Format, aside, progress, warn},
    },
};

#[derive(clap::Args)]
#[group(id = "drop-flags")]
pub struct Flags {
    /// The YashanDatabase.
    #[arg(value_parser = |text: &str| name_of(Kind::Database, text))]
    database: String,
    /// Retained, deleted, orphaned or unmanaged services. Give their names in the database (case-sensitive).
    #[arg(required = true, value_name = "SERVER", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    servers: Vec<String>,
    /// Do not ask for confirmation.
    #[arg(short, long)]
    yes: bool,
    /// The maintenance fails if the services are not dropped within this time.
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = positive)]
    timeout: Span,
    /// Return as soon as the maintenance is created.
    #[arg(long)]
    no_wait: bool,
    /// Show what is freed and lost, print the maintenance, and change nothing.
    #[arg(long)]
    dry_run: bool,
}

impl Flags {
    /// Each once, and in one order, so that a repeated command makes the same spec.
    fn names(&self) -> Vec<String> {
        let mut names = self.servers.clone();
        names.sort();
        names.dedup();
        names
    }

    fn spec(&self) -> MaintenanceSpec {
        MaintenanceSpec {
            database_ref: NameRef { name: self.database.clone() },
            operation: Operation::Drop,
            promote: None,
            instances: Vec::new(),
            services: self.names(),
            execute: false,
            credentials_secret: None,
            unmanaged_services: UnmanagedServices::default(),
            suspended_services: Default::default(),
            timeout: self.timeout,
            pod_grace_limit: POD_GRACE_LIMIT,
        }
    }
}

pub async fn run(cluster: &Cluster, flags: &Flags, format: Option<Format>) -> Result<Outcome> {
    let database: Database = parse(Kind::Database, &cluster.require(Kind::Database, &flags.database).await?)?;
    let names = flags.names();
    let draft = Draft::new(cluster, "drop", flags.spec());
    if flags.dry_run {
        let review = review(cluster, flags).await?;
        draft.validate().await?;
        aside(&review.text());
        return draft.print(format);
    }
    require_operator(cluster).await?;
    if let Some(open) = draft.underway(|other| other.services.iter().any(|name| names.contains(name))).await? {
        return open.attend(cluster, flags.no_wait, format).await;
    }
    let patience = PATIENCE.parse::<Span>().map_or(flags.timeout, |it| it.min(flags.timeout));
    refresh::request(cluster, &[&database.meta.id], patience).await?.warn();
    let agreed = review(cluster, flags).await?;
    // Nobody is asked a question whose answer they may not act on.
    draft.validate().await?;
    progress(format, &agreed.text());
    if !flags.yes {
        confirm(&agreed.question()).await.map_err(|why| anyhow!("nothing was dropped: {why}"))?;
        // The operator takes the services as they are when the maintenance is made, and the answer may have taken hours.
        require_operator(cluster).await?;
        for warning in refresh::request(cluster, &[&database.meta.id], patience).await?.warnings {
            warn(&warning);
        }
        agreed.still_holds(&review(cluster, flags).await?)?;
    }
    draft.create().await?.attend(cluster, flags.no_wait, format).await
}

/// Of the database as it is stored now.
async fn review(cluster: &Cluster, flags: &Flags) -> Result<Review> {
    Review::new(&Site::of(cluster, &flags.database).await?, &flags.names())
}

/// A maintenance that nothing answers now could go off later, when nobody expects it.
async fn require_operator(cluster: &Cluster) -> Result<()> {
    if no_operator(cluster).await {
        bail!("nothing was dropped: {NO_OPERATOR}");
    }
    Ok(())
}
