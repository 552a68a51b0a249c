//! Where `plan --prune` searches, and when that is not enough.

use super::*;
use crate::plugin::search_path;

/// Like [`plan`], without `-n`.
fn plan_everywhere(bed: &Bed, files: &[Value], flags: &str) -> Ran {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, yaml(files)).unwrap();
    let mut kubectl = bed.cluster().kubectl();
    kubectl.env("PATH", search_path(bed)).args(["ystream", "plan", "--prune", "-f"]).arg(file.path());
    kubectl.args(flags.split_whitespace()).output().unwrap().into()
}

fn labelled(object: &Value, app: Value) -> Value {
    merged(object.clone(), json!({"metadata": {"labels": {"app": app}}}))
}

#[test]
fn a_search_that_may_miss_a_deletion_fails() {
    let bed = Bed::isolated();
    let team = bed.in_namespace(&bed.new_namespace());
    let stage = Stage::bare(bed, "single", &[], &[]);
    stage.add_database(json!({"allowedNamespaces": [team.ns()]}));
    let (home, away) = (stage.ns(), team.ns());
    let [orders, staff] = [(&**stage.site, "orders"), (&team, "staff")].map(|(namespace, name)| {
        let stream = service(name, json!({"databaseRef": {"namespace": home}}));
        let stream = labelled(&merged(stream, json!({"metadata": {"namespace": namespace.ns()}})), json!("streams"));
        namespace.apply(&stream.to_string());
        namespace.wait_condition("yss", name, "Ready", "True", None);
        stream
    });
    let prod = merged(stage.get("yasdb", "prod").unwrap(), json!({"metadata": {"resourceVersion": null}}));
    let all = [prod.clone(), orders.clone(), staff.clone()];
    let without_staff = &all[..2];
    let lost = format!("{away}/staff: loses its position");
    let fails = |files: &[Value], flags: &str, parts: &[&str]| {
        says(&plan_everywhere(&stage, files, flags).exits(3).out.replace('\n', " "), parts);
    };

    for flags in ["", "-A", "-l app=streams", &format!("--prune-namespace {home} --prune-namespace {away}")] {
        plan_everywhere(&stage, &all, flags).exits(0);
    }
    fails(without_staff, "-l app=streams", &[&lost, "in all namespaces, with the labels app=streams"]);
    fails(without_staff, "-A", &[&lost]);
    fails(without_staff, &format!("--prune-namespace {away}"), &[&lost, "does not find YStreamService"]);
    fails(without_staff, "", &["may have been missed", &format!("namespace {away} also has resources")]);
    plan_everywhere(&stage, without_staff, &format!("-n {home}")).exits(0).line(&["Searched", home]);

    fails(&all, "-l app=straems", &["does not find YStreamService", "Correct -l"]);
    fails(&all[..1], "-l app=straems", &["does not find YashanDatabase"]);
    for app in [Value::Null, json!("other")] {
        fails(&[orders.clone(), labelled(&staff, app)], "-l app=streams", &["change a label of", "/staff"]);
    }

    // The role of the release before this one.
    let resources = "--resource=yashandatabases,ystreamservices,configmaps";
    for namespace in [&**stage.site, &team] {
        namespace.kubectl(&["create", "role", "ci", "--verb=get,list", resources]).unwrap();
        namespace.kubectl(&["create", "rolebinding", "ci", "--role=ci", "--user=ci"]).unwrap();
        namespace.wait_until("the role is in force", || namespace.kubectl(&["get", "yss", "--as=ci"]).is_ok());
    }
    fails(without_staff, "-l app=streams --as ci", &[&lost, "may not list", "--prune-namespace"]);
    fails(&all, "-l app=streams --as ci", &["unchanged: 3", "may not list"]);
    plan_everywhere(&stage, &all, &format!("--as ci --prune-namespace {home} --prune-namespace {away}")).exits(0);
    plan_everywhere(&stage, &all, "--as ci -A").fails(&["no permission to list", "in all namespaces"]);

    plan_everywhere(&stage, &[], "-l app=streams").fails(&["no manifests"]);
    fails(&[secret("other", "a", "b")], "-l app=streams", &[&lost, "orders: loses its position"]);
}
