//! Names that only a rare state brings to light, and so are looked for in the sources, in whichever file.

use std::{fs, path::Path};

use regex::Regex;
use xtask::workspace;

use super::{Facts, assert_kept, broken, read};

/// The product's code under `dir`, without comments and tests, which could keep a name that it no longer uses.
fn code(dir: &Path) -> String {
    let tests = Regex::new(r"(?ms)^#\[cfg\(test\)\]\nmod \w+ \{.*?^\}").unwrap();
    let of = |path: &Path| match path.file_stem().unwrap().to_str().unwrap() {
        "simulation" | "tests" => String::new(),
        _ if path.is_dir() => code(path),
        _ if path.extension().is_none_or(|extension| extension != "rs") => String::new(),
        _ => tests.replace_all(&fs::read_to_string(path).unwrap(), "").into(),
    };
    let all: String = fs::read_dir(dir).unwrap().map(|entry| of(&entry.unwrap().path())).collect();
    all.lines().filter(|line| !line.trim_start().starts_with("//")).flat_map(|line| [line, "\n"]).collect()
}

fn product() -> String {
    code(&workspace::root().join("src"))
}

/// The first group of each match.
fn found(pattern: &str, text: &str) -> Facts {
    Regex::new(pattern).unwrap().captures_iter(text).map(|it| it[1].to_owned()).collect()
}

/// The variants of `Reason`, where they are declared or used.
fn reasons(code: &str) -> Facts {
    let declared: String = found(r"(?s)(?:reasons!|enum Reason) \{(.*?)\}", code).into_iter().collect();
    &found(r"\b([A-Z]\w+)", &declared) | &found(r"\bReason::([A-Z]\w+)", code)
}

#[test]
fn condition_reasons_stay_in_the_code_and_in_the_manual() {
    let explained = found(r"`(\w+)`", &read("docs/troubleshooting.md"));
    assert_kept(&[("reason", &reasons(&product()) & &explained)]);
}

#[test]
fn the_names_of_annotations_and_labels_stay() {
    assert_kept(&[("key", found(r#""(ystream\.dev/[a-z-]+)""#, &product()))]);
}

/// The usual events and conditions are in [`super::live`]. An event may also take the reason of a condition.
#[test]
fn rare_events_and_conditions_stay() {
    let code = product();
    let names = &found(r#""([A-Z]\w+)""#, &code) | &reasons(&code);
    assert_eq!([broken("rare event", &names), broken("rare condition", &names)].concat(), [""; 0]);
}
