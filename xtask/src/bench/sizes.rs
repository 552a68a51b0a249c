//! The largest sizes that the manual states: tables, and held archives.

use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::measures::come_to_rest;
use super::trial::{Contender, OURS, SLOTS, Trial};
use super::{join_all, report};
use crate::usage::{self, percentile};

const TABLES: usize = 10_000;
/// The operator's `--preflight-interval`, in which it reads every list and the dictionary once.
const CYCLE: Duration = Duration::from_mins(3);

/// Of the operator and its workers, in MiB.
fn memory(trial: &Trial) -> Result<f64> {
    let pid = trial.pid();
    // A worker may end between the two looks.
    Ok(usage::memory(pid)? + usage::workers(pid)?.into_iter().filter_map(|it| usage::memory(it).ok()).sum::<f64>())
}

/// Milliseconds from apply to Ready in `d1`, for as long as `goes_on` says after so many samples.
fn small(trial: &Trial, series: &str, mut goes_on: impl FnMut(usize) -> bool) -> Result<Vec<f64>> {
    let mut samples = Vec::new();
    while goes_on(samples.len()) {
        // A resource with the name of a dropped one would stall.
        let name = format!("{series}-{}", samples.len());
        samples.push(trial.apply_one(&name, 1, &["SALES.ORDERS".into()])?.as_secs_f64() * 1000.0);
        trial.remove(&name)?;
        sleep(Duration::from_millis(200));
    }
    Ok(samples)
}

/// Each service has a schema of its own, so no two share a name.
pub fn tables() -> Result<()> {
    let trial = &Trial::start(Contender::Operator, 2)?;
    let schema = |number| format!("WAREHOUSE_{number:02}");
    (0..SLOTS)
        .try_for_each(|number| trial.databases[0].ctl(&["tables", &schema(number), &TABLES.to_string()]).map(drop))?;
    let alone = percentile(&small(trial, "alone", |count| count < 55)?[5..], 50);

    let began = Instant::now();
    let mut while_created = Vec::new();
    let beside = thread::scope(|scope| {
        let apply = |number| {
            let tables: Vec<_> = (1..=TABLES).map(|table| format!("{}.T{table:05}", schema(number))).collect();
            // As `kubectl apply` does, one after the other.
            sleep(Duration::from_millis(100) * number as u32);
            trial.apply_one(&format!("large-{number}"), 0, &tables)
        };
        let large: Vec<_> = (0..SLOTS).map(|number| scope.spawn(move || apply(number))).collect();
        let samples = small(trial, "beside", |_| {
            while_created.push(memory(trial));
            !large.iter().all(|it| it.is_finished())
        });
        join_all(large)?;
        samples
    })?;
    let (took, median) = (began.elapsed().as_secs(), percentile(&beside, 50));
    let figure =
        format!("{median:.0} ms, alone {alone:.0} ms: {:.2}×; {} samples in {took} s", median / alone, beside.len());
    report("Apply to Ready beside 32 × 10,000 tables being created, p50", figure, "2×", median <= 2.0 * alone);
    let most = percentile(&while_created.into_iter().collect::<Result<Vec<_>>>()?, 100);
    report("The same, memory with workers", format!("{most:.1} MiB at most"), "64 MiB", most <= 64.0);

    come_to_rest();
    let (pid, began) = (trial.pid(), Instant::now());
    let (before, mut samples) = (usage::cpu(pid)?, Vec::new());
    while began.elapsed() < 2 * CYCLE {
        sleep(Duration::from_secs(1));
        samples.push(memory(trial)?);
    }
    let share = (usage::cpu(pid)? - before) / began.elapsed().as_secs_f64() * 100.0;
    let [usual, most] = [50, 100].map(|percent| percentile(&samples, percent));
    report(
        "32 × 10,000 tables at rest, memory with workers",
        format!("{most:.1} MiB at most, usually {usual:.1}"),
        "64 MiB",
        most <= 64.0,
    );
    report("The same, CPU", format!("{share:.1}% of a core"), "3%", share <= 3.0);
    Ok(())
}

pub fn archives() -> Result<()> {
    let trial = Trial::start(Contender::Operator, 1)?;
    trial.apply(1, 0..1, None)?;
    let after = |more: u32, total: u64| {
        trial.databases[0].ctl(&["archive", "--times", &more.to_string()])?;
        come_to_rest();
        let [_, rows] = trial.one_poll()?;
        let status = trial.cluster.api().get(&format!("{OURS}/ystreamservices/d0-s0"))?.unwrap_or_default();
        ensure!(status["status"]["heldArchives"]["files"].as_u64() >= Some(total), "the archives are not held");
        Ok((rows, memory(&trial)?))
    };
    let ((few_rows, few), (rows, many)) = (after(100, 100)?, after(99_900, 100_000)?);
    report(
        "100,000 held archives, rows a poll",
        format!("{rows}, against {few_rows} for 100"),
        "the same",
        rows <= few_rows,
    );
    report(
        "The same, memory with workers",
        format!("{many:.1} MiB, against {few:.1}"),
        "1 MiB more",
        many <= few + 1.0,
    );
    Ok(())
}
