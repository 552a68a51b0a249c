//! Which services `export` leaves out when there is no ledger to ask.

use super::*;
use crate::plan::predict::export;

#[test]
fn a_service_that_a_resource_got_by_a_move_is_known_by_the_name_that_it_began_with() {
    let mut scene = Scene::single();
    scene.unmanaged("db-1", "CDC_ORDERS").unmanaged("db-1", "THEIRS");
    scene.apply("sales", json!({"serverName": null, "movedFrom": {"name": "orders"}}));
    scene.world.ledger = Ok(None);
    let services = export::undeclared(&scene.world).unwrap();
    let names: Vec<_> = services.iter().map(|service| service.row.name.0.as_str()).collect();
    assert_eq!(names, ["THEIRS"]);
}
