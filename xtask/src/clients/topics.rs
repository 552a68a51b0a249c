//! A consumer of the tables' topics, and the tables that it rebuilds from them.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::Result;
use rustix::fs::{CWD, Mode, mkfifoat};
use serde_json::Value;
use testkit::api::text;
use testkit::process::Process;

use super::java::Java;

/// By `ID`.
pub type Rows = BTreeMap<String, Value>;

#[derive(Clone, Default)]
pub struct Topic {
    pub rows: Rows,
    /// When each record arrived, in milliseconds.
    pub arrivals: Vec<i64>,
    pub snapshots: usize,
}

pub struct Topics {
    state: Mutex<State>,
    input: File,
    _consumer: Process,
}

struct State {
    output: BufReader<File>,
    topics: BTreeMap<String, Topic>,
}

impl Topics {
    pub fn start(java: &Java, folder: &Path, broker: &str) -> Result<Self> {
        let (pipe, log) = (folder.join("signals"), folder.join("topics.log"));
        mkfifoat(CWD, &pipe, Mode::RUSR | Mode::WUSR)?;
        let input = File::options().read(true).write(true).open(&pipe)?;
        let consumer = Process::spawn(java.command("dev.ystream.tools.Topics").arg(broker).arg(&pipe), &log)?;
        let state = State { output: BufReader::new(File::open(log)?), topics: BTreeMap::new() };
        Ok(Self { state: Mutex::new(state), input, _consumer: consumer })
    }

    /// `line` is `KEY:VALUE`.
    pub fn send(&self, topic: &str, line: &str) {
        (&self.input).write_all(format!("{topic} {line}\n").as_bytes()).expect("the pipe is open");
    }

    pub fn topic(&self, name: &str) -> Topic {
        self.caught_up().topics.get(name).cloned().unwrap_or_default()
    }

    fn caught_up(&self) -> MutexGuard<'_, State> {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        loop {
            let mut line = String::new();
            let length = state.output.read_line(&mut line).expect("the log is text");
            if !line.ends_with('\n') {
                state.output.seek_relative(-(length as i64)).expect("the log is a file");
                return state;
            }
            // The other lines are the consumer's own log.
            if let Ok(record @ Value::Object(_)) = serde_json::from_str(&line) {
                state.topics.entry(text(&record["topic"]).into()).or_default().apply(&record);
            }
        }
    }
}

impl Topic {
    /// What docs/clients.md asks of a consumer: a snapshot replaces the table, and every other event is by key.
    fn apply(&mut self, record: &Value) {
        self.arrivals.extend(record["at"].as_i64());
        let value: Value = serde_json::from_str(text(&record["value"])).unwrap_or_default();
        let event = &value["payload"];
        if text(&event["source"]["snapshot"]).starts_with("first") {
            self.rows.clear();
            self.snapshots += 1;
        }
        match text(&event["op"]) {
            "r" | "c" | "u" => _ = self.rows.insert(text(&event["after"]["ID"]).into(), event["after"].clone()),
            "d" => _ = self.rows.remove(text(&event["before"]["ID"])),
            "t" => self.rows.clear(),
            _ => assert!(value.is_null(), "neither an event nor a tombstone: {record}"),
        }
    }
}
