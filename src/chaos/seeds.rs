//! The seeded runs.

use std::{
    collections::BTreeMap,
    ops::Range,
    panic::catch_unwind,
    sync::{
        Mutex,
        atomic::{AtomicU64, Ordering},
    },
};

use super::{Broken, Sim, checker::Limit};

/// How many failing seeds end a run.
const FAILURES: usize = 30;

/// `YSTREAM_SEEDS=FROM..TO` picks other seeds than the usual ones.
pub fn seeds() -> Range<u64> {
    let text = std::env::var("YSTREAM_SEEDS").unwrap_or("0..150".into());
    let (from, to) = text.split_once("..").expect("YSTREAM_SEEDS is written FROM..TO");
    from.parse().unwrap()..to.parse().unwrap()
}

/// The limits that excused something, once for each service, and how many losses a gap has covered; or what was broken.
fn run(seed: u64) -> Result<(Vec<Limit>, u64), String> {
    let run = catch_unwind(|| {
        let mut sim = Sim::new(seed, false);
        sim.run().map_err(|Broken(breach, how)| format!("promise {}, {breach:?}: {how}", breach.promise()))?;
        let covered = sim.checker.losses_reported() as u64;
        Ok((sim.checker.verdicts.excused.into_iter().map(|(limit, _)| limit).collect(), covered))
    });
    run.unwrap_or_else(|_| Err("a panic".into()))
}

#[test]
fn the_promises_hold_under_faults() {
    let (seeds, failed) = (seeds(), Mutex::new(BTreeMap::new()));
    let (next, counts) = (AtomicU64::new(seeds.start), Mutex::new(BTreeMap::from(Limit::ALL.map(|limit| (limit, 0)))));
    let losses = AtomicU64::new(0);
    let work = || {
        let queue = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        for seed in queue.take_while(|seed| seeds.contains(seed) && failed.lock().unwrap().len() < FAILURES) {
            match run(seed) {
                Ok((limits, covered)) => {
                    limits.into_iter().for_each(|it| *counts.lock().unwrap().entry(it).or_default() += 1);
                    losses.fetch_add(covered, Ordering::Relaxed);
                }
                Err(how) => drop(failed.lock().unwrap().insert(seed, how)),
            }
        }
    };
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    std::thread::scope(|scope| (0..threads).for_each(|_| drop(scope.spawn(work))));
    let failed = failed.into_inner().unwrap();
    if let Some(seed) = failed.keys().next() {
        // Only this second run keeps its history.
        let mut sim = Sim::new(*seed, true);
        let _ = catch_unwind(std::panic::AssertUnwindSafe(|| sim.run()));
        let each: Vec<_> = failed.iter().map(|(seed, how)| format!("seed {seed} fails: {how}")).collect();
        panic!("the history of seed {seed}:\n{}\n\n{}", sim.history.unwrap().join("\n"), each.join("\n"));
    }
    let (losses, counts) = (losses.into_inner(), counts.into_inner().unwrap());
    println!("seeds {seeds:?} pass. Gaps covered {losses} losses. Services excused, by limit: {counts:?}");
    assert!(losses > 0 || seeds.count() < 100, "no seed has lost a change");
}

#[test]
fn every_limit_is_in_the_promises() {
    let page = std::fs::read_to_string("docs/promises.md").unwrap();
    assert_eq!(
        Limit::ALL.into_iter().filter(|limit| !page.contains(&format!("| `{limit:?}` |"))).collect::<Vec<_>>(),
        []
    );
}
