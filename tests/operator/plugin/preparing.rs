//! `doctor` on a database that is not ready yet.

use serde_json::json;

use super::*;
use crate::stage::*;

#[test]
fn the_grants_of_a_connect_user_who_exists_are_live() {
    let stage = Stage::new("single", &[]);
    stage.sim.sql("db-1", "CREATE USER NEW IDENTIFIED BY yasim");
    stage.create(service("orders", json!({"connectUser": "NEW"})));
    stage.stalled("orders", "PreflightFailed");
    let script = ystream(&stage, "doctor --sql").exits(3).out;
    says(&script, &["\nGRANT CREATE SESSION TO NEW;\n", "\nGRANT YSTREAM_CAPTURE TO NEW;\n"]);
}

#[test]
fn released_archives_that_are_never_deleted_are_named_beside_no_findings() {
    let stage = Stage::new("single", &[]);
    stage.sim.sql("db-1", "ALTER SYSTEM SET ARCH_CLEAN_LOWER_THRESHOLD = 0");
    stage.sim.sql("db-1", "ALTER SYSTEM SET ARCH_CLEAN_UPPER_THRESHOLD = 0");
    let ran = once(&stage, "doctor --refresh", |ran| ran.out.contains("Note: released archives are never deleted"));
    says(&ran.exits(0).out, &["No findings."]);
    says(&ystream(&stage, "doctor --sql").exits(0).out, &["-- NOTE: released archives are never deleted on db-1"]);
}

#[test]
fn a_user_who_can_only_log_in_gets_every_grant_at_once_and_the_last_chance_is_named() {
    for release in ["23.4.4", "23.4.7"] {
        let stage = Stage::bare(Bed::new(), "standby", &["--release", release], &[]);
        let dba = |script: &str| {
            let live = script.lines().filter(|line| line.ends_with(';') && !line.starts_with("--"));
            live.for_each(|line| drop(stage.sim.sql("db-1", line.trim_end_matches(';'))));
        };
        dba(
            "CREATE USER NEW IDENTIFIED BY yasim;\nGRANT CREATE SESSION TO NEW;\nALTER DATABASE DROP SUPPLEMENTAL LOG DATA;",
        );
        stage.server_apply(secret("admin", "NEW", "yasim"));
        stage.add_database(json!({}));
        stage.wait_condition("yasdb", "prod", "Ready", "False", Some("MissingGrant"));
        let seen = ystream(&stage, "doctor").exits(3).out + &ystream(&stage, "status").exits(3).out;
        assert!(!seen.contains("No findings") && !seen.to_lowercase().contains("unreachable"));

        let script = ystream(&stage, "doctor --sql").exits(3).out;
        assert!(!script.contains("No findings") && !script.contains("ANY DICTIONARY"));
        dba(&script);
        stage.wait_condition("yasdb", "prod", "PrerequisitesMet", "True", None);
        let ran = once(&stage, "doctor --sql", |ran| ran.code == 0);
        says(&ran.out, &["last chance", "-- ALTER DATABASE ADD SUPPLEMENTAL LOG DATA"]);
        stage.by_hand("db-1", "CREATE('THEIRS')");
        once(&stage, "doctor --sql", |ran| !ran.out.contains("last chance"));
    }
}

#[test]
fn a_service_that_is_stuck_for_no_finding_is_pointed_out() {
    let stage = Stage::new("single", &[]);
    stage.by_hand("db-1", "CREATE('ORDERS')");
    stage.create(service("orders", json!({})));
    stage.stalled("orders", "Conflict");
    ystream(&stage, "doctor").line(&["1 service is not Ready", "kubectl ystream status"]);
}
