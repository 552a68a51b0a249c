//! Any spec edited into any other ends like the second applied fresh.

use fastrand::Rng;
use serde_json::json;

use super::*;

const SPECS: usize = 6;

fn pick(random: &mut Rng, choices: Value) -> Value {
    random.choice(items(&choices)).unwrap().clone()
}

fn some(random: &mut Rng, choices: &[&str]) -> Value {
    choices.iter().copied().filter(|_| random.bool()).collect()
}

fn any_spec(random: &mut Rng) -> Value {
    let tables = some(random, &["SALES.ORDERS", "sales.customers", "HR.EMPLOYEES", "SALES.ABSENT", r#"odd."a, b""#]);
    let schemas = pick(random, json!([[], [], ["HR"], ["odd", "SALES"]]));
    let listed = random.u8(..5) > 0 && items(&tables).len() + items(&schemas).len() > 0;
    let client = |variable: &str| {
        let container =
            json!({"name": "client", "image": "yasim", "command": ["yasim", "client"], "env": [{"name": variable}]});
        merged(capture(&[]), json!({"template": {"spec": {"containers": [container]}}}))
    };
    let spec = json!({
        "scope": if listed { json!({"tables": tables, "schemas": schemas}) } else { json!({"allTables": true}) },
        "parameters": {
            "parallelism": pick(random, json!([null, 1, 8])),
            "txnAgeSpillThreshold": pick(random, json!([null, 30])),
            "txnLcrSpillThreshold": pick(random, json!([null, "32K", "1.5Gi", 1_000_000])),
            "checkpointInterval": pick(random, json!([null, 1])),
        },
        "placement": pick(random, json!([null, {"role": "Standby"}, {"role": "PreferStandby"}, {"instance": "db-1"}])),
        "capture": pick(random, json!([null, client("A"), client("B")])),
        // Its default is set at creation, by whether there is a pod then.
        "connectUser": pick(random, json!(["*", "*", "*", "CDC"])),
        "verifyStart": pick(random, json!([null, false])),
        "deletionPolicy": pick(random, json!([null, "Retain"])),
    });
    merged(json!({}), spec)
}

/// Applies the whole spec, and raises the incarnation only if the API server insists.
fn put(stage: &Stage, name: &str, spec: &Value) {
    let incarnation = stage.get("yss", name).map_or(1, |it| it["spec"]["incarnation"].as_i64().unwrap());
    let apply = |incarnation: i64| {
        let mut object = service(name, merged(spec.clone(), json!({"incarnation": incarnation})));
        object["spec"]["scope"] = spec["scope"].clone();
        stage.try_server_apply(object)
    };
    if let Err(refusal) = apply(incarnation) {
        says(&refusal, &["raise incarnation"]);
        apply(incarnation + 1).unwrap();
    }
}

/// All that a user can see of a resource that is Ready, less its name, position, incarnation and times.
fn outcome(stage: &Stage, name: &str) -> Option<Value> {
    fn strip(value: &mut Value) {
        const OWN: [&str; 21] = [
            "id",
            "create_scn",
            "start_scn",
            "acknowledged",
            "captures",
            "startScn",
            "position",
            "incarnation",
            "lagSeconds",
            "instanceLagSeconds",
            "heldArchives",
            "idleSince",
            "acknowledgedAgeSeconds",
            "figuresAt",
            "history",
            "lastTransitionTime",
            "observedGeneration",
            "YSTREAM_START_SCN",
            "YSTREAM_INCARNATION",
            "volumes",
            "volumeMounts",
        ];
        match value {
            Value::Object(fields) => {
                fields.retain(|field, _| !OWN.contains(&field.as_str()));
                fields.values_mut().for_each(strip);
            }
            Value::Array(list) => {
                list.retain(|item| !OWN.contains(&text(&item["name"])));
                list.iter_mut().for_each(strip);
            }
            _ => {}
        }
    }
    let resource = stage.get("yss", name)?;
    let status = &resource["status"];
    let current =
        items(&status["conditions"]).iter().all(|it| it["observedGeneration"] == resource["metadata"]["generation"]);
    (current && status["phase"] == "Running").then_some(())?;
    let pod = stage.get("pod", &format!("{name}-capture")).map(|pod| json!([pod["metadata"]["labels"], pod["spec"]]));
    let child = |kind| stage.get(kind, &format!("{name}-ystream"));
    let mut all = json!({
        "status": status, "catalogue": stage.truth(name)?, "pod": pod,
        "settings": child("configmap")?["data"], "address": child("service")?["spec"],
    });
    // Gaps tell of the past, so only whether changes are being lost now can be the same.
    let status = &mut all["status"];
    status["gaps"] = items(&status["gaps"]).iter().any(|gap| gap["toScn"].is_null()).into();
    status["conditions"].as_array_mut()?.retain(|condition| condition["type"] != "Complete");
    // So does the time at which a client has left.
    for condition in status["conditions"].as_array_mut()?.iter_mut().filter(|it| it["reason"] == "NoClient") {
        condition["message"].take();
    }
    strip(&mut all);
    serde_json::from_str(&all.to_string().replace(name, "name").replace(&name.to_uppercase(), "NAME")).ok()
}

/// Leaves the resource in a state that the next edit has to bring it out of.
fn detour(stage: &Stage, name: &str, random: &mut Rng) {
    let (patch, reason) = match random.u8(..10) {
        0 => (json!({"scope": {"tables": ["SALES.Order Items"], "allTables": null}}), "InvalidSpec"),
        1 => (json!({"parameters": {"txnLcrSpillThreshold": "1K"}}), "InvalidSpec"),
        2 => (json!({"placement": {"role": null, "instance": "db-9"}}), "InvalidSpec"),
        3 => {
            (json!({"capture": merged(capture(&[]), json!({"template": {"spec": {"containers": []}}}))}), "PodRefused")
        }
        4 => (json!({"state": "Stopped", "parameters": {"parallelism": 3}}), "Stopped"),
        // Overtaken by the next edit, wherever it has got to.
        5 => return put(stage, name, &any_spec(random)),
        _ => return,
    };
    let mut spec = stage.get("yss", name).unwrap()["spec"].take();
    spec = merged(spec, patch);
    put(stage, name, &spec);
    stage.wait_for("yss", name, reason, |it| it["status"]["conditions"][0]["reason"] == reason);
}

/// `YSTREAM_EDIT_SEED` chooses other specs and edits.
#[test]
fn any_spec_edited_into_any_other_ends_like_that_one_applied_fresh() {
    let seed: u64 = std::env::var("YSTREAM_EDIT_SEED").map_or(1688, |seed| seed.parse().unwrap());
    for (seed, readings) in (2 * seed..).zip(READINGS) {
        // A standby that has cleaned up an archive is passed over, which depends on a service's age.
        let stage = &Stage::new("standby", &[&readings[..], &["--linger", "500", "--archive-every", "0"]].concat());
        stage.sim.ctl(&["table", "ODD", "a, b", "--identity"]);
        let mut random = Rng::with_seed(seed);
        let specs: &Vec<_> = &(0..SPECS).map(|_| merged(any_spec(&mut random), json!({"preflight": "Warn"}))).collect();
        for (index, spec) in specs.iter().enumerate() {
            put(stage, &format!("fresh{index}"), spec);
        }
        // Each lane begins at another spec, and goes through all the others in an order of its own.
        let lane = |first: usize, mut random: Rng| {
            let name = format!("lane{first}");
            let mut order: Vec<_> = (0..SPECS).filter(|index| *index != first).collect();
            random.shuffle(&mut order);
            for index in [first].into_iter().chain(order) {
                if index != first {
                    detour(stage, &name, &mut random);
                }
                put(stage, &name, &specs[index]);
                let mut last = (None, None);
                let same = testkit::wait::wait("they are alike", || {
                    last = (outcome(stage, &name), None);
                    last.1 = last.0.as_ref().and_then(|_| outcome(stage, &format!("fresh{index}")));
                    Ok((last.0.is_some() && last.0 == last.1).then_some(()))
                });
                assert!(same.is_ok(), "seed {seed}, {name}, {}:\n{}\n{}", specs[index], json!(last.0), json!(last.1));
            }
            stage.assert_no_overlap(&format!("{name}-capture"));
        };
        std::thread::scope(|scope| {
            for first in 0..SPECS {
                let random = random.fork();
                scope.spawn(move || lane(first, random));
            }
        });
        stage.assert_clean();
    }
}
