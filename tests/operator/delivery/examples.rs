//! Each manifest in `examples/`, with only the simulator's ports changed.

use std::{fs, path::Path};

use serde_json::{Value, json};
use testkit::{
    testbed::{Bed, Sim, Site},
    workspace,
};

use super::{argocd::Argo, documents, read};
use crate::{
    gitops::plan,
    stage::{OPERATOR, Stage},
};

/// With the first two examples applied, as all others ask.
fn begin() -> Stage {
    let bed = Bed::new();
    let stage = Stage { operator: bed.operator(OPERATOR, &[]), site: Site { sim: bed.sim("standby", &[]), bed } };
    for file in ["database.yaml", "minimal.yaml"] {
        stage.apply(&example(file, &stage.sim));
    }
    stage
}

fn example(file: &str, sim: &Sim) -> String {
    let ports = regex::Regex::new(r"port: 168[89](\d)\b").unwrap();
    let moved = |found: &regex::Captures| format!("port: {}", sim.port() + found[1].parse::<u16>().unwrap());
    ports.replace_all(&read(&format!("examples/{file}")), moved).into()
}

/// Waits until the simulator has a client on this resource's service, at this instance.
#[track_caller]
fn attached(stage: &Stage, sim: &Sim, name: &str, instance: &str) {
    let server = stage.ready(name)["serverName"].take();
    stage.wait_until(&format!("{name} has a client on {instance}"), || {
        sim.state().services.iter().any(|it| it.name == server && it.client.as_deref() == Some(instance))
    });
}

fn files(dir: &Path) -> Vec<String> {
    let paths = fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path.display().to_string()] }).collect()
}

#[test]
fn every_example_is_named_in_these_tests_and_in_the_index() {
    let (root, index) = (workspace::root().join("examples"), read("examples/README.md"));
    for path in files(&root).iter().filter(|path| path.ends_with(".yaml")) {
        let name = &path[root.as_os_str().len() + 1..];
        assert!(include_str!("examples.rs").contains(&format!("\"{name}\"")), "no test uses {name}");
        assert!(index.contains(&format!("]({})", name.split('/').next().unwrap())), "the index lacks {name}");
    }
}

#[test]
fn no_example_needs_a_safety_option() {
    for path in files(&workspace::root().join("examples")).iter().filter(|path| path.ends_with(".yaml")) {
        let text = fs::read_to_string(path).unwrap();
        for option in ["deletionGrace:", "verifyStart:", "allowFindings:", "preflight:"] {
            assert!(!text.contains(option), "{path} sets {option}");
        }
    }
}

#[test]
fn the_streams_on_primary_and_standby_change_places_in_a_switchover() {
    let stage = begin();
    stage.apply(&example("standby.yaml", &stage.sim));
    attached(&stage, &stage.sim, "orders", "db-1");
    attached(&stage, &stage.sim, "reports", "db-2");
    stage.apply(&example("switchover.yaml", &stage.sim));
    stage.wait_condition("ysm", "to-db-2", "Ready", "True", Some("Completed"));
    attached(&stage, &stage.sim, "orders", "db-2");
    attached(&stage, &stage.sim, "reports", "db-1");
    stage.assert_clean();
}

#[test]
fn the_filter_lets_a_schema_with_an_odd_table_stream() {
    let stage = begin();
    stage.sim.ctl(&["table", "SALES", "AUDIT_LOG", "--nologging"]);
    stage.apply(&example("filter.yaml", &stage.sim));
    attached(&stage, &stage.sim, "sales", "db-1");
    stage.wait_condition("yss", "sales", "Complete", "True", None);
    assert_eq!(stage.ready("sales")["findings"], Value::Null);
}

#[test]
fn on_a_cluster_the_pod_gets_the_zone_of_its_instance() {
    let stage = begin();
    let cluster = stage.bed.sim("cluster", &[]);
    stage.apply(&example("cluster.yaml", &cluster));
    attached(&stage, &cluster, "staff", "db-2");
    assert_eq!(stage.ready("customers")["serverStatus"], "STARTED");
    assert_eq!(stage.status("yasdb", "yac")["deployment"], "Cluster");
    let pod = stage.get("pod", "staff-capture").unwrap();
    assert_eq!(pod["spec"]["nodeSelector"], json!({"topology.kubernetes.io/zone": "zone-b"}));
}

#[test]
fn retention_sets_a_time_for_the_trial_and_the_matching_stranger_only() {
    let stage = begin();
    stage.apply(&example("retention.yaml", &stage.sim));
    stage.by_hand("db-1", "CREATE('TMP_1')");
    stage.by_hand("db-1", "CREATE('LEGACY')");
    stage.ready("orders");
    let expected = [stage.ready("trial")["serverName"].take(), json!("TMP_1")];
    stage.wait_for("yasdb", "prod", "two of four services are due", |database| {
        let services = database["status"]["services"].as_array().cloned().unwrap_or_default();
        services.len() == 4 && services.iter().all(|it| it["collectAt"].is_string() == expected.contains(&it["name"]))
    });
}

#[test]
fn the_heartbeat_is_in_the_scope_before_its_table_exists() {
    let stage = begin();
    stage.apply(&example("heartbeat.yaml", &stage.sim));
    stage.ready("customers");
    let list = r"SALES\.CUSTOMERS,SALES\.YSTREAM_HEARTBEAT";
    stage.wait_for("configmap", "customers-ystream", list, |it| it["data"]["table.include.list"] == list);
    stage.wait_for("yasdb", "prod", "it has the SQL", |it| {
        it["status"]["prerequisites"].to_string().contains("CREATE TABLE")
    });
}

/// `cargo xtask clients` runs these with their clients.
#[test]
fn the_examples_for_debezium_are_admitted_also_under_the_restricted_standard() {
    let stage = begin();
    stage.ready("orders");
    stage.kubectl(&["label", "namespace", stage.ns(), "pod-security.kubernetes.io/enforce=restricted"]).unwrap();
    stage.dba("GRANT SELECT ANY TABLE TO CDC; GRANT FLASHBACK ANY TABLE TO CDC");
    let server = example("debezium-server/service.yaml", &stage.sim);
    assert!(server.lines().count() <= 25);
    stage.apply(&example("debezium-server/volume.yaml", &stage.sim));
    stage.apply(&server);
    stage.wait_for("pod", "debezium-capture", "admitted", |_| true);

    // The cluster has no Strimzi, and the example's Kafka Connect is not called.
    stage.create(documents(&example("kafka-connect/strimzi.yaml", &stage.sim)).remove(0));
    stage.wait_condition("yss", "shop", "Ready", "False", Some("ConnectorMismatch"));
    stage.apply(&example("kafka-connect/service.yaml", &stage.sim));
    stage.stalled("connect", "InvalidSpec");
    let database = example("kafka-connect/database.yaml", &stage.sim);
    stage.apply(&database.replace("connect.example.com:8083", &format!("127.0.0.1:{}", stage.operator.http_port())));
    stage.wait_condition("yss", "connect", "Ready", "False", Some("ConnectorFailing"));
}

#[test]
fn the_waves_of_the_application_become_healthy_and_a_sync_does_not_undo_a_stop() {
    let stage = begin();
    let argo = Argo::install(&stage);
    let application = documents(&example("argocd/application.yaml", &stage.sim)).remove(0);
    assert_eq!(application["spec"]["source"]["path"], "examples/argocd/stream");
    assert_eq!(documents(&example("flux.yaml", &stage.sim))[1]["spec"]["path"], "examples/argocd/stream");
    let [database, service] = ["argocd/stream/database.yaml", "argocd/stream/service.yaml"]
        .map(|file| documents(&example(file, &stage.sim)).remove(0));
    for (wave, kind, name, object) in [("1", "yasdb", "prod", &database), ("2", "yss", "sales", &service)] {
        assert_eq!(object["metadata"]["annotations"]["argocd.argoproj.io/sync-wave"], wave);
        stage.server_apply(object.clone());
        argo.awaits(&stage, kind, name, "Healthy");
    }
    argo.act(&stage, "yss", "sales", "stop");
    assert_eq!(stage.server_apply(service)["spec"]["state"], "Stopped");
}

#[test]
fn applying_again_changes_nothing_and_the_operator_owns_no_field_of_a_spec() {
    for side in ["--server-side=false", "--server-side=true"] {
        let bed = Bed::new();
        let stage = Stage { operator: bed.operator(OPERATOR, &[]), site: Site { sim: bed.sim("standby", &[]), bed } };
        let folder = tempfile::tempdir().unwrap();
        let kubectl = |verb| stage.kubectl(&[verb, side, "-f", folder.path().to_str().unwrap()]);
        for (file, kind, name) in [
            ("database.yaml", "yasdb", "prod"),
            ("minimal.yaml", "yss", "orders"),
            ("switchover.yaml", "ysm", "to-db-2"),
        ] {
            fs::write(folder.path().join(file), example(file, &stage.sim)).unwrap();
            kubectl("apply").unwrap();
            stage.wait_condition(kind, name, "Ready", "True", None);
        }
        attached(&stage, &stage.sim, "orders", "db-2");
        // A status that is written between kubectl's two requests would show as a difference.
        stage.wait_until("kubectl diff finds nothing", || kubectl("diff").inspect_err(|it| println!("{it}")).is_ok());
        kubectl("apply").unwrap();
        for object in ["yasdb", "yss", "ysm"].into_iter().flat_map(|kind| stage.list(kind)) {
            assert_eq!(object["metadata"]["generation"], 1);
            for fields in object["metadata"]["managedFields"].as_array().unwrap() {
                let by_kubectl = fields["manager"].as_str().unwrap().starts_with("kubectl");
                assert_eq!(fields["fieldsV1"]["f:spec"].is_object(), by_kubectl, "{fields}");
            }
        }
    }
}

/// `gitops/job.rs` also runs `check` with them.
#[test]
fn the_roles_for_ci_are_enough_and_the_examples_are_unchanged_once_applied() {
    let stage = begin();
    for role in ["plan-role.yaml", "check-role.yaml"] {
        stage.apply(&example(role, &stage.sim).replace("dba", stage.ns()));
    }
    stage.ready("orders");
    let files = ["database.yaml", "minimal.yaml"].map(|file| example(file, &stage.sim)).join("---\n");
    let account = format!("--as=system:serviceaccount:{}:ystream-plan", stage.ns());
    stage.wait_until("the roles are in force", || stage.kubectl(&["get", "secret/ystream-admin", &account]).is_ok());
    plan(&stage, &files, &format!("--prune {account}")).exits(0).line(&["Plan: unchanged: 2."]);
    plan(&stage, &files.replace("name: prod", "name: eu-prod"), &account).fails(&["renamed it", "eu-prod-ledger"]);
}
