//! `kubectl ystream`, through the real kubectl.

mod access;
mod attention;
mod changing;
mod dropping;
mod figures;
mod preparing;
mod reading;

use std::{env, ffi::OsString, path::Path, process::Command};

use serde_json::{Value, json};
use xtask::testbed::{
    Bed,
    retention::{listed_as, remove},
};

use crate::{ran::Ran, stage::Stage};

const PLUGIN: &str = env!("CARGO_BIN_EXE_kubectl-ystream");
const GIB: i64 = 1 << 30;

/// Archives are written only on request, and figures at the operator's own slow pace.
fn unhurried(database: Value) -> Stage {
    let stage = Stage::bare(Bed::new(), "single", &["--archive-every", "0"], &[]);
    stage.add_database(database);
    stage.wait_condition("yasdb", "prod", "Ready", "True", None);
    stage
}

fn write_archive(stage: &Stage, gibibytes: i64) {
    stage.sim.ctl(&["archive", "--bytes", &(gibibytes * GIB).to_string()]);
}

/// Leaves a service whose resource has been deleted under `Retain`.
fn retain(stage: &Stage, name: &str) {
    stage.run(name, json!({"deletionPolicy": "Retain"}));
    remove(stage, "yss", name);
    listed_as(stage, name, "Retained");
}

/// Lets a user do these things with all three kinds, in the bed's namespace.
fn permit(bed: &Bed, user: &str, verbs: &str) {
    let resources = "--resource=yashandatabases,ystreamservices,ystreammaintenances";
    bed.kubectl(&["create", "role", user, &format!("--verb={verbs}"), resources]).unwrap();
    bed.kubectl(&["create", "rolebinding", user, "--role", user, "--user", user]).unwrap();
    bed.wait_until("the role is in force", || bed.kubectl(&["get", "yasdb", "--as", user]).is_ok());
}

fn search_path(bed: &Bed) -> OsString {
    let ours = [Path::new(PLUGIN).parent().unwrap(), bed.cluster().bin_dir()].map(Path::to_owned);
    env::join_paths(ours.into_iter().chain(env::split_paths(&env::var_os("PATH").unwrap()))).unwrap()
}

/// `kubectl ystream` with the words of `line`, in the bed's namespace unless they name another.
pub fn command(bed: &Bed, line: &str) -> Command {
    let mut command = bed.cluster().kubectl();
    command.env("PATH", search_path(bed)).env_remove("KUBERNETES_SERVICE_HOST");
    command.arg("ystream").args(line.split(' '));
    if !line.contains("-n ") {
        command.args(["-n", bed.ns()]);
    }
    command
}

pub fn ystream(bed: &Bed, line: &str) -> Ran {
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
