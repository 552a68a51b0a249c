//! What a plan says, in whichever form it is printed.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

use serde::Serialize;

use super::prune::Searched;
use crate::plan::predict::plan_command::{Effect, Unchecked, Use, Verdict};

#[derive(Default, Serialize)]
pub struct Plan {
    pub resources: Vec<Effect>,
    pub tenants: Vec<Use>,
    /// Where deleted resources were looked for.
    pub searched: Option<Searched>,
    /// Why the whole plan may be wrong.
    pub warnings: Vec<String>,
    /// What a lack of permission leaves out.
    pub notes: Vec<String>,
    /// Besides what each effect has.
    #[serde(skip)]
    pub unchecked: BTreeSet<Unchecked>,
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
pub fn heading(effect: &Effect) -> String {
    let hidden = effect.stops && effect.verdict < Verdict::OneStop;
    format!("{}{}", words(effect.verdict), if hidden { ", with a stop" } else { "" })
}

impl Plan {
    pub fn passes(&self) -> bool {
        self.incomplete().is_empty() && self.resources.iter().all(|effect| effect.verdict < Verdict::Refused)
    }

    /// Why a deletion may have been missed.
    pub fn incomplete(&self) -> &[String] {
        self.searched.as_ref().map_or(&[], |searched| &searched.incomplete)
    }

    pub fn summary(&self) -> String {
        let mut counts = BTreeMap::new();
        self.resources.iter().for_each(|it| *counts.entry(Reverse(it.verdict)).or_insert(0) += 1);
        let each: Vec<_> = counts.iter().map(|(verdict, count)| format!("{}: {count}", words(verdict.0))).collect();
        if each.is_empty() { "nothing to do".into() } else { each.join(", ") }
    }

    /// The sentences under the summary.
    pub fn footnotes(&self) -> Vec<String> {
        let mut lines = Vec::new();
        if let Some(searched) = &self.searched {
            lines.push(format!("Searched for deleted resources in {}.", searched.describe()));
        }
        for Use { database, namespace, services, limits } in &self.tenants {
            lines.push(format!(
                "Limits of {namespace} on {database}, after this change: {}.",
                limits.describe(*services)
            ));
        }
        lines.extend(self.notes.iter().map(|note| format!("Note: {note}.")));
        lines
    }

    pub fn all_unchecked(&self) -> Vec<String> {
        let of_effects = self.resources.iter().flat_map(|effect| &effect.unchecked);
        let all: BTreeSet<_> = of_effects.chain(&self.unchecked).collect();
        all.into_iter().map(Unchecked::to_string).collect()
    }

    pub fn disclaimer(&self) -> Option<String> {
        let unchecked = self.all_unchecked();
        if unchecked.is_empty() { None } else { Some(format!("Not checked by this plan: {}.", unchecked.join("; "))) }
    }
}
