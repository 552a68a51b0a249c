//! Whether a stream is complete and current, and what it does to the archive disk.

mod disk;
mod edits;
mod heartbeat;
mod history;

use serde_json::{Value, json};

use crate::stage::*;

impl Stage {
    /// The value of the first series of a metric that has each of these labels.
    fn metric(&self, name: &str, labels: &[&str]) -> Option<f64> {
        let fits =
            |line: &&str| line.starts_with(&format!("ystream_{name}{{")) && labels.iter().all(|it| line.contains(it));
        self.operator.http("/metrics").1.lines().find(fits)?.rsplit(' ').next()?.parse().ok()
    }

    /// Waits until the history of `orders` has exactly these events, and returns it.
    #[track_caller]
    fn tells(&self, events: &[&str]) -> Vec<Value> {
        let entries = |it: &Value| it["status"]["history"].as_array().cloned().unwrap_or_default();
        let holds = |it: &Value| entries(it).iter().map(|entry| &entry["event"]).eq(events);
        entries(&self.wait_for("yss", "orders", &format!("its history is {events:?}"), holds))
    }
}

fn scn(value: &Value) -> i64 {
    value.as_str().unwrap().split('-').next().unwrap().parse().unwrap()
}
