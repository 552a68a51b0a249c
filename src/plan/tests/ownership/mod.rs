//! Whose a service is, how it changes hands, and what teams may do.

mod adopting;
mod conflicts;
mod isolation;
mod moving;
mod rights;
mod tenant_limits;

use super::*;

/// Every namespace is allowed, and `a` has these limits.
fn with_tenant(limits: Value) -> Scene {
    let mut scene = Scene::standby();
    scene.world.secrets.insert(login("a/cdc"), scene.world.secrets[&login("cdc")].clone());
    scene.configure(json!({"allowedNamespaces": ["*"]}));
    set_tenant_limits(&mut scene, limits).given();
    scene
}

/// Sets them for namespace `a`.
fn set_tenant_limits(scene: &mut Scene, mut limits: Value) -> &mut Scene {
    limits["namespaces"] = json!(["a"]);
    scene.configure(json!({"tenants": [limits]}))
}

/// The arguments and the instance of each START since the last `given()`.
fn start_calls(scene: &mut Scene) -> Vec<&str> {
    scene.play().text.lines().filter_map(|line| line.trim().strip_prefix("DBMS_YSTREAM_ADM.START")).collect()
}
