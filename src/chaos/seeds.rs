//! The seeded runs.

use std::{
    collections::BTreeMap,
    ops::Range,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{
        Mutex,
        atomic::{AtomicU64, Ordering},
    },
};

use strum::VariantArray;

use super::{Broken, Sim, checker::Limit};

/// How many failing seeds end a run.
const FAILURES: usize = 30;

/// `YSTREAM_SEEDS=FROM..TO` picks other seeds than the usual ones.
pub fn seeds() -> Range<u64> {
    let text = std::env::var("YSTREAM_SEEDS").unwrap_or("0..150".into());
    let (from, to) = text.split_once("..").expect("YSTREAM_SEEDS is written FROM..TO");
    from.parse().unwrap()..to.parse().unwrap()
}

/// What the runs of some seeds have found.
#[derive(Default)]
struct Tally {
    /// What each failing seed broke.
    failed: BTreeMap<u64, String>,
    /// How many losses a gap has covered.
    losses: usize,
    /// For how many services each limit was the excuse.
    excused: BTreeMap<Limit, u64>,
}

fn run(seed: u64, tally: &Mutex<Tally>) {
    let outcome = catch_unwind(|| {
        let mut sim = Sim::new(seed, false);
        sim.run().map(|()| sim.checker)
    });
    let mut tally = tally.lock().unwrap();
    match outcome {
        Ok(Ok(checker)) => {
            tally.losses += checker.losses_reported();
            for (limit, _) in checker.verdicts.excused {
                *tally.excused.entry(limit).or_default() += 1;
            }
        }
        Ok(Err(Broken { breach, how })) => {
            tally.failed.insert(seed, format!("promise {}, {breach:?}: {how}", breach.promise()));
        }
        Err(_) => {
            tally.failed.insert(seed, "a panic".into());
        }
    }
}

/// Runs the seeds on every core.
fn run_all(seeds: &Range<u64>) -> Tally {
    let excused = Limit::VARIANTS.iter().map(|limit| (*limit, 0)).collect();
    let tally = Mutex::new(Tally { excused, ..Tally::default() });
    let next = AtomicU64::new(seeds.start);
    let work = || loop {
        let seed = next.fetch_add(1, Ordering::Relaxed);
        if !seeds.contains(&seed) || tally.lock().unwrap().failed.len() >= FAILURES {
            break;
        }
        run(seed, &tally);
    };
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(work);
        }
    });
    tally.into_inner().unwrap()
}

/// Keeping a history is slow, so only a second run of a failing seed does that.
fn history_of(seed: u64) -> String {
    let mut sim = Sim::new(seed, true);
    let _ = catch_unwind(AssertUnwindSafe(|| sim.run()));
    sim.history.unwrap().join("\n")
}

#[test]
fn the_promises_hold_under_faults() {
    let seeds = seeds();
    let Tally { failed, losses, excused } = run_all(&seeds);
    if let Some(first) = failed.keys().next() {
        let each: Vec<_> = failed.iter().map(|(seed, how)| format!("seed {seed} fails: {how}")).collect();
        panic!("the history of seed {first}:\n{}\n\n{}", history_of(*first), each.join("\n"));
    }
    println!("seeds {seeds:?} pass. Gaps covered {losses} losses. Services excused, by limit: {excused:?}");
    assert!(losses > 0 || seeds.count() < 100, "no seed has lost a change");
}

#[test]
fn every_limit_is_in_the_promises() {
    let page = std::fs::read_to_string("docs/promises.md").unwrap();
    for limit in Limit::VARIANTS {
        assert!(page.contains(&format!("| `{limit:?}` |")), "docs/promises.md has no row for {limit:?}");
    }
}
