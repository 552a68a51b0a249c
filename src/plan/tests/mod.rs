//! The planner's own tests, in one folder for each subject.
//!
//! A test sets up a `Scene`, and plays it until planning again gives nothing. A golden plan then compares all that
//! happened with a file in `snapshots/`. Other tests assert single facts, with the functions in `outcome.rs`.
//! This file has the values and set-ups that several folders use.

#[macro_use]
mod scene;
mod outcome;

mod connectors;
mod cost;
mod database;
mod gaps;
mod imports;
mod ledger;
mod maintenance;
mod ownership;
mod pods;
mod predict;
mod retention;
mod scope;
mod service;
mod status;

use k8s_openapi::jiff::SignedDuration;
use serde_json::{Value, json};

use self::{outcome::*, scene::*};
use super::step::{Fault, StepKind};
use crate::{
    api::{ABANDON, ACCEPT_DATABASE_ID, ACKNOWLEDGE, Kind, REFRESH, RETRY},
    plan::resource::Resource,
    yashan::{
        archives::Archive,
        call::{Call, Parameter, Procedure},
        names::Scn,
        scope::Scope,
        view::{Link, Logging, Role, Sent, Status},
    },
};

const STOP: Call = Call::Stop { force: false };
const DAY: i64 = 86_400;

fn seconds(count: i64) -> SignedDuration {
    SignedDuration::from_secs(count)
}

/// The SCN that many seconds after a new service's start.
fn scn_after(seconds: i64) -> Scn {
    Scn(1000 << 22).earlier(-seconds)
}

fn position_after(seconds: i64) -> String {
    format!("{}-0-1-0-0", scn_after(seconds))
}

fn call(procedure: Procedure) -> StepKind {
    StepKind::Call(procedure)
}

fn tables(names: &[&str]) -> Scope {
    Scope { tables: names.iter().map(|name| name.parse().unwrap()).collect(), ..Scope::default() }
}

/// Files of 1Gi with these sequence numbers, each a little later than a new service's start.
fn archives(sequences: std::ops::Range<u64>) -> std::sync::Arc<[Archive]> {
    let file = |sequence| Archive::file(sequence, Scn((1000 + sequence as i64) << 22), 1 << 30);
    sequences.map(file).collect()
}

/// The Secret of this name, with its usual keys.
fn login(name: &str) -> crate::api::Source {
    crate::api::CredentialsRef::named(&key(name).name).source(&key(name))
}

/// Applies `orders` with this spec, and lets the operator act on it.
fn with_orders(mut scene: Scene, spec: Value) -> Scene {
    scene.apply("orders", spec).given();
    scene
}

/// `orders` runs with its capture pod, on a database with one instance.
fn streaming() -> Scene {
    with_orders(Scene::single(), with_pod(json!({})))
}

/// `orders` runs with its capture pod, on the primary of a database with a standby.
fn streaming_beside_a_standby() -> Scene {
    with_orders(Scene::standby(), with_pod(json!({})))
}

/// The resource `orders` with this spec, before any pass.
fn resource_with(spec: Value) -> Resource {
    (*Scene::single().apply("orders", spec).world.resources[0]).clone()
}

/// A spec for two tables.
fn both_tables() -> Value {
    json!({"scope": {"tables": ["SALES.ORDERS", "SALES.ITEMS"]}})
}

/// Like [`streaming`], with this deletion grace, and with every namespace allowed.
fn streaming_with_grace(grace: &str) -> Scene {
    let mut scene = Scene::single();
    scene.configure(json!({"allowedNamespaces": ["*"], "garbageCollection": {"deletionGrace": grace}}));
    scene.apply("orders", with_pod(json!({}))).given();
    scene
}

/// Lets enough time and passes go by for a collection with a timeout of a minute.
fn past_collection(scene: &mut Scene) -> &mut Scene {
    for _ in 0..10 {
        scene.after(60);
    }
    scene.play()
}

/// The part of a YashanDatabase's spec that collects whatever it may, after a minute.
fn eager_collection() -> Value {
    json!({"garbageCollection": {"orphanGrace": "1m", "unmanaged": {"namePattern": "*", "idleTimeout": "1m"}}})
}

/// A spec with a capture pod, placed on an instance of this role.
fn pod_on_role(role: &str) -> Value {
    with_pod(json!({"placement": {"role": role}}))
}

/// `orders` has just been deleted, and has the default grace before it.
fn deleted_with_grace() -> Scene {
    let mut scene = Scene::with_default_grace();
    scene.apply("orders", json!({})).given().delete("orders");
    scene
}
