//! The command lines.

mod check;
mod cluster;
mod export;
mod findings;
mod input;
mod manifests;
pub mod operator;
mod output;
pub mod plugin;
mod script;
mod statuses;

use std::{io, process::ExitCode, time::Duration};

/// How a command ended that met no error. The numbers are its exit codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Outcome {
    Well = 0,
    Attention = 3,
    TimedOut = 4,
}

impl Outcome {
    fn well_if(well: bool) -> Self {
        if well { Self::Well } else { Self::Attention }
    }
}

/// Runs a command that prints for a person.
fn conclude(command: impl Future<Output = anyhow::Result<Outcome>>) -> ExitCode {
    output::choose_colour();
    match block_on(command) {
        Ok(outcome) => ExitCode::from(outcome as u8),
        Err(error) => exit(Err(error)),
    }
}

fn exit(result: anyhow::Result<()>) -> ExitCode {
    let Err(error) = result else { return ExitCode::SUCCESS };
    // As with `| head`: the reader has what it wanted.
    if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    eprintln!("error: {error:#}");
    ExitCode::FAILURE
}

/// One thread is enough: the work is waiting.
fn block_on<T>(work: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(work);
    runtime.shutdown_timeout(Duration::from_secs(1));
    result
}
