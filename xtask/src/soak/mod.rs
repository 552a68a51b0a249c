//! `cargo xtask soak`: two replicas of the real operator, behind relays that cut, delay and swallow their traffic to the
//! API server and to the database. In each round a user does something while the network misbehaves. Then everything
//! has to converge, with no change lost or repeated, and nothing left behind.

mod growth;
mod setting;
mod trouble;
mod users;

use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use clap::Args;

use self::growth::Growth;
use self::setting::Setting;
use self::trouble::Trouble;
use self::users::{Act, Users};

#[derive(Args)]
pub struct Options {
    /// How long it runs
    #[arg(long, default_value_t = 60)]
    minutes: u64,
    /// Chooses what is done and what goes wrong. The timing differs from run to run
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

/// A failed check panics, so that each part of the test bed prints what it knows.
pub fn run(&Options { minutes, seed }: &Options) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(seed);
    let setting = Setting::start()?;
    let mut users = Users::begin(&setting.site);
    let mut growth = Growth::default();
    let began = Instant::now();
    let mut rounds = 0;
    let mut longest = Duration::ZERO;
    while began.elapsed() < Duration::from_mins(minutes) {
        rounds += 1;
        let act = Act::draw(&mut random);
        let troubles = Trouble::draw_some(&mut random);
        println!("{:>5} s  round {rounds}: {act:?}, with {troubles:?}", began.elapsed().as_secs());
        let round = Instant::now();
        thread::scope(|scope| {
            for trouble in &troubles {
                let relay = setting.relay(trouble.path);
                scope.spawn(move || trouble.strike(relay));
            }
            users.carry_out(act, rounds);
        });
        users.assert_settled();
        longest = longest.max(round.elapsed());
        growth.sample(&setting)?;
    }
    println!("{rounds} rounds in {minutes} minutes, the longest of {} s", longest.as_secs());
    println!("{}", setting.incidents());
    println!("no gap, no repeat and no leak; every round converged");
    growth.assert_flat()
}
