//! A stand-in for the scheduler and the kubelet, which runs containers as local processes.
//!
//! It ignores images, volumes, probes, resources, node selectors and affinity. All pods of a
//! namespace share one working directory that outlives them, in place of a persistent volume.

mod container;
mod environment;
mod history;
mod pod;

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result};
use serde_json::Value;

use crate::api::{Api, items, text};
use crate::process::read_log;
use crate::wait::{DEADLINE, wait};
use history::History;
pub use history::Run;
use pod::{Fault, Message};

/// The name of the one node.
pub const NODE: &str = "local";

const PODS: &str = "/api/v1/pods";

/// Its pods' processes end on drop, and with this process.
pub struct Kubelet {
    node: Arc<Node>,
}

/// What the threads share: one watches, and one for each pod runs it.
struct Node {
    api: Api,
    dir: PathBuf,
    search_path: OsString,
    history: History,
    pods: Mutex<Pods>,
}

#[derive(Default)]
struct Pods {
    by_uid: HashMap<String, Worker>,
    retired_namespaces: HashSet<String>,
    closed: bool,
}

/// A pod's thread, which kills the pod's processes when its inbox is dropped.
struct Worker {
    namespace: String,
    name: String,
    inbox: Sender<Message>,
    thread: JoinHandle<()>,
}

impl Kubelet {
    /// Keeps its files in `dir`, and looks for commands in `bin` before this process's `PATH`.
    pub fn start(api: Api, dir: &Path, bin: &Path) -> Result<Self> {
        fs::create_dir_all(dir)?;
        let inherited = env::var_os("PATH").unwrap_or_default();
        let folders = [bin.to_owned()].into_iter().chain(env::split_paths(&inherited));
        let node = Arc::new(Node {
            api,
            dir: dir.to_owned(),
            search_path: env::join_paths(folders)?,
            history: History::default(),
            pods: Mutex::default(),
        });
        let watcher = node.clone();
        thread::spawn(move || {
            while !watcher.pods().closed {
                // The API server is away, or has forgotten our place: either way, list again.
                if watcher.follow().is_err() {
                    thread::sleep(Duration::from_millis(100));
                }
            }
        });
        Ok(Self { node })
    }

    /// The output of all pods that have had this name.
    pub fn log(&self, namespace: &str, pod: &str) -> String {
        read_log(&self.log_path(namespace, pod))
    }

    pub fn log_path(&self, namespace: &str, pod: &str) -> PathBuf {
        self.node.log_path(namespace, pod)
    }

    /// The working directory of the namespace's processes.
    pub fn work_dir(&self, namespace: &str) -> PathBuf {
        self.node.work_dir(namespace)
    }

    /// Every process that has run for a pod of the namespace, oldest first.
    pub fn history(&self, namespace: &str) -> Vec<Run> {
        self.node.history.of(namespace)
    }

    /// Kills the pod and leaves it Failed, as a node under pressure does.
    pub fn evict(&self, namespace: &str, pod: &str) -> Result<()> {
        self.inject(namespace, pod, Fault::Evict)
    }

    /// Kills the pod's processes and stops tending it, so that a deletion stays unfinished.
    pub fn lose_node(&self, namespace: &str, pod: &str) -> Result<()> {
        self.inject(namespace, pod, Fault::LoseNode)
    }

    /// Ends [`Self::lose_node`]: the deletion finishes, or the containers restart.
    pub fn release_node(&self, namespace: &str, pod: &str) -> Result<()> {
        self.inject(namespace, pod, Fault::ReleaseNode)
    }

    /// Kills the namespace's pods and runs no more of them.
    pub fn retire(&self, namespace: &str) {
        let mut pods = self.node.pods();
        pods.retired_namespaces.insert(namespace.to_owned());
        let workers = pods.by_uid.extract_if(|_, worker| worker.namespace == namespace);
        let threads: Vec<_> = workers.map(|(_, worker)| worker.thread).collect();
        drop(pods);
        join(threads);
    }

    fn inject(&self, namespace: &str, name: &str, fault: Fault) -> Result<()> {
        let inbox = wait(&format!("the pod {name} is on the node"), || {
            let pods = self.node.pods();
            let worker = pods.by_uid.values().find(|w| w.namespace == namespace && w.name == name);
            Ok(worker.map(|worker| worker.inbox.clone()))
        })?;
        let (done, when_done) = mpsc::channel();
        let _ = inbox.send(Message::Fault(fault, done));
        drop(inbox);
        when_done.recv_timeout(DEADLINE).with_context(|| format!("the pod {name} is gone"))
    }
}

impl Drop for Kubelet {
    fn drop(&mut self) {
        let mut pods = self.node.pods();
        pods.closed = true;
        let threads = pods.by_uid.drain().map(|(_, worker)| worker.thread).collect();
        drop(pods);
        join(threads);
    }
}

fn join(threads: Vec<JoinHandle<()>>) {
    for thread in threads {
        let _ = thread.join();
    }
}

impl Node {
    fn pods(&self) -> MutexGuard<'_, Pods> {
        self.pods.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn work_dir(&self, namespace: &str) -> PathBuf {
        self.dir.join(namespace).join("work")
    }

    /// A pod's name can be as long as a file's, so there is no room for an extension.
    fn log_path(&self, namespace: &str, pod: &str) -> PathBuf {
        self.dir.join(namespace).join("logs").join(pod)
    }

    /// Lists the pods, and follows their changes until the watch ends.
    fn follow(self: &Arc<Self>) -> Result<()> {
        let list = self.api.get(PODS)?.context("the API server is starting")?;
        let listed = items(&list["items"]);
        self.pods().by_uid.retain(|known, _| listed.iter().any(|pod| uid(pod) == known));
        for pod in listed {
            self.dispatch(pod);
        }
        for event in self.api.watch(PODS, text(&list["metadata"]["resourceVersion"]))? {
            let event = event?;
            let pod = &event["object"];
            match text(&event["type"]) {
                "ADDED" | "MODIFIED" => self.dispatch(pod),
                "DELETED" => drop(self.pods().by_uid.remove(uid(pod))),
                _ => anyhow::bail!("the watch failed: {event}"),
            }
        }
        Ok(())
    }

    fn dispatch(self: &Arc<Self>, pod: &Value) {
        let namespace = text(&pod["metadata"]["namespace"]);
        let elsewhere = pod["spec"]["nodeName"].as_str().is_some_and(|node| node != NODE);
        let mut pods = self.pods();
        if elsewhere || pods.closed || pods.retired_namespaces.contains(namespace) {
            return;
        }
        if let Some(worker) = pods.by_uid.get(uid(pod)) {
            let _ = worker.inbox.send(Message::Changed(pod.clone()));
            return;
        }
        let (inbox, messages) = mpsc::channel();
        let (node, object) = (self.clone(), pod.clone());
        let worker = Worker {
            namespace: namespace.to_owned(),
            name: text(&pod["metadata"]["name"]).to_owned(),
            inbox,
            thread: thread::spawn(move || pod::run(&node, object, &messages)),
        };
        pods.by_uid.insert(uid(pod).to_owned(), worker);
    }
}

fn uid(pod: &Value) -> &str {
    text(&pod["metadata"]["uid"])
}
