//! `kubectl ystream`, through the real kubectl.

mod access;
mod changing;
mod preparing;
mod reading;

use std::{env, ffi::OsString, path::Path, process::Command};

use xtask::testbed::Bed;

use crate::ran::Ran;

const PLUGIN: &str = env!("CARGO_BIN_EXE_kubectl-ystream");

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
