//! Completion. kubectl asks a program named `kubectl_complete-ystream`, which prints one candidate
//! a line and then a directive.

use std::{env, path::Path, time::Duration};

use anyhow::Result;
use clap::{Arg, ArgAction, Args, Command, CommandFactory, FromArgMatches, builder::StyledStr};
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
    let program = words.next()?;
    let is_linked = Path::new(&program).file_stem().is_some_and(|name| name == PROGRAM);
    if !is_linked && words.next()? != "__complete" {
        return None;
    }
    Some(words.collect())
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
                    None if flag.get_action().takes_values() => line.open = Some(flag),
                    None => {}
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
            let (name, value) = match long.split_once('=') {
                Some((name, value)) => (name, Some(value)),
                None => (long, None),
            };
            let flag = flags.find(|flag| flag.get_long() == Some(name))?;
            return Some((flag, value));
        }
        let mut letters = word.strip_prefix('-')?.chars();
        let letter = letters.next()?;
        let flag = flags.find(|flag| flag.get_short() == Some(letter))?;
        match letters.as_str() {
            "" => Some((flag, None)),
            rest => Some((flag, Some(rest.trim_start_matches('=')))),
        }
    }

    /// Keeps a flag if it is one of the cluster's.
    fn note(&mut self, flag: &Arg, value: &str) {
        if let Some(long) = flag.get_long()
            && flag.is_global_set()
            && long != "output"
        {
            self.flags.push(format!("--{long}={value}"));
        }
    }

    fn cluster_flags(&self) -> Option<Flags> {
        let command = Flags::augment_args(Command::new(PROGRAM).no_binary_name(true));
        Flags::from_arg_matches(&command.try_get_matches_from(&self.flags).ok()?).ok()
    }

    async fn connect(&self) -> Option<Cluster> {
        Cluster::connect(&self.cluster_flags()?).await.ok()
    }

    /// A list in the status of the database that the line names first.
    async fn status_list(&self, field: &str) -> Option<Vec<Value>> {
        let cluster = self.connect().await?;
        let name = name_of(Kind::Database, self.positionals.first()?).ok()?;
        let database = cluster.get(Kind::Database, &cluster.key(&name)).await.ok().flatten()?;
        database["status"][field].as_array().cloned()
    }

    async fn values(&self, argument: &Arg) -> Option<Vec<String>> {
        let mut fixed: Vec<_> = argument.get_possible_values().iter().map(|it| it.get_name().to_owned()).collect();
        if !fixed.is_empty() {
            if self.command.get_name() != "plan" {
                fixed.retain(|value| value != "markdown");
            }
            return Some(fixed);
        }
        let id = argument.get_id().as_str();
        if let Ok(section) = id.parse::<Section>() {
            let kubeconfig = self.cluster_flags()?.access.kubeconfig().ok().flatten()?;
            return Some(section.names(&kubeconfig));
        }
        match id {
            "namespace" => self.connect().await?.namespaces().await.ok(),
            "database" => Some(self.connect().await?.names(Kind::Database).await),
            "names" | "service" => Some(self.connect().await?.names(Kind::Service).await),
            "name" => {
                let cluster = self.connect().await?;
                Some([cluster.names(Kind::Database).await, cluster.names(Kind::Service).await].concat())
            }
            "to" => {
                let mut instances = self.status_list("instances").await?;
                instances.retain(|instance| instance["role"] != "Primary");
                Some(names(&instances))
            }
            "servers" => {
                let mut services = self.status_list("services").await?;
                services.retain(|it| it["ownership"] != "Managed" && it["ownership"] != "LogicalStandby");
                Some(names(&services))
            }
            _ => None,
        }
    }

    async fn candidates(&self, word: &str) -> Option<Vec<String>> {
        if let Some(flag) = self.open {
            return self.values(flag).await;
        }
        if word.starts_with('-') {
            let long = |flag: &Arg| Some(described(&format!("--{}", flag.get_long()?), flag.get_help()));
            return Some(self.command.get_arguments().filter_map(long).collect());
        }
        if self.command.has_subcommands() {
            let commands = self.command.get_subcommands();
            return Some(commands.map(|command| described(command.get_name(), command.get_about())).collect());
        }
        let mut values = self.values(self.next_positional()?).await?;
        values.retain(|value| !self.positionals.contains(&value.as_str()));
        Some(values)
    }

    /// After the last one, that which may be repeated.
    fn next_positional(&self) -> Option<&'a Arg> {
        let next = self.command.get_positionals().nth(self.positionals.len());
        next.or_else(|| self.command.get_positionals().find(|it| matches!(it.get_action(), ArgAction::Append)))
    }

    fn wants_file(&self) -> bool {
        self.open.is_some_and(|flag| matches!(flag.get_id().as_str(), "kubeconfig" | "files"))
    }
}

fn names(entries: &[Value]) -> Vec<String> {
    entries.iter().filter_map(|entry| entry["name"].as_str()).map(String::from).collect()
}

/// The shell shows what follows the tab beside the candidate.
fn described(candidate: &str, help: Option<&StyledStr>) -> String {
    format!("{candidate}\t{}", help.map(ToString::to_string).unwrap_or_default())
}

/// An error would only garble the prompt, so it gives no candidates.
pub async fn answer(mut words: Vec<String>) -> Result<()> {
    let last = words.pop().unwrap_or_default();
    let mut root = Arguments::command();
    root.build();
    let mut line = Line::read(&root, &words);
    let mut word = last.as_str();
    // In `--flag=val`, only the value is completed.
    if word.contains('=')
        && let Some((flag, Some(value))) = line.flag(word)
    {
        line.open = Some(flag);
        word = value;
    }
    let mut lines = match tokio::time::timeout(PATIENCE, line.candidates(word)).await {
        Ok(Some(candidates)) => candidates,
        Ok(None) | Err(_) => Vec::new(),
    };
    lines.retain(|candidate| candidate.starts_with(word));
    let directive = if line.wants_file() { FILES } else { NO_FILES };
    lines.push(directive.into());
    print(&lines.join("\n"))
}
