//! Where `check` takes its objects from, and what it says of bad ones.

use std::fs::File;

use super::*;

#[test]
fn bad_input_is_named_and_no_login_is_tried() {
    let desk = Desk::new("single", &[]);
    let good = |name: &str| fs::read_to_string(desk.folder.path().join(name)).unwrap();
    let (admin, prod) = (good("admin.yaml"), good("prod.yaml"));
    let with = |patch| format!("{admin}---\n{}", database("prod", &desk.sim, patch));
    for (text, parts) in [
        (String::new(), &["no manifests"][..]),
        (admin.clone(), &["no YashanDatabase"]),
        (format!("{prod}---\n{admin}sops: {{version: 3.9.0}}\n"), &["Secret default/admin is encrypted", "--decrypt"]),
        (prod.clone(), &["Secret default/admin is not in the files"]),
        (format!("{prod}---\n{}", prod.replace("name: prod", "name: test")), &["several", "default/test"]),
        (format!("{prod}---\n{}", admin.replace("password", "pasword")), &["has no key password"]),
        (format!("{prod}---\nstringData: {{password: \"top-secret}}\n"), &["input.txt", "not valid YAML", "line"]),
        (
            format!("{prod}---\n{}", with(json!({"isCopy": true}))),
            &["default/prod has two different manifests", "keep only one"],
        ),
        (
            format!("{admin}---\n{prod}---\n{}", resource("YstreamService", "a", json!({}))),
            &["no kind \"YstreamService\""],
        ),
        (with(json!({"instance": []})), &["no field spec.instance"]),
        (with(json!({"instances": [{"name": "a", "host": "127.0.0.1:1688"}]})), &["the port has its own field"]),
        (with(json!({"instances": [{"name": "a", "host": "127.0.0.1", "port": "x"}]})), &["spec.instances[0].port"]),
    ] {
        fs::write(desk.folder.path().join("input.txt"), text).unwrap();
        let ran = Ran::from(desk.command().args(["-f", "input.txt"]).output().unwrap());
        assert!(!ran.err.contains("top-secret"));
        ran.fails(parts);
    }
    Ran::from(desk.command().args(["-f", "absent.yaml"]).output().unwrap()).fails(&["cannot read absent.yaml"]);
    desk.check(&["--sql", "-o", "json"]).exits(2);
    assert_eq!(desk.logins(), [false; 0]);
}

#[test]
fn a_service_whose_database_is_mistyped_does_not_pass() {
    let desk = Desk::new("single", &[]);
    desk.write(service("orders", json!({"databaseRef": {"name": "prd"}})));
    desk.check(&[]).exits(3).line(&["not checked", "default/prd"]);
}

#[test]
fn standard_input_may_be_a_list_as_powershell_writes_it() {
    let desk = Desk::new("single", &[]);
    let items = [secret("admin", ADMIN, "yasim"), database("prod", &desk.sim, json!({}))];
    let text =
        format!("\u{feff}{:#}", json!({"apiVersion": "v1", "kind": "List", "items": items})).replace('\n', "\r\n");
    let file = desk.folder.path().join("input.txt");
    fs::write(&file, text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()).unwrap();
    Ran::from(desk.command().args(["-f", "-"]).stdin(File::open(file).unwrap()).output().unwrap()).exits(0);
}

#[test]
fn a_driver_that_cannot_be_loaded_says_what_to_download() {
    let desk = Desk { driver: ("--client-library", "/nowhere/libyascli.so".into()), ..Desk::new("single", &[]) };
    says(&desk.check(&[]).exits(3).out, &["DriverMissing", "/nowhere/libyascli.so", "LD_LIBRARY_PATH"]);
}

fn in_cluster(stage: &Stage) -> Command {
    let mut command = Command::new(OPERATOR);
    command.env_clear().env("KUBECONFIG", stage.cluster().kubeconfig());
    command.env("YSTREAM_ODBC_DRIVER", workspace::odbc_driver());
    command.args(["check", "--database", &format!("{}/prod", stage.ns())]);
    command
}

fn check_in_cluster(stage: &Stage) -> Ran {
    in_cluster(stage).output().unwrap().into()
}

#[test]
fn the_resources_of_files_are_checked_against_the_cluster_s_database_and_never_against_their_own() {
    let stage = Stage::new("single", &[]);
    stage.run("orders", json!({}));
    stage.run("other", json!({}));
    let elsewhere = stage.sim("single", &[]);
    let check = |objects: &[Value]| {
        let here = |object: &Value| merged(object.clone(), json!({"metadata": {"namespace": stage.ns()}})).to_string();
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, Vec::from_iter(objects.iter().map(here)).join("\n---\n")).unwrap();
        Ran::from(in_cluster(&stage).arg("-f").arg(file.path()).output().unwrap())
    };
    let own_database = [database("prod", &elsewhere, json!({})), secret("admin", ADMIN, "wrong")];
    let ran = check(&[&own_database[..], &[service("orders", json!({}))]].concat()).exits(0);
    ran.line(&["/orders", "ok"]);
    says(&ran.out, &["not the edited one"]);
    assert_eq!(elsewhere.calls(), []);
    says(&check(&[service("orders", json!({"scope": {"tables": ["HR.EMPLOYES"]}}))]).exits(3).out, &["HR.EMPLOYES"]);
    says(&check(&[service("twin", json!({"serverName": "OTHER"}))]).exits(3).out, &["Conflict"]);
    check(&[service("new", json!({"databaseRef": {"name": "prd"}}))]).exits(3).line(&["not checked", "/prd"]);
}

#[test]
fn a_database_in_a_cluster_is_checked_with_its_ledger() {
    let stage = Stage::new("single", &[]);
    stage.run("orders", json!({"scope": {"tables": ["SALES.ORDERS\n"]}}));
    check_in_cluster(&stage).exits(0).line(&["ORDERS", "STARTED", &format!("{}/orders", stage.ns())]);

    stage.create(service(
        "more",
        json!({"capture": merged(capture(&[]), json!({"credentialsSecret": {"name": "nope"}}))}),
    ));
    says(&check_in_cluster(&stage).exits(3).out, &["CredentialsMissing", "/nope"]);

    // What the operator's guard forbids, a person's command does not try either.
    stage.server_apply(secret("admin", ADMIN, "wrong"));
    stage.sim.ctl(&["down", "db-1"]);
    stage.sim.ctl(&["up", "db-1"]);
    stage.wait_condition("yasdb", "prod", "Ready", "False", Some("CredentialsRejected"));
    let before = stage.sim.calls().len();
    check_in_cluster(&stage).exits(3).line(&["CredentialsRejected"]);
    assert_eq!(stage.sim.calls().len(), before);
}
