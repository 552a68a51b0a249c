//! The capture pod, and the other children.

use super::*;
use crate::plan::{
    children::{Health, Pod, SecretFacts, Stamp, advice},
    resource::Part,
    step::Step,
};

/// The objects that the next plan writes.
fn manifests(scene: &Scene) -> String {
    let steps = scene.plan().jobs.into_iter().flat_map(|job| job.steps);
    let text = steps.map(|step| match step {
        Step::Create(_, manifest) | Step::Replace(_, manifest) => crate::api::json::to_yaml(&manifest).unwrap(),
        other => format!("{other}\n"),
    });
    text.collect::<Vec<_>>().join("---\n")
}

#[test]
fn the_pod_is_tried_before_create_and_made_after_start() {
    golden!(
        Scene::single()
            .apply("orders", with_pod(json!({})))
            .then("the pod is removed from the spec")
            .apply("orders", json!({"capture": null}))
    );
}

#[test]
fn the_children_are_rendered_from_the_template_and_the_instance() {
    let mut scene = streaming();
    let scheduling = json!({"nodeSelector": {"zone": "a"}, "tolerations": [{"key": "db"}]});
    scene.configure(json!({"instances": [{"name": "db-1", "host": "10.0.0.5", "scheduling": scheduling}]}));
    scene.view("db-1", |view| view.database_name = "a $(b)".into()).world.pods.clear();
    scene.world.secrets.insert(login("cdc"), Ok(SecretFacts::new(["1", "lease"], ["CDC", "password\n"])));
    let spec = json!({"containers": [{"name": "client", "env": [{"name": "OWN"}]}], "initContainers": [{}], "tolerations": [{"key": "own"}]});
    let metadata = json!({"labels": {"team": "a", "ystream.dev/instance": "forged"}, "annotations": {"note": "b"}});
    scene.apply(
        "orders",
        json!({"capture": {"containers": ["client"], "template": {"metadata": metadata, "spec": spec}}}),
    );
    in_snapshot_folder!(insta::assert_snapshot!(manifests(&scene)));
}

#[test]
fn the_children_follow_the_address_of_the_instance() {
    let mut scene = streaming();
    for (host, port) in
        [("10.0.0.5", 1688), ("10.0.0.5", 1689), ("fd00::5", 1689), ("127.0.0.1", 1689), ("169.254.0.1", 1689)]
    {
        scene.then(host).configure(json!({"instances": [{"name": "db-1", "host": host, "port": port}]}));
    }
    golden!(scene);
}

#[test]
fn a_template_that_cannot_work_costs_no_pod() {
    let mut scene = streaming();
    let templates = [
        json!({"kind": "Pod"}),
        json!({"kind": null, "spec": {"containers": [{"env": [{"name": "YSTREAM_HOST"}]}]}}),
        json!({"spec": {"containers": [{"env": "x"}]}}),
        json!({"spec": {"containers": [], "volumes": [{"secret": {"secretName": "admin"}}]}}),
        json!({"spec": {"volumes": null, "containers": [{"envFrom": [{"secretRef": {"name": "admin"}}]}]}}),
        json!({"spec": null}),
    ];
    templates.into_iter().for_each(|it| {
        scene.then("another").apply("orders", json!({"capture": {"template": it}}));
    });
    scene
        .then("one that the API server refuses")
        .fail(StepKind::Write(Kind::Pod), Fault::Refused("no such field".into()));
    golden!(scene.apply("orders", json!({"capture": {"template": {"spec": {"containers": []}}}})).after(2));
}

#[test]
fn a_missing_secret_is_named() {
    let mut scene = streaming();
    scene.world.secrets.clear();
    scene.then("it does not exist").world.secrets.insert(login("cdc"), Err("Secret cdc/cdc does not exist".into()));
    golden!(scene);
}

#[test]
fn the_address_is_published_though_the_pod_is_refused_and_the_pod_made_though_the_service_is() {
    let mut scene = streaming();
    (scene.world.pods, scene.world.children) = Default::default();
    scene
        .fail(StepKind::Write(Kind::Pod), Fault::Refused("quota".into()))
        .fail(StepKind::Write(Kind::DnsService), Fault::Refused("policy".into()));
    golden!(scene.after(2));
}

#[test]
fn running_that_stays_after_a_pod_is_cleared_by_a_stop_except_for_new_credentials() {
    let mut scene = streaming();
    scene.row("db-1", "ORDERS", |row| row.status = Status::Running).given().world.pods.clear();
    scene.then("the Secret changes").row("db-1", "ORDERS", |row| row.status = Status::Running);
    scene.world.secrets.insert(login("cdc"), Ok(SecretFacts::new(["1", "lease"], ["CDC", "new"])));
    golden!(scene.after(119).after(1));
}

#[test]
fn a_terminating_pod_holds_up_a_stop_for_its_grace_period_and_the_next_pod_until_it_is_gone() {
    let mut scene = streaming();
    golden!(
        scene
            .pod(POD, |pod| pod.grace = Some(seconds(30)))
            .apply("orders", json!({"parameters": {"parallelism": 2}}))
            .after(30)
            .after(1)
    );
}

#[test]
fn a_pod_that_is_unwell_is_reported_and_one_that_has_ended_is_replaced() {
    let mut scene = streaming();
    let ended = |evicted| Health::Ended { why: "Failed".into(), evicted };
    scene.pod(POD, |pod| pod.health = Health::Starting(Some("no node".into()))).after(1);
    scene.pod(POD, |pod| pod.health = Health::Stuck("it crashes".into())).after(1);
    golden!(
        scene.pod(POD, |pod| pod.health = ended(true)).after(1).pod(POD, |pod| pod.health = ended(false)).after(10)
    );
}

#[test]
fn an_error_of_the_service_that_no_client_can_fix_is_reported() {
    let mut scene = streaming();
    for error in [
        "YAS-02094 session lost",
        "YAS-02122 log is gone",
        "YAS-09999 unheard of",
        "YAS-02752 logging was enabled",
        "YAS-00103 pool exhausted",
    ] {
        scene.then(error).row("db-1", "ORDERS", |row| row.error = error.into());
    }
    scene
        .then("a client attaches")
        .row("db-1", "ORDERS", |row| (row.status, row.capture_scn) = (Status::Running, Some(Scn(1 << 22))));
    golden!(scene);
}

#[test]
fn the_health_of_a_pod_is_read_from_its_status() {
    let waiting = |reason| json!([{"name": "c", "state": {"waiting": {"reason": reason, "message": "why"}}}]);
    let statuses = [
        json!({"phase": "Failed", "reason": "Evicted"}),
        json!({"phase": "Succeeded"}),
        json!({"conditions": [{"type": "Ready", "status": "True"}]}),
        json!({"conditions": [{"type": "Ready", "status": "False"}, {"type": "PodScheduled", "status": "True"}]}),
        json!({"conditions": [{"type": "PodScheduled", "status": "False", "message": "no node"}]}),
        json!({"containerStatuses": waiting("ContainerCreating")}),
        json!({"containerStatuses": waiting("CrashLoopBackOff")}),
        json!({"initContainerStatuses": waiting("ErrImagePull")}),
    ];
    let health = |status| Pod::new(&Default::default(), &json!({"status": status})).health;
    in_snapshot_folder!(insta::assert_debug_snapshot!(statuses.map(health)));
}

#[test]
fn a_pod_whose_metadata_cannot_be_updated_runs_on_with_a_warning() {
    let mut scene = streaming();
    scene.fail(StepKind::Metadata, Fault::Refused("forbidden".into())).pod(POD, |pod| pod.owned = false);
    golden!(scene.after(2));
}

#[test]
fn a_secret_and_the_lease_may_each_be_made_again_but_not_both_at_once() {
    let mut scene = streaming();
    for (what, salts) in [("the Secret", ["2", "lease"]), ("the Lease", ["2", "new"]), ("both", ["3", "newer"])] {
        scene.then(what).world.secrets.insert(login("cdc"), Ok(SecretFacts::new(salts, ["CDC", "password"])));
    }
    golden!(scene);
}

#[test]
fn a_stored_template_with_wrong_metadata_is_reported_and_still_gets_its_pod() {
    let mut scene = streaming();
    scene.apply("orders", json!({"capture": {"template": {"metadata": {"label": {"a": "b"}}}}}));
    scene.then("the pod is evicted").world.pods.clear();
    golden!(scene);
}

#[test]
fn a_restart_waits_while_the_service_could_not_start_again() {
    let mut scene = Scene::standby();
    scene.apply("orders", json!({"placement": {"role": "Standby"}})).given();
    let lag = |lag| {
        move |view: &mut crate::yashan::view::View| view.link = crate::yashan::view::Link::Connected(seconds(lag))
    };
    scene.view("db-2", lag(600)).annotate("orders", crate::api::RESTART, "1");
    golden!(scene.then("the standby has caught up").view("db-2", lag(0)).after(1));
}

#[test]
fn a_password_that_debezium_would_change_gets_a_warning() {
    let warned = |name, password| {
        let mut scene = streaming();
        scene.world.secrets.insert(login("cdc"), Ok(SecretFacts::new(["1", "lease"], ["CDC", password])));
        let containers = json!([{"env": [{"name": name, "value": "$(YSTREAM_PASSWORD)"}]}]);
        scene.apply("orders", json!({"capture": {"template": {"spec": {"containers": containers}}}})).given();
        scene.world.resources[0].status.warnings.iter().any(|it| it.contains("lock the account"))
    };
    let passwords = ["a$$b", r"a\$b", "a${b}", "a$b", r"a\b"];
    assert_eq!(passwords.map(|it| warned("DEBEZIUM_SOURCE_DATABASE_PASSWORD", it)), [true, true, true, false, false]);
    assert!(!warned("PASSWORD", "a$$b"));
}

#[test]
fn a_host_that_needs_a_search_domain_is_named_with_its_full_name() {
    let mut scene = with_orders(Scene::single(), json!({}));
    for (host, full) in [
        ("DB1", Some("db1.cdc.svc.cluster.local")),
        ("db1.cdc", Some("db1.cdc.svc.cluster.local")),
        ("db1.dba.svc", Some("db1.dba.svc.cluster.local")),
        ("db1.example", None),
        ("db1.", None),
        ("fd00::1", None),
    ] {
        let world = &scene.configure(json!({"instances": [{"name": "db-1", "host": host}]})).world;
        let warnings = advice::warnings(&world.resources[0], &world.database.as_ref().unwrap().spec, None);
        let suggested = warnings.first().map(|it| it.split("such as ").nth(1).unwrap().split(". ").next().unwrap());
        assert_eq!(suggested, full, "{host}");
    }
}

#[test]
fn a_selector_of_the_instance_may_repeat_the_templates_and_not_contradict_it() {
    let mut scene = streaming();
    let instance = |zone| json!({"instances": [{"name": "db-1", "host": "db-1.example.com", "scheduling": {"nodeSelector": {"zone": zone}}}]});
    scene
        .apply("orders", json!({"capture": {"template": {"spec": {"nodeSelector": {"zone": "a"}}}}}))
        .configure(instance("a"));
    golden!(scene.then("another zone").configure(instance("b")));
}

#[test]
fn a_pod_is_restarted_for_new_settings_and_kept_while_the_next_would_lack_them() {
    let reads = |name, optional| json!({"configMapRef": {"name": name, "optional": optional}});
    let container = json!({"image": "client", "envFrom": [reads("settings", false), reads("extras", true)]});
    let capture = json!({"restartOnChange": true, "template": {"spec": {"containers": [container]}}});
    let settings = Part { kind: Kind::ConfigMap, object: key("settings"), key: None };
    let stamp = |content: i32| Stamp::new(["uid", "lease"], &json!(content));

    let mut scene = Scene::single();
    scene.world.followed.insert(settings.clone(), stamp(1));
    scene.apply("orders", with_pod(json!({"capture": capture}))).given();
    scene.world.followed.insert(settings.clone(), stamp(2));
    scene.then("the ConfigMap goes, and a restart is asked for").world.followed.clear();
    scene.annotate("orders", crate::api::RESTART, "1").then("it is back").world.followed.insert(settings, stamp(2));
    golden!(scene);
}

#[test]
fn a_pod_is_not_mended_for_a_resource_that_the_operator_leaves_alone() {
    let is_mended = |patch, database| {
        let mut scene = Scene::single();
        scene.world.secrets.insert(login("a/cdc"), scene.world.secrets[&login("cdc")].clone());
        scene.configure(json!({"allowedNamespaces": ["a"]})).apply("a/orders", with_pod(json!({}))).given();
        scene.apply("a/orders", patch).configure(database).given().pod("a/orders-capture", |pod| pod.owned = false);
        scene.plan().jobs.iter().flat_map(|job| &job.steps).any(|step| step.kind() == StepKind::Metadata)
    };
    assert!(is_mended(json!({}), json!({})));
    assert!(!is_mended(json!({"suspend": true}), json!({})));
    assert!(!is_mended(json!({}), json!({"suspend": true})));
    assert!(!is_mended(json!({}), json!({"allowedNamespaces": []})));
}

#[test]
fn only_names_and_keys_that_can_exist_are_followed() {
    let long = "a".repeat(254);
    let reads =
        |(name, key): (&str, &str)| json!({"name": "X", "valueFrom": {"configMapKeyRef": {"name": name, "key": key}}});
    let uses = [("a-b.c", "key"), ("..", "key"), ("a/b", "key"), (&long, "key"), ("long-key", &long)];
    let container = json!({"image": "client", "env": uses.map(reads)});
    let capture = json!({"restartOnChange": true, "template": {"spec": {"containers": [container]}}});
    let mut scene = Scene::single();
    let resource = &scene.apply("orders", with_pod(json!({"capture": capture}))).world.resources[0];
    assert_eq!(resource.followed().map(|(part, _)| part.object.name).collect::<Vec<_>>(), ["a-b.c"]);
}

#[test]
fn a_secret_s_user_is_read_as_sql_would_read_it_or_else_as_it_is() {
    let user =
        |text: &str| SecretFacts::new(["uid", "lease"], [text, "password"]).user.map(|it| it.as_str().to_owned());
    assert_eq!(user("cdc\n").unwrap(), "CDC");
    assert_eq!(user("cdc user").unwrap(), "cdc user");
    assert_eq!(user(&"a ".repeat(32)).unwrap().len(), 64);
    assert_eq!(user(&"a ".repeat(33)), None);
}
