//! Role changes and outages in each topology, with and without a maintenance.

use std::sync::Arc;

use Role::{Primary, Standby};

use super::*;
use crate::{api::condition, yashan::view::View};

/// A primary and its standby, with `orders` on the first and `reports` on the second.
struct Sites {
    scene: Scene,
    first: &'static [&'static str],
    second: &'static [&'static str],
}

fn share_one_node_id(scene: &mut Scene) {
    let names: Vec<_> = scene.world.views.keys().cloned().collect();
    for name in names {
        scene.view(&name, |view| (view.settings.node_id, view.startup) = ("1-1".into(), name.clone()));
    }
}

/// Standalone nodes and clusters, each with distinct NODE_IDs and with one for all.
fn topologies(role_of_reports: &str) -> Vec<Sites> {
    let mut all = Vec::new();
    for is_shared in [false, true] {
        let nodes = Sites { scene: Scene::standby(), first: &["db-1"], second: &["db-2"] };
        let scene = Scene::new(&[Primary, Primary, Standby, Standby]);
        let clusters = Sites { scene, first: &["db-1", "db-2"], second: &["db-3", "db-4"] };
        for mut sites in [nodes, clusters] {
            if is_shared {
                share_one_node_id(&mut sites.scene);
            }
            sites.scene.apply("orders", pod_on_role("Primary")).apply("reports", pod_on_role(role_of_reports)).given();
            all.push(sites);
        }
    }
    all
}

#[track_caller]
fn assert_runs_at(scene: &mut Scene, name: &str, site: &[&str]) {
    let instance = scene.status(name).instance.clone().unwrap();
    assert!(site.contains(&instance.as_str()), "{name} runs on {instance}");
    assert_runs_on(scene, name, &instance);
}

/// Returns what the old primary's instances showed last.
fn fail_over(scene: &mut Scene, old: &[&str], new: &[&str]) -> Vec<Arc<View>> {
    let views = old.iter().map(|instance| scene.down(instance)).collect();
    promote_site(scene, new);
    scene.view("db", |view| view.reset += 1);
    views
}

/// Some releases may show a service as stopped after a restart or a switchover.
fn show_stopped(scene: &mut Scene, services: &[&str]) {
    for service in services {
        scene.row("db", service, |row| row.status = Status::Stopped);
    }
}

#[test]
fn two_announced_switchovers_stop_each_service_once_and_open_no_gap() {
    for reset_grows in [false, true] {
        for Sites { mut scene, first, second } in topologies("Standby") {
            for (name, old, new) in [("there", first, second), ("back", second, first)] {
                let places = ["orders", "reports"].map(|name| scene.status(name).instance.clone().unwrap());
                scene.slow = Some(StepKind::Switchover);
                scene.maintain(name, json!({"operation": "Switchover", "promote": new[0], "execute": true}));
                let mut stops = calls(&mut scene);
                stops.sort();
                assert_eq!(stops, [format!("STOP ORDERS on {}", places[0]), format!("STOP REPORTS on {}", places[1])]);
                assert_phase(&mut scene, name, "Switching", "Switching");

                promote_site(scene.given().release(), new);
                scene.view("db", |view| view.reset += u64::from(reset_grows)).after(5);
                assert_says(
                    &assert_completed(&mut scene, name),
                    &[&format!("{} is primary", new[0]), "every service is Ready"],
                );
                assert_runs_at(&mut scene, "orders", new);
                assert_runs_at(&mut scene, "reports", old);
                let rest = take_calls(&mut scene);
                assert_eq!((&rest[0], rest.len()), (&format!("SWITCHOVER on {}", new[0]), 3), "{rest:?}");
            }
            assert!(scene.status("orders").gaps.is_empty());
            assert!(condition(&scene.status("orders").conditions, "RedoIntact").is_none());
        }
    }
}

#[test]
fn a_new_service_waits_until_a_person_has_switched_over() {
    for Sites { mut scene, second, .. } in topologies("Standby") {
        scene.maintain("planned", json!({"operation": "Switchover", "promote": second[0]}));
        assert_says(&assert_drained(&mut scene, "planned"), &[&format!("switch over to {} now", second[0])]);
        assert_eq!(stored_status(&mut scene, "ORDERS"), Some(Status::Stopped));

        scene.given().apply("late", json!({}));
        assert_says(&assert_condition(&mut scene, "late", "Ready False Maintenance"), &["planned"]);
        assert_eq!(calls(&mut scene), NO_CALLS);

        promote_site(&mut scene, second);
        assert_completed(scene.after(5), "planned");
        assert_runs_at(&mut scene, "orders", second);
        assert_runs_at(&mut scene, "late", second);
    }
}

#[test]
fn services_follow_two_switchovers_that_nobody_announced() {
    for stops_services in [false, true] {
        for Sites { mut scene, first, second } in topologies("Standby") {
            for (old, new) in [(first, second), (second, first)] {
                scene.view("db", |view| view.changing = true).play().view("db", |view| view.changing = false);
                promote_site(&mut scene, new);
                if stops_services {
                    show_stopped(scene.view("db", |view| view.reset += 1), &["ORDERS", "REPORTS"]);
                }
                assert_runs_at(scene.after(5), "orders", new);
                assert_runs_at(&mut scene, "reports", old);
            }
            assert!(condition(&scene.status("orders").conditions, "RedoIntact").is_none());
        }
    }
}

#[test]
fn an_announced_failover_forces_what_it_can_reach_and_opens_a_gap() {
    for Sites { mut scene, first, second } in topologies("PreferStandby") {
        let standby = second[0];
        for instance in first {
            scene.down(instance);
        }
        scene.view("db", |view| view.link = Link::Broken);
        scene.maintain("rescue", json!({"operation": "Failover", "promote": standby}));
        let advice = format!("fail over to {standby} now");
        let forced = format!("REPORTS was stopped with force on {standby}");
        assert_says(&assert_drained(&mut scene, "rescue"), &[&advice, "ORDERS is still started on db-1", &forced]);
        assert_eq!(calls(&mut scene), [format!("STOP REPORTS on {standby}")]);
        assert!(scene.world.pods.is_empty());

        promote_site(&mut scene, second);
        assert_completed(scene.view("db", |view| view.reset += 1).after(5), "rescue");
        assert_runs_at(&mut scene, "orders", second);
        assert_runs_at(&mut scene, "reports", second);
        assert_condition(&mut scene, "orders", "RedoIntact Unknown FailedOver");
        assert_eq!(json!(scene.status("orders").gaps)[0]["cause"], "FailedOver");
    }
}

#[test]
fn services_follow_a_failover_at_once_and_the_old_primary_returns_as_a_standby() {
    for Sites { mut scene, first, second } in topologies("Standby") {
        scene.apply("orders", json!({"placement": {"failoverDelay": "1h"}})).given();
        fail_over(&mut scene, first, second);
        assert_runs_at(scene.after(5), "orders", second);
        let waiting = assert_condition(&mut scene, "reports", "Ready False NoEligibleInstance");
        assert_says(&waiting, &[&format!("{} is primary", second[0])]);
        assert_eq!(stored_status(&mut scene, "REPORTS"), Some(Status::Stopped));

        let replayed = scene.world.views[second[0]].clone().unwrap();
        scene.up("db-1", replayed).view("db-1", |view| {
            (view.role, view.link) = (Standby, Link::Connected(seconds(0)));
            (view.settings.node_id, view.startup) = ("1-1".into(), "again".into());
        });
        assert_runs_on(scene.after(5), "reports", "db-1");
    }
}

#[test]
fn nothing_is_changed_while_an_old_primary_is_back_even_if_it_is_alone_in_sight() {
    for Sites { mut scene, first, second } in topologies("PreferStandby") {
        let stale = fail_over(&mut scene, first, second).remove(0);
        scene.after(5).given().up("db-1", stale);
        assert_says(&assert_stalled(&mut scene, "orders", "TwoPrimaries"), &["shut down db-1"]);
        assert_stalled(scene.apply("orders", json!({"parameters": {"parallelism": 2}})), "orders", "TwoPrimaries");

        let newer: Vec<_> = second.iter().map(|instance| (instance, scene.down(instance))).collect();
        assert_says(&assert_condition(&mut scene, "orders", "Ready False NoPrimary"), &["a failover has replaced it"]);
        assert_eq!((calls(&mut scene).len(), scene.world.pods.len()), (0, 2));

        scene.down("db-1");
        for (instance, view) in newer {
            scene.up(instance, view);
        }
        assert_runs_at(scene.after(5), "orders", second);
    }
}

#[test]
fn on_a_standby_that_is_cut_off_a_service_moves_if_it_may_and_else_keeps_its_pod() {
    for Sites { mut scene, first, second } in topologies("PreferStandby") {
        let place = scene.apply("strict", pod_on_role("Standby")).status("strict").instance.clone().unwrap();
        let link = |scene: &mut Scene, link: Link| {
            for instance in second {
                scene.view(instance, |view| view.link = link.clone());
            }
        };
        link(scene.given(), Link::Broken);
        assert_says(&assert_condition(scene.after(30), "strict", "Ready False StandbyDisconnected"), &["cannot move"]);

        link(&mut scene, Link::Connected(seconds(0)));
        assert_runs_on(scene.after(60), "strict", &place);
        assert_runs_at(&mut scene, "reports", first);
        assert!(!scene.text.contains("delete Pod strict-capture"), "{}", scene.text);
    }
}

#[test]
fn a_service_outlives_a_restart_of_its_instance() {
    for stops_services in [false, true] {
        for roles in [&[Primary][..], &[Primary, Primary], &[Primary, Standby]] {
            let mut scene = Scene::new(roles);
            scene.apply("orders", with_pod(json!({"placement": {"failoverDelay": "1h"}}))).given();
            let view = scene.down("db-1");
            assert!(!scene.after(5).status("orders").says("Ready"));
            scene.up("db-1", view).view("db-1", |view| view.startup = "second".into());
            if stops_services {
                show_stopped(&mut scene, &["ORDERS"]);
            }
            assert_runs_on(scene.after(5), "orders", "db-1");
            assert_eq!(calls(&mut scene).last().unwrap(), "START ORDERS on db-1");
            assert!(scene.status("orders").gaps.is_empty());
        }
    }
}

#[test]
fn a_service_leaves_a_dead_cluster_instance_but_not_an_unreachable_one_and_does_not_return() {
    let mut scene = Scene::new(&[Primary, Primary]);
    scene.apply("orders", pod_on_role("Primary")).given().down("db-1");
    let waiting = assert_condition(scene.after(60), "orders", "Ready False InstanceUnreachable");
    assert_says(&waiting, &["other instances of its cluster list it as open"]);
    assert!(!scene.text.contains("delete Pod"), "{}", scene.text);

    assert_runs_on(scene.view("db-2", |view| view.open_peers = Ok(vec![2])).after(60), "orders", "db-2");
    let current = scene.world.views["db-2"].clone().unwrap();
    scene.up("db-1", current).view("db-1", |view| {
        (view.number, view.settings.node_id, view.startup) = (1, "1-1".into(), "second".into());
    });
    assert_runs_on(scene.view("db", |view| view.open_peers = Ok(vec![1, 2])).after(60), "orders", "db-2");
    assert_eq!(calls(&mut scene), ["STOP ORDERS on db-2", "START ORDERS on db-2"]);
}

#[test]
fn lost_redo_is_a_gap_that_only_an_acknowledgement_closes() {
    let mut scene = Scene::standby();
    scene.apply("orders", pod_on_role("Primary")).play().view("db-2", |view| view.link = Link::Broken).given();
    fail_over(&mut scene, &["db-1"], &["db-2"]);
    let lost = assert_condition(&mut scene, "orders", "RedoIntact False RedoLost");
    assert_says(&lost, &["The client may have changes", "kubectl ystream ack orders"]);
    assert_says(&scene.text, &["warning on orders: RedoLost"]);
    assert_runs_on(scene.after(5), "orders", "db-2");

    scene.annotate("orders", RETRY, "1").after(60);
    assert_eq!(json!(scene.status("orders").gaps)[0]["cause"], "RedoLost");
    let status = scene.annotate("orders", ACKNOWLEDGE, "1").status("orders");
    assert!(status.gaps.is_empty() && condition(&status.conditions, "RedoIntact").is_none());
}
