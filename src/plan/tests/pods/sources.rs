//! The Secrets and ConfigMaps of a pod are read beside the passes, and only where they are needed.

use super::*;

fn is_served(scene: &mut Scene, name: &str) -> bool {
    scene.play().plan().memory.served.contains(&key(name))
}

#[test]
fn a_service_is_created_only_once_its_pod_s_secrets_are_read() {
    let mut scene = Scene::single();
    scene.apply("orders", with_pod(json!({}))).world.unread.insert(key("orders"));
    assert!(is_served(&mut scene, "orders"));
    assert_says(&ready_message(scene.after(10), "orders"), &["reading the capture pod's Secrets"]);
    assert_eq!(stored_status(&mut scene, "ORDERS"), None);
    scene.world.unread.clear();
    assert_eq!(scene.reason("orders", "Ready"), "Running");
}

#[test]
fn nothing_is_read_for_a_resource_that_is_refused() {
    let mut scene = Scene::single();
    scene.apply("early", with_pod(json!({}))).world.unread.extend(["early", "late"].map(key));
    assert!(is_served(&mut scene, "early"));
    for number in 0..32 {
        scene.unmanaged("db-1", &format!("THEIRS_{number}"));
    }
    scene.apply("late", with_pod(json!({})));
    assert_eq!([is_served(&mut scene, "early"), is_served(&mut scene, "late")], [false, false]);
}

#[test]
fn a_stream_stays_ready_for_ten_seconds_while_a_new_leader_reads_them() {
    let mut scene = streaming();
    scene.after(60).restart().world.unread.insert(key("orders"));
    assert_eq!(scene.after(9).reason("orders", "Ready"), "Running");
    assert_eq!(scene.after(1).reason("orders", "Ready"), "Checking");
    assert_eq!(calls(&mut scene), [""; 0]);
}
