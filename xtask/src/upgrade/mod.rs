//! `cargo xtask upgrade`: a released operator leaves services in every kind of state, and the current one carries on.
//!
//! Each state is a [`case::Case`] with a database of its own, and one installation serves them all. They are judged
//! from outside: by the calls, the simulator's truth, the resources and the events.

mod build;
mod case;
mod maintenances;
mod replicas;
mod rollback;
mod services;
mod snapshot;

use std::sync::Arc;
use std::thread;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use xtask::cluster::Cluster;
use xtask::released::{RELEASES, Release};

use build::Build;
use case::Trial;
use replicas::Replicas;

pub fn run() -> Result<()> {
    for release in RELEASES {
        // The current one is built last, so that nothing can have replaced it.
        let (old, new) = (Build::released(release)?, Build::current()?);
        let (from, to) = (old.version()?, new.version()?);
        ensure!(from.ends_with(release.name()), "{} is {from}, and not the release", old.operator.display());
        ensure!(!to.ends_with(release.name()), "{} is the release, and not the current code", new.operator.display());
        println!("Upgrading from {from} to {to}.");
        upgrade(release, &old, &new).with_context(|| format!("the upgrade from {} failed", release.name()))?;
    }
    Ok(())
}

fn upgrade(release: &Release, old: &Build, new: &Build) -> Result<()> {
    let start = Instant::now();
    let done = |what: &str| println!("{:>4} s  {what}", start.elapsed().as_secs());
    let cluster = Arc::new(Cluster::start(Some(&old.crds))?);
    let cases = services::CASES.iter().chain(maintenances::CASES);
    let mut trials: Vec<_> = cases.map(|case| Trial::new(case, &cluster)).collect();
    let mut replicas = Replicas::start(old, new, &trials);

    each(&mut trials, &replicas, Trial::prepare)?;
    cluster.install_crds(&new.crds)?;
    replicas.add_new();
    each(&mut trials, &replicas, |trial| (trial.case.last_moment)(&trial.site))?;
    replicas.end_old_leader();
    each(&mut trials, &replicas, Trial::record)?;
    done(&format!("The release has left {} databases, each in another state.", trials.len()));

    replicas.let_new_lead();
    each(&mut trials, &replicas, |trial| trial.carry_on(&replicas.new))?;
    done("The new operator carries on, with no needless call and no new pod.");
    each(&mut trials, &replicas, Trial::finish)?;
    replicas.assert_old_stood_by();
    done("Each state has come to its end, while an old replica stood by.");

    replicas.roll_back();
    each(&mut trials, &replicas, |trial| rollback::under_the_release(trial, release, &replicas.old_standby))?;
    let stalled = trials.iter().filter(|trial| rollback::is_too_new(&trial.site, release)).count();
    done(&format!(
        "Rolled back: the release works on {} databases, and leaves {stalled} alone.",
        trials.len() - stalled
    ));
    replicas.upgrade_again();
    each(&mut trials, &replicas, |trial| rollback::upgraded_again(trial, &replicas.new))?;
    done("Upgraded again: everything is Ready, with no call.");
    Ok(())
}

/// Takes a step in all trials side by side. One that fails ends in its own thread, so only it prints what it knows.
fn each(trials: &mut Vec<Trial>, replicas: &Replicas, step: impl Fn(&mut Trial) + Sync) -> Result<()> {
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
                    replicas.print_logs_about(&namespace);
                    failed.push(name);
                }
            }
        }
        anyhow::Ok(())
    })?;
    ensure!(failed.is_empty(), "see above for: {}", failed.join("; "));
    Ok(())
}
