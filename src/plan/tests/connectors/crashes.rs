//! A crash before or after each job, with a Kafka Connect that shows each request only some passes later.

use k8s_openapi::jiff::SignedDuration;

use super::*;
use crate::{
    connect::Act,
    plan::{predict::apply_step, step::Step},
    yashan::{call::Call, names::Scn},
};

/// Enough for each story and for every wait that a crash begins again.
const PASSES: usize = 90;

struct Story {
    begin: fn() -> Scene,
    edit: fn(&mut Scene),
    host: &'static str,
}

fn recreate(scene: &mut Scene) {
    if scene.connector().offset == Offset::Empty {
        scene.connector().offset = Offset::At { position: Scn(1001 << 22), snapshot: Scn(1000 << 22) };
    }
    scene.apply("orders", json!({"incarnation": 2, "connector": {"onRecreate": "ResetOffsets"}}));
}

/// Returns whether the crash met a pass with jobs.
fn tell(story: &Story, crash_at: usize, jobs_run: bool, lag: usize) -> bool {
    let mut scene = streaming((story.begin)());
    scene.world.intervals.late_call = SignedDuration::from_secs(5);
    (story.edit)(&mut scene);
    let recreates = scene.world.resources[0].spec.incarnation == 2;
    let mut requests: Vec<(usize, Step)> = Vec::new();
    let mut was_reset = false;
    let mut met_jobs = false;
    scene.ignore_requests();
    for pass in 0..PASSES {
        for (_, request) in requests.extract_if(.., |(due, _)| *due <= pass) {
            apply_step(&mut scene.world, &request);
        }
        scene.world.clock.now.0 += SignedDuration::from_millis(500);
        let now = scene.world.clock.now;
        let mut plan = scene.view("db", |view| view.at = now).plan();
        if pass == crash_at {
            met_jobs = !plan.jobs.is_empty();
            plan.jobs.retain(|_| jobs_run);
        }
        for step in plan.jobs.iter().flat_map(|job| &job.steps) {
            let resume_is_on_its_way =
                requests.iter().any(|(_, it)| matches!(it, Step::Steer { act: Act::Resume(_), .. }));
            let is_stopped = scene.connector().state == RunState::Stopped && !resume_is_on_its_way;
            match step {
                Step::Call { call: Call::Stop { .. } | Call::AddTables(_) | Call::Start, .. } | Step::Drop { .. } => {
                    assert!(is_stopped, "{step} under a running connector\n{}", scene.text);
                }
                Step::Steer { act, .. } => {
                    let is_started = scene.world.views["db-1"].as_ref().unwrap().rows().all(|row| row.started());
                    assert!(!matches!(act, Act::Resume(_)) || (is_started && was_reset == recreates), "{}", scene.text);
                    was_reset |= matches!(act, Act::ResetOffsets(_));
                    // Only the state follows late.
                    let due = if matches!(act, Act::Stop | Act::Resume(_)) { pass + 1 + lag } else { pass + 1 };
                    requests.push((due, step.clone()));
                }
                _ => {}
            }
        }
        scene.carry_out(plan);
        if pass == crash_at {
            scene.restart();
        }
    }
    let ready = scene.reason("orders", "Ready");
    assert_eq!((&*ready, scene.gap_list()), ("Running", vec![]), "crash at {crash_at}\n{}", scene.text);
    let connector = scene.connector();
    assert!(connector.settings.get(HOST).unwrap().contains(story.host));
    met_jobs
}

#[test]
fn no_crash_leaves_a_connector_stopped_or_lets_it_run_through_a_call() {
    let stories = [
        Story { begin: rest, edit: |scene| _ = scene.switch_over(), host: "db-2" },
        Story { begin: rest, edit: |scene| _ = scene.widen(), host: "db-1" },
        Story { begin: rest, edit: recreate, host: "db-1" },
        Story { begin: strimzi, edit: |scene| _ = scene.widen(), host: "YSTREAM_HOST" },
        Story { begin: strimzi, edit: recreate, host: "YSTREAM_HOST" },
    ];
    for story in &stories {
        for (jobs_run, lag) in [(false, 0), (true, 0), (false, 3), (true, 3)] {
            let met_jobs = (0..26).filter(|crash_at| tell(story, *crash_at, jobs_run, lag)).count();
            assert!(met_jobs >= 5, "{met_jobs}");
        }
    }
}
