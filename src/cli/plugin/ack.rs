//! `ack`: shows the open gaps of a stream, asks, and acknowledges those that have ended.

use anyhow::{Result, anyhow, bail};
use console::style;
use serde_json::json;
use tokio::time::{Instant, sleep};

use super::{
    liveness::{NO_OPERATOR, no_operator},
    name_of,
    poll::POLL,
    positive,
    question::confirm,
    refresh::{self, PATIENCE},
    survey::Service,
};
use crate::{
    api::{ACKNOWLEDGE, Gap, Kind, Ref, Span, condition},
    cli::{
        Outcome,
        cluster::{Cluster, Error, parse},
        output::{Format, count, paragraph, progress},
        statuses::outdated,
    },
    plan::LOADING_ROWS,
};

pub const CLOSING: &str = "\
An acknowledgement repairs no data. It says that you have repaired the gap, or that you accept it.

Examples:
  kubectl ystream ack orders -n cdc          # shows the gaps and how to repair each, and asks
  kubectl ystream ack orders -n cdc --yes    # in a script

Exit codes: 0 no gap is open, 1 error, 2 wrong usage, 3 a gap stays open, 4 the wait timed out.";

#[derive(clap::Args)]
#[group(id = "ack-flags")]
pub struct Flags {
    /// The YStreamService.
    #[arg(value_parser = |text: &str| name_of(Kind::Service, text))]
    service: String,
    /// Do not ask for confirmation.
    #[arg(short, long)]
    yes: bool,
    /// How long to wait for the operator. A timeout does not undo the acknowledgement.
    #[arg(long, value_name = "DURATION", default_value = PATIENCE, value_parser = positive)]
    timeout: Span,
}

pub async fn run(cluster: &Cluster, flags: &Flags, format: Option<Format>) -> Result<Outcome> {
    let mut service: Service = parse(Kind::Service, &cluster.require(Kind::Service, &flags.service).await?)?;
    let id = service.meta.id.clone();
    if no_operator(cluster).await {
        bail!("nothing was acknowledged: {NO_OPERATOR}, so the status may be out of date");
    }
    // The user may have removed the cause a moment ago.
    if service.status.gaps.iter().any(goes_on) {
        refresh::request(cluster, &[&id], flags.timeout).await?.warn();
        service = read_again(cluster, &id).await?;
    }
    if !service.status.gaps.is_empty() {
        progress(format, &listing(&service));
    }

    let ended = closable(&service.status.gaps);
    if let Some(last) = ended.last() {
        if !flags.yes {
            ask(cluster, &id, &ended, last.id).await?;
        }
        let patch = json!({"metadata": {"uid": id.uid, "annotations": {ACKNOWLEDGE: last.id.to_string()}}});
        cluster.patch_and_disown(Kind::Service, &id.key, &patch).await?;
        service = wait_until_closed(cluster, &id, last.id, flags.timeout).await?;
    }

    let (unanswered, closed): (Vec<_>, Vec<_>) =
        ended.into_iter().partition(|gap| service.status.gaps.iter().any(|open| open.id == gap.id));
    if !closed.is_empty() {
        progress(format, &format!("{}: acknowledged {}", id.key, named(&closed)));
    }
    let Verdict { outcome, message } = if unanswered.is_empty() {
        verdict(&service)
    } else {
        let message = format!("timed out; the annotation {ACKNOWLEDGE} stays, and the operator has not acted on it");
        Verdict { outcome: Outcome::TimedOut, message }
    };
    progress(format, paragraph(0, &format!("{}: {message}", id.key)).trim_end());
    if let Some(format) = format {
        format.print(&json!({
            "namespace": id.key.namespace,
            "name": id.key.name,
            "acknowledged": closed,
            "gaps": service.status.gaps,
            "message": message,
        }))?;
    }
    Ok(outcome)
}

/// Fails unless the user agrees to `ended`, and those are still the gaps up to the id `last`.
async fn ask(cluster: &Cluster, id: &Ref, ended: &[Gap], last: i64) -> Result<()> {
    let question = format!("This repairs no data. Acknowledge {}?", named(ended));
    confirm(&question).await.map_err(|why| anyhow!("nothing was acknowledged: {why}"))?;
    let now = read_again(cluster, id).await?;
    if now.status.gaps.iter().any(|gap| gap.id <= last && !ended.contains(gap)) {
        bail!("nothing was acknowledged: the gaps changed while this command waited; run it again");
    }
    Ok(())
}

fn goes_on(gap: &Gap) -> bool {
    gap.to_scn.is_none()
}

/// The annotation covers every lower id too. Set past a gap that goes on, it would close that gap when it ends,
/// before anybody has seen its whole range.
fn closable(gaps: &[Gap]) -> Vec<Gap> {
    let mut in_order = gaps.to_vec();
    in_order.sort_by_key(|gap| gap.id);
    in_order.into_iter().take_while(|gap| !goes_on(gap)).collect()
}

fn named(gaps: &[Gap]) -> String {
    let ids: Vec<_> = gaps.iter().map(|gap| gap.id.to_string()).collect();
    format!("{} {}", if ids.len() == 1 { "gap" } else { "gaps" }, ids.join(", "))
}

fn listing(Service { meta, status, .. }: &Service) -> String {
    let title = style(format!("YStreamService {}", meta.key())).bold();
    let mut text = format!("{title}  {}\n", count(status.gaps.len(), "open gap"));
    for gap in &status.gaps {
        let range = match &gap.to_scn {
            Some(end) => format!("{} to {end}", gap.from_scn),
            None => format!("from {}, {}", gap.from_scn, style("still going on").red()),
        };
        let tables = match gap.more_tables {
            _ if gap.tables.is_empty() => "any table".into(),
            Some(more) => format!("{}, and up to {more} more", gap.tables.join(", ")),
            None => gap.tables.join(", "),
        };
        text += &format!("\n{}  {:?}\n", style(format!("Gap {}", gap.id)).bold(), gap.cause);
        text += &paragraph(2, &format!("Tables: {tables}"));
        text += &paragraph(2, &format!("SCN:    {range}"));
        text += &paragraph(2, &gap.message);
    }
    text + &format!("\nTo take a snapshot, see {LOADING_ROWS}.\n")
}

/// What is left to do.
struct Verdict {
    outcome: Outcome,
    message: String,
}

fn verdict(service: &Service) -> Verdict {
    let Service { meta, status, .. } = service;
    let attention = |message| Verdict { outcome: Outcome::Attention, message };
    let well = |message| Verdict { outcome: Outcome::Well, message };
    if let Some(gap) = status.gaps.iter().filter(|gap| goes_on(gap)).min_by_key(|gap| gap.id) {
        return attention(still_going_on(service, gap));
    }
    if !status.gaps.is_empty() {
        return attention(format!("not acknowledged yet: {}; run this command again", named(&status.gaps)));
    }
    if let Some(why) = outdated(meta, status.observed_generation) {
        return attention(format!("no gap is known, but {why}"));
    }
    match condition(&status.conditions, "Complete") {
        Some(complete) if complete.status == "False" => {
            attention(format!("this command cannot acknowledge the loss: {}", complete.message))
        }
        Some(complete) if complete.status != "True" => well(format!("no gap is known; {}", complete.message)),
        _ => well("no gap is open".into()),
    }
}

fn still_going_on(Service { meta, status, .. }: &Service, gap: &Gap) -> String {
    let mut text = format!("gap {} still goes on, so it cannot be acknowledged", gap.id);
    if status.gaps.iter().any(|other| other.id > gap.id) {
        text += ", nor can a later gap";
    }
    text += ". Remove its cause first";
    let acknowledged = meta.annotation(ACKNOWLEDGE).and_then(|id| id.trim().parse::<i64>().ok());
    if acknowledged.is_some_and(|id| id >= gap.id) {
        text += &format!(". The annotation {ACKNOWLEDGE} will close it when it ends");
    }
    text
}

async fn read_again(cluster: &Cluster, id: &Ref) -> Result<Service> {
    match cluster.get(Kind::Service, &id.key).await? {
        Some(body) if body["metadata"]["uid"] == id.uid => parse(Kind::Service, &body),
        _ => bail!("YStreamService {} has been deleted", id.key),
    }
}

/// The resource once it has no gap up to `last`, or as it is at the timeout.
async fn wait_until_closed(cluster: &Cluster, id: &Ref, last: i64, timeout: Span) -> Result<Service> {
    let deadline = Instant::now() + timeout.0.unsigned_abs();
    loop {
        let in_time = Instant::now() < deadline;
        match read_again(cluster, id).await {
            Ok(service) if in_time && service.status.gaps.iter().any(|gap| gap.id <= last) => {}
            // The operator goes on through a restart of the API server, and so does the wait.
            Err(error) if in_time && matches!(error.downcast_ref(), Some(Error::Unreachable { .. })) => {}
            result => return result,
        }
        sleep(POLL).await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::GapCause;

    #[test]
    fn no_acknowledgement_reaches_past_a_gap_that_goes_on() {
        let gap = |&(id, ended): &(i64, bool)| Gap {
            id,
            cause: GapCause::TableNotCaptured,
            tables: Vec::new(),
            more_tables: None,
            from_scn: "1".into(),
            to_scn: ended.then(|| "2".into()),
            message: String::new(),
        };
        for (open, expected) in [
            (&[(1, true), (2, true)][..], &[1, 2][..]),
            (&[(1, true), (2, false), (3, true)], &[1]),
            (&[(1, false), (2, true)], &[]),
            (&[(9, true), (3, true), (5, false)], &[3]),
        ] {
            let gaps: Vec<_> = open.iter().map(gap).collect();
            assert_eq!(closable(&gaps).iter().map(|gap| gap.id).collect::<Vec<_>>(), expected);
        }
    }
}
