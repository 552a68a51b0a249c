//! `plan`: what applying manifests would do. It stores nothing, and needs no database.

mod apply;
mod draft;
mod markdown;
mod prune;
mod report;
mod screen;
mod surroundings;
mod validate;

use anyhow::Result;

use self::{draft::Draft, report::Plan};
use super::{
    Style,
    liveness::{NO_OPERATOR, no_operator},
    stored::{Reader, needs},
};
use crate::{
    api::Kind,
    cli::{
        Outcome,
        cluster::Cluster,
        manifests::{self, Manifests},
        statuses::{is_over, not_ready},
    },
    plan::{
        predict::{
            Stored,
            plan_command::{self, Unchecked},
        },
        resource::Resource,
    },
};

pub const CLOSING: &str = "\
It needs only these permissions, which examples/plan-role.yaml grants:
  get on yashandatabases, and on the ConfigMap DATABASE-ledger, in each database's namespace
  get and list on ystreamservices in the namespaces of the files
  get on ystreammaintenances, if the files have a YStreamMaintenance
  with --prune, list on ystreamservices and yashandatabases in all namespaces, or in those that you name
If you may also apply the resources, the API server checks them in a dry run.

Examples:
  kubectl ystream plan -f streams/ --prune -n cdc
  kubectl ystream plan -k overlays/prod --prune -l app=streams -o markdown

Exit codes: 0 success, 1 error, 2 wrong usage, 3 a position would be lost, a resource would be refused, or a \
deletion may have been missed.";

#[derive(clap::Args)]
#[group(id = "plan-flags")]
#[command(group = clap::ArgGroup::new("source").required(true))]
pub struct Flags {
    #[command(flatten)]
    manifests: manifests::Flags,
    #[command(flatten)]
    prune: prune::Flags,
}

/// `namespace` is that of -n.
pub async fn run(
    cluster: &mut Cluster,
    flags: &Flags,
    namespace: Option<&str>,
    style: Option<Style>,
) -> Result<Outcome> {
    let manifests = Manifests::read(&flags.manifests)?;
    cluster.verbatim = true;
    let cluster = &*cluster;
    let mut reader = Reader::new(cluster);
    let mut plan = Plan::default();

    let mut draft = Draft::of(cluster, &reader, &manifests, namespace).await?;
    if draft.given.is_empty() {
        plan.warnings.push("the files have no YStreamService, YashanDatabase or YStreamMaintenance".into());
    }
    if flags.prune.prune {
        plan.searched = Some(prune::search(cluster, &mut reader, &flags.prune, namespace, &mut draft).await?);
    } else {
        plan.unchecked.insert(Unchecked::Deletions);
    }
    surroundings::add_followers(&mut reader, &manifests, &cluster.namespace, &mut draft).await?;

    for (key, change) in &mut draft.changes {
        let namespaces = change.resources.iter().map(|it| it.key().namespace.clone()).collect();
        let stored = reader.stored(key, &namespaces).await?;
        if let Some(hidden) = change.resources.iter().find(|it| is_hidden(&stored, it)) {
            return Err(needs("list", Kind::Service, &format!("in namespace {}", hidden.key().namespace)));
        }
        change.surroundings = surroundings::compare(cluster, &manifests, &stored, change).await?;
        plan.warnings.extend(doubts(&stored));
        let (effects, tenants) = plan_command::effects(&stored, change);
        plan.resources.extend(effects);
        plan.tenants.extend(tenants);
    }
    if no_operator(cluster).await {
        plan.warnings.push(format!("{NO_OPERATOR}, so the statuses of the services may be out of date"));
    }
    draft.complete(&mut plan.resources);
    plan.notes = reader.notes.into_iter().collect();
    let passes = plan.passes();
    screen::print(plan, style)?;
    Ok(Outcome::well_if(passes))
}

/// A resource that is in the cluster, and that the list of its namespace did not show.
fn is_hidden(stored: &Stored, resource: &Resource) -> bool {
    !resource.status.conditions.is_empty() && stored.resources.iter().all(|it| it.key() != resource.key())
}

/// Why the verdicts for a database may not be what happens next.
fn doubts(stored: &Stored) -> Vec<String> {
    let mut doubts = Vec::new();
    if let Some(database) = &stored.database
        && let Some(ready) = not_ready(&database.status.conditions)
    {
        let reason = &ready.reason;
        let key = &stored.key;
        doubts.push(format!("YashanDatabase {key} is not Ready ({reason}), so the plan uses its last known state"));
    }
    for maintenance in stored.maintenances.iter().filter(|maintenance| !is_over(maintenance)) {
        let key = maintenance.meta.key();
        doubts.push(format!("YStreamMaintenance {key} is in progress; the plan shows what happens after it ends"));
    }
    doubts
}
