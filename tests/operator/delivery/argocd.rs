//! The scripts in `argocd/`, run as Argo CD runs them, mostly on statuses that the operator wrote.

use std::{env, fs};

use mlua::{Lua, LuaOptions, LuaSerdeExt, StdLib};
use serde_json::{Value, json};
use testkit::{testbed::Bed, workspace};

use super::{documents, read};
use crate::stage::{Stage, resource, says, service};

const UPDATE: &str = "UPDATE_DOCS=1 cargo test --workspace --test operator argocd";

fn key(what: &str, kind: &str) -> String {
    format!("resource.customizations.{what}.ystream.dev_{kind}")
}

#[test]
fn the_patch_and_the_values_are_what_the_scripts_give() {
    let script = |name: &str| read(&format!("argocd/scripts/{name}.lua"));
    let mut data = json!({});
    for (kind, actions) in [
        ("YashanDatabase", &["refresh", "retry"][..]),
        ("YStreamService", &["stop", "start", "refresh", "retry"]),
        ("YStreamMaintenance", &[]),
    ] {
        data[key("health", kind)] = script("health").into();
        if !actions.is_empty() {
            let definitions: Value = actions.iter().map(|it| json!({"name": it, "action.lua": script(it)})).collect();
            let actions = json!({"discovery.lua": script("discovery"), "definitions": definitions});
            data[key("actions", kind)] = serde_saphyr::to_string(&actions).unwrap().into();
        }
    }
    let patch = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "argocd-cm"}, "data": data});
    for (path, purpose, content) in [
        ("argocd/argocd-cm.yaml", "A patch for argocd-cm", patch),
        ("argocd/values.yaml", "Values for the argo-cd Helm chart", json!({"configs": {"cm": data}})),
    ] {
        let content = serde_saphyr::to_string(&content).unwrap();
        let text = format!("# {purpose}; see docs/argocd.md.\n# Generated from scripts/ by: {UPDATE}\n{content}");
        if env::var_os("UPDATE_DOCS").is_some_and(|value| value == "1") {
            fs::write(workspace::root().join(path), text).unwrap();
        } else {
            assert!(read(path) == text, "{path} is stale; run: {UPDATE}");
        }
    }
}

/// Argo CD, as far as it concerns the scripts: the `data` of its ConfigMap.
pub struct Argo(Value);

impl Argo {
    /// Patches an `argocd-cm` as the manual says.
    pub fn install(bed: &Bed) -> Self {
        bed.create(json!({"kind": "configmap", "metadata": {"name": "argocd-cm"}, "data": {"theirs": "kept"}}));
        let file = format!("--patch-file={}/argocd/argocd-cm.yaml", workspace::root().display());
        bed.kubectl(&["patch", "configmap", "argocd-cm", "--type=merge", &file]).unwrap();
        let data = bed.get("configmap", "argocd-cm").unwrap()["data"].take();
        assert_eq!(data["theirs"], "kept");
        Self(data)
    }

    fn setting(&self, what: &str, object: &Value) -> &Value {
        &self.0[key(what, object["kind"].as_str().unwrap())]
    }

    /// Like `Healthy Running: started on db-1`.
    pub fn health(&self, object: &Value) -> String {
        // Argo CD then runs no script.
        if !object["metadata"]["deletionTimestamp"].is_null() {
            return "Progressing Pending deletion".into();
        }
        let health = run(self.setting("health", object), object);
        format!("{} {}", health["status"].as_str().unwrap(), health["message"].as_str().unwrap())
    }

    fn actions(&self, object: &Value) -> Value {
        documents(self.setting("actions", object).as_str().unwrap()).remove(0)
    }

    fn offered(&self, object: &Value) -> Vec<String> {
        let actions = run(&self.actions(object)["discovery.lua"], object);
        let enabled = actions.as_object().unwrap().iter().filter(|(_, action)| action["disabled"] == false);
        let mut names: Vec<_> = enabled.map(|(name, _)| name.clone()).collect();
        names.sort();
        names
    }

    /// Runs an action that is on offer, and returns the patched resource.
    pub fn act(&self, bed: &Bed, kind: &str, name: &str, action: &str) -> Value {
        let (object, action) = (bed.get(kind, name).unwrap(), action.to_owned());
        assert!(self.offered(&object).contains(&action), "{action} is not offered");
        let actions = self.actions(&object);
        let definition = actions["definitions"].as_array().unwrap().iter().find(|it| it["name"] == action).unwrap();
        bed.patch(kind, name, changes(&object, &run(&definition["action.lua"], &object)))
    }

    #[track_caller]
    pub fn awaits(&self, bed: &Bed, kind: &str, name: &str, health: &str) -> Value {
        bed.wait_for(kind, name, health, |object| self.health(object).starts_with(health))
    }
}

/// Lua 5.1 without `string`, `math` and `os`, which a script in `argocd-cm` does not get as globals.
fn run(script: &Value, object: &Value) -> Value {
    let lua = Lua::new_with(StdLib::TABLE, LuaOptions::default()).unwrap();
    assert!(lua.load("return _VERSION == 'Lua 5.1' and not (string or math or os)").eval::<bool>().unwrap());
    lua.globals().set("obj", lua.to_value(object).unwrap()).unwrap();
    lua.from_value(lua.load(script.as_str().unwrap()).eval().unwrap()).unwrap()
}

/// The merge patch from one object to the other.
fn changes(old: &Value, new: &Value) -> Value {
    let (Some(before), Some(after)) = (old.as_object(), new.as_object()) else { return new.clone() };
    let changed = before.keys().chain(after.keys()).filter(|name| old[name] != new[name]);
    changed.map(|name| (name.clone(), changes(&old[name], &new[name]))).collect()
}

#[test]
fn health_and_actions_follow_a_service_through_its_life() {
    let stage = Stage::new("single", &[]);
    let argo = Argo::install(&stage);
    assert!(argo.health(&stage.create(service("orders", json!({})))).starts_with("Progressing Waiting"));
    assert_eq!(argo.offered(&argo.awaits(&stage, "yasdb", "prod", "Healthy Connected")), ["refresh", "retry"]);
    assert_eq!(argo.offered(&argo.awaits(&stage, "yss", "orders", "Healthy Running")), ["refresh", "retry", "stop"]);
    stage.wait_for("yss", "orders", "its health names the missing client", |it| {
        argo.health(it).contains("ClientAttached is False (NoClient)")
    });

    // The answer to the patch still has the Ready of the generation before.
    assert!(argo.health(&argo.act(&stage, "yss", "orders", "stop")).starts_with("Progressing Waiting"));
    assert_eq!(argo.offered(&argo.awaits(&stage, "yss", "orders", "Healthy Stopped")), ["refresh", "retry", "start"]);
    assert_eq!(stage.stored("orders").status, "STOPPED");

    stage.edit("orders", json!({"suspend": true}));
    argo.act(&stage, "yss", "orders", "start");
    argo.awaits(&stage, "yss", "orders", "Healthy Suspended");
    stage.edit("orders", json!({"suspend": false}));
    argo.awaits(&stage, "yss", "orders", "Healthy Running");
    assert_eq!(stage.stored("orders").status, "STARTED");

    let retry = || argo.act(&stage, "yss", "orders", "retry")["metadata"]["annotations"]["ystream.dev/retry"].take();
    assert_ne!(retry(), retry());
    let retried = retry();
    let refresh = || argo.act(&stage, "yss", "orders", "refresh")["metadata"]["annotations"].take();
    let (first, second) = (refresh(), refresh());
    assert_ne!(first["ystream.dev/refresh"], second["ystream.dev/refresh"]);
    assert_eq!(second["ystream.dev/retry"], retried, "a refresh must not ask for another try");
    assert!(argo.act(&stage, "yasdb", "prod", "refresh")["metadata"]["annotations"]["ystream.dev/refresh"].is_string());

    stage.create(service("twin", json!({"serverName": "ORDERS"})));
    says(&argo.health(&argo.awaits(&stage, "yss", "twin", "Degraded Conflict")), &["orders"]);
    stage.sim.ctl(&["down", "db-1"]);
    argo.awaits(&stage, "yasdb", "prod", "Progressing DatabaseUnreachable");
}

#[test]
fn a_mistyped_host_turns_degraded_so_that_its_fix_can_be_synced() {
    let stage = Stage::bare(Bed::new(), "standby", &[], &[]);
    let argo = Argo::install(&stage);
    let ports = |primary: u16, standby: u16| {
        let instance = |name, port| json!({"name": name, "host": "127.0.0.1", "port": stage.sim.port() + port});
        json!({"instances": [instance("db-1", primary), instance("db-2", standby)]})
    };
    stage.add_database(ports(3, 4));
    stage.create(service("orders", json!({"placement": {"role": "Standby"}})));
    argo.awaits(&stage, "yasdb", "prod", "Progressing DatabaseUnreachable");
    says(&argo.health(&argo.awaits(&stage, "yasdb", "prod", "Degraded DatabaseUnreachable")), &["spec.instances"]);
    argo.awaits(&stage, "yss", "orders", "Degraded DatabaseUnreachable");

    stage.patch("yasdb", "prod", json!({"spec": ports(1, 4)}));
    argo.awaits(&stage, "yasdb", "prod", "Healthy");
    argo.awaits(&stage, "yss", "orders", "Degraded NoEligibleInstance");
    stage.patch("yasdb", "prod", json!({"spec": ports(1, 2)}));
    argo.awaits(&stage, "yss", "orders", "Healthy Running");
}

#[test]
fn a_foreground_deletion_takes_the_pod_of_a_suspended_service_and_the_status_and_an_event_say_so() {
    let stage = Stage::new("single", &[]);
    let argo = Argo::install(&stage);
    stage.stream("orders", json!({}));
    stage.edit("orders", json!({"suspend": true}));
    stage.delete_with("yss", "orders", json!({"propagationPolicy": "Foreground"}));
    stage.wait_gone("pod", "orders-capture");
    let told = |message: &str| message.contains("the deletion waits") && message.contains("capture pod is gone");
    let object = stage.wait_for("yss", "orders", "it says so", |it| told(&it["status"]["conditions"].to_string()));
    assert_eq!(argo.health(&object), "Progressing Pending deletion");
    stage.wait_until("an event says so", || stage.events("orders").iter().any(|it| told(&it.message)));
    assert_ne!(stage.stored("orders").status, "STOPPED");
}

#[test]
fn retry_gets_a_database_past_a_rejected_password() {
    let stage = Stage::bare(Bed::new(), "single", &[], &[]);
    let argo = Argo::install(&stage);
    stage.sim.ctl(&["password", "YSTREAM_ADMIN", "other"]);
    stage.add_database(json!({}));
    argo.awaits(&stage, "yasdb", "prod", "Degraded CredentialsRejected");
    stage.sim.ctl(&["password", "YSTREAM_ADMIN", "yasim"]);
    argo.act(&stage, "yasdb", "prod", "retry");
    argo.awaits(&stage, "yasdb", "prod", "Healthy");
}

#[test]
fn a_maintenance_and_its_services_are_progressing_until_it_ends() {
    let stage = Stage::new("standby", &[]);
    let argo = Argo::install(&stage);
    stage.run("orders", json!({}));
    let switchover = |name, timeout| {
        let spec =
            json!({"databaseRef": {"name": "prod"}, "operation": "Switchover", "promote": "db-2", "timeout": timeout});
        stage.create(resource("YStreamMaintenance", name, spec))
    };
    switchover("missed", "1s");
    argo.awaits(&stage, "ysm", "missed", "Degraded TimedOut");

    assert!(argo.health(&switchover("done", "30m")).starts_with("Progressing Waiting"));
    argo.awaits(&stage, "ysm", "done", "Progressing Drained");
    argo.awaits(&stage, "yss", "orders", "Progressing Maintenance");
    stage.sim.ctl(&["switchover", "db-2"]);
    argo.awaits(&stage, "ysm", "done", "Healthy Completed");
    argo.awaits(&stage, "yss", "orders", "Healthy Running");
}

/// The health of a resource with these conditions, each like `Ready True Running`.
fn health_with(kind: &str, spec: Value, conditions: &[&str]) -> String {
    let condition = |line: &&str| {
        let words: Vec<_> = line.split(' ').collect();
        json!({"type": words[0], "status": words[1], "reason": words[2], "message": "why"})
    };
    let status = json!({"observedGeneration": 1, "conditions": conditions.iter().map(condition).collect::<Value>()});
    let argo = Argo(json!({key("health", kind): read("argocd/scripts/health.lua")}));
    argo.health(&json!({"kind": kind, "metadata": {"generation": 1}, "spec": spec, "status": status}))
}

#[test]
fn a_failing_detail_is_named_and_does_not_change_the_health() {
    let health =
        |kind, detail: &str| health_with(kind, json!({}), &["Ready True Fine", "Started True Started", detail]);
    for (kind, name, reason) in [
        ("YStreamService", "TablesCapturable", "NotCapturable"),
        ("YStreamService", "RetentionHealthy", "ArchiveLimit"),
        ("YStreamService", "UpToDate", "Late"),
        ("YStreamService", "ClientAttached", "NoClient"),
        ("YashanDatabase", "PrerequisitesMet", "PreflightFailed"),
        ("YashanDatabase", "RetentionHealthy", "NoClient"),
        ("YashanDatabase", "ArchiveRoom", "ArchivesFilling"),
        ("YashanDatabase", "HeartbeatHealthy", "HeartbeatFailing"),
    ] {
        let named = format!("Healthy Fine: why. {name} is False ({reason}): why");
        assert_eq!(health(kind, &format!("{name} False {reason}")), named);
        assert_eq!(health(kind, &format!("{name} True Fine")), "Healthy Fine: why");
        assert_eq!(health(kind, &format!("{name} Unknown Unseen")), "Healthy Fine: why");
    }
}

#[test]
fn a_stream_that_is_not_complete_is_degraded_whatever_it_does_now() {
    for ready in ["Ready True Running", "Ready True Stopped", "Ready False Suspended", "Ready False Maintenance"] {
        let health = |complete| health_with("YStreamService", json!({}), &[ready, complete]);
        let degraded = health("Complete False GapsOpen");
        assert!(degraded.starts_with("Degraded") && degraded.ends_with("Complete is False (GapsOpen): why"));
        assert!(!health("Complete True NoGaps").starts_with("Degraded"));
        assert_eq!(health("Complete Unknown NotChecked"), health("Complete True NoGaps"));
    }
}

#[test]
fn every_failing_detail_is_named_with_the_most_serious_first() {
    let conditions = ["UpToDate False Late", "Complete False GapsOpen", "Ready False LogGone", "Stalled True LogGone"];
    assert_eq!(
        health_with("YStreamService", json!({}), &conditions),
        "Degraded LogGone: why. Complete is False (GapsOpen): why. UpToDate is False (Late): why"
    );
}

#[test]
fn a_service_that_is_not_running_misses_no_client() {
    for (state, ready, started, health) in [
        ("Stopped", "Ready True Stopped", "Started False Stopped", "Healthy Stopped: why"),
        ("Stopped", "Ready False Stopping", "Started True Started", "Progressing Stopping: why"),
        ("Running", "Ready False Maintenance", "Started False Stopped", "Progressing Maintenance: why"),
    ] {
        let conditions = [ready, started, "ClientAttached False NoClient"];
        assert_eq!(health_with("YStreamService", json!({"state": state}), &conditions), health);
    }
}

#[test]
fn a_drop_is_progressing_until_it_ends() {
    for (ready, stalled, health) in [
        ("Ready False Dropping", "Stalled False Dropping", "Progressing Dropping: why"),
        ("Ready True Completed", "Stalled False Completed", "Healthy Completed: why"),
        ("Ready False InvalidSpec", "Stalled True InvalidSpec", "Degraded InvalidSpec: why"),
    ] {
        let conditions = [ready, stalled, "Drained False Dropping"];
        assert_eq!(health_with("YStreamMaintenance", json!({"operation": "Drop"}), &conditions), health);
    }
}
