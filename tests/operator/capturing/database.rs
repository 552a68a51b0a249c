//! What preflight asks of the database and of `connectUser`.

use serde_json::json;

use super::*;

#[test]
fn create_waits_for_each_prerequisite_and_goes_on_once_it_is_cured() {
    under_both_readings("single", &[], |stage| {
        stage.sim.ctl(&["archiving", "off"]);
        stage.dba("ALTER SYSTEM SET STREAM_POOL_SIZE = 0; REVOKE YSTREAM_CAPTURE FROM YSTREAM_ADMIN");
        stage.create(service("orders", json!({})));
        let expected = ["!ArchiveMode LOG_MODE", "!StreamPool STREAM_POOL_SIZE", "!Privilege YSTREAM_ADMIN"];
        let findings = stage.finds("prod", &expected);
        let fixes: Vec<_> = items(&findings).iter().map(|it| text(&it["sql"])).collect();
        assert_eq!(fixes[0], "ALTER DATABASE ARCHIVELOG");
        let in_short = ["archiving is off", "findings; kubectl ystream doctor"];
        says(&stage.stalled("orders", "PreflightFailed").message, &in_short);
        says(&stage.wait_condition("yasdb", "prod", "PrerequisitesMet", "False", None).message, &in_short);

        stage.sim.ctl(&["archiving", "on"]);
        stage.finds("prod", &expected[1..]);
        stage.dba(fixes[1]);
        stage.finds("prod", &expected[2..]);
        assert_eq!(stage.history("orders"), "");
        stage.dba(fixes[2]);
        stage.ready("orders");
        stage.wait_condition("yasdb", "prod", "PrerequisitesMet", "True", None);
        assert_eq!(stage.stored("orders").captures, ["SALES.ORDERS"]);
        stage.assert_clean();
    });
}

#[test]
fn under_warn_the_databases_own_refusal_is_reported() {
    under_both_readings("single", &[], |stage| {
        stage.dba("ALTER SYSTEM SET STREAM_POOL_SIZE = 0");
        stage.create(service("orders", json!({"preflight": "Warn"})));
        says(&stage.stalled("orders", "CallFailed").message, &["CREATE", "YAS-", "raise SHARED_POOL_SIZE", "above 0"]);
        stage.dba("ALTER SYSTEM SET STREAM_POOL_SIZE = '128M'");
        stage.ready("orders");
        stage.finds("prod", &[]);
    });
}

#[test]
fn a_shared_nothing_deployment_is_refused() {
    let stage = Stage::new("isc", &[]);
    stage.create(service("orders", json!({"preflight": "Warn"})));
    says(&stage.stalled("orders", "UnsupportedDeployment").message, &["db-1", "has no YStream"]);
    stage.wait_condition("yasdb", "prod", "Stalled", "True", Some("UnsupportedDeployment"));
    assert_eq!(stage.calls(), []);
}

#[test]
fn the_connect_user_has_to_exist_and_hold_its_grants() {
    under_both_readings("single", &[], |stage| {
        stage.dba(
            r#"CREATE USER "Mixed" IDENTIFIED BY x; GRANT CONNECT, YSTREAM_CAPTURE, SELECT_CATALOG_ROLE TO "Mixed";
            CREATE USER BARE IDENTIFIED BY x; ALTER USER CDC ACCOUNT LOCK"#,
        );
        for name in ["nobody", "mixed", "bare", "cdc"] {
            stage.create(service(name, json!({"connectUser": name})));
        }
        let nobody = stage.finds("nobody", &["!ConnectUser NOBODY"]);
        says(&stage.stalled("mixed", "PreflightFailed").message, &[r#"did you mean '"Mixed"'?"#]);
        let bare = stage.finds("bare", &["!ConnectUser BARE", "ConnectUser BARE", "ConnectUser BARE"]);
        says(&stage.stalled("bare", "PreflightFailed").message, &["run: GRANT YSTREAM_CAPTURE TO BARE"]);
        let locked = stage.finds("cdc", &["ConnectUser CDC"]);
        stage.ready("cdc");

        stage.fix(&locked);
        stage.fix(&bare);
        stage.dba(&text(&nobody[0]["sql"]).replace("<password>", "x"));
        stage.edit("mixed", json!({"connectUser": r#" "Mixed" "#, "incarnation": 2}));
        for (name, user) in [("nobody", "NOBODY"), ("mixed", "Mixed"), ("bare", "BARE"), ("cdc", "CDC")] {
            stage.ready(name);
            stage.finds(name, &[]);
            assert_eq!(stage.stored(name).connect_user.unwrap(), user);
        }
        stage.assert_clean();
    });
}

#[test]
fn an_error_that_ends_the_parsing_stalls_the_service_and_an_unknown_one_is_shown() {
    let stage = Stage::new("single", &["--linger", "100"]);
    stage.run("orders", json!({}));
    stage.sim.ctl(&["parse-error", "ORDERS", "9999"]);
    stage.wait_for("yss", "orders", "it is shown", |it| it["status"]["warnings"].to_string().contains("YAS-09999"));
    stage.sim.ctl(&["parse-error", "ORDERS", "2752"]);
    says(&stage.stalled("orders", "CaptureFailing").message, &["YAS-02752", "incarnation"]);
}
