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

use std::process::ExitCode;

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
    let mut outcome = Outcome::Well;
    let result = block_on(async {
        outcome = command.await?;
        Ok(())
    });
    if result.is_ok() { ExitCode::from(outcome as u8) } else { exit(result) }
}

fn exit(result: anyhow::Result<()>) -> ExitCode {
    match result {
        Ok(()) => ExitCode::SUCCESS,
        // As with `| head`: the reader has what it wanted.
        Err(error)
            if error.downcast_ref::<std::io::Error>().is_some_and(|it| it.kind() == std::io::ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

/// One thread is enough: the work is waiting.
fn block_on(work: impl Future<Output = anyhow::Result<()>>) -> anyhow::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(work);
    runtime.shutdown_timeout(std::time::Duration::from_secs(1));
    result
}
