//! Imports run one way, and each part of the planner keeps to its job.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use regex::Regex;

type Module = Vec<String>;

/// Each module under `folder` with its source, less its comments and its own tests.
fn sources(folder: &str) -> Vec<(Module, String)> {
    fn files(folder: &Path) -> Vec<PathBuf> {
        let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
        paths.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
    }
    let rust = files(Path::new(folder)).into_iter().filter(|path| path.extension().is_some_and(|it| it == "rs"));
    let source = |path: PathBuf| {
        let text = std::fs::read_to_string(&path).unwrap();
        let lines =
            text.split("#[cfg(test)]\nmod tests {").next().unwrap().lines().filter(|it| !it.trim().starts_with("//"));
        let names =
            path.with_extension("").iter().skip(1).map(|it| it.to_str().unwrap().to_owned()).collect::<Vec<_>>();
        (names.into_iter().filter(|name| name != "mod").collect(), lines.collect::<Vec<_>>().join("\n"))
    };
    let mut all: Vec<(Module, String)> = rust.map(source).collect();
    all.retain(|(module, _)| !module.iter().any(|name| name == "tests") && module != &["api", "reference"]);
    all
}

/// Every path in a source that begins with `crate`, `super` or `self`, from the crate's root.
fn paths(module: &Module, source: &str) -> Vec<Module> {
    let (mut found, mut open, mut path) = (Vec::<Module>::new(), Vec::<Module>::new(), Module::new());
    let mut joined = false;
    for token in Regex::new(r"\w+|::|\S").unwrap().find_iter(source).map(|it| it.as_str()) {
        match token {
            "::" => {}
            "{" if joined => open.push(path.clone()),
            name if name.starts_with(char::is_alphabetic) && (joined || !open.is_empty()) => path.push(name.into()),
            name => {
                found.push(std::mem::take(&mut path));
                open.pop_if(|_| name == "}");
                path = open.last().cloned().unwrap_or_else(|| vec![name.into()]);
            }
        }
        joined = token == "::";
    }
    let absolute = |path: Module| match path.first()?.as_str() {
        "crate" => Some(path[1..].to_vec()),
        "self" => Some([module, &path[1..]].concat()),
        "super" => Some([&module[..module.len() - 1], &path[1..]].concat()),
        _ => None,
    };
    found.into_iter().filter(|path| path.len() > 1).filter_map(absolute).collect()
}

/// Which modules use which of their siblings, the modules inside both included.
fn uses() -> BTreeMap<Module, BTreeSet<Module>> {
    let (sources, mut uses) = (sources("src"), BTreeMap::<_, BTreeSet<_>>::new());
    for (module, source) in &sources {
        for path in paths(module, source) {
            let Some(depth) = module.iter().zip(&path).position(|(own, other)| own != other) else { continue };
            if sources.iter().any(|(other, _)| other.starts_with(&path[..=depth])) {
                uses.entry(module[..=depth].to_vec()).or_default().insert(path[..=depth].to_vec());
            }
        }
    }
    uses
}

#[test]
fn no_modules_use_each_other() {
    let mut uses = uses();
    assert!(uses[&vec!["controller".to_owned()]].contains(&vec!["plan".to_owned()]));
    while let Some(free) =
        uses.iter().find(|(_, used)| used.iter().all(|it| !uses.contains_key(it))).map(|it| it.0.clone())
    {
        uses.remove(&free);
    }
    let left: Vec<_> = uses.keys().map(|module| module.join("::")).collect();
    assert_eq!(left, [""; 0], "these are in a cycle, or use one");
}

#[test]
fn each_layer_of_the_planner_uses_only_the_types_and_the_layers_before_it() {
    let layers = ["facts", "rules", "explain", "observe", "commit", "publish", "predict"];
    let layer = |module: &Module| layers.iter().position(|name| *name == module[1]);
    let mut uses = uses();
    uses.retain(|module, _| module.len() == 2 && module[0] == "plan");
    assert_eq!(uses.keys().filter_map(layer).count(), layers.len());
    for (module, used) in uses {
        for other in used {
            assert!(layer(&other) <= layer(&module), "{module:?} uses {other:?}");
        }
    }
}

/// Fails if a source under one of these folders has the pattern, unless it is in one of the `exempt` modules.
fn ban(folders: &[&str], pattern: &str, exempt: &[&str]) {
    let banned = Regex::new(pattern).unwrap();
    for folder in folders {
        let sources = sources(folder);
        assert!(sources.len() > 2, "{folder} has no sources");
        for (module, source) in sources {
            if !module.iter().any(|name| exempt.contains(&name.as_str())) {
                assert_eq!(banned.find(&source).map(|found| found.as_str()), None, "in {module:?}");
            }
        }
    }
}

#[test]
fn nothing_changes_the_facts() {
    ban(&["src/plan"], r"&mut Facts|&mut facts\b", &[]);
}

#[test]
fn the_rules_see_only_the_facts_and_write_no_history() {
    ban(&["src/plan/rules"], r"\bWorld\b|history\s*\.(add|begin|changing)", &[]);
}

#[test]
fn only_explain_and_preflight_have_sentences() {
    let folders = ["src/plan/facts", "src/plan/observe", "src/plan/rules", "src/plan/commit", "src/plan/state"];
    ban(&folders, r#""[^"\n]*[a-z] [a-z{][^"\n]*""#, &["preflight"]);
}

#[test]
fn only_the_witness_reads_an_old_status_for_a_decision() {
    let folders = ["src/plan/facts", "src/plan/observe", "src/plan/rules", "src/plan/commit"];
    ban(&folders, r"\b(resource|owner|database|object|maintenance|other|old)\s*\.status\b|\bconditions\b", &[]);
}

#[test]
fn the_planner_has_no_io_and_no_clock() {
    let banned = r"\b(async|await|tokio|kube|odbc_api|tracing|std::(fs|io|net::Tcp|process|env|time|thread)|Instant)\b|::now\(|yashandb::";
    for (module, source) in [sources("src/plan"), sources("src/connect")].concat() {
        let source = source.split("#[test]").next().unwrap();
        assert_eq!(Regex::new(banned).unwrap().find(source).map(|it| it.as_str()), None, "in {module:?}");
        for path in paths(&module, source) {
            let allowed = matches!(path[0].as_str(), "plan" | "api" | "clock" | "connect")
                || (path[0] == "yashan"
                    && !path.iter().any(|it| ["driver", "read", "session", "select", "worker"].contains(&it.as_str())));
            assert!(allowed, "{module:?} uses {path:?}");
        }
    }
}

#[test]
fn the_checker_reads_neither_the_ledger_nor_a_message() {
    ban(&["src/chaos/checker"], r"(?i)ledger|\.message|memory|World", &[]);
}
