//! `cargo xtask`: the demo, a local setting to play with, the tests on a real node, of clients, of an upgrade and on a
//! real server, the mutants, the soak test, and the benchmark.

mod bench;
mod clients;
mod demo;
mod dist;
mod e2e;
mod mutants;
mod real;
mod soak;
mod up;
mod upgrade;
mod usage;

use std::process::ExitCode;

use clap::Parser;

/// Development tasks for ystream-operator.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Show the operator at work on a local cluster and a simulated database
    Demo,
    /// Leave the demo's setting running, to play with
    Up(up::Options),
    /// Print the variables for using that setting, as in `eval "$(cargo xtask env)"`
    Env,
    /// End what `up` started
    Down,
    /// Build the files of a release
    Dist(dist::Options),
    /// Test the image and the chart on a real kubelet, in private namespaces (Linux, as root)
    E2e,
    /// The part of `e2e` that runs in those namespaces
    #[command(hide = true)]
    E2eInside,
    /// Test the examples in a real Kafka Connect and in Debezium's engine, from the tables to the topics (needs Maven)
    Clients(clients::Options),
    /// Test the upgrade from the last release, which is built from the git history
    Upgrade,
    /// Run the conformance suite, and a service's life with the operator, on a server that you name
    Real(yasim_conformance::Target),
    /// Count how many random faults in the planner the quick tests catch
    Mutants(mutants::Options),
    /// Keep two replicas at work while their connections are cut, delayed and swallowed
    Soak(soak::Options),
    /// Measure the release build against a program that decides nothing
    Bench(bench::Options),
    /// That program
    #[command(hide = true)]
    Floor,
    /// The background process behind `up`
    #[command(hide = true)]
    Host(up::Options),
}

fn main() -> ExitCode {
    let result = match Task::parse() {
        Task::Demo => demo::run(),
        Task::Up(options) => up::up(&options),
        Task::Env => up::env(),
        Task::Down => up::down(),
        Task::Dist(options) => dist::run(options),
        Task::E2e => e2e::run(),
        Task::E2eInside => e2e::inside(),
        Task::Clients(options) => clients::run(&options),
        Task::Upgrade => upgrade::run(),
        Task::Real(target) => match real::run(&target) {
            // It has said why.
            Ok(false) => return ExitCode::FAILURE,
            other => other.map(drop),
        },
        Task::Mutants(options) => mutants::run(&options),
        Task::Soak(options) => soak::run(&options),
        Task::Bench(options) => bench::run(options),
        Task::Floor => bench::floor(),
        Task::Host(options) => up::host(&options),
    };
    if let Err(error) = &result {
        eprintln!("error: {error:#}");
    }
    ExitCode::from(u8::from(result.is_err()))
}
