//! When the ledger is written, and what it keeps of a stream's past.

use k8s_openapi::jiff::Timestamp;

use super::*;
use crate::{
    plan::{
        Save,
        ledger::{Doubt, ENTRIES, Event, History, Ledger, OPEN_GAPS, Rejections, Service},
    },
    yashan::names::ServerName,
};

fn one_refused_login() -> Rejections {
    Rejections {
        lease_fingerprint: String::new(),
        fingerprint: "secret".into(),
        count: 1,
        last: Timestamp::UNIX_EPOCH,
        instance: "db-1".into(),
        error: "wrong user or password".into(),
        code: Some(2143),
    }
}

#[test]
fn before_the_database_has_its_finalizer_a_ledger_is_created_only_if_there_is_something_to_record() {
    let first_save = |change: fn(&mut Scene)| {
        let mut scene = Scene::single();
        scene.meta("prod", |meta| meta.finalizers.clear()).world.ledger = Ok(None);
        change(&mut scene);
        scene.plan().save
    };
    assert_eq!(first_save(|_| {}), Save::Nothing);
    assert_eq!(first_save(|scene| _ = scene.apply("orders", json!({}))), Save::Write);
    assert_eq!(first_save(|scene| _ = scene.maintain("m", json!({"operation": "Shutdown"}))), Save::Write);
    assert_eq!(first_save(|scene| scene.world.rejections = Some(one_refused_login())), Save::Write);
    assert_eq!(first_save(|scene| scene.world.refusing = [("db-1".into(), one_refused_login())].into()), Save::Write);
}

#[test]
fn a_first_position_is_saved_at_once_and_a_later_one_is_not() {
    let mut scene = Scene::single();
    scene.apply("orders", json!({})).given();
    scene.row("db", "ORDERS", |row| (row.status, row.applied) = (Status::Running, position_after(1))).given();

    scene.row("db", "ORDERS", |row| row.applied = position_after(2));
    assert_eq!(scene.plan().save, Save::Nothing);

    scene.ledger().claims.get_mut(&ServerName("ORDERS".into())).unwrap().history.reached = None;
    assert_eq!(scene.plan().save, Save::Write);
}

/// The record of a service, from its two parts in a ledger of format 1.
fn migrated(entry: Value, usage: Value) -> Service {
    let stored = json!({"format": 1, "services": {"ORDERS": entry}, "usage": {"ORDERS": usage}});
    Ledger::parse(&stored.to_string()).unwrap().services.into_values().next().unwrap()
}

#[test]
fn a_start_that_format_1_owed_is_made_on_the_instance_that_it_named_or_else_on_the_last_one() {
    let identity = json!({"databaseId": "7", "serverId": 1, "createTime": "2030-01-01 00:00:00.000000"});
    for (resume_on, instance) in [("db-2", "db-2"), ("", "db-1")] {
        let entry = json!({"identity": identity, "start": {"instance": "db-1"}});
        let service = migrated(entry, json!({"identity": identity, "resumeOn": resume_on}));
        assert!(service.resume);
        assert_eq!(service.instance.as_deref(), Some(instance));
    }
}

#[test]
fn a_forced_stop_in_format_1_stays_in_doubt_even_if_the_start_was_not_ours() {
    for (usage, doubt) in [
        (json!({"forced": true}), Some(Doubt::Forced)),
        (json!({"forcing": "2030-01-01 00:00:00.000000"}), Some(Doubt::PerhapsForced)),
        (json!({}), None),
    ] {
        assert_eq!(migrated(json!({}), usage).run.doubt(), doubt);
    }
}

#[test]
fn a_full_history_gives_up_an_edit_if_it_has_more_than_five_and_otherwise_its_oldest_entry() {
    for (edits, oldest_left) in [(5, Event::ScopeChanged), (6, Event::Created)] {
        let mut events = vec![Event::Created];
        events.extend(vec![Event::ScopeChanged; edits]);
        events.resize(ENTRIES + 1, Event::Failover);

        let mut history = History::default();
        for event in events {
            history.add(Timestamp::UNIX_EPOCH, None, event, "");
        }
        assert_eq!((history.entries.len(), history.entries[0].event), (ENTRIES, oldest_left), "{edits} edits");
    }
}

#[test]
fn the_entry_of_a_creation_follows_a_start_point_that_the_database_moves() {
    let mut scene = Scene::single();
    scene.apply("orders", json!({})).later(5).row("db", "ORDERS", |row| row.start_scn = scn_after(3));
    let created = &scene.status("orders").history[0];
    assert_eq!((created.event.as_str(), created.scn.clone()), ("Created", Some(scn_after(3).to_string())));
}

#[test]
fn gaps_that_have_ended_merge_before_one_that_goes_on() {
    let mut scene = Scene::single();
    scene.apply("orders", json!({"scope": {"tables": ["SALES.ORDERS", "SALES.ITEMS"]}}));
    scene.nologging(&["SALES.ITEMS"]);
    for _ in 0..OPEN_GAPS {
        scene.nologging(&["SALES.ITEMS", "SALES.ORDERS"]).nologging(&["SALES.ITEMS"]);
    }
    let gaps = &scene.status("orders").gaps;
    assert_eq!(gaps.len(), OPEN_GAPS);
    assert_eq!((gaps[0].id, gaps[0].tables.join(" "), &gaps[0].to_scn), (1, "SALES.ITEMS".into(), &None));
    assert_eq!((gaps[1].id, gaps[1].tables.join(" ")), (3, "SALES.ORDERS".into()));
}
