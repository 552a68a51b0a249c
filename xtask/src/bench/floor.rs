//! The floor: the least that any program has to do for a service. It decides nothing, reads only the SCN
//! for TEST, and records nothing. Each database has a thread, with sessions on both instances.

use std::collections::HashMap;
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use anyhow::{Context, Result};
use base64::prelude::*;
use serde_json::{Value, json};
use testkit::api::{Api, text};
use testkit::changes::Changes;
use testkit::simulator::ADMIN;
use testkit::workspace;
use yasim_conformance::Session;

use super::join_all;
use super::trial::{CORE, OURS};

/// For each instance: as many as the operator uses in a switchover.
const SESSIONS: usize = 3;

pub fn run() -> Result<()> {
    let config: Value = serde_json::from_slice(&fs::read(env::var("KUBECONFIG")?)?)?;
    let cluster = &config["clusters"][0]["cluster"];
    let ca = String::from_utf8(BASE64_STANDARD.decode(text(&cluster["certificate-authority-data"]))?)?;
    let api = &Api::new(text(&cluster["server"]), &ca, text(&config["users"][0]["user"]["token"]))?;

    let mut queues = HashMap::new();
    for object in api.list(&format!("{OURS}/yashandatabases"))? {
        let (queue, work) = channel();
        queues.insert(text(&object["metadata"]["name"]).to_owned(), queue);
        let ports = [0, 1].map(|index| object["spec"]["instances"][index]["port"].clone());
        let sessions = [login(&ports[0])?, login(&ports[1])?];
        let database = Database { api: api.clone(), ports, sessions, primary: 0, services: Vec::new() };
        thread::spawn(move || database.serve(work).unwrap_or_else(fail));
    }
    let watches = ["ystreamservices", "ystreammaintenances"].map(|kind| Changes::of(api, format!("{OURS}/{kind}")));
    let hand_over = |event: &Value| {
        let object = &event["object"];
        event["type"] == "ADDED" && queues[text(&object["spec"]["databaseRef"]["name"])].send(object.clone()).is_err()
    };
    thread::scope(|scope| {
        for changes in watches {
            let end = Instant::now() + Duration::from_hours(1);
            scope.spawn(move || changes.and_then(|mut it| it.until(end, hand_over)).map_or_else(fail, drop));
        }
        println!("ready");
    });
    Ok(())
}

fn fail(error: anyhow::Error) {
    eprintln!("error: {error:#}");
    std::process::exit(1)
}

fn login(port: &Value) -> Result<Vec<Session>> {
    let driver = workspace::odbc_driver();
    let source = format!("Driver={};Url=127.0.0.1:{port};Uid={ADMIN};Pwd=yasim", driver.display());
    (0..SESSIONS).map(|_| Session::with_connection_string(&source).context("cannot log in")).collect()
}

fn call(session: &Session, procedure: &str, service: &str, rest: &str) -> Result<()> {
    Ok(session.call(&format!("{procedure}('{}'{rest})", service.replace('-', "_")))?)
}

struct Database {
    api: Api,
    ports: [Value; 2],
    sessions: [Vec<Session>; 2],
    primary: usize,
    services: Vec<String>,
}

impl Database {
    fn serve(mut self, work: Receiver<Value>) -> Result<()> {
        work.into_iter().try_for_each(|object| match text(&object["kind"]) {
            "YStreamService" => self.create(&object["metadata"]),
            _ => self.switch_over(text(&object["metadata"]["name"])),
        })
    }

    /// Each session of the primary takes its share of the services.
    fn call_for_all(&mut self, procedure: &str) -> Result<()> {
        let shares = self.services.chunks(self.services.len().div_ceil(SESSIONS));
        thread::scope(|scope| {
            let threads = Vec::from_iter(self.sessions[self.primary].iter_mut().zip(shares).map(|(session, share)| {
                scope.spawn(move || share.iter().try_for_each(|service| call(session, procedure, service, "")))
            }));
            join_all(threads)
        })
    }

    fn create(&mut self, meta: &Value) -> Result<()> {
        let name = text(&meta["name"]);
        let finalizer = json!({"metadata": {"finalizers": ["ystream.dev/floor"]}});
        self.api.merge_patch(&format!("{OURS}/ystreamservices/{name}"), &finalizer)?;
        let session = &self.sessions[self.primary][0];
        call(session, "CREATE", name, "")?;
        call(session, "ADD_TABLES", name, ", 'SALES.ORDERS', NULL")?;
        call(session, "START", name, "")?;
        call(session, "TEST", name, &format!(", {}", session.value("SELECT CURRENT_SCN FROM V$DATABASE")?))?;
        let owner =
            json!({"apiVersion": "ystream.dev/v1alpha1", "kind": "YStreamService", "name": name, "uid": meta["uid"]});
        for (kind, mut child) in self.children() {
            child["metadata"] = json!({"name": format!("{name}-ystream"), "ownerReferences": [owner]});
            self.api.post(&format!("{CORE}/{kind}"), &child)?;
        }
        self.services.push(name.into());
        self.report(name)
    }

    fn children(&self) -> [(&'static str, Value); 2] {
        let port = &self.ports[self.primary];
        [
            ("configmaps", json!({"data": {"YSTREAM_PORT": port.to_string()}})),
            ("services", json!({"spec": {"clusterIP": "None", "ports": [{"port": port}]}})),
        ]
    }

    fn report(&self, service: &str) -> Result<()> {
        let ready = json!({
            "type": "Ready",
            "status": "True",
            "reason": "Running",
            "message": "",
            "observedGeneration": 1,
            "lastTransitionTime": "2020-01-01T00:00:00Z",
        });
        let status = json!({"status": {"instance": format!("db-{}", self.primary + 1), "conditions": [ready]}});
        self.api.merge_patch(&format!("{OURS}/ystreamservices/{service}/status"), &status).map(drop)
    }

    fn switch_over(&mut self, maintenance: &str) -> Result<()> {
        self.call_for_all("STOP")?;
        let old = self.primary;
        self.primary = 1 - old;
        self.sessions[self.primary][0].query("ALTER DATABASE SWITCHOVER")?;
        self.call_for_all("START")?;
        for service in &self.services {
            for (kind, child) in self.children() {
                self.api.merge_patch(&format!("{CORE}/{kind}/{service}-ystream"), &child)?;
            }
            self.report(service)?;
        }
        // The switchover has cut those sessions, and `odbc-api` panics when a disconnect fails.
        std::mem::forget(std::mem::replace(&mut self.sessions[old], login(&self.ports[old])?));
        let status = json!({"status": {"phase": "Completed"}});
        self.api.merge_patch(&format!("{OURS}/ystreammaintenances/{maintenance}/status"), &status).map(drop)
    }
}
