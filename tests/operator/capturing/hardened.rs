//! Servers that are not set up as the vendor's image is.

use testkit::workspace;

use super::*;

const DAY: i64 = 86_400;

#[test]
fn a_password_is_reported_days_before_it_expires_for_the_operator_and_for_a_client() {
    let stage = watchful("single", &[]);
    stage.stream("orders", json!({}));
    let left = |user: &str| {
        let series = format!(r#"ystream_password_expiry_seconds{{database="{}/prod",user="{user}"}}"#, stage.ns());
        stage.operator.metric(&series)
    };
    stage.sim.ctl(&["expire", ADMIN, &(15 * DAY).to_string()]);
    stage.sim.ctl(&["expire", "CDC", &(2 * DAY).to_string()]);
    says(
        text(&stage.finds("orders", &["PasswordExpiry CDC"])[0]["message"]),
        &["CDC", "expires at 20", "new password"],
    );
    stage.finds("prod", &[]);
    stage.wait_until("both have a figure", || left(ADMIN).is_some() && left("CDC").is_some());
    assert_eq!([ADMIN, "CDC"].map(|user| (left(user).unwrap() / DAY as f64).round()), [15.0, 2.0]);

    stage.sim.ctl(&["expire", ADMIN, &(13 * DAY).to_string()]);
    stage.finds("prod", &["PasswordExpiry YSTREAM_ADMIN"]);
    stage.dba("ALTER USER CDC IDENTIFIED BY yasim");
    stage.finds("orders", &[]);
    stage.ready("orders");
}

#[test]
fn under_separation_of_duties_a_new_password_is_not_reported_at_once() {
    let stage = watchful("single", &["--separate-duties"]);
    stage.run("orders", json!({}));
    let status = stage.status("yasdb", "prod");
    assert_eq!([&status["separationOfDuties"], &status["prerequisites"]], [&json!(true), &Value::Null]);
    assert_eq!(status["operatorVersion"], env!("CARGO_PKG_VERSION"));
    stage.sim.ctl(&["expire", ADMIN, &(2 * DAY).to_string()]);
    stage.finds("prod", &["PasswordExpiry YSTREAM_ADMIN"]);
}

#[test]
fn a_name_of_32_chinese_characters_fits_gbk_and_not_utf8() {
    let table = "订".repeat(32);
    let name = format!("SALES.{table}");
    let gbk = Stage::new("single", &["--charset", "gbk"]);
    gbk.sim.ctl(&["table", "SALES", &table]);
    gbk.stream("orders", tables(&[name.as_str()]));
    assert_eq!(gbk.stored("orders").captures, [name.as_str()]);

    let utf8 = Stage::new("single", &[]);
    utf8.create(service("orders", tables(&[name.as_str()])));
    says(&utf8.stalled("orders", "InvalidSpec").message, &[&table, "more than 64 bytes", "UTF8"]);
    assert_eq!(utf8.calls(), []);
}

#[test]
fn a_cell_that_is_not_utf8_costs_only_that_cell() {
    let library = workspace::client_library();
    let stage = Stage::bare(Bed::new(), "single", &[], &["--client-library", library.to_str().unwrap()]);
    stage.by_hand("db-1", "CREATE('LEGACY')");
    stage.sim.ctl(&["garble", "LEGACY"]);
    stage.add_database(json!({}));
    stage.stream("orders", json!({}));
    let status = stage.status("yasdb", "prod");
    assert!(items(&status["services"]).iter().any(|it| it["name"] == "LEGACY\u{fffd}"), "{status}");
}

#[test]
fn the_basic_edition_blocks_before_any_call() {
    let stage = Stage::new("single", &["--edition", "basic"]);
    stage.create(service("orders", json!({})));
    says(&stage.stalled("orders", "PreflightFailed").message, &["Basic Edition"]);
    stage.finds("prod", &["!Edition VERSION"]);
    assert_eq!(stage.calls(), []);
}

#[test]
fn no_service_is_started_on_an_instance_without_a_stream_pool() {
    under_both_readings("standby", &[], |stage| {
        stage.sim.sql("db-2", "ALTER SYSTEM SET STREAM_POOL_SIZE = 0");
        let objects = |it: &Value| text(&it["status"]["instances"][1]["message"]).contains("STREAM_POOL_SIZE");
        stage.wait_for("yasdb", "prod", "it has seen the setting", objects);
        stage.create(service("orders", json!({"placement": {"role": "Standby"}})));
        let says_fix =
            |it: &Value| it["status"].to_string().contains("run on db-2: ALTER SYSTEM SET STREAM_POOL_SIZE = 50");
        stage.wait_for("yss", "orders", "it names the fix", says_fix);
        assert_eq!(stage.calls(), []);
        stage.sim.sql("db-2", "ALTER SYSTEM SET STREAM_POOL_SIZE = 50");
        stage.ready("orders");
        stage.assert_clean();
    });
}

#[test]
fn an_instance_in_an_upgrade_is_waited_for() {
    let stage = Stage::new("single", &[]);
    stage.run("orders", json!({}));
    stage.sim.ctl(&["upgrade", "db-1"]);
    let message = stage.wait_condition("yasdb", "prod", "Ready", "False", None).message;
    says(&message, &["db-1 is in OPEN UPGRADE"]);
    stage.sim.ctl(&["up", "db-1"]);
    stage.wait_condition("yasdb", "prod", "Ready", "True", None);
}

#[test]
fn a_limit_on_sessions_is_named_and_is_no_refused_login() {
    let stage = Stage::bare(Bed::new(), "single", &[], &[]);
    stage.dba("CREATE PROFILE FEW LIMIT SESSIONS_PER_USER 1; ALTER USER YSTREAM_ADMIN PROFILE FEW");
    stage.add_database(json!({}));
    stage.wait_condition("yasdb", "prod", "Ready", "True", None);
    let library = workspace::client_library();
    let mut check = std::process::Command::new(OPERATOR);
    check.args(["check", "--database", &format!("{}/prod", stage.ns()), "--client-library"]).arg(library);
    let output = check.env("KUBECONFIG", stage.cluster().kubeconfig()).output().unwrap();
    let screen = String::from_utf8(output.stdout).unwrap();
    says(&screen, &["YAS-02727", "SESSIONS_PER_USER"]);
    assert!(!screen.contains("Login refused"), "{screen}");
    stage.run("orders", json!({}));
}

#[test]
fn the_sequence_of_an_identity_column_gets_no_advice_that_is_known_to_fail() {
    for (reading, advised) in [("identity-sequence=maintained", 0), ("identity-sequence=unmarked", 1)] {
        let stage = Stage::new("cluster", &["--reading", reading]);
        stage.sim.ctl(&["table", "SALES", "ITEMS", "--identity"]);
        stage.create(service("orders", schemas(&["SALES"])));
        stage.stalled("orders", "PreflightFailed");
        let status = stage.status("yss", "orders");
        let sequences: Vec<_> = items(&status["findings"]).iter().filter(|it| it["check"] == "SequenceOrder").collect();
        assert_eq!(sequences.len(), advised, "{status}");
        sequences.iter().for_each(|finding| says(text(&finding["message"]), &["YAS-02849"]));
    }
}

#[test]
fn released_archives_that_are_never_deleted_are_reported() {
    let stage = Stage::new("single", &[]);
    let waits_for = |field: &str, words: &str| {
        let has = |it: &Value| it["status"].pointer(field).is_some_and(|value| text(value).contains(words));
        stage.wait_for("yasdb", "prod", words, has);
    };
    waits_for("/archives/cleanUp", "when all archives together pass 16Gi");
    assert_eq!(stage.status("yasdb", "prod")["warnings"], Value::Null);
    stage.dba("ALTER SYSTEM SET ARCH_CLEAN_IGNORE_MODE = NONE");
    waits_for("/archives/cleanUp", "without backups, never");
    stage.patch("yasdb", "prod", json!({"spec": {"archiveCapacity": "10Gi"}}));
    waits_for(
        "/warnings/0",
        "never deleted on db-1, because ARCH_CLEAN_UPPER_THRESHOLD is not below archiveCapacity (10Gi)",
    );
    stage.dba("ALTER SYSTEM SET ARCH_CLEAN_LOWER_THRESHOLD = 0; ALTER SYSTEM SET ARCH_CLEAN_UPPER_THRESHOLD = 0");
    waits_for("/warnings/0", "ARCH_CLEAN_UPPER_THRESHOLD is 0");
}

#[test]
fn a_cluster_takes_its_capacity_from_the_disk_group_unless_one_is_given() {
    let stage = Stage::bare(Bed::new(), "cluster", &["--archive-every", "0"], &[]);
    stage.sim.ctl(&["disk-group", "81920", "--copies", "2"]);
    stage.add_database(json!({}));
    stage.run("orders", json!({}));
    stage.wait_condition("yasdb", "prod", "ArchiveRoom", "True", None);
    let capacity = || stage.status("yasdb", "prod")["archives"]["capacityBytes"].as_i64().unwrap() >> 20;
    let usable = stage.sim.sql("db-1", "SELECT USABLE_FILE_MB FROM V$YFS_DISKGROUP WHERE NAME = 'DG0'");
    assert_eq!(capacity().to_string(), text(&usable[0]["USABLE_FILE_MB"]));

    stage.sim.ctl(&["archive", "--bytes", &(41_i64 << 30).to_string()]);
    let full = stage.wait_condition("yasdb", "prod", "ArchiveRoom", "False", None);
    says(&full.message, &["the capacity of their disk group", "ORDERS holds the most"]);
    stage.patch("yasdb", "prod", json!({"spec": {"archiveCapacity": "900Ti"}}));
    stage.wait_until("the given capacity counts", || capacity() == 900 << 20);
}
