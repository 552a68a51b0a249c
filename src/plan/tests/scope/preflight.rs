//! What preflight finds, and what that holds back.

use super::*;
use crate::yashan::{
    dictionary::{Catalogue, LogGroups},
    names::{Ident, TableName},
};

fn catalogue(kinds: &[(&str, &str)]) -> Catalogue {
    let mut all = Catalogue { names: kinds.iter().map(|(name, _)| table(name)).collect(), types: Default::default() };
    kinds.iter().for_each(|(name, kind)| all.types.entry((*kind).into()).or_default().extend([table(name)]));
    all
}

fn table(name: &str) -> TableName {
    name.parse().unwrap()
}

fn user(name: &str) -> Ident {
    Ident::stored(name)
}

#[test]
fn a_raised_incarnation_drops_nothing_while_its_successor_would_fail_preflight() {
    let mut scene = Scene::single();
    scene.apply("orders", json!({})).given().view("db-1", |view| view.archiving = false);
    scene.apply("orders", json!({"incarnation": 2})).then("fixed");
    golden!(scene.view("db-1", |view| view.archiving = true));
}

#[test]
fn the_prerequisites_of_the_database_hold_a_service_back_and_are_read_again() {
    let mut scene = Scene::single();
    scene.tells_readings = true;
    scene.view("db-1", |view| (view.archiving, view.settings.lacks_stream_pool) = (false, true));
    (scene.dictionary.privileges, scene.dictionary.roles) = (Ok(Default::default()), Ok(["CONNECT".into()].into()));
    scene
        .apply("orders", json!({}))
        .after(4)
        .after(1)
        .then("only warned")
        .apply("warned", json!({"preflight": "Warn"}))
        .play();
    scene.dictionary.roles = Ok(["OWN_ROLE".into()].into());
    golden!(scene.view("db-1", |view| (view.archiving, view.settings.lacks_stream_pool) = (true, false)).after(30));
}

#[test]
fn a_table_that_cannot_be_captured_blocks_whether_it_or_its_schema_is_named() {
    let mut scene = Scene::new(&[Role::Primary, Role::Primary]);
    let kinds = [
        ("S.LSC", "LSC"),
        ("S.ID", "HEAP"),
        ("S.VIRT", "HEAP"),
        ("S.ENC", "HEAP"),
        ("S.COL", "HEAP"),
        ("S.DICT", "TAC"),
    ];
    let dictionary = &mut scene.dictionary;
    dictionary.tables = Ok(catalogue(&kinds));
    let column = |name| Ok([(table(name), user("C"))].into());
    (dictionary.identity_columns, dictionary.virtual_columns, dictionary.dictionary_columns) =
        (column("S.ID"), column("S.VIRT"), column("S.DICT"));
    (dictionary.encrypted, dictionary.encrypted_columns) = (Ok([table("S.ENC")].into()), Ok([table("S.COL")].into()));
    dictionary.unordered_sequences = Ok([table("S.SEQ"), table("OTHER.SEQ")].into());
    scene.apply("named", json!({"scope": {"tables": kinds.map(|(name, _)| name)}}));
    golden!(scene.then("a schema").apply("whole", json!({"scope": {"tables": null, "schemas": ["S"]}})));
}

#[test]
fn a_name_that_does_not_exist_gets_a_hint() {
    let scope = json!({"tables": ["SALES.\"orders\"", "SALES.NONE"], "schemas": ["\"hr\"", "NONE"]});
    golden!(Scene::single().apply("orders", json!({"scope": scope})));
}

#[test]
fn missing_supplemental_logging_gets_the_fix_that_is_still_possible() {
    let mut scene = Scene::single();
    let all = scene.dictionary.tables.as_mut().unwrap();
    all.names.extend([table("SYS.OBJ"), table("HR.WIDE")]);
    all.types.insert("TAC".into(), [table("HR.WIDE")].into());
    scene.dictionary.logged = Ok(LogGroups { all: [table("SALES.ITEMS")].into(), ..LogGroups::default() });
    scene
        .view("db-1", |view| view.logging = Logging::None)
        .apply("all", json!({"scope": {"tables": null, "allTables": true}}));
    golden!(
        scene
            .then("a service exists")
            .unmanaged("db-1", "THEIRS")
            .then("HEAP tables are logged")
            .view("db-1", |view| view.logging = Logging::All)
    );
}

#[test]
fn the_user_of_the_client_is_checked() {
    let mut scene = Scene::single();
    let users = [("BARE", "LOCKED"), ("lower", "OPEN"), ("ADMIN", "OPEN"), ("GOOD", "OPEN"), ("SYS", "OPEN")];
    scene.dictionary.users = Ok(users.map(|(name, status)| (user(name), status.into())).into());
    let grants = [("ADMIN", "DBA"), ("GOOD", "CONNECT"), ("GOOD", "READER"), ("READER", "YSTREAM_CAPTURE")];
    scene.dictionary.grants = Ok(grants.map(|(to, grant)| (user(to), user(grant))).into());
    for name in ["bare", "lower", "absent", "admin", "good", "sys"] {
        scene.apply(name, json!({"connectUser": name, "state": "Stopped"}));
    }
    golden!(scene);
}

#[test]
fn the_views_that_debezium_reads_may_be_granted_in_any_way_and_their_lack_only_warns() {
    let mut scene = Scene::single();
    let ways = [("ROLE", "READER"), ("CATALOG", "SELECT_CATALOG_ROLE"), ("DICT", "SELECT ANY DICTIONARY")];
    let names = ["DIRECT", "ROLE", "CATALOG", "DICT", "HALF"];
    let dictionary = &mut scene.dictionary;
    dictionary.users = Ok(names.map(|name| (user(name), "OPEN".into())).into());
    let grants = ways.into_iter().chain([("PUBLIC", "CONNECT"), ("PUBLIC", "YSTREAM_CAPTURE")]);
    dictionary.grants = Ok(grants.map(|(to, grant)| (user(to), user(grant))).collect());
    let views = [("PUBLIC", "V$DATABASE"), ("DIRECT", "V$YSTREAM_SERVER"), ("READER", "V$YSTREAM_SERVER")];
    dictionary.view_grants = Ok(views.map(|(to, view)| (user(to), view.into())).into());
    for name in names {
        scene.apply(&name.to_lowercase(), json!({"connectUser": name}));
    }
    scene.play();
    let findings = scene.world.resources.iter().flat_map(|it| &it.status.findings);
    let findings: Vec<_> = findings.map(|it| (it.sql.as_deref(), it.blocking)).collect();
    assert_eq!(findings, [(Some("GRANT SELECT ON SYS.V_$YSTREAM_SERVER TO HALF"), false)]);
}

#[test]
fn a_check_that_cannot_be_made_blocks_if_it_may_hide_a_loss() {
    let mut scene = Scene::standby();
    let (closed, dictionary) = (yas(2012, "no such view"), &mut scene.dictionary);
    (dictionary.logged, dictionary.encrypted) = (Err(closed.clone()), Err(closed.clone()));
    (dictionary.privileges, dictionary.transactions) = (Err(closed.clone()), Err(closed.clone()));
    (dictionary.users, dictionary.system_users) = (Err(closed.clone()), Err(closed.clone()));
    dictionary.unordered_sequences = Err(closed.clone());
    dictionary.closed_views =
        ["V$REPLICATION_STATUS", "GV$INSTANCE"].map(|view| ("something", view, closed.clone())).into();
    scene.view("db", |view| view.archives = Err(closed.clone())).apply("orders", json!({"connectUser": "cdc"}));
    scene.then("all tables, not logged").view("db", |view| view.logging = Logging::None);
    golden!(scene.apply("all", json!({"state": "Stopped", "scope": {"tables": null, "allTables": true}})));
}

#[test]
fn a_dictionary_that_never_answers_blocks_a_new_service() {
    let mut scene = Scene::single();
    (0..9).for_each(|_| {
        scene.fail(StepKind::Dictionary, yas(406, "connection lost"));
    });
    golden!(scene.after(40).apply("orders", json!({})).after(1).after(1));
}

#[test]
fn the_tables_are_checked_again_before_a_late_create_and_then_at_every_poll() {
    let mut scene = Scene::standby();
    scene.tells_readings = true;
    scene
        .view("db-2", |view| view.link = Link::Broken)
        .apply("orders", json!({"placement": {"role": "Standby"}}))
        .given();
    golden!(scene.after(30).after(1).play().promote("db-1").after(4).after(1));
}

#[test]
fn a_dictionary_that_is_slow_to_read_is_read_less_often() {
    let mut scene = Scene::single();
    scene.dictionary.took = seconds(1);
    scene.after(180).apply("orders", json!({})).given().tells_readings = true;
    scene.dictionary.took = seconds(60);
    golden!(scene.after(94).after(1).after(179).after(1));
}

#[test]
fn a_reading_from_before_a_grant_lets_no_service_through() {
    let mut scene = Scene::single();
    scene.tells_readings = true;
    scene.dictionary.saw_scopes = false;
    scene
        .view("db-1", |view| view.config_error = Some(yas(2012, "no such view")))
        .after(1)
        .apply("orders", json!({"preflight": "Warn"}));
    scene.then("granted").view("db-1", |view| view.config_error = None).dictionary.saw_scopes = true;
    golden!(scene.after(5));
}

#[test]
fn a_long_list_of_findings_is_cut_and_counted() {
    let mut scene = Scene::single();
    let names: Vec<_> = (0..22).map(|number| format!("S.T{number:02}")).collect();
    scene.dictionary.tables =
        Ok(Catalogue { names: names.iter().map(|name| table(name)).collect(), types: Default::default() });
    scene.unmanaged("db-1", "THEIRS").view("db-1", |view| view.logging = Logging::None).given();
    scene.apply("named", json!({"scope": {"tables": names, "schemas": ["S"]}})).play();
    let status = &scene.world.resources[0].status;
    in_snapshot_folder!(insta::assert_debug_snapshot!((
        status.findings.len(),
        status.finding_count,
        &status.conditions
    )));
}

#[test]
fn tables_and_grants_that_cannot_be_read_are_not_checked() {
    let mut scene = Scene::single();
    (scene.dictionary.tables, scene.dictionary.grants) = (Err(yas(2012, "no such view")), Err(yas(1, "odd")));
    scene.dictionary.users = Ok([(user("CDC"), "OPEN".into())].into());
    golden!(scene.after(1).apply("orders", json!({"connectUser": "cdc", "state": "Stopped"})));
}

#[test]
fn a_schema_s_auxiliary_tables_are_not_checked_unless_the_scope_names_them() {
    let mut scene = Scene::single();
    let names = ["S.TEMPORARY", r#"S."BIN$1""#];
    scene.dictionary.tables = Ok(catalogue(&[("S.ORDERS", "HEAP"), (names[0], "HEAP"), (names[1], "HEAP")]));
    scene.dictionary.auxiliary = Ok([table(names[0])].into());
    scene.dictionary.nologging = Ok(names.map(table).into());
    scene.apply("whole", json!({"scope": {"tables": null, "schemas": ["S"]}}));
    scene.apply("named", json!({"scope": {"tables": [names[0]]}}));
    assert_eq!([scene.reason("whole", "Ready"), scene.reason("named", "Ready")], ["Running", "PreflightFailed"]);
}

#[test]
fn each_kind_of_server_that_may_not_work_is_named() {
    let mut scene = Scene::standby();
    scene.view("db", |view| view.version = "24.1.0.1".into()).then("a container database");
    scene.view("db", |view| (view.version, view.settings.container) = ("23.5.1.100".into(), Some(true)));
    scene.then("a standby that only recovers").view("db", |view| view.settings.container = Some(false));
    golden!(scene.view("db-2", |view| view.settings.recover_only = true));
}

#[test]
fn key_only_logging_blocks_and_so_does_a_schema_whose_future_tables_have_none() {
    let mut scene = Scene::single();
    let schema = json!({"scope": {"tables": null, "schemas": ["HR"]}});
    scene.view("db", |view| view.logging = Logging::Keys).apply("orders", json!({})).apply("hr", schema);
    scene.then("only the tables are logged").view("db", |view| view.logging = Logging::None);
    let (all, keys) = (tables(&["HR.STAFF"]).tables, tables(&["SALES.ORDERS"]).tables);
    scene.dictionary.logged = Ok(LogGroups { all, keys });
    golden!(scene.after(10).then("a service exists").unmanaged("db-1", "THEIRS"));
}
