//! Which user may attach to a service.

use super::*;
use crate::{plan::children::SecretFacts, yashan::names::Ident};

fn set_secret(scene: &mut Scene, values: [&str; 2]) {
    scene.play().world.secrets.insert(login("cdc"), Ok(SecretFacts::new(["1", "lease"], values)));
}

#[test]
fn an_adopted_service_keeps_its_incarnation_until_the_spec_allows_any_user() {
    for still_adopts in [true, false] {
        let mut scene = Scene::single();
        scene.unmanaged("db-1", "ORDERS").apply("orders", json!({"adopt": true})).given();
        scene.apply("orders", json!({"adopt": still_adopts, "incarnation": 2}));
        let ready = ready_condition(&mut scene, "orders");
        assert!(ready.message.contains("ORDERS may be restricted to one user"), "{ready:?}");
        assert_eq!(scene.status("orders").incarnation, Some(1));

        scene.apply("orders", json!({"connectUser": "*"}));
        assert_eq!(scene.status("orders").incarnation, Some(2));
    }
}

#[test]
fn another_user_in_the_secret_gets_a_service_with_the_next_incarnation() {
    let mut scene = Scene::single();
    let other = Ident::stored("OTHER");
    scene.dictionary.users.as_mut().unwrap().insert(other.clone(), "OPEN".into());
    scene
        .dictionary
        .grants
        .as_mut()
        .unwrap()
        .extend(["DBA", "YSTREAM_CAPTURE"].map(|role| (other.clone(), Ident::stored(role))));
    scene.after(60).apply("orders", with_pod(json!({}))).given();

    scene.world.secrets.insert(login("cdc"), Ok(SecretFacts::new(["2", "lease"], ["OTHER", "password"])));
    assert!(scene.play().text.contains("ORDERS allows only CDC to attach"), "{}", scene.text);

    scene.apply("orders", json!({"incarnation": 2})).after(1);
    assert_eq!(scene.reason("orders", "Ready"), "Running");
    assert_eq!(scene.status("orders").connect_user.as_deref(), Some("OTHER"));
}

#[test]
fn a_service_with_a_pod_admits_only_its_user_and_a_change_of_that_user_keeps_the_old_pod() {
    let mut scene = Scene::single();
    scene.dictionary.users.as_mut().unwrap().insert(Ident::stored("OTHER"), "OPEN".into());
    assert_eq!(
        scene.after(1).apply("orders", with_pod(json!({}))).status("orders").connect_user.as_deref(),
        Some("CDC")
    );
    set_secret(scene.given(), ["other", "password"]);
    set_secret(scene.then("back, in other letters"), ["cdc\n", "password"]);
    golden!(scene);
}

#[test]
fn a_name_from_a_secret_is_neither_shown_nor_sent_until_the_database_has_such_a_user() {
    for spec in [json!({}), json!({"preflight": "Warn"}), json!({"connectUser": "cdc"}), json!({"connectUser": "*"})] {
        let mut scene = Scene::single();
        set_secret(&mut scene, ["hunter2", "CDC"]);
        assert_eq!(scene.apply("orders", with_pod(spec)).reason("orders", "Ready"), "PreflightFailed");
        let all = format!("{}{}", scene.ledger().print().unwrap(), scene.text);
        assert!(!all.to_lowercase().contains("hunter2"), "{all}");
    }
}

#[test]
fn an_adopted_service_is_not_created_again_for_any_user_unless_the_spec_says_so() {
    let mut scene = Scene::single();
    scene.unmanaged("db-1", "ORDERS").apply("orders", json!({"adopt": true})).given();
    scene.apply("orders", json!({"incarnation": 2})).then("with a user");
    golden!(scene.apply("orders", json!({"connectUser": "cdc"})));
}

#[test]
fn a_service_of_an_earlier_release_that_the_operator_created_for_any_user_is_created_again_so() {
    let mut scene = Scene::single();
    scene.apply("orders", json!({})).given().ledger().claims.values_mut().for_each(|claim| claim.admits = None);
    assert_eq!(scene.apply("orders", json!({"incarnation": 2})).reason("orders", "Ready"), "Running");
    assert!(scene.text.contains("CREATE('ORDERS', NULL"), "{}", scene.text);
}
