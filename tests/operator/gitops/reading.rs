//! `plan` reads a file as kubectl does, or the manual lists the difference.

use std::{collections::BTreeSet, fs, path::Path};

use k8s_openapi::jiff::Timestamp;
use testkit::workspace;

use super::{forms::Form, *};
use crate::plugin::ystream;

/// With the permissions of `examples/plan-role.yaml`, which allow no dry run.
const READER: &str = "--as reader";

fn bed_with_reader() -> Bed {
    let bed = Bed::new();
    let resources = "--resource=yashandatabases,ystreamservices,ystreammaintenances,configmaps";
    bed.kubectl(&["create", "role", "reader", "--verb=get,list", resources]).unwrap();
    bed.kubectl(&["create", "rolebinding", "reader", "--role=reader", "--user=reader"]).unwrap();
    bed.wait_until("the role is in force", || bed.kubectl(&["get", "yss", "--as=reader"]).is_ok());
    bed
}

/// The names of the YStreamServices that a plan takes, or why it refuses.
fn taken(ran: &Ran) -> Result<BTreeSet<String>, String> {
    assert!([0, 1, 3].contains(&ran.code), "{ran:?}");
    if ran.code == 1 || ran.out.contains("would refuse the manifest") {
        return Err(format!("{}{}", ran.err, ran.out.lines().find(|line| line.contains("would refuse")).unwrap_or("")));
    }
    Ok(ran.json()["resources"].as_array().unwrap().iter().map(|it| it["name"].as_str().unwrap().into()).collect())
}

/// How `plan` differs from kubectl on one file, if it does.
fn difference(bed: &Bed, file: &Path) -> Option<String> {
    let path = file.to_str().unwrap();
    let plan = |user: &str| ystream(bed, format!("plan -o json -f {path} {user}").trim());
    let by_kubectl = bed.kubectl(&["apply", "--dry-run=server", "-o", "name", "-f", path]).map(|names| {
        names.lines().filter_map(|name| name.strip_prefix("ystreamservice.ystream.dev/")).map(String::from).collect()
    });
    for user in ["", READER] {
        let by_plan = taken(&plan(user));
        if by_plan.as_ref().ok() != by_kubectl.as_ref().ok() {
            return Some(format!("kubectl: {by_kubectl:?}\n  plan {user}: {by_plan:?}"));
        }
    }
    let names: BTreeSet<String> = by_kubectl.ok()?;

    // No operator runs here, so any other verdict is from a value that was read differently.
    bed.kubectl(&["apply", "-f", path]).unwrap();
    let plans = ["", READER].map(|user| plan(user).json());
    let stored = bed.list("yss");
    names.iter().for_each(|name| bed.delete("yss", name));
    let mut effects = plans.iter().flat_map(|plan| plan["resources"].as_array().unwrap());
    let changed = effects.find(|effect| effect["verdict"] != "unchanged")?;
    Some(format!("plan: {changed}\n  kubectl stores {}", stored[0]["spec"]))
}

/// Without a Lease, each plan would wait some seconds to be sure that no operator runs.
fn renew_lease(bed: &Bed) {
    let spec = json!({"holderIdentity": "test_0123456789abcdef", "renewTime": format!("{:.6}", Timestamp::now())});
    let version = "coordination.k8s.io/v1";
    bed.server_apply(json!({"apiVersion": version, "kind": "Lease", "metadata": {"name": "test"}, "spec": spec}));
}

fn compare(forms: Vec<Form>) {
    let bed = bed_with_reader();
    let manual = fs::read_to_string(workspace::root().join("docs/gitops.md")).unwrap();
    let (_, listed) = manual.split_once("### Differences from kubectl").unwrap();
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut faults = Vec::new();
    for Form { name, bytes, listed_as } in forms {
        fs::write(&file, bytes).unwrap();
        renew_lease(&bed);
        match (difference(&bed, file.path()), listed_as) {
            (None, None) => {}
            (Some(how), None) => faults.push(format!("{name:?}\n  {how}")),
            (Some(_), Some(words)) => assert!(listed.contains(words), "the manual lacks {words}"),
            (None, Some(words)) => faults.push(format!("{name:?} is listed under {words:?}, and does not differ")),
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn scalars_are_read_as_kubectl_reads_them() {
    compare(forms::scalars());
}

#[test]
fn fields_are_taken_or_refused_as_by_kubectl() {
    compare(forms::fields());
}

#[test]
fn documents_are_found_as_kubectl_finds_them() {
    compare(forms::documents());
}

#[test]
fn saved_files_are_read_as_kubectl_reads_them() {
    compare(forms::saved_files());
}

#[test]
fn a_folder_is_read_only_if_its_files_are_what_is_applied() {
    let bed = Bed::new();
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, text)).unwrap();
    };
    let plan = |line: &str| Ran::from(command(&bed, line).current_dir(&folder).output().unwrap());
    write("streams/orders.yaml", &yaml(&[service("orders", json!({}))]));
    write(".github/workflows/ci.yaml", "on: push");
    plan("plan -f .").fails(&["has no file", "-R"]);
    assert_eq!(taken(&plan("plan -R -f . -o json")), Ok(["orders".into()].into()));

    write("streams/kustomization.yaml", "resources: [orders.yaml]\nnamePrefix: prod-");
    plan("plan -f streams").fails(&["use -k streams"]);
    plan("plan -R -f .").fails(&["use -k", "streams"]);
    assert_eq!(taken(&plan("plan -k streams -o json")), Ok(["prod-orders".into()].into()));
    write("streams/kustomization.yaml", "resources: [absent.yaml]");
    plan("plan -k streams").fails(&["kubectl kustomize streams", "absent.yaml"]);

    write("chart/Chart.yaml", "apiVersion: v2\nname: streams");
    write("chart/templates/orders.yaml", "kind: YStreamService\nmetadata:\n  name: {{ .Values.name }}\n");
    plan("plan -f chart").fails(&["helm template RELEASE chart"]);
    plan("plan -f chart/templates").fails(&["orders.yaml, line 3", "helm template"]);
}

#[test]
fn the_cluster_is_asked_where_it_may_be_and_the_plan_says_when_it_was_not() {
    let bed = bed_with_reader();
    let limits = json!({"hard": {"count/ystreamservices.ystream.dev": "0"}});
    let quota = json!({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "none"}, "spec": limits});
    bed.apply(&quota.to_string());
    let status = json!({"status": {"hard": limits["hard"], "used": limits["hard"]}}).to_string();
    bed.kubectl(&["patch", "quota", "none", "--subresource=status", "--type=merge", "-p", &status]).unwrap();
    let files = yaml(&[service("orders", json!({}))]);
    bed.wait_until("the quota is in force", || plan(&bed, &files, "").out.contains("exceeded quota"));
    assert!(!plan(&bed, &files, "").out.contains("dry run"));
    plan(&bed, &files, READER).line(&["Not checked", "you may not make a dry run"]);
    assert_eq!(bed.list("yss").len(), 0);

    bed.kubectl(&["delete", "quota", "none"]).unwrap();
    let stored = bed.wait("the quota has gone", || bed.try_apply(&files).ok().map(|_| bed.list("yss").remove(0)));
    bed.patch("yss", "orders", json!({"metadata": {"labels": {"team": "a"}}}));
    says(&plan(&bed, &stored.to_string(), READER).exits(3).out, &["resourceVersion differs"]);
    assert!(bed.try_apply(&stored.to_string()).is_err());
}
