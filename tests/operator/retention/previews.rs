use super::*;
use crate::stage::{says, service};

/// Waits for the preview of the present spec.
#[track_caller]
fn pending(stage: &Stage, name: &str) -> Vec<String> {
    let mut object = stage.wait_for("yss", name, "it has a preview", |it| {
        it["status"]["observedGeneration"] == it["metadata"]["generation"] && it["status"]["pendingSteps"].is_array()
    });
    serde_json::from_value(object["status"]["pendingSteps"].take()).unwrap()
}

/// A preview's package calls, in the form of [`Stage::trace`].
fn calls(steps: &[String]) -> Vec<String> {
    let call = |step: &String| {
        let (procedure, rest) = step.strip_prefix("DBMS_YSTREAM_ADM.")?.split_once('(')?;
        Some(format!("{procedure}@{}", rest.split_once(") on ")?.1.split(':').next()?))
    };
    steps.iter().filter_map(call).collect()
}

/// Lifts a resource's suspension, and checks that its preview comes true.
#[track_caller]
fn come_true(stage: &Stage, name: &str, expected: &[&str]) {
    let (steps, from) = (pending(stage, name), stage.calls().len());
    assert_eq!(calls(&steps), expected, "{steps:#?}");
    stage.edit(name, json!({"suspend": false}));
    assert_eq!(stage.ready(name)["pendingSteps"], Value::Null);
    assert_eq!(stage.trace(from), expected);
}

#[test]
fn a_preview_of_an_adoption_shows_what_differs_and_adopts_nothing() {
    let stage = stage("single", json!({}));
    foreign(&stage, "same", Some("db-1"));
    foreign(&stage, "differs", Some("db-1"));
    stage.create(service("same", brisk(json!({"adopt": true, "suspend": true}))));
    stage.create(service("differs", json!({"adopt": true, "suspend": true})));
    assert_eq!(pending(&stage, "differs")[0], "adopt the existing service, at its position");
    listed_as(&stage, "differs", "Unmanaged");
    let screen = crate::plugin::ystream(&stage, "status prod").out;
    let rows: Vec<_> = screen.lines().filter(|line| line.starts_with("  DIFFERS ")).collect();
    assert_eq!(rows.len(), 1, "{screen}");
    says(rows[0], &["STARTED, Suspended", &format!("Unmanaged, named by {}/differs", stage.ns())]);
    come_true(&stage, "same", &[]);
    come_true(&stage, "differs", &["STOP@db-1", "SET_PARAMETER@db-1", "START@db-1"]);
}
