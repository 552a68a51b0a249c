//! No silent loss: preflight, start points, edits, and names as people write them.

mod database;
mod drift;
mod edits;
mod filter;
mod grants;
mod hardened;
mod mysql;
mod names;
mod property;
mod starts;
mod tables;
mod verifying;

use serde_json::{Value, json};
use testkit::testbed::Bed;

use crate::stage::*;

/// Runs a scenario under each reading, side by side.
fn under_both_readings(topology: &str, sim_flags: &[&str], scenario: impl Fn(Stage) + Sync) {
    std::thread::scope(|scope| {
        for readings in READINGS {
            let scenario = &scenario;
            let run = move || scenario(Stage::new(topology, &[&readings, sim_flags].concat()));
            std::thread::Builder::new().name(format!("{} reading", readings[1])).spawn_scoped(scope, run).unwrap();
        }
    });
}

fn tables<T: Into<Value> + Clone>(names: &[T]) -> Value {
    json!({"scope": {"tables": names.iter().cloned().collect::<Value>(), "schemas": null, "allTables": null}})
}

fn schemas(names: &[&str]) -> Value {
    json!({"scope": {"tables": null, "schemas": names, "allTables": null}})
}

fn all_tables() -> Value {
    json!({"scope": {"tables": null, "schemas": null, "allTables": true}})
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// Each finding as `Check OBJECT`, with a `!` in front if it blocks.
fn brief(findings: &Value) -> Vec<String> {
    let mark = |it: &Value| if it["blocking"] == true { "!" } else { "" };
    items(findings).iter().map(|it| format!("{}{} {}", mark(it), text(&it["check"]), text(&it["object"]))).collect()
}

impl Stage {
    /// Waits until a service, or the database `prod`, has exactly these findings, and returns them.
    #[track_caller]
    fn finds(&self, name: &str, expected: &[&str]) -> Value {
        let (kind, field) = if name == "prod" { ("yasdb", "prerequisites") } else { ("yss", "findings") };
        let holds = |it: &Value| brief(&it["status"][field]) == expected;
        self.wait_for(kind, name, &format!("it finds {expected:?}"), holds)["status"][field].take()
    }

    /// Runs the SQL of each finding, as it stands.
    #[track_caller]
    fn fix(&self, findings: &Value) {
        items(findings).iter().for_each(|finding| self.dba(text(&finding["sql"])));
    }

    /// The procedures that the operator has called for one service, each with a `!` if it was refused.
    fn history(&self, name: &str) -> String {
        let own = self.calls().into_iter().filter(|call| call.args[0] == Some(name.to_uppercase()));
        let word = |call: testkit::testbed::Call| call.procedure + if call.error.is_some() { "!" } else { "" };
        own.map(word).collect::<Vec<_>>().join(" ")
    }

    fn scn(&self) -> i64 {
        self.sim.state().nodes[0].current_scn.parse().unwrap()
    }

    /// Makes package calls by hand while the operator looks away.
    #[track_caller]
    fn meddle(&self, name: &str, calls: &[&str]) {
        self.edit(name, json!({"suspend": true}));
        self.wait_for("yss", name, "it is suspended", |it| it["status"]["phase"] == "Suspended");
        calls.iter().for_each(|call| self.by_hand("db-1", call));
        self.edit(name, json!({"suspend": false}));
    }
}

/// A stage whose operator checks the tables every second.
fn watchful(topology: &str, sim_flags: &[&str]) -> Stage {
    let stage = Stage::bare(Bed::new(), topology, sim_flags, &["--preflight-interval", "1s"]);
    stage.add_database(json!({}));
    stage
}
