//! `kubectl ystream`, through the real kubectl.

mod access;
mod changing;
mod reading;

use std::{
    env,
    ffi::OsString,
    path::Path,
    process::{Command, Output},
};

use serde_json::Value;
use xtask::testbed::Bed;

use crate::stage::says;

const PLUGIN: &str = env!("CARGO_BIN_EXE_kubectl-ystream");

#[derive(Debug)]
struct Ran {
    code: i32,
    out: String,
    err: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { code: output.status.code().unwrap(), out, err }
    }
}

impl Ran {
    #[track_caller]
    fn exits(self, code: i32) -> Self {
        println!("{}{}", self.out, self.err);
        assert_eq!(self.code, code);
        self
    }

    #[track_caller]
    fn fails(self, parts: &[&str]) {
        let ran = self.exits(1);
        says(&ran.err, parts);
        assert_eq!(ran.out, "");
    }

    #[track_caller]
    fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|_| panic!("{self:?}"))
    }

    /// The number of the first line that has all of these.
    #[track_caller]
    fn line(&self, parts: &[&str]) -> usize {
        let found = self.out.lines().position(|line| parts.iter().all(|part| line.contains(part)));
        found.unwrap_or_else(|| panic!("no line has {parts:?}:\n{}", self.out))
    }
}

fn search_path(bed: &Bed) -> OsString {
    let ours = [Path::new(PLUGIN).parent().unwrap(), bed.cluster().bin_dir()].map(Path::to_owned);
    env::join_paths(ours.into_iter().chain(env::split_paths(&env::var_os("PATH").unwrap()))).unwrap()
}

/// `kubectl ystream` with the words of `line`, in the bed's namespace unless they name another.
fn command(bed: &Bed, line: &str) -> Command {
    let mut command = bed.cluster().kubectl();
    command.env("PATH", search_path(bed)).env_remove("KUBERNETES_SERVICE_HOST");
    command.arg("ystream").args(line.split(' '));
    if !line.contains("-n ") {
        command.args(["-n", bed.ns()]);
    }
    command
}

fn ystream(bed: &Bed, line: &str) -> Ran {
    command(bed, line).output().unwrap().into()
}

/// Repeats a command that only reads, until its output has caught up.
#[track_caller]
fn once(bed: &Bed, line: &str, holds: impl Fn(&Ran) -> bool) -> Ran {
    let mut shown = String::new();
    bed.wait(&format!("{line} shows what is expected"), || {
        let ran = ystream(bed, line);
        if holds(&ran) {
            return Some(ran);
        }
        if std::mem::replace(&mut shown, ran.out.clone()) != ran.out {
            eprintln!("not yet: {}{}", ran.out, ran.err);
        }
        None
    })
}
