//! The component in `kustomize/`.

use std::fs;

use testkit::workspace;

use super::*;
use crate::plugin::ystream;

/// The paths of the fields under `schema` whose names end in `Secret`.
fn secret_fields(schema: &Value, path: &str) -> Vec<String> {
    let schema = schema.get("items").unwrap_or(schema);
    let mut found = Vec::new();
    for (name, field) in schema["properties"].as_object().into_iter().flatten() {
        let path = format!("{path}/{name}");
        found.extend(if name.ends_with("Secret") { vec![path] } else { secret_fields(field, &path) });
    }
    found
}

#[test]
fn the_component_names_every_secret_field() {
    let read = |path| fs::read_to_string(workspace::root().join(path)).unwrap();
    let references = read("kustomize/name-references.yaml");
    for crd in serde_saphyr::from_multiple::<Value>(&read("crds/ystream.dev.yaml")).unwrap() {
        let kind = crd["spec"]["names"]["kind"].as_str().unwrap();
        let fields =
            secret_fields(&crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"], "spec");
        assert!(!fields.is_empty());
        fields.iter().for_each(|path| says(&references, &[&format!("kind: {kind}, path: {path}/name")]));
    }
}

#[test]
fn generated_secrets_reach_the_resources_and_a_new_password_shows_in_the_plan() {
    let stage = Stage::bare(Bed::new(), "single", &[], &[]);
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().to_str().unwrap();
    fs::create_dir(folder.path().join("ystream")).unwrap();
    for file in fs::read_dir(workspace::root().join("kustomize")).unwrap().map(Result::unwrap) {
        fs::copy(file.path(), folder.path().join("ystream").join(file.file_name())).unwrap();
    }
    let objects = [database("prod", &stage.sim, json!({})), service("orders", streaming(json!({})))];
    fs::write(folder.path().join("streams.yaml"), yaml(&objects)).unwrap();
    let generate = |password: &str| {
        let login = |name, user| json!({"name": name, "literals": [format!("username={user}"), format!("password={password}")]});
        let kustomization = json!({
            "namePrefix": "eu-",
            "resources": ["streams.yaml"],
            "components": ["ystream"],
            "secretGenerator": [login("admin", ADMIN), login("cdc", "CDC")],
        });
        fs::write(folder.path().join("kustomization.yaml"), kustomization.to_string()).unwrap();
    };
    // Kustomize wraps the base64 of this one.
    let long = "a1".repeat(30);
    [ADMIN, "CDC"].iter().for_each(|user| drop(stage.sim.ctl(&["password", user, &long])));
    generate(&long);
    says(&stage.kubectl(&["kustomize", path]).unwrap(), &["password: |"]);

    let mut check = std::process::Command::new(OPERATOR);
    check.env_clear().env("PATH", stage.cluster().bin_dir()).env("YSTREAM_ODBC_DRIVER", workspace::odbc_driver());
    Ran::from(check.args(["check", "-k", path]).output().unwrap()).exits(0);

    stage.kubectl(&["apply", "-k", path]).unwrap();
    stage.wait_condition("yss", "eu-orders", "ClientAttached", "True", None);
    stage.ready("eu-orders");
    ystream(&stage, &format!("plan -k {path} --prune")).exits(0).line(&["Plan: unchanged: 2."]);
    generate("another");
    ystream(&stage, &format!("plan -k {path} --prune")).exits(0).line(&["eu-orders: new pod"]);
}
