//! The runs themselves.

use std::ops::Range;

use super::{Broken, Sim};

/// `YSTREAM_SEEDS=FROM..TO` picks other seeds than the usual ones.
fn seeds() -> Range<u64> {
    let text = std::env::var("YSTREAM_SEEDS").unwrap_or("0..2000".into());
    let (from, to) = text.split_once("..").expect("YSTREAM_SEEDS is written FROM..TO");
    from.parse().unwrap()..to.parse().unwrap()
}

fn run(seed: u64, sabotage: Option<u8>) -> Option<Broken> {
    Sim::new(seed, sabotage, false).run().err()
}

/// Runs a seed again, this time keeping its history.
#[track_caller]
fn holds(seed: u64) {
    let mut sim = Sim::new(seed, None, true);
    if let Err(Broken(promise, how)) = sim.run() {
        panic!("{}\n\nseed {seed} breaks promise {promise}: {how}", sim.history.unwrap().join("\n"));
    }
}

#[test]
fn the_promises_hold_under_faults() {
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    let share = |thread| {
        seeds()
            .skip(thread)
            .step_by(threads)
            .filter_map(|seed| Some((seed, run(seed, None)?)))
            .take(40)
            .collect::<Vec<_>>()
    };
    let mut broken: Vec<_> = std::thread::scope(|scope| {
        let shares: Vec<_> = (0..threads).map(|thread| scope.spawn(move || share(thread))).collect();
        shares.into_iter().flat_map(|share| share.join().unwrap()).collect()
    });
    broken.sort_by_key(|(seed, _)| *seed);
    for (seed, Broken(promise, how)) in &broken {
        println!("seed {seed}: promise {promise}: {how:.200}");
    }
    broken.first().into_iter().for_each(|(seed, _)| holds(*seed));
    assert!(broken.is_empty(), "a seed failed once and then passed, so something is not deterministic");
}

/// Promises 11 and 12 are about processes and secrets, which the integration tests cover.
#[test]
fn the_checker_notices_each_promise_being_broken() {
    let noticed =
        |promise: &u8| (0..3000).any(|seed| run(seed, Some(*promise)).is_some_and(|broken| broken.0 == *promise));
    assert_eq!((1..=10).filter(|promise| !noticed(promise)).collect::<Vec<_>>(), [0; 0]);
}
