//! Which finished maintenances are deleted.

use super::*;
use crate::api::Origin;

fn by_plugin<'a>(scene: &'a mut Scene, name: &str, spec: Value) -> &'a mut Scene {
    scene.after(60).maintain(name, spec).meta(name, |meta| meta.origin = Origin::Plugin)
}

fn drop_of_nothing() -> Value {
    json!({"operation": "Drop", "services": ["ABSENT"]})
}

fn names(scene: &mut Scene) -> String {
    let names: Vec<_> = scene.play().world.maintenances.iter().map(|it| it.meta.key().name.as_str()).collect();
    names.join(" ")
}

#[test]
fn the_last_five_of_the_plugin_stay_with_each_that_is_open_or_may_be_in_git() {
    let scene = &mut Scene::standby();
    scene.maintain("git", switchover("db-2", true));
    for (name, promote) in [("f", 1), ("e", 2), ("d", 1), ("c", 2), ("b", 1), ("a", 2)] {
        by_plugin(scene, name, switchover(&format!("db-{promote}"), true));
    }
    assert_eq!(names(scene), "git e d c b a");

    for name in ["1", "2", "3", "4", "5", "6"] {
        by_plugin(scene, name, drop_of_nothing());
    }
    by_plugin(scene, "open", switchover("db-1", false));
    assert_eq!(names(scene), "git e d c b a 2 3 4 5 6 open");
}

#[test]
fn a_suspended_database_keeps_its_maintenances() {
    let scene = &mut Scene::single();
    let all = ["1", "2", "3", "4", "5", "6"];
    for name in all {
        scene.after(60).maintain(name, drop_of_nothing());
    }
    scene.play().configure(json!({"suspend": true}));
    for name in all {
        scene.meta(name, |meta| meta.origin = Origin::Plugin);
    }
    assert_eq!(names(scene), "1 2 3 4 5 6");
    assert_eq!(names(scene.configure(json!({"suspend": false}))), "2 3 4 5 6");
}

#[test]
fn an_object_is_the_plugins_only_while_no_other_tool_has_written_to_it() {
    for (managers, origin) in [
        (&["kubectl-ystream"][..], Origin::Plugin),
        (&["ystream-operator", "kubectl-ystream", "ystream-operator"], Origin::Plugin),
        (&["kubectl-ystream", "argocd-controller"], Origin::Unknown),
        (&["kubectl-create", "ystream-operator"], Origin::Unknown),
        (&["ystream-operator"], Origin::Unknown),
        (&[], Origin::Unknown),
    ] {
        let entries: Vec<_> = managers.iter().map(|manager| json!({"manager": manager})).collect();
        assert_eq!(Origin::of(&json!({"metadata": {"managedFields": entries}})), origin, "{managers:?}");
    }
}
