//! The runs themselves.

use std::{collections::BTreeSet, ops::Range, sync::Mutex};

use super::{Broken, Sim};

/// `YSTREAM_SEEDS=FROM..TO` picks other seeds than the usual ones.
fn seeds() -> Range<u64> {
    let text = std::env::var("YSTREAM_SEEDS").unwrap_or("0..2000".into());
    let (from, to) = text.split_once("..").expect("YSTREAM_SEEDS is written FROM..TO");
    from.parse().unwrap()..to.parse().unwrap()
}

fn run(seed: u64, sabotage: Option<u8>) -> Option<Broken> {
    let run = std::panic::catch_unwind(|| Sim::new(seed, sabotage, false).run().err());
    run.unwrap_or_else(|_| Some(Broken(9, "a pass panicked".into())))
}

#[test]
fn the_promises_hold_under_faults() {
    let (queue, broken) = (Mutex::new(seeds()), Mutex::new(BTreeSet::new()));
    let next = || queue.lock().unwrap().next().filter(|_| broken.lock().unwrap().is_empty());
    let work = || {
        let failed = std::iter::from_fn(next).find(|seed| run(*seed, None).is_some());
        broken.lock().unwrap().extend(failed);
    };
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    std::thread::scope(|scope| (0..threads).for_each(|_| drop(scope.spawn(work))));
    if let Some(&seed) = broken.lock().unwrap().first() {
        // Only this second run keeps its history.
        println!("seed {seed} has failed");
        let mut sim = Sim::new(seed, None, true);
        let Broken(promise, how) = sim.run().expect_err("a seed that has failed fails again");
        panic!("{}\n\nseed {seed} breaks promise {promise}: {how}", sim.history.unwrap().join("\n"));
    }
}

/// Promises 11 and 12 are about processes and secrets, which the integration tests cover.
#[test]
fn the_checker_notices_each_promise_being_broken() {
    let noticed =
        |promise: &u8| (0..3000).any(|seed| run(seed, Some(*promise)).is_some_and(|broken| broken.0 == *promise));
    assert_eq!((1..=10).filter(|promise| !noticed(promise)).collect::<Vec<_>>(), [0; 0]);
}
