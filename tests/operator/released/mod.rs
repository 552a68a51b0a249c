//! What the last release offers stays, with its defaults, but for the breaks in [`CHANGED`]. Additions pass.
//!
//! `tests/stored/released-<commit>.txt` has a line `group: fact` for each thing that was released. Each test
//! gathers its group's facts from today's product, and looks for the released ones among them.
//!
//! To record a release, run these tests on its commit with `RECORD_RELEASE=<file>`, and `sort -u` the file.
//! It replaces the earlier record, and [`CHANGED`] starts empty.

mod chart;
mod crds;
mod flags;
mod live;
mod stored;

use std::{collections::BTreeSet, env, fs, io::Write};

use testkit::{released::NAME, workspace};

type Facts = BTreeSet<String>;

/// Released facts that are meant to be no longer true. CHANGELOG.md tells users of each.
const CHANGED: &[&str] = &[
    "crd: YStreamService/v1alpha1.spec.verifyStart type boolean, default null",
    r#"crd: YashanDatabase/v1alpha1.spec.garbageCollection type object, default {"dryRun":false,"orphanGrace":"1h"}"#,
    "crd: YashanDatabase/v1alpha1.spec.garbageCollection.deletionGrace type string, default null",
];

/// `<thing> requires <part>` is the one kind of fact that may go, and that a released thing must not gain.
const REQUIRES: &str = " requires ";

fn read(path: &str) -> String {
    fs::read_to_string(workspace::root().join(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
}

/// How `today` breaks with `released`.
fn breaks(released: &Facts, today: &Facts) -> Vec<String> {
    let gone = released.difference(today).filter(|fact| !fact.contains(REQUIRES));
    let demands = today.difference(released).filter(|fact| {
        fact.split_once(REQUIRES).is_some_and(|(thing, _)| released.contains(&format!("{thing} exists")))
    });
    gone.map(|fact| format!("no longer true: {fact}")).chain(demands.map(|fact| format!("new: {fact}"))).collect()
}

/// How a group's facts break with the release.
fn broken(group: &str, today: &Facts) -> Vec<String> {
    let (record, prefix) = (read(&format!("tests/stored/released-{NAME}.txt")), format!("{group}: "));
    let lines = record.lines().filter(|line| !CHANGED.contains(line));
    let released: Facts = lines.filter_map(|line| line.strip_prefix(&prefix)).map(Into::into).collect();
    assert!(!released.is_empty(), "the record of {NAME} has no group {group:?}");
    breaks(&released, today).into_iter().map(|what| format!("{group}, since {NAME}, {what}")).collect()
}

#[track_caller]
fn assert_kept(groups: &[(&str, Facts)]) {
    if let Some(path) = env::var_os("RECORD_RELEASE") {
        let lines = groups.iter().flat_map(|(group, facts)| facts.iter().map(move |it| format!("{group}: {it}\n")));
        let mut file = fs::File::options().create(true).append(true).open(path).unwrap();
        file.write_all(lines.collect::<String>().as_bytes()).unwrap();
    }
    let broken: Vec<_> = groups.iter().flat_map(|(group, today)| broken(group, today)).collect();
    assert!(broken.is_empty(), "users rely on what was released:\n{}", broken.join("\n"));
}

#[test]
fn an_addition_passes_and_a_removal_or_a_new_demand_does_not() {
    let facts = |facts: &[&str]| facts.iter().map(ToString::to_string).collect::<Facts>();
    let released = facts(&["spec exists", "spec requires a", "spec.a default 1"]);
    let relaxed_and_extended = facts(&["spec exists", "spec.a default 1", "spec.b exists", "spec.b requires c"]);
    assert_eq!(breaks(&released, &relaxed_and_extended), [""; 0]);
    assert_eq!(
        breaks(&released, &facts(&["spec exists", "spec requires b", "spec.a default 2"])),
        ["no longer true: spec.a default 1", "new: spec requires b"]
    );
}
