//! What a running operator shows in a service's life: conditions, events, metadata, variables and metrics.

use regex::Regex;
use serde_json::{Value, json};
use testkit::{
    api::{items, text},
    wait::wait,
};

use super::{Facts, assert_kept, broken};
use crate::stage::Stage;

const KINDS: [&str; 6] = ["yasdb", "yss", "ysm", "pod", "configmap", "service"];

fn keys(map: &Value) -> impl Iterator<Item = &String> {
    map.as_object().into_iter().flat_map(|fields| fields.keys())
}

fn conditions(stage: &Stage) -> Facts {
    let mut facts = Facts::new();
    for kind in &KINDS[..3] {
        for object in stage.list(kind) {
            let conditions = items(&object["status"]["conditions"]);
            facts.extend(conditions.iter().map(|it| format!("{kind} has {}", text(&it["type"]))));
        }
    }
    facts
}

/// Without those that say what an object waits for, since timing decides whether they come.
fn events(stage: &Stage) -> Facts {
    let passing = ["Maintenance", "Queued", "RoleChanging"];
    let describe = |event: &Value| {
        format!("{} gets {} {}", text(&event["regarding"]["kind"]), text(&event["type"]), text(&event["reason"]))
    };
    let lasting = |event: &&Value| event["type"] == "Normal" && !passing.contains(&text(&event["reason"]));
    stage.list("event").iter().filter(lasting).map(describe).collect()
}

fn metadata(stage: &Stage) -> Facts {
    let mut facts = Facts::new();
    for (kind, object) in KINDS.iter().flat_map(|kind| stage.list(kind).into_iter().map(move |it| (kind, it))) {
        let meta = &object["metadata"];
        for field in ["labels", "annotations", "finalizers"] {
            let names = keys(&meta[field]).map(String::as_str).chain(items(&meta[field]).iter().map(text));
            let ours = names.filter(|name| name.starts_with("ystream.dev/"));
            facts.extend(ours.map(|name| format!("{kind}/{} {field} {name}", text(&meta["name"]))));
        }
    }
    facts
}

fn variables(stage: &Stage) -> Facts {
    let pod = stage.get("pod", "orders-capture").unwrap_or_default();
    let settings = stage.get("configmap", "orders-ystream").unwrap_or_default();
    let of_pod = items(&pod["spec"]["containers"][0]["env"]).iter().map(|it| format!("pod has {}", text(&it["name"])));
    of_pod.chain(keys(&settings["data"]).map(|key| format!("configmap has {key}"))).collect()
}

fn metrics(stage: &Stage) -> Facts {
    let (label, mut facts) = (Regex::new(r#"[{,](\w+)=""#).unwrap(), Facts::new());
    for line in stage.operator.http("/metrics").1.lines() {
        if let Some((name, type_)) = line.strip_prefix("# TYPE ").and_then(|rest| rest.split_once(' ')) {
            facts.insert(format!("{name} is a {type_}"));
        } else if !line.starts_with('#') {
            let name = line.split(['{', ' ']).next().unwrap();
            facts.extend(label.captures_iter(line).map(|it| format!("{name} has the label {}", &it[1])));
        }
    }
    facts
}

#[test]
fn conditions_events_metadata_variables_and_metrics_stay() {
    let stage = Stage::new("standby", &[]);
    stage.stream("orders", json!({"scope": {"tables": ["SALES.ORDERS", "HR.EMPLOYEES"]}}));
    stage.edit("orders", json!({"scope": {"tables": ["SALES.ORDERS"]}}));
    stage.ready("orders");
    stage.run("brief", json!({}));
    stage.drop_at_once();
    stage.delete("yss", "brief");
    stage.wait_gone("yss", "brief");
    stage.maintain("planned", "Switchover", json!({"promote": "db-2", "execute": true}));
    stage.completed("planned");
    stage.flows("orders");
    stage.wait_condition("yss", "orders", "ClientAttached", "True", None);

    let gather = || {
        [
            ("condition", conditions(&stage)),
            ("event", events(&stage)),
            ("metadata", metadata(&stage)),
            ("variable", variables(&stage)),
            ("metric", metrics(&stage)),
        ]
    };
    // Events and figures may come late. If the wait is in vain, the check says what is missing.
    let complete = wait("all that was released shows", || {
        Ok(Some(gather()).filter(|groups| groups.iter().all(|(group, facts)| broken(group, facts).is_empty())))
    });
    assert_kept(&complete.unwrap_or_else(|_| gather()));
}
