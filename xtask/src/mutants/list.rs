//! The mutants that `cargo mutants` proposes for the planner.

use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::Deserialize;
use sha2::{Digest, Sha256};
use testkit::{process, workspace};

#[derive(Deserialize)]
pub struct Mutant {
    /// Its place, and what it changes.
    pub name: String,
    pub file: PathBuf,
    /// `None` for a mutant of a constant.
    pub function: Option<Function>,
    pub span: Span,
    pub replacement: String,
}

#[derive(Deserialize)]
pub struct Function {
    pub return_type: String,
    pub span: Span,
}

#[derive(Clone, Copy, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span {
    pub start: Place,
    pub end: Place,
}

/// Both count from 1, and a column is a character.
#[derive(Clone, Copy, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub line: usize,
    pub column: usize,
}

/// Leaves out those that cannot be switched on in a running program: in a constant, or in a function that returns an
/// `impl Trait`, since two copies of its body would have two types.
pub fn shuffled(seed: u64) -> Result<Vec<Mutant>> {
    let mut list = workspace::cargo();
    list.args(["mutants", "--list", "--json", "--file", "src/plan/**", "--exclude", "src/plan/tests/**"]);
    let listing = process::output(list.current_dir(workspace::root()))
        .context("cannot list the mutants; run: cargo install --locked cargo-mutants")?;
    let mut mutants: Vec<Mutant> = serde_json::from_str(&listing)?;
    mutants.retain(|mutant| mutant.function.as_ref().is_some_and(|function| !function.return_type.contains("impl ")));
    mutants.sort_by_cached_key(|mutant| Sha256::digest(format!("{seed} {}", mutant.name)).to_vec());
    Ok(mutants)
}
