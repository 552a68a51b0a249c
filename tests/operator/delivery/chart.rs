//! The chart, short of running its pods, which `cargo xtask e2e` does.

use std::{collections::BTreeSet, fs};

use regex::Regex;
use serde_json::{Value, json};
use testkit::{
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

/// Installs or upgrades the release, without the CRDs that the tests share.
fn install(bed: &Bed, values: &Value) {
    let file = bed.cluster().dir().join(format!("{}-values.json", bed.ns()));
    fs::write(&file, values.to_string()).unwrap();
    let mut helm = bed.cluster().helm().unwrap();
    helm.args(["upgrade", "--install", bed.ns(), "charts/ystream-operator", "-n", bed.ns(), "--reset-values"]);
    output(helm.args(["--set=crds.install=false", "--values"]).arg(file)).unwrap();
}

/// The release's objects of these kinds, as the API server has them.
fn installed(bed: &Bed, kinds: &str) -> Vec<Value> {
    let selector = format!("--selector=app.kubernetes.io/instance={}", bed.ns());
    let list: Value = serde_json::from_str(&bed.kubectl(&["get", kinds, &selector, "-o=json"]).unwrap()).unwrap();
    list["items"].as_array().unwrap().clone()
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
    assert!(may(&team, &operator, "delete ysm"));
    for line in ["delete yss", "delete yasdb", "create ysm", "create pods --subresource=exec", "delete secrets"] {
        assert!(!may(&team, &operator, line), "the operator may {line}");
    }
}

#[test]
fn the_pod_gets_extra_volumes_host_aliases_dns_settings_and_a_spread_that_counts_its_replicas() {
    let bed = Bed::new();
    let spread = |key| json!({"maxSkew": 1, "topologyKey": key, "whenUnsatisfiable": "ScheduleAnyway"});
    let mut by_rack = spread("rack");
    by_rack["labelSelector"] = json!({"matchLabels": {"team": "dba"}});
    let values = json!({
        "driver": {"image": "driver"},
        "extraVolumes": [{"name": "ca", "configMap": {"name": "company-ca", "defaultMode": 420}}],
        "extraVolumeMounts": [{"name": "ca", "mountPath": "/etc/company"}],
        "hostAliases": [{"ip": "192.0.2.10", "hostnames": ["db1.example.com"]}],
        "dnsConfig": {"searches": ["db.example.com"], "options": [{"name": "ndots", "value": "2"}]},
        "topologySpreadConstraints": [spread("zone"), by_rack],
    });
    install(&bed, &values);
    let deployment = installed(&bed, "deployments").remove(0);
    let pod = &deployment["spec"]["template"]["spec"];
    assert_eq!([&pod["hostAliases"], &pod["dnsConfig"]], [&values["hostAliases"], &values["dnsConfig"]]);
    assert_eq!(pod["volumes"][2], values["extraVolumes"][0]);
    assert_eq!(pod["containers"][0]["volumeMounts"][2], values["extraVolumeMounts"][0]);
    let mut by_zone = spread("zone");
    by_zone["labelSelector"] = deployment["spec"]["selector"].clone();
    assert_eq!(pod["topologySpreadConstraints"], json!([by_zone, by_rack]));
}

#[test]
fn common_labels_reach_every_object_and_no_selector_so_an_upgrade_can_change_them() {
    let bed = Bed::new();
    let kinds = "deploy,svc,sa,cm,pdb,netpol,roles,rolebindings,clusterroles,clusterrolebindings";
    let mut values = json!({"networkPolicy": {"enabled": true}, "dashboard": {"enabled": true}});
    values["podLabels"] = json!({"tier": "pod"});
    for team in ["dba", "123"] {
        values["commonLabels"] = json!({"team": team, "tier": "common"});
        install(&bed, &values);
        let objects = installed(&bed, kinds);
        let found: BTreeSet<_> = objects.iter().map(|it| it["kind"].as_str()).collect();
        assert_eq!(found.len(), kinds.split(',').count(), "{found:?}");
        for object in &objects {
            assert_eq!(object["metadata"]["labels"]["team"], team, "{object}");
            assert!(!format!("{}{}", object["spec"]["selector"], object["spec"]["podSelector"]).contains("team"));
        }
        let pod = &objects[0]["spec"]["template"]["metadata"]["labels"];
        assert_eq!([&pod["team"], &pod["tier"]], [team, "pod"]);
    }
    // The test's cluster cannot take the CRDs a second time, and does not know Prometheus's kinds.
    let rendered =
        helm(&bed, "template", "commonLabels.team=dba,serviceMonitor.enabled=true,prometheusRule.enabled=true");
    for object in documents(&rendered.unwrap()) {
        assert_eq!(object["metadata"]["labels"]["team"], "dba", "{}", object["kind"]);
    }
}

/// No network plugin runs here, so this shows what the API server stores, and not what is enforced.
#[test]
fn the_network_policy_is_optional_and_limits_egress_only_when_given_a_list() {
    let bed = Bed::new();
    // As after `helm upgrade --reuse-values` from a chart that lacked these values.
    install(&bed, &json!({"networkPolicy": null, "commonLabels": null}));
    assert_eq!(installed(&bed, "netpol").len(), 0);
    install(&bed, &json!({}));
    assert_eq!(installed(&bed, "netpol").len(), 0);

    install(&bed, &json!({"networkPolicy": {"enabled": true}}));
    let [deployment, policy] = ["deploy", "netpol"].map(|kind| installed(&bed, kind).remove(0)["spec"].take());
    let ports =
        json!([{"port": deployment["template"]["spec"]["containers"][0]["ports"][0]["name"], "protocol": "TCP"}]);
    assert_eq!(policy["podSelector"], deployment["selector"]);
    assert_eq!([&policy["ingress"], &policy["egress"]], [&json!([{"ports": ports}]), &json!([{}])]);

    let from = json!([{"namespaceSelector": {"matchLabels": {"team": "monitoring"}}}]);
    let database = json!({"to": [{"ipBlock": {"cidr": "192.0.2.0/24"}}], "ports": [{"port": 1688, "protocol": "TCP"}]});
    install(&bed, &json!({"networkPolicy": {"enabled": true, "metricsFrom": from, "egress": [database]}}));
    let policy = installed(&bed, "netpol").remove(0)["spec"].take();
    let dns = json!({"ports": [{"port": 53, "protocol": "UDP"}, {"port": 53, "protocol": "TCP"}]});
    assert_eq!(policy["policyTypes"], json!(["Ingress", "Egress"]));
    assert_eq!(policy["ingress"], json!([{"from": from, "ports": ports}]));
    assert_eq!(policy["egress"], json!([dns, database]));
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
        ("commonLabels.tier=1", "commonLabels"),
        (r"commonLabels.app\.kubernetes\.io/name=other", "commonLabels"),
        ("extraVolumeMounts[0].name=ca", "mountPath"),
        ("hostAliases[0].ip=192.0.2.1,hostAliases[0].hostname=db1", "hostnames"),
        ("dnsConfig.search={example.com}", "search"),
        ("topologySpreadConstraints[0].maxSkew=1", "topologyKey"),
        ("networkPolicy.egress[0].cidr=192.0.2.0/24", "cidr"),
        ("networkPolicy.metricsFrom[0].namespace=monitoring", "namespace"),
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
    // These series exist only beside a maintenance, beside held archives with a capacity, and for a password
    // that expires.
    stage.sim.ctl(&["expire", "CDC", "9999999"]);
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
