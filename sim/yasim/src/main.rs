//! A stand-in for YashanDB, for tests and the demo. See `docs/simulator.md`.

mod client;
mod command;
mod server;
mod sql;

use std::process::ExitCode;

use clap::Parser;

/// A simulator of YashanDB's YStream
#[derive(Parser)]
#[command(version)]
enum Program {
    /// Run a database
    Serve(server::Options),
    /// Inspect a running database, or make something happen to it
    Ctl(command::Options),
    /// Attach to a service as a capture client
    Client(client::Options),
}

fn main() -> ExitCode {
    let result = match Program::parse() {
        Program::Serve(options) => server::run(options),
        Program::Ctl(options) => command::run(options),
        Program::Client(options) => client::run(options),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("yasim: {error:#}");
            ExitCode::FAILURE
        }
    }
}
