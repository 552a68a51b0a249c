//! The local cluster's life: a restart, and what is left when its owner ends.

use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, OnceLock};
use std::{env, fs};

use serde_json::{Value, json};
use testkit::cluster::Cluster;
use testkit::process::{Process, Signal, is_running};
use testkit::testbed::Bed;
use testkit::wait::wait;

/// Names the folder through which a test talks with the copy of itself that owns a cluster.
const OWNER: &str = "TESTKIT_OWNER";

fn sleeper(name: &str) -> Value {
    let command = ["sh", "-c", "sleep 600 & echo $!; wait"];
    json!({"kind": "pod", "metadata": {"name": name},
           "spec": {"containers": [{"name": "main", "image": "none", "command": command}]}})
}

/// Keeps a cluster with a pod in a static, reports what it is made of, and returns when told to.
fn own_a_cluster(mailbox: PathBuf) {
    static BED: OnceLock<Bed> = OnceLock::new();
    let bed = BED.get_or_init(|| Bed::on(Arc::new(Cluster::start(None).unwrap())));
    bed.create(sleeper("p"));
    let grandchild: u32 = bed.wait("the pod forks", || bed.pod_log("p").trim().parse().ok());
    let child = bed.wait("the pod is on record", || bed.runs("p").pop()).pid;
    let pids = [&bed.cluster().pids()[..], &[child, grandchild]].concat();
    fs::write(mailbox.join("report"), json!([pids, bed.cluster().dir()]).to_string()).unwrap();
    bed.wait_until("the owner is told to end", || mailbox.join("end").exists());
}

/// Runs the calling test again in a process that owns a cluster, and ends that one by `signal`.
fn assert_nothing_outlives_the_owner(signal: Option<Signal>) {
    if let Some(mailbox) = env::var_os(OWNER) {
        return own_a_cluster(mailbox.into());
    }
    testkit::tools::kubernetes().unwrap();
    let mailbox = tempfile::tempdir().unwrap();
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--exact", std::thread::current().name().unwrap()]);
    command.env(OWNER, mailbox.path()).env_remove("YSTREAM_KEEP_FILES");
    let mut owner = Process::spawn(&mut command, &mailbox.path().join("log")).unwrap();
    let report = || -> Option<(Vec<u32>, PathBuf)> {
        serde_json::from_slice(&fs::read(mailbox.path().join("report")).ok()?).ok()
    };
    owner.wait_ready(|| report().is_some()).unwrap();
    let (pids, dir) = report().unwrap();
    assert!(pids.iter().copied().all(is_running) && dir.exists());

    match signal {
        Some(signal) => owner.signal(signal),
        None => fs::write(mailbox.path().join("end"), "").unwrap(),
    }
    assert_eq!(owner.join().unwrap().success(), signal.is_none());
    wait("its processes end", || Ok((!pids.iter().copied().any(is_running)).then_some(()))).unwrap();
    wait("its files go", || Ok((!dir.exists()).then_some(()))).unwrap();
}

#[test]
fn nothing_outlives_an_owner_that_is_killed() {
    assert_nothing_outlives_the_owner(Some(Signal::KILL));
}

#[test]
fn nothing_outlives_an_owner_that_exits_without_dropping_it() {
    assert_nothing_outlives_the_owner(None);
}

#[test]
fn pods_survive_a_restart_of_the_api_server_and_end_with_the_cluster() {
    let bed = Bed::on(Arc::new(Cluster::start(None).unwrap()));
    bed.create(sleeper("before"));
    bed.wait_condition("pod", "before", "Ready", "True", None);

    let cluster = bed.cluster();
    cluster.restart_api_server(|| assert!(!cluster.api().is_ready())).unwrap();
    bed.create(sleeper("after"));
    bed.wait_condition("pod", "after", "Ready", "True", None);
    let runs = bed.runs("before");
    assert!(runs.len() == 1 && is_running(runs[0].pid), "{runs:?}");

    let (pids, dir) = (cluster.pids(), cluster.dir().to_owned());
    drop(bed);
    assert!(!pids.into_iter().chain([runs[0].pid]).any(is_running));
    assert_eq!(dir.exists(), env::var_os("YSTREAM_KEEP_FILES").is_some());
}

#[test]
fn a_failed_start_is_explained_by_the_programs_log() {
    let log = tempfile::NamedTempFile::new().unwrap();
    let mut command = Command::new("sh");
    let mut process = Process::spawn(command.args(["-c", "echo no disk; exit 3"]), log.path()).unwrap();
    let error = format!("{:#}", process.wait_ready(|| false).unwrap_err());
    assert!(error.contains("no disk") && error.contains("exit status: 3"), "{error}");
}

#[test]
fn installed_kinds_are_served_and_garbage_collected_from_the_start() {
    let crds = tempfile::tempdir().unwrap();
    let crd = json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": "things.example.com"},
        "spec": {
            "group": "example.com", "scope": "Namespaced", "names": {"kind": "Thing", "plural": "things"},
            "versions": [{"name": "v1", "served": true, "storage": true,
                          "schema": {"openAPIV3Schema": {"type": "object"}}}],
        },
    });
    fs::write(crds.path().join("things.yaml"), crd.to_string()).unwrap();
    let bed = Bed::on(Arc::new(Cluster::start(Some(crds.path())).unwrap()));
    bed.apply("apiVersion: example.com/v1\nkind: Thing\nmetadata: {name: owner}");
    // Only the garbage collector ends a foreground deletion, and only for a kind that it knows.
    bed.kubectl(&["delete", "thing", "owner", "--cascade=foreground", "--timeout=20s"]).unwrap();
    assert_eq!(bed.kubectl(&["get", "things", "--output=name"]).unwrap(), "");
}
