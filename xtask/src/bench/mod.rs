//! `cargo xtask bench`: the release binary against the real API server and the simulator, beside
//! the floor. `docs/performance.md` explains each figure.

mod floor;
mod measures;
mod pause;
mod sizes;
mod trial;

use std::os::unix::process::CommandExt;
use std::process::Command;
use std::thread::ScopedJoinHandle;

use anyhow::{Context, Result, bail};
use clap::{Args, ValueEnum};
use testkit::workspace;

pub use floor::run as floor;

#[derive(Args)]
pub struct Options {
    /// Which parts to run [default: all]
    parts: Vec<Part>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    /// One service at a time, and the memory for one
    Single,
    /// A switchover with 32 services
    Switchover,
    /// 1,024 services at once, also with one database hung
    Burst,
    /// 1,024 services at rest for five minutes, and changes made by hand
    Rest,
    /// 10,240 services against 1,024
    Scale,
    /// 32 services of 10,000 tables, and a small database beside them
    Tables,
    /// 100,000 held archives
    Archives,
    /// The pause that a Kafka consumer sees in a switchover (needs Maven)
    Pause,
}

/// One line of the result. It is printed at once, since a whole run is long.
fn report(measure: &str, figure: String, target: &str, met: bool) {
    println!("| {measure} | {figure} | {target} | {} |", if met { "met" } else { "missed" });
}

fn join_all<T>(threads: Vec<ScopedJoinHandle<Result<T>>>) -> Result<()> {
    threads.into_iter().try_for_each(|thread| thread.join().unwrap_or_else(|_| bail!("a thread panicked")).map(drop))
}

pub fn run(Options { parts }: Options) -> Result<()> {
    if workspace::bin_dir().ends_with("debug") {
        // The floor is part of this program, and has to be as optimised as the operator.
        workspace::build_release(&["xtask", "ystream-operator", "yasim"])?;
        let optimised = workspace::bin_dir().with_file_name("release").join("xtask");
        return Err(Command::new(optimised).args(std::env::args_os().skip(1)).exec())
            .context("cannot run the release build");
    }
    println!("| Measure | Figure | Target | |\n|---|---|---|---|");
    for part in Part::value_variants().iter().filter(|part| parts.is_empty() || parts.contains(part)) {
        match part {
            Part::Single => measures::single(),
            Part::Switchover => measures::switchover(),
            Part::Burst => measures::burst(),
            Part::Rest => measures::rest(),
            Part::Scale => measures::scale(),
            Part::Tables => sizes::tables(),
            Part::Archives => sizes::archives(),
            Part::Pause => pause::measure(),
        }?;
    }
    Ok(())
}
