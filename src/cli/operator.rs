//! `ystream-operator`.

use std::{
    io::{self, IsTerminal, Write},
    process::ExitCode,
    time::Duration,
};

use clap::{Parser, ValueEnum};
use tracing::Level;
use tracing_subscriber::{filter::Targets, fmt::format::debug_fn, prelude::*};

use super::{check, export};
use crate::{
    api::crd,
    controller::{self, Options},
    plan::text::plain,
    yashan::worker,
};

/// Kubernetes operator for YStream, the change-data-capture service of YashanDB.
#[derive(Parser)]
#[command(name = "ystream-operator", version)]
enum Command {
    /// Run the operator, in a cluster or on a kubeconfig.
    Run {
        #[command(flatten)]
        options: Box<Options>,
        /// How log lines are written.
        #[arg(long, env = "YSTREAM_LOG_FORMAT", default_value = "text")]
        log_format: LogFormat,
        /// error, warn, info or debug.
        #[arg(long, env = "YSTREAM_LOG_LEVEL", default_value = "info")]
        log_level: Level,
    },
    /// Log in to a database, and say what it lacks for YStream. Changes nothing, and needs no cluster.
    Check(Box<check::Flags>),
    /// Log in to a database, and print a YStreamService for each service that no resource declares. Changes nothing.
    Export(Box<export::Flags>),
    /// Print the CustomResourceDefinitions, for `kubectl apply -f -`.
    Crds,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

pub fn main() -> ExitCode {
    // There is a worker for each instance, and the parser's pages would count in every one.
    if std::env::args_os().nth(1).is_some_and(|first| first == worker::COMMAND) {
        return super::exit(worker::run(&std::env::args().skip(2).collect::<Vec<_>>()));
    }
    match Command::parse() {
        Command::Run { options, log_format, log_level } => {
            log(log_format, log_level);
            super::exit(run(*options))
        }
        Command::Check(flags) => super::conclude(check::run(&flags)),
        Command::Export(flags) => super::conclude(export::run(&flags)),
        Command::Crds => super::exit(print_crds()),
    }
}

fn print_crds() -> anyhow::Result<()> {
    io::stdout().write_all(crd::yaml()?.as_bytes())?;
    Ok(())
}

fn run(options: Options) -> anyhow::Result<()> {
    // A worker process ends with the thread that has started it. These threads last as long as the program.
    let threads = std::thread::available_parallelism().map_or(2, usize::from).clamp(2, 4);
    let work = tokio::runtime::Builder::new_multi_thread().worker_threads(threads).enable_all().build()?;
    let result = super::block_on(controller::run(options, work.handle()));
    work.shutdown_timeout(Duration::from_secs(1));
    result
}

fn log(format: LogFormat, level: Level) {
    // The libraries stay quiet at every level: their debug output holds whole objects, Secrets too.
    let registry = tracing_subscriber::registry().with(Targets::new().with_target(env!("CARGO_CRATE_NAME"), level));
    let lines = tracing_subscriber::fmt::layer().with_writer(io::stderr).with_target(false);
    match format {
        LogFormat::Json => registry.with(lines.json().flatten_event(true)).init(),
        LogFormat::Text => {
            // Messages quote what users wrote, which must not begin a line of its own.
            let field = debug_fn(|line, field, value| {
                let text = plain(&format!("{value:?}"));
                match field.name() {
                    "message" => line.write_str(&text),
                    name => write!(line, "{name}={text}"),
                }
            });
            registry.with(lines.with_ansi(io::stderr().is_terminal()).fmt_fields(field.delimited(" "))).init()
        }
    }
}
