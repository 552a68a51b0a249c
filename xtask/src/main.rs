//! `cargo xtask`: the demo, and a local setting to play with.

mod demo;
mod playground;
mod stage;

use anyhow::Result;
use clap::Parser;

/// Development tasks for ystream-operator.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Show the operator at work on a local cluster and a simulated database
    Demo,
    /// Leave the demo's setting running, to play with
    Up,
    /// End what `up` started
    Down,
    /// The background process behind `up`
    #[command(hide = true)]
    Host,
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::Demo => demo::run(),
        Task::Up => playground::up(),
        Task::Down => playground::down(),
        Task::Host => playground::host(),
    }
}
