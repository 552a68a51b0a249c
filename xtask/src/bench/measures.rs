//! The measurements. A pause here only spaces samples, or lets the operator come to rest.

use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::json;
use testkit::changes::Changes;
use testkit::testbed::manifests::resource;

use super::report;
use super::trial::{Contender, OURS, SLOTS, Trial};
use crate::usage::{self, percentile};

const POLL: Duration = Duration::from_secs(10);
const DATABASES: usize = 32;

fn against_floor(measure: &str, unit: &str, [floor, operator]: [f64; 2], limit: f64) {
    let figure = format!("{operator:.1} {unit}, floor {floor:.1} {unit}: {:.2}×", operator / floor);
    report(measure, figure, &format!("{limit}×"), operator <= floor * limit);
}

fn both<T>(mut measure: impl FnMut(Contender) -> Result<T>) -> Result<[T; 2]> {
    Ok([measure(Contender::Floor)?, measure(Contender::Operator)?])
}

/// Past the next poll, at which spare workers are ended.
pub fn come_to_rest() {
    sleep(POLL + POLL / 2);
}

fn memory(trial: &Trial, services: &str, limit: f64) -> Result<()> {
    let pid = trial.pid();
    let own = usage::memory(pid)?;
    report(&format!("Controller's memory, {services}"), format!("{own:.1} MiB"), &format!("{limit} MiB"), own <= limit);
    Ok(())
}

pub fn single() -> Result<()> {
    let samples = both(|contender| {
        let trial = Trial::start(contender, 1)?;
        let sample = |number| {
            let took = trial.apply(1, number..number + 1, None)?;
            if contender == Contender::Operator {
                trial.remove(&format!("d0-s{number}"))?;
            } else {
                for call in ["STOP", "DROP"] {
                    trial.databases[0].by_hand("db-1", &format!("{call}('d0_s{number}')"))?;
                }
            }
            sleep(Duration::from_millis(200));
            Ok(took.as_secs_f64() * 1000.0)
        };
        // The first few warm up the API server.
        Ok((0..205).map(sample).collect::<Result<Vec<_>>>()?.split_off(5))
    })?;
    for (percent, limit) in [(50, 2.5), (99, 6.0)] {
        let figures = [0, 1].map(|index| percentile(&samples[index], percent));
        against_floor(&format!("Apply to Ready, p{percent} of 200"), "ms", figures, limit);
    }
    let trial = Trial::start(Contender::Operator, 1)?;
    trial.apply(1, 0..1, None)?;
    come_to_rest();
    memory(&trial, "1 service", 16.0)?;

    let one = trial.one_poll()?[0];
    trial.apply(1, 1..SLOTS, None)?;
    come_to_rest();
    let full = trial.one_poll()?[0];
    report("Queries a poll, both instances", format!("{one} for 1 service, {full} for 32"), "the same", one == full);
    Ok(())
}

pub fn switchover() -> Result<()> {
    let medians = both(|contender| {
        let trial = Trial::start(contender, 1)?;
        trial.apply(1, 0..SLOTS, None)?;
        let (api, path) = (trial.cluster.api(), format!("{OURS}/ystreammaintenances"));
        let sample = |number: usize| {
            sleep(Duration::from_secs(4));
            let (name, promote, before) =
                (format!("m{number}"), ["db-2", "db-1"][number % 2], trial.databases[0].operator_calls()?.len());
            let spec =
                json!({"databaseRef": {"name": "d0"}, "operation": "Switchover", "promote": promote, "execute": true});
            let mut changes = Changes::of(api, path.clone())?;
            let asked = jiff::Timestamp::now().as_millisecond();
            api.post(&path, &resource("YStreamMaintenance", &name, spec))?;
            changes.until(Instant::now() + 6 * POLL, |event| event["object"]["status"]["phase"] == "Completed")?;
            // The simulator's own switch takes no time.
            let calls = trial.databases[0].operator_calls()?.split_off(before);
            let starts: Vec<_> =
                calls.iter().filter(|call| call.procedure == "START" && call.error.is_none()).collect();
            ensure!(starts.len() == SLOTS, "{} services were started again", starts.len());
            Ok((starts[SLOTS - 1].at - asked) as f64)
        };
        Ok(percentile(&(0..9).map(sample).collect::<Result<Vec<_>>>()?, 50))
    })?;
    against_floor("Switchover with 32 services, median of 9", "ms", medians, 1.5);
    Ok(())
}

pub fn burst() -> Result<()> {
    let (mut floor, mut well, mut hung) = (Vec::new(), Vec::new(), Vec::new());
    for _ in 0..3 {
        let [least, own] = both(|contender| Trial::start(contender, DATABASES)?.apply(DATABASES, 0..SLOTS, None))?;
        let trial = Trial::start(Contender::Operator, DATABASES)?;
        for instance in ["db-1", "db-2"] {
            trial.databases[0].ctl(&["hang", instance])?;
        }
        hung.push(trial.apply(DATABASES, 0..SLOTS, Some(0))?.as_secs_f64());
        floor.push(least.as_secs_f64());
        well.push(own.as_secs_f64());
    }
    let [floor, well, hung] = [floor, well, hung].map(|samples| percentile(&samples, 50));
    against_floor("1,024 services at once, median of 3", "s", [floor, well], 1.3);
    let figure = format!("{hung:.1} s: {:+.0}%", (hung / well - 1.0) * 100.0);
    report("The same, one database hung", figure, "+10%", hung <= well * 1.1);
    Ok(())
}

pub fn rest() -> Result<()> {
    const WINDOW: Duration = Duration::from_mins(5);
    let trial = Trial::start(Contender::Operator, DATABASES)?;
    trial.apply(DATABASES, 0..SLOTS, None)?;
    come_to_rest();
    let pid = trial.pid();
    let calls =
        || (0..DATABASES).map(|database| Ok(trial.databases[database].operator_calls()?.len())).sum::<Result<usize>>();
    let (calls_before, cpu_before) = (calls()?, usage::cpu(pid)?);
    sleep(WINDOW);
    let cpu = usage::cpu(pid)? - cpu_before;
    memory(&trial, "1,024 services", 40.0)?;
    let made = calls()? - calls_before;
    report("Package calls in 5 minutes at rest", made.to_string(), "0", made == 0);
    let share = cpu / WINDOW.as_secs_f64() * 100.0;
    report("CPU at rest, with the workers", format!("{share:.1}% of a core"), "3%", share < 3.0);
    repairs(&trial)
}

/// Stops a service by hand in each database, at moments spread over one poll.
fn repairs(trial: &Trial) -> Result<()> {
    let mut stopped = Vec::new();
    for (number, database) in trial.databases.iter().enumerate() {
        let before = trial.databases[number].operator_calls()?.len();
        stopped.push((before, jiff::Timestamp::now().as_millisecond()));
        database.by_hand("db-1", &format!("STOP('DEFAULT_D{number}_S0')"))?;
        sleep(POLL / DATABASES as u32);
    }
    come_to_rest();
    let took = |(number, (before, at)): (usize, (usize, i64))| {
        Ok((trial.databases[number].operator_calls()?.get(before).context("a service was not started again")?.at - at)
            as f64
            / 1000.0)
    };
    let longest = percentile(&stopped.into_iter().enumerate().map(took).collect::<Result<Vec<_>>>()?, 100);
    let figure = format!("{longest:.2} s, the longest of {DATABASES}");
    report("STOP by hand to START", figure, "10 s, and 0.1 s for the calls", longest <= POLL.as_secs_f64() + 0.1);
    Ok(())
}

/// What the operator uses for a burst of services.
struct Cost {
    /// Until all are Ready and their events are sent.
    took: Duration,
    burst_cpu: f64,
    /// These two are taken at the end of the window.
    cpu: f64,
    memory: f64,
}

fn cost(databases: usize, window: Duration) -> Result<Cost> {
    let trial = Trial::start(Contender::Operator, databases)?;
    let pid = trial.pid();
    let (began, before) = (Instant::now(), usage::cpu(pid)?);
    if databases > 0 {
        trial.apply(databases, 0..SLOTS, None)?;
    }
    trial.await_events()?;
    let (took, burst_cpu) = (began.elapsed(), usage::cpu(pid)? - before);
    sleep(window.saturating_sub(took));
    come_to_rest();
    Ok(Cost { took, burst_cpu, cpu: usage::cpu(pid)? - before, memory: usage::memory(pid)? })
}

/// Polls go on during a burst, and the larger one lasts longer. So the smaller is also watched for that long.
pub fn scale() -> Result<()> {
    let (idle, large) = (cost(0, Duration::ZERO)?.memory, cost(10 * DATABASES, Duration::ZERO)?);
    let small = cost(DATABASES, large.took)?;
    let [short, long] = [small.took, large.took].map(|took| took.as_secs());
    for (what, unit, small, large, limit) in [
        (format!("CPU time until done ({long} s, against {short} s)"), "s", small.burst_cpu, large.burst_cpu, 12.0),
        ("CPU time over the same stretch".into(), "s", small.cpu, large.cpu, 11.0),
        ("memory above idle".into(), "MiB", small.memory - idle, large.memory - idle, 11.0),
    ] {
        let figure = format!("{large:.1} {unit}, against {small:.1} {unit} for 1,024: {:.1}×", large / small);
        report(&format!("10,240 services, {what}"), figure, &format!("{limit}×"), large <= small * limit);
    }
    Ok(())
}
