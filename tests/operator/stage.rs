//! The usual setting of a test: a simulated database, the operator, and a YashanDatabase `prod`.

use std::{ops::Deref, time::Duration};

use serde_json::{Value, json};
use xtask::testbed::{Bed, Call, Condition, Operator, Sim};

pub const OPERATOR: &str = env!("CARGO_BIN_EXE_ystream-operator");
pub const ADMIN: &str = "YSTREAM_ADMIN";
/// The two readings of the database's open points, as flags of the simulator.
pub const READINGS: [[&str; 2]; 2] = [["--readings", "first"], ["--readings", "second"]];
/// Several polls: long enough for the operator to do what a test says that it does not.
pub const QUIET: Duration = Duration::from_secs(3);

pub struct Stage {
    pub operator: Operator,
    pub sim: Sim,
    pub bed: Bed,
}

impl Deref for Stage {
    type Target = Bed;

    fn deref(&self) -> &Bed {
        &self.bed
    }
}

/// A JSON merge patch.
pub fn merged(mut base: Value, patch: Value) -> Value {
    match (&mut base, patch) {
        (Value::Object(fields), Value::Object(patch)) => {
            for (name, value) in patch {
                let old = fields.remove(&name).unwrap_or_default();
                fields.extend((!value.is_null()).then(|| (name, merged(old, value))));
            }
            base
        }
        (_, patch) => patch,
    }
}

pub fn resource(kind: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": "ystream.dev/v1alpha1", "kind": kind, "metadata": {"name": name}, "spec": spec})
}

pub fn secret(name: &str, user: &str, password: &str) -> Value {
    let data = json!({"username": user, "password": password});
    json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": data})
}

/// A YashanDatabase for `sim`, with `patch` merged into its spec.
pub fn database(name: &str, sim: &Sim, patch: Value) -> Value {
    let instance = |(name, port)| json!({"name": name, "host": "127.0.0.1", "port": port});
    let instances: Value = sim.instances().into_iter().map(instance).collect();
    let spec = json!({"instances": instances, "credentialsSecret": {"name": "admin"}, "pollInterval": "500ms"});
    resource("YashanDatabase", name, merged(spec, patch))
}

/// A YStreamService on `prod` for SALES.ORDERS, whose serverName is its name in upper case.
pub fn service(name: &str, patch: Value) -> Value {
    let spec = json!({
        "databaseRef": {"name": "prod"},
        "serverName": name.to_uppercase(),
        "scope": {"tables": ["SALES.ORDERS"]},
    });
    resource("YStreamService", name, merged(spec, patch))
}

/// A `spec.capture` that runs `yasim client`, which keeps its offset under the service's name.
pub fn capture(flags: &[&str]) -> Value {
    let command = [&["yasim", "client", "--offset-file", "$(YSTREAM_SERVER_NAME).offset"], flags].concat();
    let spec = json!({"containers": [{"name": "client", "image": "yasim", "command": command}]});
    json!({"credentialsSecret": {"name": "cdc"}, "template": {"spec": spec}})
}

impl Stage {
    pub fn new(topology: &str, sim_flags: &[&str]) -> Self {
        let stage = Self::bare(Bed::new(), topology, sim_flags, &[]);
        stage.add_database(json!({}));
        stage
    }

    /// With the Secrets `admin` and `cdc`, and no YashanDatabase yet.
    pub fn bare(bed: Bed, topology: &str, sim_flags: &[&str], operator_flags: &[&str]) -> Self {
        let sim = bed.sim(topology, sim_flags);
        bed.create(secret("admin", ADMIN, "yasim"));
        bed.create(secret("cdc", "CDC", "yasim"));
        Self { operator: bed.operator(OPERATOR, operator_flags), sim, bed }
    }

    pub fn add_database(&self, patch: Value) {
        self.create(database("prod", &self.sim, patch));
    }

    /// Creates a [`service`], and waits until it is Ready.
    #[track_caller]
    pub fn run(&self, name: &str, patch: Value) -> Value {
        self.create(service(name, patch));
        self.ready(name)
    }

    /// Creates a [`service`] with a capture pod, and waits until its client has acknowledged something.
    #[track_caller]
    pub fn stream(&self, name: &str, patch: Value) -> Value {
        let base = json!({"capture": capture(&[]), "parameters": {"checkpointInterval": 1}});
        let status = self.run(name, merged(base, patch));
        self.flows(name);
        status
    }

    /// Merges `patch` into a YStreamService's spec.
    #[track_caller]
    pub fn edit(&self, name: &str, patch: Value) {
        self.patch("yss", name, json!({"spec": patch}));
    }

    #[track_caller]
    pub fn annotate(&self, kind: &str, name: &str, annotation: &str, value: &str) {
        self.patch(kind, name, json!({"metadata": {"annotations": {format!("ystream.dev/{annotation}"): value}}}));
    }

    /// Waits until a YStreamService is Ready at its current generation, and returns its status.
    #[track_caller]
    pub fn ready(&self, name: &str) -> Value {
        self.wait_condition("yss", name, "Ready", "True", None);
        self.status("yss", name)
    }

    #[track_caller]
    pub fn stalled(&self, name: &str, reason: &str) -> Condition {
        self.wait_condition("yss", name, "Stalled", "True", Some(reason))
    }

    #[track_caller]
    pub fn status(&self, kind: &str, name: &str) -> Value {
        self.get(kind, name).unwrap_or_else(|| panic!("there is no {kind} {name}"))["status"].take()
    }

    /// The simulator's own account of the service that a [`service`] of this name has.
    pub fn truth(&self, name: &str) -> Option<Value> {
        let services = self.sim.state()["services"].take();
        services.as_array()?.iter().find(|service| service["name"] == name.to_uppercase()).cloned()
    }

    /// Waits until a client is attached, and the acknowledged position has moved.
    #[track_caller]
    pub fn flows(&self, name: &str) {
        let attached = || self.truth(name).filter(|truth| !truth["client"].is_null());
        let before = self.wait("a client attaches", attached)["acknowledged"].take();
        self.wait_until("the client acknowledges", || attached().is_some_and(|truth| truth["acknowledged"] != before));
    }

    /// Runs a package call as the DBA would, such as `STOP('ORDERS')`.
    #[track_caller]
    pub fn by_hand(&self, instance: &str, call: &str) {
        self.sim.sql(instance, &format!("BEGIN DBMS_YSTREAM_ADM.{call}; END;"));
    }

    /// The operator's package calls and switchovers.
    pub fn calls(&self) -> Vec<Call> {
        self.sim.calls().into_iter().filter(|call| call.user == ADMIN && call.procedure != "LOGIN").collect()
    }

    /// [`Self::calls`] from the `from`th on, each like `START@db-1`.
    pub fn trace(&self, from: usize) -> Vec<String> {
        self.calls().iter().skip(from).map(|call| format!("{}@{}", call.procedure, call.instance)).collect()
    }

    #[track_caller]
    pub fn assert_quiet(&self) {
        let before = self.calls().len();
        self.holds_for(QUIET, "the operator makes no call", || self.calls().len() == before);
    }

    /// The database refused none of the operator's calls, and no client saw a gap.
    #[track_caller]
    pub fn assert_clean(&self) {
        assert_eq!(self.calls().into_iter().filter(|call| call.error.is_some()).collect::<Vec<_>>(), []);
        assert_eq!(self.sim.state()["gaps"], json!([]));
    }
}

/// Asserts that a message says each of these things.
#[track_caller]
pub fn says(message: &str, parts: &[&str]) {
    for part in parts {
        assert!(message.contains(part), "{part:?} is missing from: {message}");
    }
}

/// The process ids of an operator's children, which hold its sessions.
pub fn workers(operator: &Operator) -> Vec<u32> {
    let parent = format!("PPid:\t{}\n", operator.pid());
    let processes =
        std::fs::read_dir("/proc").unwrap().filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    let is_worker = |status: String| status.contains(&parent) && !status.contains("(zombie)");
    processes.filter(|pid| std::fs::read_to_string(format!("/proc/{pid}/status")).is_ok_and(is_worker)).collect()
}
