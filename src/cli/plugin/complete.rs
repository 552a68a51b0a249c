//! Completion. kubectl asks a program named `kubectl_complete-ystream`, which prints one candidate
//! a line and then a directive.

use std::{env, path::Path, time::Duration};

use anyhow::Result;
use clap::{Arg, Args, Command, CommandFactory, FromArgMatches};
use clap_complete::Shell;
use serde_json::Value;

use super::{Arguments, name_of};
use crate::{
    api::Kind,
    cli::{
        cluster::{Cluster, Flags},
        output::print,
    },
    kubernetes::config::Section,
};

const PROGRAM: &str = "kubectl_complete-ystream";
/// The directives that tell the shell whether to offer file names.
const FILES: &str = ":0";
const NO_FILES: &str = ":4";
/// A key press waits no longer than this for the cluster.
const PATIENCE: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Target {
    /// For `kubectl ystream`: save it as an executable kubectl_complete-ystream on your PATH.
    Kubectl,
    Bash,
    Zsh,
    Fish,
}

pub fn script(target: Target) -> Result<()> {
    let shell = match target {
        Target::Kubectl => return print("#!/bin/sh\nexec kubectl-ystream __complete \"$@\""),
        Target::Bash => Shell::Bash,
        Target::Zsh => Shell::Zsh,
        Target::Fish => Shell::Fish,
    };
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "kubectl-ystream", &mut script);
    print(&String::from_utf8(script)?)
}

/// The words typed so far, if this run is to complete the last of them.
pub fn request() -> Option<Vec<String>> {
    let mut words = env::args_os().map(|word| word.to_string_lossy().into_owned());
    let linked = Path::new(&words.next()?).file_stem().is_some_and(|name| name == PROGRAM);
    (linked || words.next()? == "__complete").then(|| words.collect())
}

/// The words before the one to complete.
struct Line<'a> {
    command: &'a Command,
    positionals: Vec<&'a str>,
    /// The cluster's flags among them, with their values.
    flags: Vec<String>,
    /// A flag that still lacks its value.
    open: Option<&'a Arg>,
}

impl<'a> Line<'a> {
    fn read(root: &'a Command, words: &'a [String]) -> Self {
        let mut line = Self { command: root, positionals: Vec::new(), flags: Vec::new(), open: None };
        for word in words {
            if let Some(flag) = line.open.take() {
                line.note(flag, word);
            } else if let Some((flag, value)) = line.flag(word) {
                match value {
                    Some(value) => line.note(flag, value),
                    None => line.open = Some(flag).filter(|flag| flag.get_action().takes_values()),
                }
            } else if let Some(command) = line.command.find_subcommand(word) {
                line.command = command;
            } else {
                line.positionals.push(word);
            }
        }
        line
    }

    /// The flag that a word names, and the value that is joined to it.
    fn flag<'w>(&self, word: &'w str) -> Option<(&'a Arg, Option<&'w str>)> {
        let mut flags = self.command.get_arguments();
        if let Some(long) = word.strip_prefix("--") {
            let (name, value) = long.split_once('=').map_or((long, None), |(name, value)| (name, Some(value)));
            return Some((flags.find(|flag| flag.get_long() == Some(name))?, value));
        }
        let mut letters = word.strip_prefix('-')?.chars();
        let (letter, rest) = (letters.next()?, letters.as_str());
        let value = (!rest.is_empty()).then(|| rest.trim_start_matches('='));
        Some((flags.find(|flag| flag.get_short() == Some(letter))?, value))
    }

    fn note(&mut self, flag: &Arg, value: &str) {
        if let Some(long) = flag.get_long().filter(|long| flag.is_global_set() && *long != "output") {
            self.flags.push(format!("--{long}={value}"));
        }
    }

    fn cluster_flags(&self) -> Option<Flags> {
        let command = Flags::augment_args(Command::new(PROGRAM).no_binary_name(true));
        Flags::from_arg_matches(&command.try_get_matches_from(&self.flags).ok()?).ok()
    }

    async fn values(&self, argument: &Arg) -> Option<Vec<String>> {
        let listed = argument.get_possible_values();
        if !listed.is_empty() {
            let names = listed.iter().map(|value| value.get_name().to_owned());
            return Some(names.filter(|name| name != "markdown" || self.command.get_name() == "plan").collect());
        }
        let (flags, id) = (self.cluster_flags()?, argument.get_id().as_str());
        let connect = async || Cluster::connect(&flags).await.ok();
        let text = |value: &Value| value.as_str().map(String::from);
        let database = async || {
            let (cluster, name) = (connect().await?, name_of(Kind::Database, self.positionals.first()?).ok()?);
            cluster.get(Kind::Database, &cluster.key(&name)).await.ok()?
        };
        Some(match id {
            "context" | "cluster" | "user" => id.parse::<Section>().ok()?.names(&flags.access.kubeconfig().ok()??),
            "namespace" => connect().await?.namespaces().await.ok()?,
            "database" => connect().await?.names(Kind::Database).await,
            "names" | "service" => connect().await?.names(Kind::Service).await,
            "name" => {
                let cluster = connect().await?;
                [cluster.names(Kind::Database).await, cluster.names(Kind::Service).await].concat()
            }
            "to" => {
                let database = database().await?;
                let instances = database["status"]["instances"].as_array()?.iter();
                instances.filter(|it| it["role"] != "Primary").filter_map(|it| text(&it["name"])).collect()
            }
            "servers" => {
                let database = database().await?;
                let undeclared = |it: &&Value| it["ownership"] != "Managed" && it["ownership"] != "LogicalStandby";
                let services = database["status"]["services"].as_array()?.iter();
                services.filter(undeclared).filter_map(|it| text(&it["name"])).collect()
            }
            _ => return None,
        })
    }

    async fn candidates(&self, word: &str) -> Option<Vec<String>> {
        let described =
            |name: String, help: Option<_>| format!("{name}\t{}", help.map(ToString::to_string).unwrap_or_default());
        if let Some(flag) = self.open {
            return self.values(flag).await;
        }
        if word.starts_with('-') {
            let flags = self.command.get_arguments();
            return Some(
                flags.filter_map(|it| Some(described(format!("--{}", it.get_long()?), it.get_help()))).collect(),
            );
        }
        if self.command.has_subcommands() {
            return Some(
                self.command.get_subcommands().map(|it| described(it.get_name().into(), it.get_about())).collect(),
            );
        }
        let repeats = |it: &&Arg| matches!(it.get_action(), clap::ArgAction::Append);
        let arguments = || self.command.get_positionals();
        let argument = arguments().nth(self.positionals.len()).or_else(|| arguments().find(repeats))?;
        let mut values = self.values(argument).await?;
        values.retain(|value| !self.positionals.contains(&value.as_str()));
        Some(values)
    }
}

/// An error would only garble the prompt, so it gives no candidates.
pub async fn answer(mut words: Vec<String>) -> Result<()> {
    let last = words.pop().unwrap_or_default();
    let mut root = Arguments::command();
    root.build();
    let mut line = Line::read(&root, &words);
    let mut word = last.as_str();
    if let Some((flag, Some(value))) = line.flag(word).filter(|_| word.contains('=')) {
        (line.open, word) = (Some(flag), value);
    }
    let found = tokio::time::timeout(PATIENCE, line.candidates(word)).await;
    let mut lines = found.ok().flatten().unwrap_or_default();
    lines.retain(|candidate| candidate.starts_with(word));
    lines.push(
        if line.open.is_some_and(|flag| ["kubeconfig", "files"].contains(&flag.get_id().as_str())) {
            FILES
        } else {
            NO_FILES
        }
        .into(),
    );
    print(&lines.join("\n"))
}
