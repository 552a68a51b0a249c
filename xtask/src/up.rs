//! `up` and `down`: the demo's setting, kept running by a background process, the host.
//!
//! The host holds a file lock while it lives, and ends when a file asks it to. No process id is
//! stored, so `down` cannot hit a stranger that has been given the same one.
//!
//! `YSTREAM_PLAYGROUND` names the folder of a separate setting, on free ports. The tutorial's test uses it.

use std::fs::{self, File, TryLockError};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, thread};

use anyhow::{Result, bail, ensure};
use testkit::playground::{Playground, example_ports};
use testkit::ports::PortBlock;
use testkit::process::{output, read_log};
use testkit::wait::{wait, wait_within};
use testkit::workspace;

/// Written by the host once all is ready, and removed to make it end.
const GUIDE: &str = "guide";
const VARIABLES: &str = "env";
const LOCK: &str = "lock";
const LOG: &str = "log";

const SEPARATE: &str = "YSTREAM_PLAYGROUND";

#[derive(clap::Args)]
pub struct Options {
    /// Apply no examples, as docs/tutorial.md needs it
    #[arg(long)]
    empty: bool,
}

pub fn up(options: &Options) -> Result<()> {
    let Some(lock) = try_lock()? else {
        ensure!(!options.empty, "it is already up; run `cargo xtask down` first");
        println!("It is already up.\n\n{}", read_log(&file(GUIDE)));
        return Ok(());
    };
    // A host that was killed has left its own.
    remove_guide()?;
    // Nobody should sit through a build to be told that a port is taken.
    simulator_ports()?;
    Playground::prepare()?;
    let log = File::create(file(LOG))?;
    // The lock goes to the host as its standard input, so there is no moment without it.
    let mut host = Command::new(env::current_exe()?);
    host.arg("host").args(options.empty.then_some("--empty"));
    let mut host = host.stdin(lock).stdout(Stdio::null()).stderr(log).spawn()?;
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

pub fn env() -> Result<()> {
    ensure!(try_lock()?.is_none() && file(GUIDE).exists(), "nothing is up; run `cargo xtask up` first");
    print!("{}", fs::read_to_string(file(VARIABLES))?);
    Ok(())
}

pub fn host(options: &Options) -> Result<()> {
    let playground = Playground::start(simulator_ports()?)?;
    if !options.empty {
        output(playground.kubectl().args(["apply", "-f", "examples/database.yaml", "-f", "examples/minimal.yaml"]))?;
    }
    fs::write(file(VARIABLES), variables(&playground))?;
    // Not before now, so that Ctrl-C during `up` ends the host too.
    rustix::process::setsid()?;
    let draft = file(GUIDE).with_extension("draft");
    fs::write(&draft, guide(&playground, options))?;
    fs::rename(draft, file(GUIDE))?;
    // This also ends a host whose folder `cargo clean` has removed.
    while file(GUIDE).exists() {
        thread::sleep(Duration::from_millis(200));
    }
    Ok(())
}

fn simulator_ports() -> Result<PortBlock> {
    if env::var_os(SEPARATE).is_some() { PortBlock::reserve() } else { example_ports() }
}

fn variables(playground: &Playground) -> String {
    format!(
        "\
export KUBECONFIG=\"{}\"
export PATH=\"{}:{}:$PATH\"
export YSTREAM_CLIENT_LIBRARY=\"{}\"
export CLIENT_LOG=\"{}\"
export YASIM_PORT={}
",
        playground.cluster.kubeconfig().display(),
        playground.cluster.bin_dir().display(),
        workspace::bin_dir().display(),
        workspace::client_library().display(),
        playground.client_log().display(),
        playground.simulator.port(),
    )
}

fn guide(playground: &Playground, options: &Options) -> String {
    format!(
        "\
A local cluster, a simulated database and the operator are running.
examples/database.yaml and examples/minimal.yaml are {applied}. To use the cluster from this shell:

  eval \"$(cargo xtask env)\"

Things to try:

  kubectl get yasdb,yss,pods
  kubectl describe yss orders
  tail -f \"$CLIENT_LOG\"   # in place of `kubectl logs`
  kubectl apply -f examples/switchover.yaml
  kubectl delete pod orders-capture
  yasim ctl --port {port} calls
  yasim ctl --port {port} sql db-1 'ALTER TABLE SALES.ORDERS NOLOGGING'   # opens a gap
  kubectl ystream status
  tail -f \"{operator_log}\"
  curl http://127.0.0.1:{http}/metrics

`cargo xtask down` ends it all.",
        applied = if options.empty { "not applied yet" } else { "applied" },
        port = playground.simulator.port(),
        operator_log = playground.operator.log_path().display(),
        http = playground.operator.http_port(),
    )
}

fn dir() -> PathBuf {
    env::var_os(SEPARATE).map_or_else(|| workspace::bin_dir().with_file_name("playground"), PathBuf::from)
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
