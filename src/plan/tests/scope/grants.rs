//! The findings on users, grants and logging, and the SQL that comes with them.

use super::*;
use crate::{
    api::Finding,
    plan::{facts::preflight, ledger::Rejections, predict::check},
    yashan::names::Ident,
};

/// The database's findings, after a new reading of the dictionary.
fn prerequisites(scene: &mut Scene) -> &[Finding] {
    &scene.annotate("prod", REFRESH, "1").play().world.database.as_ref().unwrap().status.prerequisites
}

fn refuse_login(scene: &mut Scene, code: u32) -> &mut Scene {
    scene.down("db-1");
    scene.world.rejections = Some(Rejections {
        lease_fingerprint: String::new(),
        fingerprint: "secret".into(),
        count: 1,
        last: scene.world.clock.wall(),
        instance: "db-1".into(),
        error: "refused".into(),
        code: Some(code),
    });
    scene
}

#[test]
fn an_operator_s_user_that_may_not_log_in_gets_every_grant() {
    let mut scene = Scene::single();
    let finding = &prerequisites(refuse_login(&mut scene, 2245))[0];
    assert_eq!(finding.message, "OPERATOR lacks CREATE SESSION, and probably the other grants too");
    let sql = finding.sql.as_ref().unwrap();
    assert!(sql.starts_with("GRANT CREATE SESSION TO OPERATOR; GRANT YSTREAM_CAPTURE TO OPERATOR; "), "{sql}");
}

#[test]
fn a_wrong_login_gets_the_sql_to_create_the_user_only_if_the_database_was_never_read() {
    let mut scene = Scene::single();
    assert!(prerequisites(refuse_login(&mut scene, 2143)).is_empty());

    scene.restart().world.ledger = Ok(None);
    let sql = prerequisites(&mut scene)[0].sql.as_ref().unwrap();
    assert!(sql.starts_with("CREATE USER OPERATOR IDENTIFIED BY <password>; GRANT "), "{sql}");
}

#[test]
fn the_operator_has_the_capture_privilege_as_sys_or_through_a_role() {
    for (user, lacks_it) in [("SYS", false), ("MEMBER", false), ("OTHER", true)] {
        let mut scene = Scene::single();
        scene.world.user = Some(user.into());
        scene.dictionary.privileges = Ok(Default::default());
        let grants = [("MEMBER", "TEAM"), ("TEAM", "YSTREAM_CAPTURE")];
        scene.dictionary.grants = Ok(grants.map(|(to, role)| (Ident::stored(to), Ident::stored(role))).into());
        assert_eq!(prerequisites(&mut scene).iter().any(|finding| finding.check == "Privilege"), lacks_it, "{user}");
    }
}

#[test]
fn the_view_of_replication_is_asked_for_only_if_there_is_a_standby() {
    for (mut scene, count) in [(Scene::single(), 0), (Scene::standby(), 1)] {
        scene.dictionary.closed_views = vec![("a standby's link", "V$REPLICATION_STATUS", yas(2012, "no such view"))];
        assert_eq!(prerequisites(&mut scene).len(), count);
    }
}

#[test]
fn check_asks_for_the_views_that_preflight_needs_even_if_it_is_given_no_service() {
    let mut scene = Scene::single();
    scene.dictionary.lacking = vec!["SELECT ON SYS.DBA_TABLES".into()];
    scene.annotate("prod", REFRESH, "1").play();
    let findings = check::inspection(&scene.world).unwrap().status.prerequisites;
    let fixes: Vec<_> = findings.iter().map(|finding| (finding.sql.as_deref(), finding.blocking)).collect();
    assert_eq!(fixes, [(Some("GRANT SELECT ON SYS.DBA_TABLES TO OPERATOR"), false)]);
}

#[test]
fn a_message_spells_out_a_fix_of_up_to_140_bytes() {
    for (bytes, is_spelled) in [(140, true), (141, false)] {
        let sql = format!("{:X<bytes$}", "GRANT CREATE SESSION TO ");
        let finding = Finding {
            check: "Login".into(),
            object: "OPERATOR".into(),
            message: "the user cannot log in".into(),
            sql: Some(sql.clone()),
            blocking: true,
        };
        let message = preflight::summary([&finding], 0);
        assert_eq!(message.ends_with(&sql), is_spelled, "{message}");
        assert_eq!(message.ends_with("doctor --sql prints"), !is_spelled, "{message}");
    }
}

#[test]
fn a_client_s_password_counts_as_expired_only_after_its_grace() {
    let expired = "connectUser CDC has an expired password, so no client can attach; set a new password";
    for (account, expected) in [("EXPIRED", &[expired][..]), ("EXPIRED(GRACE)", &[]), ("OPEN", &[])] {
        let mut scene = Scene::single();
        scene.dictionary.users = Ok([(Ident::stored("CDC"), account.into())].into());
        let findings = &scene.apply("orders", json!({"connectUser": "cdc"})).status("orders").findings;
        assert_eq!(findings.iter().map(|finding| &finding.message).collect::<Vec<_>>(), expected, "{account}");
    }
}

#[test]
fn a_secret_s_user_that_cannot_be_checked_blocks_only_a_service_that_would_be_limited_to_it() {
    for (connect_user, blocks) in [(None, true), (Some("*"), false)] {
        let mut scene = Scene::single();
        scene.dictionary.users = Err(yas(2012, "no such view"));
        let status = scene.apply("orders", with_pod(json!({"connectUser": connect_user}))).status("orders");
        let finding = status.findings.iter().find(|finding| finding.object == "DBA_USERS").unwrap();
        assert_eq!((finding.blocking, status.says("Ready")), (blocks, !blocks), "{connect_user:?}");
    }
}

#[test]
fn a_fix_that_logs_only_the_first_five_tables_says_so() {
    for (count, ending) in [(5, "on each table"), (6, "on each table, 5 at a time")] {
        let mut scene = Scene::single();
        let names = (0..count).map(|number| format!("SALES.T{number}").parse().unwrap());
        scene.dictionary.tables.as_mut().unwrap().names = names.collect();
        scene.unmanaged("db-1", "THEIRS").view("db", |view| view.logging = Logging::None);
        let status = scene.apply("sales", json!({"scope": {"tables": null, "schemas": ["SALES"]}})).status("sales");
        let finding = status.findings.iter().find(|finding| finding.check == "DatabaseLogging").unwrap();
        assert!(finding.message.ends_with(ending), "{}", finding.message);
        assert_eq!(finding.sql.as_ref().unwrap().matches("ALTER TABLE").count(), 5);
    }
}

#[test]
fn a_pattern_is_not_said_to_match_nothing_while_the_tables_cannot_be_read() {
    for is_readable in [true, false] {
        let mut scene = Scene::single();
        if !is_readable {
            scene.dictionary.tables = Err(yas(2012, "no such view"));
        }
        let scope = json!({"tables": null, "schemas": ["SALES"], "clientFilter": {"include": ["SALES.TYPO*"]}});
        let findings = &scene.apply("sales", json!({"scope": scope})).status("sales").findings;
        assert_eq!(findings.iter().any(|finding| finding.check == "ClientFilter"), is_readable, "{findings:?}");
    }
}
