//! `up` and `down`: the demo's setting, kept running by a background process, the host.
//!
//! The host holds a file lock while it lives, and ends when a file asks it to. No process id is
//! stored, so `down` cannot hit a stranger that has been given the same one.

use std::fs::{self, File, TryLockError};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, thread};

use anyhow::{Result, bail};
use xtask::process::{output, read_log};
use xtask::wait::{wait, wait_within};
use xtask::workspace;

use crate::stage::{SIMULATOR_PORT, Stage};

/// Written by the host once all is ready, and removed to make it end.
const GUIDE: &str = "guide";
const LOCK: &str = "lock";
const LOG: &str = "log";

pub fn up() -> Result<()> {
    let Some(lock) = try_lock()? else {
        println!("It is already up.\n\n{}", read_log(&file(GUIDE)));
        return Ok(());
    };
    // A host that was killed has left its own.
    remove_guide()?;
    Stage::prepare()?;
    let log = File::create(file(LOG))?;
    // The lock goes to the host as its standard input, so there is no moment without it.
    let mut host =
        Command::new(env::current_exe()?).arg("host").stdin(lock).stdout(Stdio::null()).stderr(log).spawn()?;
    let guide = wait_within(Duration::from_mins(10), "the cluster is up", || {
        if let Some(status) = host.try_wait()? {
            bail!("the start failed with {status}:\n{}", read_log(&file(LOG)));
        }
        Ok(fs::read_to_string(file(GUIDE)).ok())
    })?;
    println!("{guide}");
    Ok(())
}

pub fn down() -> Result<()> {
    if try_lock()?.is_some() {
        println!("Nothing is up.");
        return Ok(());
    }
    // Again and again, since a host that is still starting has yet to write it.
    wait("what `up` started has ended", || remove_guide().and_then(|()| try_lock()))?;
    println!("It is down.");
    Ok(())
}

pub fn host() -> Result<()> {
    let stage = Stage::start()?;
    output(stage.kubectl().args(["apply", "-f", "examples/database.yaml", "-f", "examples/minimal.yaml"]))?;
    // Not before now, so that Ctrl-C during `up` ends the host too.
    rustix::process::setsid()?;
    let draft = file(GUIDE).with_extension("draft");
    fs::write(&draft, guide(&stage))?;
    fs::rename(draft, file(GUIDE))?;
    // This also ends a host whose folder `cargo clean` has removed.
    while file(GUIDE).exists() {
        thread::sleep(Duration::from_millis(200));
    }
    Ok(())
}

fn guide(stage: &Stage) -> String {
    format!(
        "\
A local cluster, a simulated database and the operator are running, with
examples/database.yaml and examples/minimal.yaml applied. To use them from this shell:

  export KUBECONFIG=\"{kubeconfig}\"
  export PATH=\"{tools}:{built}:$PATH\"

Things to try:

  kubectl get yasdb,yss,pods
  kubectl describe yss orders
  tail -f \"{client_log}\"   # in place of `kubectl logs`
  kubectl apply -f examples/switchover.yaml
  kubectl delete pod orders-capture
  yasim ctl --port {SIMULATOR_PORT} calls
  tail -f \"{operator_log}\"
  curl http://127.0.0.1:{http}/metrics

`cargo xtask down` ends it all.",
        kubeconfig = stage.cluster.kubeconfig().display(),
        tools = stage.cluster.bin_dir().display(),
        built = workspace::bin_dir().display(),
        client_log = stage.client_log().display(),
        operator_log = stage.operator_log().display(),
        http = stage.operator_port(),
    )
}

fn dir() -> PathBuf {
    workspace::bin_dir().with_file_name("playground")
}

fn file(name: &str) -> PathBuf {
    dir().join(name)
}

/// The lock, unless a host has it.
fn try_lock() -> Result<Option<File>> {
    fs::create_dir_all(dir())?;
    let lock = File::create(file(LOCK))?;
    match lock.try_lock() {
        Ok(()) => Ok(Some(lock)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error.into()),
    }
}

fn remove_guide() -> Result<()> {
    match fs::remove_file(file(GUIDE)) {
        Err(error) if error.kind() != std::io::ErrorKind::NotFound => Err(error.into()),
        _ => Ok(()),
    }
}
