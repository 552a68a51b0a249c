//! Objects that the API server takes, and that nobody would write. They get a cluster of their own.

use std::io::Write;

use super::*;
use crate::{gitops::plan, plugin::ystream};

/// In an object, stands for a value that is nested deeper than this program's own JSON may be.
fn deep(levels: usize) -> Value {
    json!(format!("<{levels} levels>"))
}

/// Returns whether the API server took it.
fn send(namespace: &Namespace, object: &Value) -> bool {
    let nest = |found: &regex::Captures| {
        let levels = found[1].parse().unwrap();
        format!("{}{{}}{}", r#"{"f:a":"#.repeat(levels), "}".repeat(levels))
    };
    let (text, mut file) = (object.to_string(), tempfile::NamedTempFile::new().unwrap());
    file.write_all(regex::Regex::new(r#""<(\d+) levels>""#).unwrap().replace_all(&text, nest).as_bytes()).unwrap();
    namespace.kubectl(&["create", "--validate=false", "--filename", file.path().to_str().unwrap()]).is_ok()
}

fn ready(namespace: &Namespace, name: &str) -> String {
    let path = r#"--output=jsonpath={.status.conditions[?(@.type=="Ready")]['reason', 'message']}"#;
    namespace.kubectl(&["get", "yss", name, path]).unwrap()
}

/// An object of another kind that the operator watches.
fn managed(kind: &str, name: &str, rest: Value) -> Value {
    let metadata = json!({"name": name, "labels": {"ystream.dev/managed": "true"}});
    merged(json!({"apiVersion": "v1", "kind": kind, "metadata": metadata}), rest)
}

fn managed_fields(time: &str, fields: Value) -> Value {
    let entry = json!({"manager": "m", "operation": "Update", "apiVersion": "v1", "time": time, "fieldsType": "FieldsV1", "fieldsV1": fields});
    json!({"metadata": {"managedFields": [entry]}})
}

#[test]
fn a_template_that_is_nested_too_deep_is_named_and_blinds_neither_the_operator_nor_the_plugin() {
    let (mut stage, team) = with_team(Bed::isolated(), "single", &[], |_| json!({}));
    stage.run("orders", json!({}));
    team.create(guest(&stage, "running", json!({})));
    reaches(&team, "running", "Running");
    let pod = |levels| json!({"capture": merged(capture(&[]), json!({"template": {"spec": {"x": deep(levels)}}}))});
    assert!(send(&team, &guest(&stage, "deep", pod(130))) && send(&team, &guest(&stage, "deeper", pod(3000))));
    let instance = json!({"name": "db-1", "host": "127.0.0.1", "port": stage.sim.instances()[0].1, "scheduling": {"affinity": deep(200)}});
    assert!(send(&team, &database("deep", &stage.sim, json!({"instances": [instance]}))));
    for kind in ["Secret", "ConfigMap"] {
        assert!(send(
            &team,
            &managed(kind, "deep", managed_fields("9999-12-31T23:59:59Z", json!({"f:metadata": deep(200)})))
        ));
        says(
            &team.kubectl(&["get", kind, "deep", "--show-managed-fields", "--output=json"]).unwrap(),
            &["9999-12-31", "f:a"],
        );
    }

    for _ in 0..2 {
        for name in ["deep", "deeper"] {
            stage.wait_until("it is named", || {
                ready(&team, name).contains("InvalidSpec capture.template is nested more than 32 levels")
            });
        }
        assert_repaired(&stage, "orders");
        stage.operator.kill();
        stage.operator.start();
        stage.operator.wait_ready();
    }
    says(&ystream(&stage, "status -A").exits(3).out, &["ORDERS", "yss/deep ", "32 levels"]);
    says(&plan(&stage, &service("orders", json!({})).to_string(), "").exits(0).out, &["orders: unchanged"]);

    // One that had a service before can still be stopped, and deleted.
    let nested = format!(
        r#"{{"spec": {{"capture": {{"credentialsSecret": {{"name": "cdc"}}, "template": {}0{}}}}}}}"#,
        r#"{"a":"#.repeat(200),
        "}".repeat(200)
    );
    team.kubectl(&["patch", "yss", "running", "--type=merge", "--patch", &nested]).unwrap();
    team.kubectl(&["delete", "yss", "running", "--timeout=60s"]).unwrap();
    assert_eq!(stage.stored("running").status, "STOPPED");
}

struct Oddities(fastrand::Rng);

impl Oddities {
    fn pick<T, const N: usize>(&mut self, choices: [T; N]) -> T {
        choices.into_iter().nth(self.0.usize(..N)).unwrap()
    }

    fn text(&mut self) -> String {
        let part = self.pick([
            "\n",
            "\0",
            "\"",
            "'",
            "\\",
            "订",
            "\u{202e}",
            "$(A)",
            "../",
            "%",
            " ",
            "a",
            "A.B",
            "$serde_json::private::RawValue",
        ]);
        part.repeat(self.pick([1, 1, 2, 64, 300, 6000]))
    }

    fn value(&mut self, levels: usize) -> Value {
        match self.0.usize(..if levels == 0 { 5 } else { 7 }) {
            0 => json!(self.text()),
            1 => self.pick([json!(null), json!(true), json!(-1), json!(1e308), json!(i64::MAX), json!([]), json!({})]),
            2 => deep(self.pick([31, 63, 127, 1000])),
            3 => json!(vec![self.pick([json!(0), json!({}), json!({"name": "a"})]); self.pick([101, 9000, 30_000])]),
            4 => json!({"name": "admin", "secretName": "admin"}),
            5 => json!([self.value(levels - 1), self.value(levels - 1)]),
            _ => {
                let text = self.text();
                let field = self.pick(["containers", "env", "labels", "affinity", "secretRef", &text]);
                json!({field: self.value(levels - 1)})
            }
        }
    }

    fn service(&mut self, stage: &Stage, name: &str) -> Value {
        let mut spec = json!({"serverName": null});
        for _ in 0..2 {
            let (text, value, span) = (self.text(), self.value(3), self.pick(["1ms", "999999d999999d999999d999999d"]));
            let template = |patch| json!({"capture": merged(capture(&[]), json!({"template": patch}))});
            let patch = self.pick([
                template(json!({"spec": value})),
                template(json!({"metadata": value})),
                template(json!({"spec": {"initContainers": [{"env": value}], "terminationGracePeriodSeconds": i64::MAX}})),
                template(json!({&text: value})),
                json!({"serverName": "ORDERS", "adopt": true, "suspend": text.len() % 2 == 0}),
                json!({"serverName": text.chars().take(20).collect::<String>(), "adopt": true}),
                json!({"movedFrom": {"name": "orders", "namespace": stage.ns()}}),
                json!({"scope": {"tables": [format!("\"{text}\".T"), format!("S.\"{}\"", "订".repeat(21))]}, "preflight": "Warn"}),
                json!({"connectUser": text.chars().take(128).collect::<String>(), "preflight": "Warn"}),
                json!({"startScn": if text.len() % 2 == 0 { "0" } else { "9223372036854775807" }, "incarnation": i64::MAX}),
                json!({"retention": {"idleTimeout": span, "maxArchiveSize": i64::MAX, "action": "Drop"}, "placement": {"maxLag": span}}),
            ]);
            spec = merged(spec, patch);
        }
        let annotation = format!("ystream.dev/{}", self.pick(["retry", "refresh", "move-to", "abandon"]));
        merged(guest(stage, name, spec), json!({"metadata": {"annotations": {annotation: self.text()}}}))
    }

    fn other(&mut self, stage: &Stage, name: &str) -> Value {
        let time = self.pick(["0001-01-01T00:00:00Z", "9999-12-31T23:59:59Z"]);
        let owner =
            json!({"apiVersion": "ystream.dev/v1alpha1", "kind": "YStreamService", "name": self.text(), "uid": "1"});
        let annotations = json!({"ystream.dev/database": self.text(), "ystream.dev/server": "ORDERS"});
        let metadata = merged(
            managed_fields(time, json!({"f:metadata": deep(self.pick([1, 200]))})),
            json!({"metadata": {"annotations": annotations}}),
        );
        let instance = json!({"name": "db-1", "host": "127.0.0.1", "port": stage.sim.instances()[0].1, "scheduling": {"affinity": {"a": self.value(3)}}});
        let drop = json!({"databaseRef": {"name": "prod"}, "operation": "Drop", "services": [self.text().chars().take(64).collect::<String>()]});
        self.pick([
            managed("Secret", name, metadata.clone()),
            managed("ConfigMap", &format!("{name}-ledger"), metadata),
            managed("ConfigMap", name, json!({"metadata": {"ownerReferences": [owner], "annotations": annotations}})),
            // Its Secret does not exist, so it logs in nowhere.
            database(name, &stage.sim, json!({"instances": [instance]})),
            resource("YStreamMaintenance", name, drop),
        ])
    }
}

/// `YSTREAM_ODD_SEED` chooses other objects.
#[test]
fn a_neighbour_s_stream_is_repaired_whatever_objects_arrive() {
    let seed = std::env::var("YSTREAM_ODD_SEED").map_or(1, |seed| seed.parse().unwrap());
    let (mut stage, team) = with_team(
        Bed::isolated(),
        "single",
        &[],
        |team| json!({"tenants": [{"namespaces": [team], "maxServices": 8}]}),
    );
    stage.stream("orders", json!({}));
    let (mut odd, mut services, mut others) = (Oddities(fastrand::Rng::with_seed(seed)), Vec::new(), 0);
    for round in 0..6 {
        for number in 0..7 {
            let name = format!("odd-{round}-{number}");
            others += usize::from(number < 3 && send(&team, &odd.other(&stage, &name)));
            services.extend(send(&team, &odd.service(&stage, &name)).then_some(name));
        }
        if round == 3 {
            stage.operator.kill();
            stage.operator.start();
        }
        assert_repaired(&stage, "orders");
        stage.flows("orders");
    }
    assert!(services.len() > 20 && others > 9, "the API server took only {} and {others}", services.len());
    for name in &services {
        stage.wait_until(&format!("{name} has a status"), || !ready(&team, name).is_empty());
    }
    let ran = ystream(&stage, "status -A").exits(3);
    ran.line(&["ORDERS", "RUNNING"]);
    let log = stage.operator.log();
    assert!(!log.contains("panicked") && !log.contains("was interrupted") && !log.contains("cannot list"), "{log}");
    assert!(log.lines().all(|line| line.starts_with("20")), "{log}");
    assert_eq!(stage.sim.state().gaps, []);
}
