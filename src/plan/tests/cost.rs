//! A pass costs no more than in proportion to its resources.

use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};

use super::*;
use crate::plan::resource::Resource;

/// The processor time of this thread, which other work on the machine does not add to.
fn processor_time() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap()
}

/// That many resources, beside one service. `spec` is given a resource's number.
fn scene_with(count: usize, spec: fn(usize) -> Value) -> Scene {
    let mut scene = Scene::single();
    scene.configure(json!({"allowedNamespaces": ["*"], "allowAdoption": true})).apply("orders", json!({})).given();
    for number in 0..count {
        let mut spec = spec(number);
        spec["databaseRef"] = json!({"name": "prod", "namespace": "cdc"});
        spec["scope"] = json!({"tables": [format!("SCHEMA{number}.MISSING")]});
        let object = scene.object(Kind::Service, &format!("team/resource-{number}"), spec);
        scene.world.resources.push(Resource::new(object).into());
    }
    scene.given();
    // Then the dictionary is due again.
    scene.world.clock.now.0 += seconds(3600);
    let now = scene.world.clock.now;
    scene.view("db", |view| view.at = now);
    scene
}

fn cost(scene: &Scene, passes: usize) -> Duration {
    let before = processor_time();
    for _ in 0..passes {
        scene.plan();
    }
    processor_time() - before
}

/// One pass over 1,600 resources is as much work as 16 passes over 100. Comparing each resource with each would make it
/// 16 times as much. Caches make any one measurement unsure, so the best of several counts.
fn assert_linear(spec: fn(usize) -> Value) {
    let (few, many) = (scene_with(100, spec), scene_with(1600, spec));
    let mut ratios = Vec::new();
    for _ in 0..10 {
        let ratio = cost(&many, 1).div_duration_f64(cost(&few, 16));
        if ratio < 2.5 {
            return;
        }
        ratios.push(ratio);
    }
    panic!("a resource costs this many times as much among 1,600 as among 100: {ratios:.1?}");
}

#[test]
fn resources_that_are_moved_from_nothing() {
    assert_linear(|number| json!({"movedFrom": {"name": format!("gone-{number}")}}));
}

#[test]
fn resources_that_are_moved_from_each_other() {
    assert_linear(|number| json!({"movedFrom": {"name": format!("resource-{}", number + 1)}}));
}

#[test]
fn resources_that_are_all_moved_from_one() {
    assert_linear(|_| json!({"movedFrom": {"name": "orders", "namespace": "cdc"}}));
}

#[test]
fn resources_that_all_name_one_service() {
    assert_linear(|_| json!({"serverName": "ORDERS", "adopt": true}));
}

#[test]
fn resources_that_all_want_one_new_name() {
    assert_linear(|_| json!({"serverName": "NEW"}));
}

#[test]
fn resources_that_adopt_nothing() {
    assert_linear(|number| json!({"serverName": format!("NONE{number}"), "adopt": true}));
}

#[test]
fn resources_that_preflight_holds_back() {
    assert_linear(|_| json!({}));
}
