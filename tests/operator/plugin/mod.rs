//! `kubectl ystream`, through the real kubectl.

mod access;
mod attention;
mod changing;
mod dropping;
mod figures;
mod gaps;
mod preparing;
mod reading;
mod releasing;

use std::{
    env,
    ffi::OsString,
    fs,
    io::Write,
    path::Path,
    process::{Command, Stdio},
};

use serde_json::{Value, json};
use testkit::testbed::{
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

/// A PATH with our programs and kubectl.
pub fn search_path(bed: &Bed) -> OsString {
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

/// Starts the command at a terminal, where it waits for as long as it takes. Returns once it has asked its question.
fn asking(stage: &Stage, line: &str) -> impl FnOnce(&str) -> Ran {
    let log = tempfile::NamedTempFile::new().unwrap();
    let mut command = command(stage, line);
    let mut keyboard = testkit::process::keyboard(&mut command).unwrap();
    let child = command.stdout(Stdio::piped()).stderr(log.reopen().unwrap()).spawn().unwrap();
    stage.wait_until("it asks", || fs::read_to_string(log.path()).unwrap().contains("Type yes"));
    move |answer| {
        keyboard.write_all(answer.as_bytes()).unwrap();
        let ran = Ran::from(child.wait_with_output().unwrap());
        Ran { err: fs::read_to_string(log.path()).unwrap(), ..ran }
    }
}

/// Runs the command with this in a pipe as its input. With `None` the pipe stays open, as that of a careless script does.
fn in_script(stage: &Stage, line: &str, input: Option<&str>) -> Ran {
    let (reader, mut writer) = std::io::pipe().unwrap();
    if let Some(input) = input {
        writer.write_all(input.as_bytes()).unwrap();
        drop(writer);
    }
    command(stage, line).stdin(reader).output().unwrap().into()
}

/// Runs a command line that `gc` has advised, and answers its question.
fn follow(stage: &Stage, commands: &str) {
    let mut shell = Command::new("sh");
    shell.env("PATH", search_path(stage)).env("KUBECONFIG", stage.cluster().kubeconfig());
    Ran::from(shell.args(["-c", &format!("{commands} --yes")]).output().unwrap()).exits(0);
}
