//! Which archives a service holds, how fast they grow, when their room is short, and which clients count as use.

use super::*;
use crate::{
    api::{Archives, Size, condition},
    plan::{
        children::Health,
        facts::archives::{lacks_archives, seconds_left},
        observe::observe,
        state::Capacity,
    },
    yashan::view::View,
};

/// At `minutes` after the start, with 1Gi archived every six minutes, and a hold from `restart` minutes on.
fn pass(scene: &mut Scene, minutes: i64, restart: i64) -> Archives {
    let file = |n: i64| Archive::file(n as u64, scn_after(n * 360 - 1), GI);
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
    assert_eq!((archives.held_bytes, archives.bytes_per_hour), (20 * GI as i64, 10 * GI as i64));
    assert_eq!(archives.full_at.unwrap().0.duration_since(scene.world.clock.wall()), SignedDuration::from_hours(20));
    assert_eq!(scene.plan().figures.full_seconds, Some(20 * 3600));
}

#[test]
fn a_hold_that_moves_grows_only_by_what_it_falls_behind() {
    for (pace, per_hour) in [(3, 5 * GI as i64), (6, 0), (9, 0)] {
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
            (written * GI as i64, written == files as i64)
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

fn phase_of_orders(scene: &mut Scene) -> String {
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
        assert_eq!(phase_of_orders(&mut scene), "Expired", "restarted: {restarted}");
    }
}

#[test]
fn a_client_that_is_back_just_in_time_is_never_cut_off() {
    let mut scene = expiring();
    scene.pod("orders-capture", |pod| pod.health = Health::Stuck("it crashes".into())).after(600).after(599);
    scene.given().pod("orders-capture", |pod| (pod.health, pod.exits.count) = (Health::Ready, 9));
    assert_eq!(phase_of_orders(scene.after(300).after(300).after(3600)), "Running");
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

#[test]
fn a_deleted_file_that_ends_at_the_restart_point_is_no_loss() {
    for (ends_at, complete) in [(10, "NoGaps"), (11, "GapsOpen")] {
        let mut scene = Scene::single();
        scene.apply("orders", json!({})).given().row("db", "ORDERS", |row| row.restart_scn = Some(scn_after(10)));
        let file = Archive { deleted: true, ..Archive::file(1, scn_after(ends_at), GI) };
        scene.view("db", |view| view.archives = Ok([file].into()));
        assert_eq!(scene.reason("orders", "Complete"), complete);
    }
}

/// The sum of the files from `first` to `last`, of which `holes` are missing. Each ends a second after the one before.
fn files(first: u64, last: u64, holes: u64) -> Archive {
    Archive {
        sequences: (first, last),
        files: last - first + 1 - holes,
        first_scn: scn_after(first as i64),
        ..Archive::file(last, scn_after(last as i64), GI)
    }
}

/// For a service that restarts where file 10 ends.
fn standby_lacks_files(on_standby: Archive, on_primary: Archive) -> bool {
    let mut scene = Scene::standby();
    scene.unmanaged("db-1", "ORDERS").row("db", "ORDERS", |row| row.restart_scn = Some(scn_after(10)));
    scene.view("db-1", |view| view.archives = Ok([on_primary].into()));
    scene.view("db-2", |view| view.archives = Ok([on_standby].into()));
    let facts = observe(&scene.world, Default::default(), Default::default()).facts;
    lacks_archives(&facts, facts.topology.instance("db-2").unwrap(), facts.rows().next().unwrap())
}

#[test]
fn a_standby_may_do_without_the_file_that_ends_at_the_restart_point() {
    assert!(!standby_lacks_files(files(11, 50, 0), files(10, 50, 0)));
    assert!(standby_lacks_files(files(12, 50, 0), files(11, 50, 0)));
}

#[test]
fn a_hole_counts_against_a_standby_only_if_it_must_be_among_the_needed_files() {
    let needed = files(11, 50, 0);
    assert!(standby_lacks_files(files(11, 50, 1), needed));
    assert!(!standby_lacks_files(files(5, 50, 1), needed));
    assert!(!standby_lacks_files(files(11, 60, 1), needed));
}

#[test]
fn files_from_after_a_failover_do_not_stand_in_for_older_ones_with_the_same_numbers() {
    let before = files(11, 50, 0);
    let after = Archive { resetlogs: 1, first_scn: scn_after(100), last_scn: scn_after(200), ..before };
    assert!(standby_lacks_files(after, before));
    // The standby has yet to archive the new ones.
    assert!(!standby_lacks_files(before, after));
}

#[test]
fn a_disk_that_lasts_for_ten_years_has_no_forecast() {
    let hours = 10 * 365 * 24;
    assert_eq!(seconds_left(Capacity::Given(Size(hours - 1)), 0, 1), Some((hours as i64 - 1) * 3600));
    assert_eq!(seconds_left(Capacity::Given(Size(hours)), 0, 1), None);
}

#[test]
fn the_room_is_short_below_twelve_hours_and_enough_again_from_twenty_four() {
    // The service holds 20Gi after two hours, so each 10Gi of room last for an hour.
    let mut scene = Scene::single();
    scene.apply("orders", json!({})).after(7200).restart();
    let file = |number: i64| Archive::file(number as u64, scn_after(number * 360 - 1), GI);
    scene.view("db", |view| (view.scn, view.archives) = (scn_after(7200), Ok((1..=20).map(file).collect())));

    for (capacity, reason) in
        [("140Gi", "RoomLeft"), ("139Gi", "ArchivesFilling"), ("259Gi", "ArchivesFilling"), ("260Gi", "RoomLeft")]
    {
        scene.configure(json!({"archiveCapacity": capacity})).play();
        let conditions = &scene.world.database.as_ref().unwrap().status.conditions;
        assert_eq!(condition(conditions, "ArchiveRoom").unwrap().reason, reason, "{capacity}");
    }
}

#[test]
fn a_database_with_no_room_and_no_service_blames_none() {
    let mut scene = Scene::single();
    scene.configure(json!({"archiveCapacity": "0Gi"})).play();
    let conditions = &scene.world.database.as_ref().unwrap().status.conditions;
    let message = &condition(conditions, "ArchiveRoom").unwrap().message;
    assert!(message.starts_with("held archives have reached archiveCapacity (0B). "), "{message}");
}
