//! The chart, short of running its pods, which `cargo xtask e2e` does.

use std::collections::BTreeSet;

use regex::Regex;
use serde_json::{Value, json};
use xtask::{
    process::output,
    testbed::{Bed, Namespace},
};

use super::{documents, read};
use crate::stage::{Stage, says};

fn helm(bed: &Bed, verb: &str, values: &str) -> Result<String, String> {
    let mut helm = bed.cluster().helm().unwrap();
    helm.args([verb, bed.ns(), "charts/ystream-operator", "-n", bed.ns(), "--set", values]);
    output(&mut helm).map_err(|error| error.to_string())
}

fn may(bed: &Namespace, user: &str, line: &str) -> bool {
    let words: Vec<_> = ["auth", "can-i", "--as", user].into_iter().chain(line.split(' ')).collect();
    let answer = bed.kubectl(&words).unwrap_or_else(|answer| answer);
    assert!(["yes", "no"].contains(&answer.trim()), "{answer}");
    answer.trim() == "yes"
}

#[test]
fn editors_get_services_only_and_the_operator_gets_only_the_listed_namespaces() {
    let bed = Bed::new();
    let team = bed.in_namespace(&bed.new_namespace());
    helm(&bed, "install", &format!("crds.install=false,namespaces={{{}}}", team.ns())).unwrap();
    team.kubectl(&["create", "rolebinding", "ann", "--clusterrole=edit", "--user=ann"]).unwrap();
    team.wait_until("the role is aggregated", || may(&team, "ann", "create yss") && may(&team, "ann", "list yasdb"));
    for line in ["create yasdb", "patch yasdb", "create ysm", "patch yss --subresource=status"] {
        assert!(!may(&team, "ann", line), "an editor may {line}");
    }

    let operator = format!("system:serviceaccount:{0}:{0}-ystream-operator", bed.ns());
    assert!(may(&team, &operator, "get secrets") && !may(&bed, &operator, "get secrets"));
    for line in ["delete yss", "create pods --subresource=exec", "delete secrets"] {
        assert!(!may(&team, &operator, line), "the operator may {line}");
    }
}

#[test]
fn wrong_values_are_refused_by_name() {
    let bed = Bed::new();
    for (values, part) in [
        ("replica=1", "replica"),
        ("log.format=xml", "format"),
        ("namespaces={Prod}", "namespaces"),
        ("driver.library=/lib/libyas_odbc.so", "library"),
        ("driver.clientLibrary=/lib/libyascli.so", "clientLibrary"),
        ("driver.image=a,driver.volume.emptyDir.medium=Memory", "not both"),
        ("prometheusRule.archiveFullWarningHours=12h", "archiveFullWarningHours"),
        ("prometheusRule.archiveFullCriticalHours=0", "archiveFullCriticalHours"),
        ("serviceAccount.create=false", "serviceAccount.name"),
    ] {
        says(&helm(&bed, "template", values).unwrap_err(), &[part]);
    }
}

#[test]
fn the_crds_are_kept_and_fit_the_annotation_of_a_client_side_apply_four_times() {
    let mut crds = documents(&helm(&Bed::new(), "template", "replicas=1").unwrap());
    crds.retain(|it| it["kind"] == "CustomResourceDefinition");
    let originals = documents(&read("crds/ystream.dev.yaml"));
    assert_eq!([crds.len(), originals.len()], [3, 3]);
    for crd in crds {
        assert!(originals.iter().any(|it| it["spec"] == crd["spec"]));
        assert_eq!(crd["metadata"]["annotations"]["helm.sh/resource-policy"], "keep");
        assert!(crd.to_string().len() < 64 << 10);
    }
}

#[test]
fn the_alerts_the_dashboard_and_the_manual_use_the_metrics_that_the_operator_serves() {
    let stage = Stage::new("standby", &[]);
    stage.stream("orders", json!({}));
    // These series exist only beside a maintenance, and beside held archives with a capacity.
    stage.maintain("m", "Shutdown", json!({"instances": ["db-2"]}));
    stage.by_hand("db-1", "CREATE('OLD', NULL, NULL)");
    stage.patch("yasdb", "prod", json!({"spec": {"archiveCapacity": "1Gi"}}));
    stage.sim.ctl(&["archive"]);
    let names = |pattern, text: &str| -> BTreeSet<String> {
        Regex::new(pattern).unwrap().captures_iter(text).map(|found| found[1].into()).collect()
    };
    let documented = names(r"`(ystream_\w+)`", &read("docs/operations.md"));
    stage.wait_until(&format!("these are served, and no others: {documented:?}"), || {
        names(r"(?m)^(ystream_\w+)", &stage.operator.http("/metrics").1) == documented
    });

    let values = "serviceMonitor.enabled=true,prometheusRule.enabled=true,dashboard.enabled=true";
    let objects = documents(&helm(&stage, "template", values).unwrap());
    let of_kind = |kind| objects.iter().find(|it| it["kind"] == kind).unwrap();
    let dashboard: Value =
        serde_json::from_str(of_kind("ConfigMap")["data"]["ystream.json"].as_str().unwrap()).unwrap();
    for user in [&dashboard, of_kind("PrometheusRule")] {
        let used = names(r"\b(ystream_\w+)", &user.to_string());
        assert!(used.len() > 5 && used.is_subset(&documented), "{used:?}");
    }
    let (monitor, service) = (&of_kind("ServiceMonitor")["spec"], of_kind("Service"));
    assert_eq!(monitor["endpoints"][0]["port"], service["spec"]["ports"][0]["name"]);
    for (label, value) in monitor["selector"]["matchLabels"].as_object().unwrap() {
        assert_eq!(&service["metadata"]["labels"][label], value);
    }
}

/// `.ci/lint` runs those tests. promtool takes a misspelt name for an alert that stays quiet, so the sets must be equal.
#[test]
fn each_alert_is_in_the_manual_and_has_a_test_that_fires_and_one_that_stays_quiet() {
    let entries = |path: &str, outer: &str, inner: &str| -> Vec<Value> {
        let file = documents(&read(path)).remove(0);
        file[outer].as_array().unwrap().iter().flat_map(|it| it[inner].as_array().unwrap().clone()).collect()
    };
    let rules = entries("charts/ystream-operator/files/alerts.yaml", "groups", "rules");
    let alerts: BTreeSet<_> = rules.iter().filter_map(|rule| rule["alert"].as_str()).collect();
    assert!(!alerts.is_empty());

    let cases = entries("tests/alerts.yaml", "tests", "alert_rule_test");
    let tested = |firing: bool| -> BTreeSet<_> {
        let cases = cases.iter().filter(|case| case["exp_alerts"][0].is_object() == firing);
        cases.map(|case| case["alertname"].as_str().unwrap()).collect()
    };
    assert_eq!(tested(true), alerts, "each alert needs a test in which it fires");
    assert_eq!(tested(false), alerts, "each alert needs a test in which it stays quiet");

    let manual = read("docs/operations.md");
    for alert in alerts {
        assert!(manual.contains(&format!("| `{alert}` |")), "docs/operations.md has no row for {alert}");
    }
}
