//! `cargo xtask`: the demo, and a local setting to play with.

mod demo;
mod playground;
mod stage;

use std::process::ExitCode;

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

fn main() -> ExitCode {
    let result = match Task::parse() {
        Task::Demo => demo::run(),
        Task::Up => playground::up(),
        Task::Down => playground::down(),
        Task::Host => playground::host(),
    };
    if let Err(error) = &result {
        eprintln!("error: {error:#}");
    }
    ExitCode::from(u8::from(result.is_err()))
}
