//! A pass costs no more than in proportion to its resources.

use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};
use serde_json::Value;

use super::*;
use crate::plan::resource::Resource;

/// The processor time of this thread, which other work on the machine does not add to.
fn processor_time() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap()
}

/// The least of a few passes over that many resources, beside one service. `spec` is given a resource's number.
fn cost(count: usize, spec: fn(usize) -> Value) -> Duration {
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
    let one_pass = |_| {
        let before = processor_time();
        scene.plan();
        processor_time() - before
    };
    (0..3).map(one_pass).min().unwrap()
}

/// Eight times the resources cost about eight times as much. Comparing each with each would cost 64 times as much.
fn assert_linear(spec: fn(usize) -> Value) {
    let (few, many) = (cost(125, spec), cost(1000, spec));
    assert!(many < few * 16, "{few:?} for 125 resources, and {many:?} for 1,000");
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
