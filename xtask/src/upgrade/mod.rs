//! `cargo xtask upgrade`: the last release leaves services in every kind of state, and the current one carries on.
//!
//! Each state is a [`case::Case`] with a database of its own, and one installation serves them all. They are judged
//! from outside: by the calls, the simulator's truth, the resources and the events.

mod build;
mod case;
mod findings;
mod maintenances;
mod services;
mod snapshot;

use std::sync::Arc;
use std::thread;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use testkit::cluster::Cluster;
use testkit::released::NAME;
use testkit::testbed::Operator;

use build::Build;
use case::Trial;

pub fn run() -> Result<()> {
    // The current one is built last, so that nothing can have replaced it.
    let (old, new) = (Build::released()?, Build::current()?);
    let (from, to) = (old.version()?, new.version()?);
    ensure!(from.ends_with(NAME), "{} is {from}, and not the release", old.operator.display());
    ensure!(!to.ends_with(NAME), "{} is the release, and not the current code", new.operator.display());
    println!("Upgrading from {from} to {to}.");
    upgrade(&old, &new).with_context(|| format!("the upgrade from {NAME} failed"))
}

fn upgrade(old: &Build, new: &Build) -> Result<()> {
    let start = Instant::now();
    let done = |what: &str| println!("{:>4} s  {what}", start.elapsed().as_secs());
    let cluster = Arc::new(Cluster::start(Some(&old.crds))?);
    let cases = [services::CASES, findings::CASES, maintenances::CASES].into_iter().flatten();
    let mut trials: Vec<_> = cases.map(|case| Trial::new(case, &cluster)).collect();

    let mut operator = start_operator(old, &trials);
    each(&mut trials, &operator, Trial::prepare)?;
    // As in `helm upgrade`, the release still runs when the CRDs change.
    cluster.install_crds(&new.crds)?;
    each(&mut trials, &operator, |trial| (trial.case.last_moment)(&trial.site))?;
    ensure!(operator.terminate().success(), "the release did not end cleanly");
    each(&mut trials, &operator, Trial::record)?;
    done(&format!("The release has left {} databases, each in another state.", trials.len()));

    let operator = start_operator(new, &trials);
    each(&mut trials, &operator, |trial| trial.carry_on(&operator))?;
    done("The new operator carries on, with no needless call and no new pod.");
    each(&mut trials, &operator, Trial::finish)?;
    done("Each state has come to its end.");
    Ok(())
}

fn start_operator(build: &Build, trials: &[Trial]) -> Operator {
    // A held call has to stay under way until the other trials are prepared too.
    let mut args = vec!["--call-timeout", "5m"];
    args.extend(trials[1..].iter().flat_map(|trial| ["--namespace", trial.site.ns()]));
    trials[0].site.operator(&build.operator, &args)
}

/// Takes a step in all trials side by side. One that fails ends in its own thread, so only it prints what it knows.
fn each(trials: &mut Vec<Trial>, operator: &Operator, step: impl Fn(&mut Trial) + Sync) -> Result<()> {
    let mut failed = Vec::new();
    thread::scope(|scope| {
        let (step, mut threads) = (&step, Vec::new());
        for mut trial in std::mem::take(trials) {
            let (name, namespace) = (trial.case.name, trial.site.ns().to_owned());
            let work = move || {
                step(&mut trial);
                trial
            };
            threads.push((name, namespace, thread::Builder::new().name(name.into()).spawn_scoped(scope, work)?));
        }
        for (name, namespace, thread) in threads {
            match thread.join() {
                Ok(trial) => trials.push(trial),
                Err(_) => {
                    print_log_about(operator, &namespace);
                    failed.push(name);
                }
            }
        }
        anyhow::Ok(())
    })?;
    ensure!(failed.is_empty(), "see above for: {}", failed.join("; "));
    Ok(())
}

fn print_log_about(operator: &Operator, namespace: &str) {
    let (log, prefix) = (operator.log(), format!("{namespace}/"));
    let lines: Vec<_> = log.lines().filter(|line| line.contains(&prefix)).collect();
    eprintln!("---- operator, about {namespace} ----\n{}", lines[lines.len().saturating_sub(20)..].join("\n"));
}
