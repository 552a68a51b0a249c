//! One container of a pod: its process, its restarts and its status.

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::environment::{self, Environment, expand};
use super::{Node, Run};
use crate::api::{items, text};
use crate::process::{Process, Signal};

/// Far shorter than the real kubelet's, so that a test of a restart takes seconds.
const FIRST_BACKOFF: Duration = Duration::from_millis(500);
const LONGEST_BACKOFF: Duration = Duration::from_secs(8);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Init,
    /// An init container that goes on running beside the others.
    Sidecar,
    Main,
}

enum State {
    Waiting { reason: &'static str, message: String, until: Instant },
    Running { process: Process, entry: usize, since: String },
    Terminated,
}

pub(super) struct Container<'a> {
    node: &'a Node,
    spec: Value,
    pub role: Role,
    state: State,
    starts: u32,
    backoff: Duration,
    /// The latest end, in the API's form.
    last_end: Option<Value>,
}

impl<'a> Container<'a> {
    pub fn new(node: &'a Node, spec: &Value, role: Role) -> Self {
        let state = waiting("ContainerCreating", String::new(), Duration::ZERO);
        Self { node, spec: spec.clone(), role, state, starts: 0, backoff: FIRST_BACKOFF, last_end: None }
    }

    pub fn is_running(&self) -> bool {
        matches!(self.state, State::Running { .. })
    }

    pub fn has_started(&self) -> bool {
        self.starts > 0
    }

    /// Whether it succeeded, once it has ended for good.
    pub fn outcome(&self) -> Option<bool> {
        let end = self.last_end.as_ref().filter(|_| matches!(self.state, State::Terminated))?;
        Some(end["exitCode"] == 0)
    }

    /// Starts the process if it is due.
    pub fn start(&mut self, pod: &Value) {
        if !matches!(self.state, State::Waiting { until, .. } if until <= Instant::now()) {
            return;
        }
        let retry = |reason, error: anyhow::Error| waiting(reason, format!("{error:#}"), FIRST_BACKOFF);
        self.state = match environment::resolve(&self.node.api, pod, &self.spec) {
            Ok(env) => self.spawn(pod, env).unwrap_or_else(|e| retry("RunContainerError", e)),
            Err(error) => retry("CreateContainerConfigError", error),
        };
    }

    fn spawn(&mut self, pod: &Value, env: Environment) -> Result<State> {
        items(&self.spec["command"])
            .first()
            .context("the container has no command, and the kubelet's stand-in runs no images")?;
        let words = items(&self.spec["command"]).iter().chain(items(&self.spec["args"]));
        let words: Vec<_> = words.map(|word| expand(text(word), &env)).collect();

        let [namespace, name, uid] = ["namespace", "name", "uid"].map(|f| text(&pod["metadata"][f]));
        let (dir, log) = (self.node.work_dir(namespace), self.node.log_path(namespace, name));
        fs::create_dir_all(&dir)?;
        fs::create_dir_all(log.parent().context("a log is in a folder")?)?;
        let mut command = Command::new(&words[0]);
        command
            .args(&words[1..])
            .current_dir(&dir)
            .env_clear()
            .env("PATH", &self.node.search_path)
            .env("HOME", &dir)
            .env("HOSTNAME", name)
            .envs(&env);

        let started_ms = Timestamp::now().as_millisecond();
        let process = Process::spawn(&mut command, &log)?;
        let entry = self.node.history.started(Run {
            namespace: namespace.to_owned(),
            pod: name.to_owned(),
            uid: uid.to_owned(),
            container: text(&self.spec["name"]).to_owned(),
            pid: process.pid(),
            command: words,
            env,
            started_ms,
            ended_ms: None,
            exit_code: None,
        });
        self.starts += 1;
        Ok(State::Running { process, entry, since: now() })
    }

    /// Notices that the process has ended.
    pub fn reap(&mut self) {
        let State::Running { process, entry, since } = &mut self.state else {
            return;
        };
        let Some(status) = process.exit_status() else {
            return;
        };
        // A container's other processes go with its first.
        process.kill();
        let code = status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or_default());
        self.node.history.ended(*entry, code);
        self.last_end = Some(json!({
            "exitCode": code,
            "reason": if code == 0 { "Completed" } else { "Error" },
            "startedAt": since,
            "finishedAt": now(),
        }));
        self.state = State::Terminated;
    }

    /// Schedules another start if the process has ended and the pod's `policy` asks for one.
    pub fn apply_restart_policy(&mut self, policy: &str) {
        let Some(succeeded) = self.outcome() else {
            return;
        };
        let again = match (self.role, policy) {
            (Role::Sidecar, _) | (Role::Main, "Always") => true,
            (_, "Never") => false,
            _ => !succeeded,
        };
        if again {
            let name = text(&self.spec["name"]);
            let message = format!("back-off {:?} restarting failed container={name}", self.backoff);
            self.state = waiting("CrashLoopBackOff", message, self.backoff);
            self.backoff = LONGEST_BACKOFF.min(self.backoff * 2);
        }
    }

    pub fn terminate(&mut self) {
        if let State::Running { process, .. } = &mut self.state {
            process.signal(Signal::TERM);
        }
    }

    pub fn kill(&mut self) {
        if let State::Running { process, .. } = &mut self.state {
            process.kill();
        }
        self.reap();
    }

    pub fn status(&self) -> Value {
        let end = self.last_end.as_ref().map_or(json!({}), |end| json!({"terminated": end}));
        let (state, last_state) = match &self.state {
            State::Waiting { reason, message, .. } => (json!({"waiting": {"reason": reason, "message": message}}), end),
            State::Running { since, .. } => (json!({"running": {"startedAt": since}}), end),
            State::Terminated => (end, json!({})),
        };
        json!({
            "name": self.spec["name"],
            "image": self.spec["image"],
            "imageID": "",
            "ready": self.is_running(),
            "started": self.is_running(),
            "restartCount": self.starts.saturating_sub(1),
            "state": state,
            "lastState": last_state,
        })
    }
}

impl Drop for Container<'_> {
    fn drop(&mut self) {
        // Through `kill`, so that the history gets the end.
        self.kill();
    }
}

fn waiting(reason: &'static str, message: String, pause: Duration) -> State {
    State::Waiting { reason, message, until: Instant::now() + pause }
}

/// The time, as the API writes it.
pub(super) fn now() -> String {
    format!("{:.0}", Timestamp::now())
}
