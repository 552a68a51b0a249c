//! What reaches the terminal.

use std::{
    env,
    io::{self, IsTerminal, Write},
};

use anyhow::Result;
use console::{Alignment, Term, measure_text_width, pad_str, style};
use k8s_openapi::{apimachinery::pkg::apis::meta::v1::Time, jiff::Timestamp};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use crate::api::{InstanceStatus, Size, Span, json::to_yaml};
pub use crate::plan::text::is_unsafe;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Json,
    Yaml,
}

impl Format {
    pub fn print(self, data: &impl Serialize) -> Result<()> {
        match self {
            Self::Json => print(&serde_json::to_string_pretty(data)?),
            Self::Yaml => print(&to_yaml(data)?),
        }
    }
}

pub fn choose_colour() {
    let no_color = env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
    let dumb = env::var("TERM").is_ok_and(|name| name == "dumb");
    console::set_colors_enabled(io::stdout().is_terminal() && !no_color && !dumb);
}

pub fn print(text: &str) -> Result<()> {
    Ok(writeln!(io::stdout(), "{}", text.trim_end())?)
}

/// A line from a command that changes something. It stays out of the data that `--output` asks for,
/// and a reader that has gone must not turn the rest of the work into a success.
pub fn progress(format: Option<Format>, line: &str) {
    if format.is_some() {
        aside(line);
    } else {
        let _ = writeln!(io::stdout(), "{line}");
    }
}

/// A line for a person, from a command whose standard output is data.
pub fn aside(line: &str) {
    let _ = writeln!(io::stderr(), "{}", console::strip_ansi_codes(line));
}

pub fn warn(text: &str) {
    let _ = writeln!(io::stderr(), "warning: {text}");
}

/// Text that is safe to print.
pub fn printable(text: &str) -> String {
    text.replace(is_unsafe, "\u{fffd}")
}

/// Statuses quote names and errors that any user of the database can choose.
pub fn defuse(value: &mut Value) {
    match value {
        Value::String(text) if text.contains(is_unsafe) => *text = printable(text),
        Value::Array(items) => items.iter_mut().for_each(defuse),
        Value::Object(fields) => {
            // A message of several lines is ordinary, and reads well as one.
            if let Some(Value::String(message)) = fields.get_mut("message") {
                *message = message.replace(['\n', '\t'], " ");
            }
            fields.values_mut().for_each(defuse);
        }
        _ => {}
    }
}

/// A copy that is safe to print.
pub fn defused<T: Serialize + DeserializeOwned>(data: &T) -> Result<T> {
    let mut value = serde_json::to_value(data)?;
    defuse(&mut value);
    Ok(serde_json::from_value(value)?)
}

/// Columns under a heading.
pub fn table<const N: usize>(heading: [&str; N], rows: Vec<[String; N]>) -> String {
    let mut lines = vec![heading.map(|title| style(title).dim().to_string())];
    lines.extend(rows);
    let mut widths = [0; N];
    for line in &lines {
        for (width, cell) in widths.iter_mut().zip(line) {
            *width = measure_text_width(cell).max(*width);
        }
    }
    let mut text = String::new();
    for line in &lines {
        let cells: Vec<_> =
            line.iter().zip(widths).map(|(cell, width)| pad_str(cell, width, Alignment::Left, None)).collect();
        text += cells.join("  ").trim_end();
        text += "\n";
    }
    text
}

/// Indented, and wrapped only on a terminal, so that `grep` finds a whole message.
pub fn paragraph(indent: usize, text: &str) -> String {
    labelled("", indent, text)
}

/// A paragraph whose first line has a label in its indent.
pub fn labelled(mut label: &str, indent: usize, text: &str) -> String {
    let width = match terminal_columns() {
        Some(columns) => columns.saturating_sub(indent).max(20),
        None => usize::MAX,
    };
    let mut paragraph = String::new();
    for line in wrap(text, width) {
        paragraph += &format!("{label:indent$}{line}\n");
        label = "";
    }
    paragraph
}

fn terminal_columns() -> Option<usize> {
    if !io::stdout().is_terminal() {
        return None;
    }
    let (_rows, columns) = Term::stdout().size_checked()?;
    Some(columns.into())
}

pub fn wrap(text: &str, width: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split(' ') {
        match lines.last_mut() {
            Some(line) if measure_text_width(line) + measure_text_width(word) < width => line.extend([" ", word]),
            _ => lines.push(word.into()),
        }
    }
    lines
}

pub fn size(bytes: i64) -> String {
    Size(bytes.max(0).unsigned_abs()).to_string()
}

/// Rounded down to its two largest units.
pub fn duration(seconds: i64) -> String {
    let grain = match seconds {
        86_400.. => 3600,
        3600.. => 60,
        _ => 1,
    };
    Span::seconds(seconds / grain * grain).to_string()
}

pub fn lag(seconds: Option<f64>) -> String {
    match seconds {
        None => String::new(),
        Some(seconds) if seconds < 10.0 => format!("{:.1}s", seconds.max(0.0)),
        Some(seconds) => duration(seconds as i64),
    }
}

/// An instance's role, or why it has none to show.
pub fn role(instance: &InstanceStatus) -> String {
    if !instance.reachable {
        return style("Unreachable").red().to_string();
    }
    match &instance.role {
        None => style("Unreadable").red().to_string(),
        Some(role) if instance.connected == Some(false) => style(format!("{role}, disconnected")).red().to_string(),
        Some(role) => role.clone(),
    }
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// How long ago that was. A time ahead of this machine's clock counts as now.
pub fn seconds_since(time: &Time) -> i64 {
    Timestamp::now().duration_since(time.0).as_secs().max(0)
}

pub fn ago(seconds: i64) -> String {
    format!("{} ago", duration(seconds))
}

/// For the end of a title: how old its figures are, if that is known.
pub fn read_at(time: &Option<Time>) -> String {
    time.as_ref().map(|at| format!("  (read {})", ago(seconds_since(at)))).unwrap_or_default()
}

/// As one word of a command that the reader may paste into a shell.
pub fn shell_word(text: &str) -> String {
    let is_plain = !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c));
    if is_plain { text.into() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}

/// The lines that open a screen whose whole picture may be wrong.
pub fn warnings(warnings: &[String]) -> impl Iterator<Item = String> {
    warnings.iter().map(|it| paragraph(0, &format!("{} {it}", style("Warning:").red().bold())))
}

/// Prints those warnings and then the parts of a screen, with an empty line between any two.
pub fn print_screen(doubts: &[String], parts: impl IntoIterator<Item = String>) -> Result<()> {
    let all: Vec<_> = warnings(doubts).chain(parts).collect();
    print(&all.join("\n"))
}

/// For the title of a database: its deployment, its version and its slots, as far as they are known.
pub fn headline_facts(deployment: Option<&str>, version: Option<&str>, slots: Option<&str>) -> String {
    let mut text = String::new();
    for fact in [deployment, version].into_iter().flatten() {
        text += &format!("  {fact}");
    }
    if let Some(slots) = slots {
        text += &format!("  {slots} slots");
    }
    text
}

pub fn notes(notes: &[String]) -> String {
    notes.iter().map(|note| paragraph(0, &format!("Note: {note}."))).collect()
}
