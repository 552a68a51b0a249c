//! `status`, `doctor`, `gc` and completion.

use std::{
    env, fs,
    os::unix::fs::{PermissionsExt, symlink},
    process::{Command, Stdio},
};

use serde_json::{Value, json};
use testkit::testbed::{
    Bed,
    retention::{listed_as, wait_dropped},
};

use super::{PLUGIN, Ran, once, search_path, ystream};
use crate::stage::{Stage, says, service};

const MIB: i64 = 1 << 20;

fn measured(topology: &str) -> Stage {
    Stage::bare(Bed::new(), topology, &["--archive-every", "0"], &["--figures-interval", "500ms"])
}

#[test]
fn status_shows_each_service_under_its_instance_and_what_needs_attention() {
    let stage = measured("standby");
    stage.add_database(json!({}));
    stage.stream("orders", json!({}));
    stage.stream("audit", json!({"placement": {"role": "Standby"}}));
    stage.by_hand("db-1", "CREATE('LEGACY')");
    stage.sim.ctl(&["archive", "--bytes", &(64 * MIB).to_string()]);
    let settled = |ran: &Ran| ran.code == 0 && ran.out.contains("RUNNING") && ran.out.contains("3/32");
    let ran = once(&stage, "status", |ran| settled(ran) && ran.out.matches("64Mi").count() >= 2).exits(0);
    let order = [
        ran.line(&[&format!("Database {}/prod", stage.ns()), "Ready", "3/32 slots"]),
        ran.line(&["db-1", "Primary"]),
        ran.line(&["  ORDERS", "RUNNING", &format!("{}/orders", stage.ns())]),
        ran.line(&["db-2", "Standby"]),
        ran.line(&["  AUDIT", "RUNNING"]),
        ran.line(&["  LEGACY", "CREATED", "Unmanaged", "██████████ 64Mi"]),
        ran.line(&["Nothing needs attention"]),
    ];
    assert!(order.is_sorted() && !ran.out.contains('\x1b'));

    let yaml: Value = serde_saphyr::from_str(&ystream(&stage, "status prod -o yaml").out).unwrap();
    assert_eq!(yaml["databases"][0]["primary"], "db-1");
    let all = ystream(&stage, "status -A -o json").json();
    assert!(all["databases"].as_array().unwrap().iter().any(|it| it["namespace"] == stage.ns()));

    let on_a_terminal = |no_color| {
        let mut script = Command::new("script");
        script.args(["-qc", &format!("kubectl ystream status -n {}", stage.ns()), "/dev/null"]).stdin(Stdio::null());
        script.env("PATH", search_path(&stage)).env("KUBECONFIG", stage.cluster().kubeconfig());
        let ran = Ran::from(script.env("TERM", "xterm").env("NO_COLOR", no_color).output().unwrap());
        says(&ran.out, &["LEGACY"]);
        ran.out.contains('\x1b')
    };
    assert_eq!([on_a_terminal(""), on_a_terminal("1")], [true, false]);

    stage.create(service("legacy", json!({})));
    stage.stalled("legacy", "Conflict");
    stage.sim.ctl(&["down", "db-2"]);
    let ran = once(&stage, "status", |ran| ran.out.contains("yasdb/prod")).exits(3);
    ran.line(&["db-2", "Unreachable"]);
    assert!(ran.line(&["Needs attention"]) < ran.line(&["yss/legacy", "Conflict"]));
}

#[test]
fn status_gives_a_shared_cause_once() {
    let stage = Stage::bare(Bed::new(), "standby", &[], &["--odbc-driver=/nowhere/libyas_odbc.so"]);
    stage.add_database(json!({}));
    for name in ["audit", "orders"] {
        stage.create(service(name, json!({})));
        stage.stalled(name, "DriverMissing");
    }
    let ran = once(&stage, "status", |ran| !ran.out.contains("NotObserved")).exits(3);
    ran.line(&["yasdb/prod", "yss/audit", "yss/orders", "DriverMissing"]);
    assert_eq!(ran.out.matches("libyascli.so").count(), 1);
}

#[test]
fn the_script_of_doctor_cures_what_is_safe_and_leaves_the_rest_in_comments() {
    let stage = Stage::new("single", &[]);
    stage.run("orders", json!({}));
    says(&once(&stage, "doctor", |ran| ran.code == 0).exits(0).out, &["No findings."]);
    stage.drop_at_once();
    stage.delete("yss", "orders");
    wait_dropped(&stage, "orders");

    stage.sim.sql("db-1", "ALTER DATABASE DROP SUPPLEMENTAL LOG TABLE TYPE (HEAP)");
    stage.sim.ctl(&["table", "SALES", "Order Items"]);
    stage.sim.ctl(&["table", "SALES", "PRICES", "--virtual", "--logging"]);
    stage.sim.ctl(&["table", "ODD", "X\nDROP TABLE HR.EMPLOYEES;\n\x1b[2J"]);
    stage.sim.ctl(&["tables", "WIDE", "25"]);
    stage.sim.sql("db-1", "ALTER SYSTEM SET STREAM_POOL_SIZE = 0");
    let services = [
        ("a", json!({"scope": {"tables": ["SALES.ORDERS", "SALES.\"Order Items\""]}})),
        ("b", json!({"scope": {"tables": ["SALES.ORDERS", "SALES.PRICES"]}, "connectUser": "NOBODY"})),
        ("odd", json!({"scope": {"tables": null, "schemas": ["ODD"]}})),
        ("wide", json!({"scope": {"tables": null, "schemas": ["WIDE"]}})),
    ];
    for (name, spec) in &services {
        stage.create(service(name, spec.clone()));
    }
    for (name, _) in &services {
        stage.stalled(name, "PreflightFailed");
    }
    stage.wait_condition("yasdb", "prod", "PrerequisitesMet", "False", None);

    let ran = ystream(&stage, "doctor prod").exits(3);
    ran.line(&["blocking", "SupplementalLogging", "SALES.ORDERS"]);
    ran.line(&["only 20 of 26 findings"]);
    assert!(!ran.out.contains('\x1b'));
    ystream(&stage, "doctor yss/prod").fails(&["no YStreamService prod"]);
    let wide = ystream(&stage, "doctor yss/wide -o json").json();
    assert_eq!(wide["databases"][0]["subjects"][1]["omitted"], 6);

    let ran = ystream(&stage, "doctor --sql").exits(3);
    ran.line(&["-- INCOMPLETE", "wide", "only 20 of 26"]);
    ran.line(&["-- CREATE USER NOBODY IDENTIFIED BY <password>;"]);
    ran.line(&["-- GRANT YSTREAM_CAPTURE TO NOBODY;"]);
    ran.line(&["-- ALTER TABLE SALES.PRICES DROP COLUMN"]);
    let live: Vec<_> = ran.out.lines().filter(|line| !line.is_empty() && !line.starts_with("-- ")).collect();
    assert_eq!(
        live,
        [
            "ALTER SYSTEM SET STREAM_POOL_SIZE = 50;",
            "ALTER DATABASE ADD SUPPLEMENTAL LOG TABLE TYPE (HEAP);",
            "ALTER TABLE SALES.\"Order Items\" ADD SUPPLEMENTAL LOG DATA (ALL) COLUMNS;",
            "ALTER TABLE SALES.ORDERS ADD SUPPLEMENTAL LOG DATA (ALL) COLUMNS;",
        ]
    );
    for statement in live {
        stage.sim.sql("db-1", statement.trim_end_matches(';'));
    }
    stage.ready("a");
    stage.ready("wide");
    // The database's logging covers a whole schema, whose tables then need none of their own.
    assert_eq!(stage.stored("wide").captures.len(), 25);
}

#[test]
fn gc_counts_overlapping_holds_once_and_changes_nothing() {
    let stage = measured("single");
    let unmanaged = json!({"namePattern": "TMP_*", "idleTimeout": "7d"});
    stage.add_database(json!({"garbageCollection": {"dryRun": true, "unmanaged": unmanaged}}));
    for (name, size) in [("TMP_A", 64), ("TMP_B", 32), ("LEGACY", 16)] {
        stage.by_hand("db-1", &format!("CREATE('{name}')"));
        stage.by_hand("db-1", &format!("START('{name}')"));
        stage.sim.ctl(&["archive", "--bytes", &(size * MIB).to_string()]);
    }
    let report = |ran: &Ran| ran.json()["databases"][0].take();
    let caught_up = |ran: &Ran| {
        report(ran)["kept"][0]["heldArchives"]["bytes"] == 16 * MIB && report(ran)["due"][1]["name"] == "TMP_B"
    };
    let data = report(&once(&stage, "gc -o json", caught_up).exits(0));
    let freed = [&data["due"][0]["freedBytes"], &data["due"][1]["freedBytes"], &data["freedBytes"]];
    assert_eq!(freed, [64 * MIB, 32 * MIB, 96 * MIB]);
    let ran = ystream(&stage, "gc prod").exits(0);
    ran.line(&["2 services would be dropped without dryRun, freeing 96Mi"]);
    ran.line(&["TMP_A", "Unmanaged", "in 6d23h", "112Mi", "64Mi", "namePattern"]);
    ran.line(&["LEGACY", "16Mi", "does not cover it"]);
    assert_eq!(stage.trace(0), [""; 0]);

    stage.run("legacy", json!({"adopt": true, "scope": {"tables": null, "allTables": true}}));
    once(&stage, "gc", |ran| ran.out.contains("Managed")).line(&["LEGACY", "Managed", "16Mi", "declares it"]);

    stage.sim.ctl(&["down", "db-1"]);
    says(&once(&stage, "gc", |ran| ran.code != 0).exits(3).out, &["unknown", "cannot be read"]);
    says(&ystream(&stage, "doctor").exits(3).out, &["not checked"]);
}

#[test]
fn kubectl_completes_commands_flags_and_names() {
    let stage = Stage::new("standby", &[]);
    stage.run("orders", json!({}));
    for name in ["OLD_A", "OLD_B"] {
        stage.by_hand("db-1", &format!("CREATE('{name}')"));
        listed_as(&stage, name, "Unmanaged");
    }
    let (scripted, linked) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let helper = scripted.path().join("kubectl_complete-ystream");
    fs::write(&helper, ystream(&stage, "completion kubectl").exits(0).out).unwrap();
    fs::set_permissions(&helper, fs::Permissions::from_mode(0o755)).unwrap();
    symlink(PLUGIN, linked.path().join("kubectl_complete-ystream")).unwrap();

    for folder in [scripted.path(), linked.path()] {
        let path = env::join_paths(env::split_paths(&search_path(&stage)).chain([folder.to_owned()])).unwrap();
        let complete = |line: &str| {
            let mut kubectl = stage.cluster().kubectl();
            let line = line.replace("NS", stage.ns());
            kubectl.env("PATH", &path).args(["__complete", "ystream"]).args(line.split(' '));
            let out = Ran::from(kubectl.output().unwrap()).out;
            out.lines().map(|line| line.split('\t').next().unwrap()).collect::<Vec<_>>().join(" ")
        };
        assert_eq!(complete("st"), "status start stop :4");
        assert_eq!(complete("doctor --s"), "--sql --server :4");
        assert_eq!(complete("status -o "), "json yaml :4");
        assert_eq!(complete("plan -o "), "json yaml markdown :4");
        assert_eq!(complete("status --context=l"), "local :4");
        assert_eq!(complete("stop -n NS "), "orders :4");
        assert_eq!(complete("stop -n NS orders "), ":4");
        assert_eq!(complete("switchover --namespace=NS prod --to "), "db-2 :4");
        assert_eq!(complete("d"), "doctor drop :4");
        assert_eq!(complete("gc --ref"), "--refresh :4");
        assert_eq!(complete("history -n NS "), "orders :4");
        assert_eq!(complete("history -n NS orders "), ":4");
        assert_eq!(complete("a"), "ack :4");
        assert_eq!(complete("ack -n NS "), "orders :4");
        assert_eq!(complete("ack orders --y"), "--yes :4");
        assert_eq!(complete("drop -n NS "), "prod :4");
        assert_eq!(complete("drop -n NS yasdb/prod OLD_A "), "OLD_B :4");
        assert_eq!(complete("stop --context nowhere "), ":4");
    }
    for shell in ["bash", "zsh", "fish"] {
        says(&ystream(&stage, &format!("completion {shell}")).out, &["kubectl-ystream", "switchover", "history"]);
    }
}
