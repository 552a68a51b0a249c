//! The names that are derived from a resource's own, where they reach their limits.

use crate::{api::Key, plan::names::Names};

#[test]
fn a_default_server_name_is_shortened_only_above_64_bytes() {
    let server_name = |letters| Names::default_server(&Key::new("cdc", "a".repeat(letters))).0;
    assert_eq!(server_name(60), format!("CDC_{}", "A".repeat(60)));
    assert_eq!(server_name(61).len(), 64);
    assert_ne!(server_name(61), server_name(60));
}

#[test]
fn the_name_of_a_dns_service_starts_with_a_letter_and_has_no_dot() {
    for (resource, beginning) in [("orders.v2", "orders-v2-"), ("2nd", "s-2nd-"), ("2.orders", "s-2-orders-")] {
        let service = Names::of(&Key::new("cdc", resource)).service.name;
        assert!(service.starts_with(beginning) && service.ends_with("-ystream"), "{service}");
    }
}

#[test]
fn resources_that_differ_only_in_a_dot_get_different_dns_services() {
    let service = |resource| Names::of(&Key::new("cdc", resource)).service;
    assert_ne!(service("orders.v2"), service("orders-v2"));
}
