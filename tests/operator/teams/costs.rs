//! What costs a database, and the operator, nothing.

use std::time::Instant;

use super::*;

/// Readings of the instance, with or without its settings.
fn readings(stage: &Stage) -> u64 {
    stage.sim.state().readings()
}

/// Readings of the dictionary. Each is a job, so a reading of the instance follows it.
fn checks(stage: &Stage) -> u64 {
    stage.sim.state().reads_of("DBA_ENCRYPTED_COLUMNS")
}

/// Checks that only timers read the database while `work` is done: a poll every two seconds, and a check of the
/// tables about every ten.
#[track_caller]
fn assert_only_polls(stage: &Stage, work: impl FnOnce()) {
    // The passes that follow a start are over after a second.
    stage.assert_quiet();
    let (before, checks_before, began) = (readings(stage), checks(stage), Instant::now());
    work();
    let (read, checked, seconds) = (readings(stage) - before, checks(stage) - checks_before, began.elapsed().as_secs());
    let (polls, due) = (seconds / 2 + 1, seconds / 9 + 1);
    assert!(checked <= due, "{checked} checks of the tables in {seconds} s");
    assert!(read <= polls + due, "{read} readings in the time of {polls} polls and {due} checks");
}

#[test]
fn resources_of_a_namespace_that_is_not_allowed_cause_no_reading_and_no_fetch() {
    let barred = |_: &str| json!({"allowedNamespaces": [], "pollInterval": "2s"});
    let (stage, team) = with_team(Bed::new(), "single", &["--log-level", "debug"], barred);
    stage.run("orders", json!({}));
    assert_only_polls(&stage, || {
        for number in 0..40 {
            let name = format!("s{number}");
            team.create(guest(&stage, &name, json!({"capture": capture(&[]), "suspend": true})));
            team.patch(
                "yss",
                &name,
                json!({"metadata": {"annotations": {"ystream.dev/refresh": "1"}}, "spec": {"state": "Stopped"}}),
            );
        }
        reaches(&team, "s39", "NamespaceNotAllowed");
    });
    assert_eq!(team.get("yss", "s39").unwrap()["status"]["pendingSteps"], Value::Null);
    let fetched =
        |namespace: &str| stage.operator.log().contains(&format!("GET /api/v1/namespaces/{namespace}/secrets/"));
    assert!(fetched(stage.ns()) && !fetched(team.ns()));
}

#[test]
fn a_status_that_cannot_be_written_causes_no_reading_and_is_written_in_the_end() {
    let (stage, team) = with_team(Bed::new(), "single", &[], |_| json!({"pollInterval": "2s"}));
    stage.run("orders", json!({}));
    team.create(guest(&stage, "mute", json!({"suspend": true})));
    reaches(&team, "mute", "Suspended");
    let failing = FailingWrites::of(&stage, &team, "ystream.dev", "ystreamservices/status");
    let touch = ["patch", "yss", "mute", "--subresource=status", "--type=merge", "--dry-run=server", "-p", "{}"];
    stage.wait_until("writes fail", || team.kubectl(&touch).is_err());
    team.patch("yss", "mute", json!({"spec": {"scope": {"tables": ["SALES.CUSTOMERS"]}}}));
    team.wait_event("mute", "StatusNotWritten");
    assert_only_polls(&stage, || stage.stays_for(2 * QUIET, "the operator runs", || stage.operator.leads()));
    assert_repaired(&stage, "orders");

    drop(failing);
    team.wait_for("yss", "mute", "its preview is there", |it| {
        it["status"]["pendingSteps"].to_string().contains("SALES.CUSTOMERS")
    });
}

/// A capture pod that follows the ConfigMaps `<prefix>0` to `<prefix>99`.
fn following(prefix: &str) -> Value {
    let sources: Value =
        (0..100).map(|number| json!({"configMapRef": {"name": format!("{prefix}{number}")}})).collect();
    let mut capture = merged(capture(&[]), json!({"restartOnChange": true}));
    capture["template"]["spec"]["containers"][0]["envFrom"] = sources;
    capture
}

#[test]
fn nothing_is_fetched_for_a_resource_that_has_no_slot_nor_what_the_watch_lacks() {
    let one_slot = |team: &str| json!({"tenants": [{"namespaces": [team], "maxServices": 1}]});
    let (stage, team) = with_team(Bed::new(), "single", &["--log-level", "debug"], one_slot);
    stage.run("orders", json!({}));
    team.server_apply(secret("cdc", "CDC", "yasim"));
    team.create(guest(&stage, "first", json!({"capture": following("absent")})));
    team.wait_event("first", "PodCreated");

    team.create(json!({"kind": "configmap", "metadata": {"name": "s0-0"}}));
    for number in 0..30 {
        let mut capture = following(&format!("s{number}-"));
        capture["credentialsSecret"]["name"] = json!(format!("login-{number}"));
        team.create(guest(&stage, &format!("s{number}"), json!({"capture": capture})));
    }
    reaches(&team, "s29", "LimitExceeded");
    assert_repaired(&stage, "orders");
    let fetched = |path: &str| stage.operator.log().contains(&format!("GET /api/v1/namespaces/{}/{path}", team.ns()));
    assert_eq!(
        ["secrets/cdc", "secrets/login-", "configmaps/absent", "configmaps/s0-0"].map(fetched),
        [true, false, false, false]
    );
}
