//! `kubectl ystream`. It works on the resources alone, so it needs no driver and no database login.

mod ack;
mod attention;
mod complete;
mod deleted;
mod doctor;
mod drop;
mod gc;
mod history;
mod holds;
mod liveness;
mod maintenance;
mod plan;
mod poll;
mod question;
mod refresh;
mod restart;
mod selection;
mod state;
mod status;
mod stored;
mod survey;
mod switchover;

use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand, error::ErrorKind};

use self::selection::Selection;
use super::{
    Outcome,
    cluster::{self, Cluster, object_name},
    output::Format,
};
use crate::api::{DesiredState, Kind, Span};

const CLOSING: &str = "\
Examples:
  kubectl ystream status -A
  kubectl ystream status prod -n dba --refresh
  kubectl ystream doctor prod -n dba --sql > fix.sql
  kubectl ystream plan -f streams/ --prune -n cdc
  kubectl ystream switchover prod -n dba --to db-2 --execute
  kubectl ystream stop orders -n cdc
  kubectl ystream history orders -n cdc
  kubectl ystream ack orders -n cdc
  kubectl ystream drop prod OLD_FEED -n dba

Exit codes: 0 success, 1 error, 2 wrong usage, 3 something needs attention, 4 the wait timed out.";

const DROP_EXAMPLES: &str = "\
Examples:
  kubectl ystream gc prod                          # shows what a drop would free
  kubectl ystream drop prod OLD_FEED tmp_load      # shows what is freed and lost, and asks
  kubectl ystream drop prod OLD_FEED --yes         # in a script";

/// Inspect and manage the YStream services of YashanDB databases.
#[derive(Parser)]
#[command(name = "kubectl-ystream", bin_name = "kubectl ystream", version, after_help = CLOSING)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// Print the result as data. Only plan supports markdown.
    #[arg(short, long, global = true, value_name = "FORMAT", display_order = 100)]
    output: Option<Style>,
    #[command(flatten, next_help_heading = "Cluster options")]
    cluster: cluster::Flags,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Style {
    Json,
    Yaml,
    Markdown,
}

impl Style {
    fn data(self) -> Option<Format> {
        match self {
            Self::Json => Some(Format::Json),
            Self::Yaml => Some(Format::Yaml),
            Self::Markdown => None,
        }
    }
}

#[derive(Subcommand)]
enum Command {
    /// Show a database or one service on one screen: instances, services, held archives, and what needs attention.
    Status(Selection),
    /// List the problems that block capture from a database or its tables, with the fixes.
    Doctor {
        #[command(flatten)]
        selection: Selection,
        /// Print the fixes as a SQL script for the DBA.
        #[arg(long)]
        sql: bool,
    },
    /// Show what applying manifests would do to the streams. Changes nothing.
    #[command(after_help = plan::CLOSING)]
    Plan(plan::Flags),
    /// Stop the services, let a standby become primary, and start them again.
    Switchover(switchover::Flags),
    /// Show which services hold archives, which will be dropped and when, and what frees the disk. Drops nothing.
    Gc(Selection),
    /// Drop services that no resource declares. Their positions are lost permanently.
    #[command(after_help = DROP_EXAMPLES)]
    Drop(drop::Flags),
    /// Show the history of a stream, oldest entry first.
    History(history::Flags),
    /// Show the open gaps of a stream and how to repair each, and acknowledge those that have ended.
    #[command(after_help = ack::CLOSING)]
    Ack(ack::Flags),
    /// Start services, at the position where they stopped.
    Start(state::Flags),
    /// Stop services. They keep their position, and still hold archives.
    Stop(state::Flags),
    /// Replace the capture pod. A service without a pod is stopped and started. The position is kept.
    Restart(state::Flags),
    /// Print the completion script for a shell, or for kubectl itself.
    Completion {
        #[arg(value_name = "FOR")]
        target: complete::Target,
    },
}

pub fn main() -> ExitCode {
    if let Some(words) = complete::request() {
        return super::exit(super::block_on(complete::answer(words)));
    }
    let arguments = Arguments::parse();
    if arguments.output.is_some() && matches!(arguments.command, Command::Doctor { sql: true, .. }) {
        Arguments::command().error(ErrorKind::ArgumentConflict, "--sql cannot be used with --output").exit();
    }
    if arguments.output == Some(Style::Markdown) && !matches!(arguments.command, Command::Plan(_)) {
        Arguments::command().error(ErrorKind::InvalidValue, "--output markdown is only for plan").exit();
    }
    super::conclude(run(arguments))
}

async fn run(Arguments { command, output: style, cluster }: Arguments) -> Result<Outcome> {
    let output = style.and_then(Style::data);
    let connect = || Cluster::connect(&cluster);
    match command {
        Command::Status(selection) => status::run(&connect().await?, &selection, output).await,
        Command::Doctor { selection, sql } => doctor::run(&connect().await?, &selection, sql, output).await,
        Command::Plan(flags) => plan::run(&mut connect().await?, &flags, cluster.namespace.as_deref(), style).await,
        Command::Switchover(flags) => switchover::run(&connect().await?, &flags, output).await,
        Command::Gc(selection) => gc::run(&connect().await?, &selection, output).await,
        Command::Drop(flags) => drop::run(&connect().await?, &flags, output).await,
        Command::History(flags) => history::run(&connect().await?, &flags, output).await,
        Command::Ack(flags) => ack::run(&connect().await?, &flags, output).await,
        Command::Start(flags) => state::run(&connect().await?, &flags, DesiredState::Running, output).await,
        Command::Stop(flags) => state::run(&connect().await?, &flags, DesiredState::Stopped, output).await,
        Command::Restart(flags) => restart::run(&connect().await?, &flags, output).await,
        Command::Completion { target } => complete::script(target).map(|()| Outcome::Well),
    }
}

/// `NAME`, or `KIND/NAME` as kubectl and `status` print it.
#[derive(Clone)]
struct Reference {
    kind: Option<Kind>,
    name: String,
}

fn reference(text: &str) -> Result<Reference, String> {
    let Some((word, name)) = text.split_once('/') else {
        return Ok(Reference { kind: None, name: object_name(text)? });
    };
    let kind = match word.to_lowercase().trim_end_matches(".ystream.dev") {
        "yasdb" | "yashandatabase" | "yashandatabases" => Kind::Database,
        "yss" | "ystreamservice" | "ystreamservices" => Kind::Service,
        _ => return Err("only yasdb/ or yss/ may come before a name; a namespace goes after -n".into()),
    };
    Ok(Reference { kind: Some(kind), name: object_name(name)? })
}

/// The name in a reference that has to be to this kind.
fn name_of(kind: Kind, text: &str) -> Result<String, String> {
    let reference = reference(text)?;
    if reference.kind.is_some_and(|given| given != kind) {
        return Err(format!("name a {kind}"));
    }
    Ok(reference.name)
}

fn positive(text: &str) -> Result<Span, String> {
    let span: Span = text.parse()?;
    if !span.0.is_positive() {
        return Err("it must be above zero".into());
    }
    Ok(span)
}
