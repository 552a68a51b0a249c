//! A plan for a terminal, for a comment on a pull request, or as data.

use std::{cmp::Reverse, collections::BTreeMap};

use anyhow::Result;
use console::style;
use serde::Serialize;
use serde_json::json;

use crate::{
    cli::{
        output::{self, paragraph, print, printable},
        plugin::Style,
    },
    plan::predict::plan_command::{Effect, Use, Verdict},
};

const UNKNOWN: [&str; 4] = [
    "whether the tables exist and can be captured, what a clientFilter matches, and whether a startScn is valid",
    "whether a new host or Secret works",
    "whether a capture pod is admitted and starts, and whether a connector fits its service",
    "what was changed manually since the operator's last poll",
];

#[derive(Default, Serialize)]
pub struct Plan {
    pub resources: Vec<Effect>,
    pub tenants: Vec<Use>,
    /// Why the whole plan may be wrong.
    pub warnings: Vec<String>,
    /// What a lack of permission leaves out.
    pub notes: Vec<String>,
}

fn words(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Unchanged => "unchanged",
        Verdict::Updated => "updated",
        Verdict::New => "new",
        Verdict::Adopted => "adopted",
        Verdict::Moved => "moved",
        Verdict::Started => "started",
        Verdict::NewPod => "new pod",
        Verdict::OneStop => "one stop",
        Verdict::Stopped => "stopped",
        Verdict::Deleted => "deleted",
        Verdict::Suspended => "suspended",
        Verdict::Refused => "refused",
        Verdict::LosesPosition => "loses its position",
    }
}

/// A stop is never hidden behind a milder word.
fn verdict(effect: &Effect) -> String {
    let hidden = effect.stops && matches!(effect.verdict, Verdict::Moved | Verdict::Adopted);
    format!("{}{}", words(effect.verdict), if hidden { ", with a stop" } else { "" })
}

impl Plan {
    pub fn print(mut self, style: Option<Style>) -> Result<()> {
        self.resources.sort_by_key(|it| (Reverse(it.verdict), it.kind, it.key.clone()));
        match style.and_then(Style::data) {
            None if style == Some(Style::Markdown) => print(&self.markdown()),
            None => print(&self.text()),
            Some(format) => {
                let mut plan = json!(self);
                plan["unknown"] = json!(UNKNOWN);
                format.print(&plan)
            }
        }
    }

    fn summary(&self) -> String {
        let mut counts = BTreeMap::new();
        self.resources.iter().for_each(|it| *counts.entry(Reverse(it.verdict)).or_insert(0) += 1);
        let each: Vec<_> = counts.iter().map(|(verdict, count)| format!("{}: {count}", words(verdict.0))).collect();
        if each.is_empty() { "nothing to do".into() } else { each.join(", ") }
    }

    fn limits(&self) -> impl Iterator<Item = String> {
        self.tenants.iter().map(|Use { database, namespace, services, limits }| {
            format!("Limits of {namespace} on {database}, after this change: {}.", limits.describe(*services))
        })
    }

    fn text(&self) -> String {
        let warnings: Vec<_> = self.warnings.iter().map(|it| printable(it)).collect();
        let mut text: String = output::warnings(&warnings).collect();
        for effect in &self.resources {
            let verdict = style(verdict(effect));
            let verdict = match effect.verdict {
                Verdict::Refused | Verdict::LosesPosition => verdict.red().bold(),
                Verdict::Unchanged => verdict.dim(),
                it if it >= Verdict::NewPod => verdict.yellow(),
                _ => verdict.green(),
            };
            text += &format!("{} {}: {verdict}\n", effect.kind, printable(&effect.key.to_string()));
            text.extend(effect.details.iter().map(|line| paragraph(2, &printable(line))));
        }
        text += &format!("\nPlan: {}.\n", self.summary());
        text.extend(self.limits().map(|line| paragraph(0, &printable(&line))));
        text += &output::notes(&self.notes);
        text + &paragraph(0, &format!("Not checked by this plan: {}.", UNKNOWN.join("; ")))
    }

    fn markdown(&self) -> String {
        let mut text = format!("### YStream plan\n\n{}.\n\n", self.summary());
        text.extend(self.warnings.iter().map(|it| format!("**Warning:** {}.\n\n", escape(it))));
        let shown: Vec<_> =
            self.resources.iter().filter(|it| it.verdict != Verdict::Unchanged || !it.details.is_empty()).collect();
        if !shown.is_empty() {
            text += "| Resource | Verdict | Details |\n|---|---|---|\n";
            for effect in shown {
                let bold = if effect.verdict >= Verdict::Refused { "**" } else { "" };
                let details: Vec<_> = effect.details.iter().map(|line| escape(line)).collect();
                let name = escape(&effect.key.to_string());
                text += &format!(
                    "| {} {name} | {bold}{}{bold} | {} |\n",
                    effect.kind,
                    verdict(effect),
                    details.join("<br>")
                );
            }
            text += "\n";
        }
        text.extend(self.limits().map(|line| escape(&line) + "\n\n"));
        text.extend(self.notes.iter().map(|it| format!("Note: {}.\n\n", escape(it))));
        text + &format!("Not checked by this plan: {}.", UNKNOWN.join("; "))
    }
}

/// Names come from the pull request, and must add no row, link or tag to the comment.
fn escape(text: &str) -> String {
    let escaped = |c: char| if r"\`*_[]<>|&~$@#!".contains(c) { format!("\\{c}") } else { c.into() };
    printable(text).chars().map(escaped).collect()
}
