//! `cargo xtask e2e`: the image and a release's files, on a real kubelet and containerd.
//!
//! It all runs in private network, mount and process namespaces, so it reaches no other host, and
//! the kernel ends every process and mount when it is over. Only control groups are the host's:
//! containerd's empty `k8s.io` stays, and after an interruption so do the containers' empty groups in it.

mod console;
mod download;
mod images;
mod node;
mod sandbox;
mod scenario;

use std::{env, thread};

use anyhow::{Context, Result, ensure};
use testkit::cluster::Cluster;
use testkit::{tools, workspace};

use console::Console;
use node::Node;

const DEBIAN_PACKAGES: &str = "buildah busybox-static containerd containernetworking-plugins iproute2 runc";

pub fn run() -> Result<()> {
    ensure!(
        rustix::process::geteuid().is_root(),
        "a real kubelet needs root; run: sudo -E env PATH=\"$PATH\" cargo xtask e2e"
    );
    let programs = ["buildah", "busybox", "containerd", "ctr", "ip", "runc", "unshare"];
    let mut missing: Vec<_> = programs.into_iter().filter(|name| tools::on_path(name).is_none()).collect();
    missing.extend(node::cni_plugins().is_none().then_some("the CNI plugins"));
    ensure!(missing.is_empty(), "missing: {}; on Debian, run: apt-get install {DEBIAN_PACKAGES}", missing.join(", "));
    // Nothing can be fetched from inside.
    workspace::build(&workspace::PROGRAMS)?;
    tools::helm()?;
    node::programs()?;
    sandbox::run(&workspace::bin_dir().join(env!("CARGO_BIN_NAME")), "e2e-inside")
}

pub fn inside() -> Result<()> {
    sandbox::furnish()?;
    println!("Building a release's files and the images, and starting a control plane and a node.");
    let (cluster, archives) = thread::scope(|scope| {
        let cluster = scope.spawn(Cluster::without_node);
        let archives = download::prepare().and_then(|()| images::build(&env::temp_dir().join("images")));
        (cluster.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), archives)
    });
    let (cluster, archives) = (cluster?, archives.context("cannot build the images")?);
    let node = Node::start(&cluster, &archives)?;
    let console = Console::open(&cluster)?;
    let result = scenario::run(&console);
    if result.is_err() {
        eprintln!("{}\n{}", console.describe(), node.logs());
    }
    result
}
