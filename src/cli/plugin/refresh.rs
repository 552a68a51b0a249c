//! Asks the operator for fresh figures and findings, and waits until the statuses have them.

use std::process;

use anyhow::Result;
use futures::future::try_join_all;
use k8s_openapi::jiff::Timestamp;
use serde_json::json;
use tokio::time::{Instant, sleep};

use super::poll::POLL;
use crate::{
    api::{Kind, REFRESH, Ref, Span},
    cli::{
        cluster::{Cluster, Error},
        output::warn,
    },
    plan::text::few,
};

/// How long the operator gets, unless a flag says otherwise.
pub const PATIENCE: &str = "30s";

enum Answer {
    /// Or gone, which leaves nothing to refresh.
    Fresh,
    Forbidden,
    Refused(String),
    TimedOut,
}

/// What did not get refreshed, in words.
#[derive(Default)]
pub struct Shortfall {
    /// The user may not ask.
    pub notes: Vec<String>,
    /// The user asked, and got no answer.
    pub warnings: Vec<String>,
}

impl Shortfall {
    /// For a command that has no screen to put it on.
    pub fn warn(&self) {
        for line in self.notes.iter().chain(&self.warnings) {
            warn(line);
        }
    }
}

/// Refreshes one database, its services, or both. The deadline is `timeout` from now.
pub async fn request(cluster: &Cluster, objects: &[&Ref], timeout: Span) -> Result<Shortfall> {
    let deadline = Instant::now() + timeout.0.unsigned_abs();
    let answers = try_join_all(objects.iter().map(|object| ask(cluster, object, deadline))).await?;
    let mut database_is_fresh = false;
    let mut forbidden = Vec::new();
    let mut late = Vec::new();
    let mut refusals = Vec::new();
    for (object, answer) in objects.iter().zip(answers) {
        let name = format!("{} {}", object.kind, object.key);
        match answer {
            Answer::Fresh => database_is_fresh |= object.kind == Kind::Database,
            Answer::Forbidden => forbidden.push(name),
            Answer::TimedOut => late.push(name),
            Answer::Refused(why) => refusals.push(format!("{name} was not refreshed: {why}")),
        }
    }

    let mut shortfall = Shortfall::default();
    // A database refreshes its services too.
    if !forbidden.is_empty() && !database_is_fresh {
        let objects = few(forbidden, ", ");
        shortfall.notes.push(format!("not refreshed, because you have no permission to patch {objects}"));
    }
    if !late.is_empty() {
        shortfall.warnings.push(format!(
            "not refreshed, because the operator gave no answer in {timeout} for {}; check that the operator runs, \
             and has the same version as this plugin",
            few(late, ", ")
        ));
    }
    shortfall.warnings.extend(refusals);
    Ok(shortfall)
}

/// For an annotation that asks for something each time it changes.
pub fn new_value() -> String {
    format!("{}-{}", Timestamp::now().as_microsecond(), process::id())
}

async fn ask(cluster: &Cluster, object: &Ref, deadline: Instant) -> Result<Answer, Error> {
    match annotate_and_wait(cluster, object, deadline).await {
        Err(Error::NotFound(_)) => Ok(Answer::Fresh),
        Err(Error::Forbidden(_)) => Ok(Answer::Forbidden),
        Err(Error::Refused(why)) => Ok(Answer::Refused(why)),
        other => other,
    }
}

async fn annotate_and_wait(cluster: &Cluster, Ref { kind, key, .. }: &Ref, deadline: Instant) -> Result<Answer, Error> {
    let value = new_value();
    let patch = json!({"metadata": {"annotations": {REFRESH: value}}});
    let mut body = cluster.patch(*kind, key, &patch).await?;
    // Another user may write over our value before the operator sees it. Theirs is later, so its answer will do.
    let mut requests = vec![json!(value)];
    loop {
        let latest = &body["metadata"]["annotations"][REFRESH];
        if latest.is_string() {
            requests.push(latest.clone());
        } else {
            // A tool that deploys the resource has taken it off.
            cluster.patch(*kind, key, &patch).await?;
        }
        if requests.contains(&body["status"]["observedRefresh"]) {
            return Ok(Answer::Fresh);
        }
        if Instant::now() >= deadline {
            return Ok(Answer::TimedOut);
        }
        sleep(POLL).await;
        match cluster.get(*kind, key).await {
            Ok(Some(latest)) => body = latest,
            Ok(None) => return Ok(Answer::Fresh),
            Err(Error::Unreachable { .. }) if Instant::now() < deadline => {}
            Err(error) => return Err(error),
        }
    }
}
