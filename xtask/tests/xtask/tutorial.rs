//! Runs the commands of `docs/tutorial.md` as they are written, and compares what they print with the page.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use testkit::process::output;
use testkit::scratch::Scratch;
use testkit::wait::wait;
use testkit::workspace;

const PAGE: &str = include_str!("../../../docs/tutorial.md");

/// Each command of the page's console blocks, with the lines that are shown below it.
fn steps() -> Vec<(&'static str, Vec<&'static str>)> {
    let blocks = PAGE.split("```").skip(1).step_by(2).map(|block| block.strip_prefix("console\n").unwrap());
    let mut steps = Vec::<(_, Vec<_>)>::new();
    for line in blocks.flat_map(str::lines).filter(|line| !line.is_empty()) {
        match line.strip_prefix("$ ") {
            Some(command) => steps.push((command, Vec::new())),
            None => steps.last_mut().unwrap().1.push(line),
        }
    }
    steps
}

/// Word by word. `...` stands for any words.
fn fits(shown: &[&str], printed: &[&str]) -> bool {
    match shown.split_first() {
        Some((&"...", rest)) => (0..=printed.len()).any(|skipped| fits(rest, &printed[skipped..])),
        Some((word, rest)) => printed.first() == Some(word) && fits(rest, &printed[1..]),
        None => printed.is_empty(),
    }
}

/// Whether each shown line was printed, in this order. The page may leave lines out.
fn shows(shown: &[&str], printed: &str) -> bool {
    let words = |line| -> Vec<_> { str::split_whitespace(line).collect() };
    let mut printed = printed.lines();
    shown.iter().filter(|line| line.trim() != "...").all(|line| printed.any(|it| fits(&words(line), &words(it))))
}

/// Runs a command as if in the reader's one shell: its variables are kept for the next.
fn run(folder: &Path, command: &str) -> Result<String> {
    let script = format!(
        "set -eo pipefail
        cargo() {{ test \"$1\" = xtask && \"$XTASK\" \"${{@:2}}\"; }}
        if [ -f variables ]; then . ./variables; fi
        {command}
        export -p > variables"
    );
    let mut shell = Command::new("bash");
    shell.args(["-c", &script]).current_dir(folder).env("XTASK", env!("CARGO_BIN_EXE_xtask"));
    // The setting ends when this folder goes, and never meets a developer's own setting or cluster.
    shell.env("YSTREAM_PLAYGROUND", folder.join("playground")).env("KUBECONFIG", folder.join("none"));
    shell.env_remove("GIT_DIR").env_remove("GIT_INDEX_FILE");
    output(shell.env("GIT_CONFIG_GLOBAL", folder.join("gitconfig")))
}

/// The examples, with the ports of the simulator that `up` has named.
fn copy_examples(folder: &Path, guide: &str) {
    let port: u16 = guide.split("--port ").nth(1).unwrap().split(' ').next().unwrap().parse().unwrap();
    fs::create_dir(folder.join("examples")).unwrap();
    for file in ["database", "minimal", "switchover"].map(|name| format!("examples/{name}.yaml")) {
        let text = fs::read_to_string(workspace::root().join(&file)).unwrap();
        let text = (1..=2).fold(text, |text, k| text.replace(&format!("1688{k}"), &(port + k).to_string()));
        fs::write(folder.join(file), text).unwrap();
    }
}

#[test]
fn the_tutorial_works_as_written() {
    let scratch = Scratch::new().unwrap();
    let folder = scratch.path();
    fs::write(folder.join("gitconfig"), "[user]\nname = Reader\nemail = reader@example.com\n").unwrap();
    let steps = steps();
    assert_eq!(steps.last().unwrap().0, "cargo xtask down");
    for (command, shown) in steps {
        let step = || {
            let printed = run(folder, command).inspect_err(|error| println!("$ {command}\n{error}"))?;
            println!("$ {command}\n{printed}");
            ensure!(shows(&shown, &printed), "`{command}` did not print:\n{}", shown.join("\n"));
            Ok(printed)
        };
        // The page tells the reader to repeat these, since they show what the operator has done so far.
        let repeats = ["kubectl get ", "tail "].iter().any(|start| command.starts_with(start));
        let printed = if repeats { wait(command, || Ok(step().ok())) } else { step() }.unwrap();
        if command.starts_with("cargo xtask up") {
            copy_examples(folder, &printed);
        }
    }
}

#[test]
fn a_shown_line_that_was_not_printed_is_noticed() {
    let printed = "NAME    READY  AGE\norders  True   7s\n";
    assert!(shows(&["NAME READY AGE", "...", "orders True ..."], printed));
    for shown in [&["orders False ..."][..], &["orders True"], &["orders ...", "NAME ..."]] {
        assert!(!shows(shown, printed), "{shown:?}");
    }
}
