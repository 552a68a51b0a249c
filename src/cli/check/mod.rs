//! `ystream-operator check`: what the operator would read and find, with no operator and no change.

mod report;
mod screen;

use std::sync::Arc;

use anyhow::{Context, Result};
use serde_json::json;

use self::screen::Screen;
use super::{
    Outcome, cluster,
    input::{self, Input, probe::Probe},
    output::{Format, print},
    script,
};
use crate::{
    access::Access,
    api::{Preflight, Source},
    plan::{self, children::SecretFacts, resource::Resource, world::World},
};

const CLOSING: &str = "\
Examples:
  ystream-operator check --client-library /opt/yashandb/lib/libyascli.so -f database.yaml -f orders.yaml
  ystream-operator check --client-library /opt/yashandb/lib/libyascli.so -f manifests/ --sql > prepare.sql
  ystream-operator check --client-library /opt/yashandb/lib/libyascli.so --database dba/prod -f orders.yaml

Exit codes: 0 success, 1 error, 2 wrong usage, 3 something needs attention.";

#[derive(clap::Args)]
#[group(skip)]
#[command(after_help = CLOSING)]
pub struct Flags {
    #[command(flatten)]
    input: input::Flags,
    /// Print what is missing as a script for the DBA.
    #[arg(long, conflicts_with = "output")]
    sql: bool,
    /// Print the result as data, with each statement and its answer. The output contains no password.
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<Format>,
    #[command(flatten)]
    access: Access,
    #[command(flatten, next_help_heading = "Cluster options, for --database")]
    cluster: cluster::Flags,
}

pub async fn run(flags: &Flags) -> Result<Outcome> {
    let input = Input::load(&flags.input, &flags.cluster, flags.cluster.namespace.as_deref()).await?;
    let mut world = world(&input);
    let probe = Probe::take(&input, &flags.access, &mut world).await?;
    let inspection = plan::predict::check::inspection(&world).context("there is no database")?;
    let screen = Screen::new(&input, &world, &probe, inspection)?;
    match flags.output {
        Some(format) => format.print(&json!({
            "operatorVersion": env!("CARGO_PKG_VERSION"),
            "driver": probe.driver.to_string(),
            "user": world.user,
            "status": screen.status,
            "report": screen.report,
            "instances": probe.transcripts,
        }))?,
        None if flags.sql => print(&script::write(&screen.report, &screen.unfit()))?,
        None => print(&screen.text())?,
    }
    Ok(Outcome::well_if(screen.is_well()))
}

/// Nothing in it is suspended or waits for preflight, so that the rules go on to whatever else is in the way.
fn world(input: &Input) -> World {
    let mut world = input.world();
    if let Some(database) = &mut world.database {
        Arc::make_mut(database).spec.suspend = false;
    }
    for resource in world.resources.iter_mut().map(Arc::make_mut) {
        resource.spec.suspend = false;
        resource.spec.preflight = Preflight::Warn;
        if let Some(login) = resource.capture_secret() {
            let facts = client_login(input, resource, &login).map_err(|error| error.to_string());
            world.secrets.insert(login, facts);
        }
    }
    world
}

/// A client's Secret is often kept elsewhere, and no login is tried with it. It is then taken to have the user that
/// its service admits.
fn client_login(input: &Input, resource: &Resource, login: &Source) -> Result<SecretFacts> {
    if input.knows_secret(&login.secret) {
        return Ok(input.secret(&login.secret)?.facts(&login.keys, "")?);
    }
    let user = match resource.status.connect_user.as_deref() {
        None | Some("*") => None,
        Some(user) => user.parse().ok(),
    };
    Ok(SecretFacts { user, ..SecretFacts::default() })
}
