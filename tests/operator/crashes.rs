//! Real processes that are killed, crash or hang, while services are created, edited, moved and deleted.

use std::{path::Path, thread::sleep, time::Duration};

use serde_json::json;
use testkit::testbed::{Bed, Site};

use crate::stage::*;

/// One kill in each of creation, an edit, a switchover and deletion.
fn round(stage: &mut Stage, random: &mut fastrand::Rng, number: usize) {
    let mut kill = |stage: &mut Stage| {
        // The moment of the kill is the point of the test, so this is no wait for anything.
        let longest = 1 << random.u8(4..10);
        sleep(Duration::from_millis(random.u64(..longest)));
        let workers = workers(&stage.operator);
        stage.operator.kill();
        let alive =
            |pid: &u32| std::fs::read_to_string(format!("/proc/{pid}/status")).is_ok_and(|it| !it.contains("(zombie)"));
        stage.wait_until("its workers end", || !workers.iter().any(alive));
        stage.operator.start();
    };
    let (name, promote) = (format!("s{number}"), ["db-2", "db-1"][number % 2]);
    stage.create(service(&name, json!({"capture": capture(&[]), "parameters": {"checkpointInterval": 1}})));
    kill(stage);
    stage.ready(&name);

    let other = ["SALES.CUSTOMERS", "HR.EMPLOYEES"][number % 2];
    stage.edit("orders", json!({"scope": {"tables": [other, "SALES.ORDERS"]}}));
    kill(stage);
    stage.ready("orders");

    let spec = json!({"databaseRef": {"name": "prod"}, "operation": "Switchover", "promote": promote, "execute": true});
    stage.create(resource("YStreamMaintenance", &name, spec));
    kill(stage);
    stage.wait_for("ysm", &name, "it completes", |it| it["status"]["phase"] == "Completed");
    stage.flows("orders");
    assert_eq!(stage.stored("orders").client.unwrap(), promote);

    stage.delete("yss", &name);
    kill(stage);
    stage.wait_gone("yss", &name);
    stage.assert_no_overlap(&format!("{name}-capture"));
}

/// `YSTREAM_KILLS` sets how many there are in all.
#[test]
fn kill_9_at_any_moment_leaks_loses_and_doubles_nothing() {
    let kills: usize = std::env::var("YSTREAM_KILLS").map_or(16, |kills| kills.parse().unwrap());
    let rounds = kills.div_ceil(4 * READINGS.len());
    let run = |seed: u64, readings: [&str; 2]| {
        let mut random = fastrand::Rng::with_seed(seed);
        // A kill may leave a CREATE in doubt, and the DROP then waits.
        let mut stage = Stage::bare(Bed::new(), "standby", &readings, &["--late-call-limit", "5s"]);
        stage.add_database(json!({"garbageCollection": {"deletionGrace": "0s"}}));
        stage.stream("orders", json!({}));
        (0..rounds).for_each(|number| round(&mut stage, &mut random, number));
        let worked =
            |procedure: &str| stage.calls().iter().filter(|it| it.procedure == procedure && it.error.is_none()).count();
        assert_eq!(["CREATE", "DROP", "SWITCHOVER"].map(worked), [rounds + 1, rounds, rounds]);
        let state = stage.sim.state();
        assert_eq!((state.services.len(), state.gaps), (1, vec![]));
        stage.assert_no_overlap("orders-capture");
    };
    std::thread::scope(|scope| {
        for (seed, readings) in (0..).zip(READINGS) {
            scope.spawn(move || run(seed, readings));
        }
    });
}

#[test]
fn an_api_server_that_restarts_costs_no_service_and_no_pod() {
    let stage = Stage::bare(Bed::isolated(), "single", &[], &[]);
    stage.add_database(json!({"garbageCollection": {"orphanGrace": "1s", "deletionGrace": "0s"}}));
    stage.stream("orders", json!({}));
    stage.run("idle", json!({}));
    let before = stage.calls().len();
    let outage = || {
        stage.wait_until("it gives up the lead", || stage.operator.log().contains("stands for election again"));
        stage.wait_until("its sessions end", || workers(&stage.operator).is_empty());
        assert!(!stage.operator.leads() && stage.operator.http("/healthz").0 == 200);
    };
    stage.cluster().restart_api_server(outage).unwrap();

    stage.run("after", json!({}));
    assert_eq!(stage.trace(before), ["CREATE@db-1", "ADD_TABLES@db-1", "START@db-1", "TEST@db-1"]);
    assert_eq!(stage.runs("orders-capture").len(), 1);
    stage.assert_clean();
}

#[test]
fn the_folders_of_a_killed_operator_go_and_those_of_a_living_one_stay() {
    let (site, temporary) = (Site::new(Bed::new(), "single", &[]), tempfile::tempdir().unwrap());
    let folders = || std::fs::read_dir(temporary.path()).unwrap().map(|it| it.unwrap().path()).collect::<Vec<_>>();
    let start = |flags: &[&str]| {
        let mut operator = site.stopped_operator(OPERATOR, flags);
        operator.env("TMPDIR", temporary.path()).start();
        operator
    };
    let mut first = start(&["--selector", "!other"]);
    site.add_database(json!({}));
    let old = site.wait("it has a session", || folders().pop());
    first.kill();
    assert!(old.exists());
    first.start();
    let new =
        site.wait("only the new folder is left", || Some(folders()).filter(|all| all.len() == 1 && all[0] != old));

    let (_second, other) = (start(&["--selector", "other"]), site.sim("single", &[]));
    site.create(merged(
        database("other", &other, json!({"isCopy": true})),
        json!({"metadata": {"labels": {"other": ""}}}),
    ));
    site.wait_condition("yasdb", "other", "Ready", "True", None);
    assert!(new[0].exists());
}

#[test]
fn a_call_that_hangs_is_given_up_and_its_worker_ended() {
    let stage = Stage::bare(Bed::new(), "single", &[], &["--call-timeout", "1s"]);
    stage.add_database(json!({}));
    stage.sim.ctl(&["fault", "CREATE", "--hold"]);
    stage.create(service("orders", json!({})));
    says(
        &stage.wait_event("orders", "CallFailed").message,
        &["CREATE", "may or may not have worked", "no answer within 1s"],
    );
    stage.sim.ctl(&["release"]);
    stage.ready("orders");
    assert_eq!(stage.sim.state().services.len(), 1);
    stage.wait_until("one worker is left", || workers(&stage.operator).len() == 1);

    // A driver that crashes in a poll takes only its worker.
    let worker = workers(&stage.operator)[0];
    stage.sim.ctl(&["fault", "SELECT", "--crash-driver"]);
    stage.wait_until("it is reaped", || !Path::new(&format!("/proc/{worker}")).exists());
    stage.edit("orders", json!({"state": "Stopped"}));
    assert_eq!(stage.ready("orders")["serverStatus"], "STOPPED");
}
