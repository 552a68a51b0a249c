//! The private namespaces, and what a node expects to find in them.

use std::fs;
use std::io;
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::path::Path;
use std::process::Command;
use std::thread;

use anyhow::{Context, Result, ensure};
use testkit::process::output;
use testkit::{tools, workspace};

/// The node's address, on the bridge of the pods' network.
pub const NODE_ADDRESS: &str = "10.88.0.1";
pub const POD_NETWORK: &str = "10.88.0.0/24";
pub const BRIDGE: &str = "cni0";

/// The kubelet and containerd write to fixed paths in these.
const HIDDEN: [&str; 3] = ["/run", "/var/lib", "/var/log"];
const TEMP: &str = "/run/tmp";

/// Runs `program task` in new namespaces.
pub fn run(program: &Path, task: &str) -> Result<()> {
    for needed in [workspace::root(), program, &tools::kubernetes()?] {
        let hidden = HIDDEN.iter().any(|dir| needed.starts_with(dir));
        ensure!(!hidden, "{} has to lie outside {}, which the node gets afresh", needed.display(), HIDDEN.join(", "));
    }
    let status = Command::new("unshare")
        .args(["--net", "--mount", "--pid", "--fork", "--mount-proc", "--kill-child"])
        // The first process inherits the containers' shims, and a shell reaps them.
        .args(["sh", "-c", r#""$@"; exit $?"#, "sh"])
        .arg(program)
        .arg(task)
        .env("TMPDIR", TEMP)
        .status()
        .context("cannot run unshare")?;
    ensure!(status.success(), "the end-to-end test failed");
    Ok(())
}

pub fn furnish() -> Result<()> {
    // What follows would wreck a host.
    let fresh = rustix::process::getppid().is_some_and(|parent| parent.is_init()) && std::process::id() < 10;
    ensure!(fresh, "this is a part of `cargo xtask e2e`; run that");
    for dir in HIDDEN {
        shell(&format!("mount -t tmpfs -o mode=755 tmpfs {dir}"))?;
    }
    fs::create_dir(TEMP)?;
    // The kubelet sets these unless it finds them so, and they are the whole machine's.
    for (name, value) in [
        ("vm/overcommit_memory", 1),
        ("vm/panic_on_oom", 0),
        ("kernel/panic", 10),
        ("kernel/panic_on_oops", 1),
        ("kernel/keys/root_maxkeys", 1_000_000),
        ("kernel/keys/root_maxbytes", 25_000_000),
    ] {
        let (real, fake) = (format!("/proc/sys/{name}"), format!("{TEMP}/{}", name.replace('/', ".")));
        if Path::new(&real).exists() {
            fs::write(&fake, format!("{value}\n"))?;
            shell(&format!("mount --bind {fake} {real}"))?;
        }
    }
    shell("mount --make-rshared /")?;
    shell("ip link set lo up")?;
    // A fixed MAC address, or it would change with the pods that come and go.
    shell(&format!("ip link add {BRIDGE} address 02:00:00:00:00:01 type bridge"))?;
    shell(&format!("ip address add {NODE_ADDRESS}/24 dev {BRIDGE}"))?;
    shell(&format!("ip link set {BRIDGE} up"))
}

/// Lets pods reach a port of 127.0.0.1 at another address, in place of kube-proxy and a real network.
pub fn publish(address: &str, port: u16, local_port: u16) -> Result<()> {
    shell(&format!("ip address add {address}/32 dev lo"))?;
    let listener = TcpListener::bind((address, port))?;
    thread::spawn(move || {
        for caller in listener.incoming().flatten() {
            // A failure closes the caller's connection, which is how it should learn of it.
            let _ = relay(caller, local_port);
        }
    });
    Ok(())
}

fn relay(caller: TcpStream, port: u16) -> io::Result<()> {
    let server = TcpStream::connect((Ipv4Addr::LOCALHOST, port))?;
    for (mut from, mut to) in [(caller.try_clone()?, server.try_clone()?), (server, caller)] {
        to.set_nodelay(true)?;
        thread::spawn(move || {
            let _ = io::copy(&mut from, &mut to);
            let _ = to.shutdown(Shutdown::Write);
        });
    }
    Ok(())
}

fn shell(line: &str) -> Result<()> {
    output(Command::new("sh").args(["-c", line])).map(drop).with_context(|| format!("{line} failed"))
}
