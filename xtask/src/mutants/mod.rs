//! `cargo xtask mutants`: how many random faults in the planner the quick tests notice.
//!
//! `cargo mutants` lists the faults. It would build the operator once for each, so they all go into one build here,
//! and a variable switches one of them on.

mod build;
mod list;
mod trial;
mod weave;

use anyhow::{Result, ensure};

use self::trial::Tests;

#[derive(clap::Args)]
pub struct Options {
    /// Picks the mutants. Use a new one to measure
    #[arg(long)]
    seed: u64,
    /// How many mutants to try
    #[arg(long, default_value_t = 100)]
    count: usize,
    /// Only those whose file or description has this text
    #[arg(long, default_value = "")]
    only: String,
}

const TARGET_PERCENT: usize = 95;

pub fn run(options: &Options) -> Result<()> {
    let mut mutants = list::shuffled(options.seed)?;
    mutants.retain(|mutant| mutant.name.contains(&options.only));
    ensure!(!mutants.is_empty(), "no mutant has {:?} in its name", options.only);
    // Some will not compile.
    mutants.truncate(options.count.saturating_mul(2));

    let copy = build::copy_of_workspace()?;
    let (program, mut mutants) = build::with_mutants(copy.path(), mutants)?;
    mutants.truncate(options.count);
    ensure!(!mutants.is_empty(), "no mutant that compiles has {:?} in its name", options.only);

    let tests = Tests { program, folder: copy.path() };
    if let Some(failure) = tests.first_failure(None)? {
        anyhow::bail!("the tests fail without any mutant: {failure}");
    }
    let mut caught = 0;
    for mutant in &mutants {
        match tests.first_failure(Some(&mutant.name))? {
            Some(failure) => {
                caught += 1;
                println!("caught  {}  ({failure})", mutant.name);
            }
            None => println!("MISSED  {}", mutant.name),
        }
    }
    println!("{caught} of {} mutants were caught", mutants.len());
    ensure!(caught * 100 >= mutants.len() * TARGET_PERCENT, "the target is {TARGET_PERCENT} of 100");
    Ok(())
}
