//! How fast held archives grow, when figures are written, and which clients count as use.

use super::*;
use crate::{api::Archives, plan::children::Health, yashan::view::View};

const GI: i64 = 1 << 30;

/// At `minutes` after the start, with 1Gi archived every six minutes, and a hold from `restart` minutes on.
fn pass(scene: &mut Scene, minutes: i64, restart: i64) -> Archives {
    let file = |n: i64| Archive::file(n as u64, scn_after(n * 360 - 1), GI as u64);
    scene.world.clock.now.0 = seconds(minutes * 60 + 5);
    scene.view("db", |view| {
        (view.scn, view.archives) = (scn_after(minutes * 60), Ok((1..=minutes / 6).map(file).collect()))
    });
    scene.row("db", "ORDERS", |row| row.restart_scn = Some(scn_after(restart * 60)));
    scene.annotate("prod", REFRESH, &minutes.to_string()).play();
    scene.world.database.as_ref().unwrap().status.archives.clone().unwrap()
}

fn sized(capacity: &str) -> Scene {
    let mut scene = Scene::single();
    scene.configure(json!({"archiveCapacity": capacity})).apply("orders", json!({})).given();
    scene
}

#[test]
fn a_hold_that_stands_still_grows_as_fast_as_redo_is_written_also_for_a_new_leader() {
    let mut scene = sized("220Gi");
    let archives = pass(scene.restart(), 120, 0);
    assert_eq!((archives.held_bytes, archives.bytes_per_hour), (20 * GI, 10 * GI));
    assert_eq!(archives.full_at.unwrap().0.duration_since(scene.world.clock.wall()), SignedDuration::from_hours(20));
    assert_eq!(scene.plan().figures.full_seconds, Some(20 * 3600));
}

#[test]
fn a_hold_that_moves_grows_only_by_what_it_falls_behind() {
    for (pace, per_hour) in [(3, 5 * GI), (6, 0), (9, 0)] {
        let mut scene = sized("1Ti");
        scene.row("db", "ORDERS", |row| row.status = Status::Running);
        let last = (1..=4).map(|step| pass(&mut scene, 240 + 6 * step, pace * step)).last().unwrap();
        assert!(last.bytes_per_hour.abs_diff(per_hour) < 1 << 27, "{last:?}");
        assert_eq!(last.full_at.is_some(), per_hour > 0);
    }
}

#[test]
fn the_room_runs_out_hours_ahead_and_is_back_after_a_drop() {
    let mut scene = sized("150Gi");
    for minutes in [120, 240, 900] {
        pass(scene.then(&format!("{minutes} minutes")), minutes, 0);
    }
    golden!(scene.then("deleted").delete("orders"));
}

#[test]
fn a_figure_is_written_early_only_when_it_has_moved_a_lot() {
    let mut scene = Scene::single();
    scene.unmanaged("db-1", "KEPT").view("db", |view| view.archives = Ok(archives(0..120))).given();
    for (files, written) in [(130, 120), (920, 920), (921, 920), (5, 5)] {
        scene.after(10).view("db", |view| view.archives = Ok(archives(0..files))).given();
        let status = &scene.world.database.as_ref().unwrap().status;
        let age = scene.world.clock.wall().duration_since(status.figures_at.as_ref().unwrap().0);
        assert_eq!(
            (status.archives.as_ref().unwrap().held_bytes, age.is_zero()),
            (written * GI, written == files as i64)
        );
    }
}

#[test]
fn a_refresh_of_the_database_gives_fresh_figures_and_findings_and_no_other_try() {
    let mut scene = Scene::single();
    scene.apply("orders", json!({})).given().fail(call(Procedure::Create), yas(2736, "check failed"));
    scene.apply("failing", json!({})).after(1).given().dictionary.encrypted = Ok(tables(&["SALES.ORDERS"]).tables);
    golden!(scene.view("db", |view| view.scn = scn_after(1)).annotate("prod", REFRESH, "now"));
}

fn expiring() -> Scene {
    let mut scene = Scene::single();
    scene.apply("orders", with_pod(json!({"retention": {"idleTimeout": "20m", "action": "Drop"}}))).given();
    scene
}

fn phase(scene: &mut Scene) -> String {
    scene.after(5).given().world.resources[0].status.phase.clone().unwrap()
}

#[test]
fn a_client_that_crashes_in_a_loop_is_idle() {
    for restarted in [true, false] {
        let mut scene = expiring();
        for round in 0..20 {
            if scene.world.pods.is_empty() {
                break;
            }
            let down = match restarted {
                true => Health::BackingOff("container client is in CrashLoopBackOff".into()),
                false => Health::Ended { why: "Failed".into(), evicted: false },
            };
            scene.row("db", "ORDERS", |row| row.status = Status::Running).after(30);
            scene
                .row("db", "ORDERS", |row| row.status = Status::Started)
                .pod("orders-capture", |pod| pod.health = down);
            if !scene.after(120).given().world.pods.is_empty() {
                let restarts = if restarted { round + 1 } else { 0 };
                scene.pod("orders-capture", |pod| (pod.health, pod.exits.count) = (Health::Ready, restarts));
            }
        }
        assert_eq!(phase(&mut scene), "Expired", "restarted: {restarted}");
    }
}

#[test]
fn a_client_that_is_back_just_in_time_is_never_cut_off() {
    let mut scene = expiring();
    scene.pod("orders-capture", |pod| pod.health = Health::Stuck("it crashes".into())).after(600).after(599);
    scene.given().pod("orders-capture", |pod| (pod.health, pod.exits.count) = (Health::Ready, 9));
    assert_eq!(phase(scene.after(300).after(300).after(3600)), "Running");
    assert_eq!(scene.world.resources[0].status.idle_since, None);
}

#[test]
fn under_retain_the_advice_is_not_just_to_delete() {
    let mut scene = Scene::single();
    scene.apply("orders", json!({"deletionPolicy": "Retain", "retention": {"idleTimeout": "1h"}})).given();
    golden!(scene.apply("orders", json!({"state": "Stopped"})).given().after(3600).then("deleted").delete("orders"));
}

#[test]
fn a_stopped_service_says_so_once_no_instance_has_its_archives() {
    let mut scene = Scene::standby();
    scene.apply("orders", json!({})).given().apply("orders", json!({"state": "Stopped"}));
    let deleted = |view: &mut View| {
        view.archives = Ok(archives(1..3).iter().map(|it| Archive { deleted: true, ..*it }).collect())
    };
    scene.view("db", |view| view.archives = Ok(archives(1..3))).given().view("db-2", deleted);
    golden!(scene.then("on the primary too").view("db-1", deleted));
}

#[test]
fn archives_that_are_read_as_sums_show_what_an_instance_lacks() {
    // The service needs the files from 11 on.
    let sum = |(first, last, files): (u64, u64, u64)| Archive {
        sequences: (first, last),
        files,
        first_scn: scn_after(first as i64),
        ..Archive::file(last, scn_after(last as i64), 1)
    };
    for (own, theirs, lacks) in [
        (&[(11, 50, 40)][..], &[(11, 50, 40)][..], false),
        (&[(11, 20, 10), (21, 45, 25)], &[(11, 50, 40)], false),
        (&[(12, 50, 39)], &[(11, 50, 40)], true),
        (&[(11, 50, 39)], &[(11, 50, 40)], true),
        (&[(11, 20, 10), (22, 50, 29)], &[(11, 30, 20), (31, 50, 20)], true),
        (&[(11, 50, 39)], &[(11, 50, 39)], false),
        // The other instance has yet to hear how far the client has come.
        (&[(11, 50, 40)], &[(5, 50, 46)], false),
    ] {
        let mut scene = Scene::standby();
        scene.unmanaged("db-1", "ORDERS").row("db", "ORDERS", |row| row.restart_scn = Some(scn_after(10)));
        for (instance, sums) in [("db-2", own), ("db-1", theirs)] {
            scene.view(instance, |view| view.archives = Ok(sums.iter().copied().map(sum).collect()));
        }
        let facts = crate::plan::observe::observe(&scene.world, Default::default(), Default::default()).facts;
        let (standby, row) = (facts.topology.instance("db-2").unwrap(), facts.rows().next().unwrap());
        assert_eq!(crate::plan::facts::archives::lacks_archives(&facts, standby, row), lacks, "{own:?} {theirs:?}");
    }
}
