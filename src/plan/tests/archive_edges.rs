//! Which archive is the first that a service needs, and when exactly the room for archives counts as short.

use super::*;
use crate::{
    api::{Size, condition},
    plan::{
        facts::archives::{lacks_archives, seconds_left},
        observe::observe,
    },
};

const GI: u64 = 1 << 30;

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
fn a_disk_that_lasts_for_ten_years_has_no_forecast() {
    let hours = 10 * 365 * 24;
    assert_eq!(seconds_left(Size(hours - 1), 0, 1), Some((hours as i64 - 1) * 3600));
    assert_eq!(seconds_left(Size(hours), 0, 1), None);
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
