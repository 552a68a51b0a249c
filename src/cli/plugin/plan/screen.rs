//! A plan for a terminal, or as data.

use std::cmp::Reverse;

use anyhow::Result;
use console::style;
use serde_json::json;

use super::{
    markdown,
    report::{Plan, heading},
};
use crate::{
    cli::{
        output::{self, paragraph, printable},
        plugin::Style,
    },
    plan::predict::plan_command::Verdict,
};

pub fn print(mut plan: Plan, style: Option<Style>) -> Result<()> {
    plan.resources.sort_by_key(|it| (Reverse(it.verdict), it.kind, it.key.clone()));
    match style.and_then(Style::data) {
        None if style == Some(Style::Markdown) => output::print(&markdown::of(&plan)),
        None => output::print(&text(&plan)),
        Some(format) => {
            let mut data = json!(plan);
            data["unknown"] = json!(plan.all_unchecked());
            format.print(&data)
        }
    }
}

fn text(plan: &Plan) -> String {
    let warnings: Vec<_> = plan.warnings.iter().map(|it| printable(it)).collect();
    let mut text: String = output::warnings(&warnings).collect();
    for effect in &plan.resources {
        let verdict = style(heading(effect));
        let verdict = match effect.verdict {
            Verdict::Refused | Verdict::LosesPosition => verdict.red().bold(),
            Verdict::Unchanged => verdict.dim(),
            it if it >= Verdict::NewPod => verdict.yellow(),
            _ => verdict.green(),
        };
        text += &format!("{} {}: {verdict}\n", effect.kind, printable(&effect.key.to_string()));
        text.extend(effect.details.iter().map(|line| paragraph(2, &printable(line))));
    }
    text += &format!("\nPlan: {}.\n", plan.summary());
    text.extend(plan.footnotes().into_iter().chain(plan.disclaimer()).map(|line| paragraph(0, &printable(&line))));
    for why in plan.incomplete() {
        let label = style("This plan fails, because a deletion may have been missed:").red().bold();
        text += &paragraph(0, &format!("{label} {}.", printable(why)));
    }
    text
}
