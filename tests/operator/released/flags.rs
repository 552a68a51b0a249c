//! The commands and flags of both programs, from their help.

use std::process::Command;

use regex::Regex;
use testkit::process::output;

use super::{Facts, REQUIRES, assert_kept};
use crate::stage::OPERATOR;

const PLUGIN: &str = env!("CARGO_BIN_EXE_kubectl-ystream");

/// `words` is the program's name, and then its subcommands.
fn gather_command(program: &str, words: &[&str], facts: &mut Facts) {
    let command = words.join(" ");
    // The help shows the value of each variable that is set.
    let help = output(Command::new(program).env_clear().args(&words[1..]).arg("-h")).unwrap();
    facts.insert(format!("{command} exists"));

    let usage = help.lines().find(|line| line.starts_with("Usage:")).unwrap();
    // Of a choice between flags, the first is enough. So a later release may add to the choice.
    let usage = &Regex::new(r"<(--[a-z-]+ <\w+>)(\.\.\.)?\|.*?>>").unwrap().replace_all(usage, "$1");
    let mut position = 0;
    for required in Regex::new(r"(--[a-z-]+) <\w+>|<\w+>").unwrap().captures_iter(usage) {
        position += usize::from(required.get(1).is_none());
        let what = required.get(1).map_or(format!("argument {position}"), |flag| flag.as_str().into());
        facts.insert(format!("{command}{REQUIRES}{what}"));
    }

    let flag = Regex::new(r"^(?:(-\w), )?(--[a-z-]+)( <\w+>)?").unwrap();
    for section in help.split("\n\n") {
        let (heading, body) = section.split_once('\n').unwrap_or_default();
        for (index, entry) in entries(body).iter().enumerate() {
            let first = entry.split(' ').next().unwrap();
            if heading == "Commands:" && first != "help" {
                gather_command(program, &[words, &[first]].concat(), facts);
            } else if heading == "Arguments:" {
                let name = format!("{command} argument {}", index + 1);
                facts.extend(first.ends_with("...").then(|| format!("{name} may be repeated")));
                gather_notes(&name, entry, facts);
            } else if let Some(found) = flag.captures(entry) {
                let name = format!("{command} {}", &found[2]);
                facts.extend(found.get(1).map(|short| format!("{name} is also {}", short.as_str())));
                match found.get(3) {
                    Some(_) => gather_notes(&name, entry, facts),
                    None => drop(facts.insert(format!("{name} is a switch"))),
                }
            }
        }
    }
}

/// One line for each entry. Beside a long flag, clap puts the descriptions on lines of their own.
fn entries(section: &str) -> Vec<String> {
    section.replace("\n        ", " ").lines().map(|line| line.trim().to_owned()).collect()
}

/// What clap adds in brackets, for something that takes a value.
fn gather_notes(name: &str, entry: &str, facts: &mut Facts) {
    let note = |label: &str| Some(entry.split_once(&format!("[{label}: "))?.1.split_once(']')?.0);
    facts.insert(format!("{name} default {}", note("default").unwrap_or("none")));
    facts.extend(note("env").map(|variable| format!("{name} reads {}", variable.trim_end_matches('='))));
    let values = note("possible values").into_iter().flat_map(|values| values.split(", "));
    facts.extend(values.map(|value| format!("{name} may be {value}")));
}

#[test]
fn commands_and_flags_stay() {
    let mut facts = Facts::new();
    gather_command(OPERATOR, &["ystream-operator"], &mut facts);
    gather_command(PLUGIN, &["kubectl-ystream"], &mut facts);
    assert_kept(&[("flag", facts)]);
}
