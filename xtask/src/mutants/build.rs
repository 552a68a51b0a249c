//! Builds the quick tests, in a copy of the workspace, with every mutant that compiles.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tempfile::TempDir;
use testkit::{process, workspace};

use super::{list::Mutant, weave};

/// Of every file that git does not ignore.
pub fn copy_of_workspace() -> Result<TempDir> {
    let root = workspace::root();
    let listing =
        process::output(Command::new("git").args(["ls-files", "-z", "-co", "--exclude-standard"]).current_dir(root))?;
    let copy = TempDir::new()?;
    for file in listing.split('\0').filter(|file| root.join(file).is_file()) {
        let to = copy.path().join(file);
        fs::create_dir_all(to.parent().context("a file has no folder")?)?;
        fs::copy(root.join(file), to)?;
    }
    Ok(copy)
}

/// The test program, and the mutants that are in it, in their order.
pub fn with_mutants(copy: &Path, mut mutants: Vec<Mutant>) -> Result<(PathBuf, Vec<Mutant>)> {
    let root_module = fs::read_to_string(copy.join("src/lib.rs"))?;
    fs::write(copy.join("src/lib.rs"), root_module + weave::SWITCH)?;
    let files: BTreeSet<_> = mutants.iter().map(|mutant| mutant.file.clone()).collect();
    // The compiler reports some kinds of errors only once the others are gone.
    loop {
        let mut woven = BTreeMap::new();
        for file in &files {
            let own: Vec<_> = mutants.iter().filter(|mutant| mutant.file == *file).collect();
            let text = weave::weave(&fs::read_to_string(workspace::root().join(file))?, &own)?;
            fs::write(copy.join(file), &text)?;
            woven.insert(file.as_path(), text);
        }
        let messages = build(copy)?;
        let broken = broken_mutants(&messages, &woven)?;
        if broken.is_empty() {
            let program = messages.iter().find_map(|message| message["executable"].as_str());
            return Ok((program.context("the tests were not built")?.into(), mutants));
        }
        mutants.retain(|mutant| !broken.contains(mutant.name.as_str()));
    }
}

/// Cargo's messages.
fn build(copy: &Path) -> Result<Vec<Value>> {
    let output = workspace::cargo()
        .args(["test", "--profile", "seeds", "--lib", "--no-run", "--message-format", "json"])
        .env("CARGO_TARGET_DIR", workspace::bin_dir().parent().context("there is no target folder")?)
        // With a wrapper, Cargo keeps these builds apart from the real ones, and still shares the dependencies.
        .env("RUSTC_WORKSPACE_WRAPPER", "env")
        .current_dir(copy)
        .stderr(Stdio::inherit())
        .output()?;
    Ok(serde_json::Deserializer::from_slice(&output.stdout).into_iter().collect::<Result<_, _>>()?)
}

fn broken_mutants<'a>(messages: &[Value], woven: &'a BTreeMap<&Path, String>) -> Result<BTreeSet<&'a str>> {
    let mut broken = BTreeSet::new();
    let errors: Vec<_> = messages.iter().map(|it| &it["message"]).filter(|it| it["level"] == "error").collect();
    for span in errors.iter().filter_map(|error| error["spans"].as_array()).flatten() {
        if let Some(text) = span["file_name"].as_str().and_then(|file| woven.get(Path::new(file)))
            && let Some(line) = span["line_start"].as_u64()
        {
            broken.extend(weave::mutant_at(text, line as usize));
        }
    }
    if let Some(error) = errors.first() {
        ensure!(!broken.is_empty(), "no mutant explains this:\n{}", error["rendered"].as_str().unwrap_or_default());
    }
    Ok(broken)
}
