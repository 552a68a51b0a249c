//! The ledger fits its ConfigMap, whatever users write.

use k8s_openapi::jiff::Timestamp;

use super::*;
use crate::{
    api::{Key, Meta, Mode, Phase, PlacementRole, Retention, RetentionAction, Size, Span, condition, mark},
    connect::{ConnectorId, Home},
    plan::{
        commit::fit::fit,
        facts::ledger_limits::{DORMANT, DORMANT_IN_NAMESPACE, DRAINS, DROPS, STRAYS},
        ledger::*,
        observe::observe,
        resource::FILTER_BYTES,
        state::Reason,
        step::Subject,
        text::stored,
    },
    yashan::{
        SLOTS,
        filter::Filter,
        names::{Naming, ServerName},
        view::Identity,
    },
};

const CONFIG_MAP: usize = 1 << 20;

/// As many as a YashanDatabase may list.
const INSTANCES: usize = 64;

/// Quotes take twice their size in JSON. No text from a user has a control character, which would take more.
fn text(bytes: usize, number: usize) -> String {
    format!("{number:\">bytes$}")
}

fn longest_message(bytes: usize) -> String {
    stored(&"\"\n".repeat(bytes), bytes)
}

fn name(number: usize) -> ServerName {
    ServerName(text(64, number))
}

fn instance(number: usize) -> String {
    format!("{number:x>63}")
}

fn owner(number: usize) -> Key {
    Key::new("n".repeat(63), format!("{number:x>253}"))
}

fn identity() -> Identity {
    Identity {
        database_id: u64::MAX.to_string(),
        server_id: i64::MAX,
        create_time: "2030-01-01 00:00:00.000000".into(),
    }
}

/// Of a cluster with four threads.
fn position() -> String {
    ["9223372036854775807-9-9999999999-99999-99999"; 4].join(",")
}

const SCN: Scn = Scn(i64::MAX);
const TIME: Timestamp = Timestamp::MAX;

/// Each kind is among them, since only gaps of one kind merge.
fn gap(number: usize) -> Gap {
    let tables = (0..GAP_TABLES).map(|table| text(133, table)).collect();
    Gap { id: i64::MAX, loss: Loss::ALL[number % Loss::ALL.len()], tables, more: usize::MAX, from: SCN, to: Some(SCN) }
}

fn filter() -> Filter {
    let pattern = |half| format!("{0}.{0}", "T".repeat(half)).parse().unwrap();
    let filter =
        Filter { include: vec![pattern(41)], exclude: vec![pattern(62); FILTER_BYTES / 128 - 1], ignores_case: true };
    assert!(json!(filter).to_string().len() >= FILTER_BYTES);
    filter
}

/// Every field is named, so that a new one has to be given its largest value here.
fn claim(number: usize, life: Life) -> Claim {
    let entry = Entry { at: TIME, scn: Some(SCN), event: Event::ScopeChanged, message: longest_message(MESSAGE_BYTES) };
    let span = Span(SignedDuration::from_millis(36_500 * 86_400_000 - 1));
    Claim {
        owner: owner(number),
        incarnation: i64::MAX,
        retain: true,
        deleted: true,
        moves: Moves { from: Some(owner(0)), left: vec![owner(0); Moves::LEFT], to: Some(owner(0)), inherited: true },
        limits: Retention {
            idle_timeout: Some(span),
            max_archive_size: Some(Size(u64::MAX)),
            action: Some(RetentionAction::Drop),
        },
        life,
        previous: vec![Made { identity: identity(), unread: true }; 4],
        offered: true,
        start_point: StartPoint::Refused(longest_message(MESSAGE_BYTES)),
        operator_chose_start: true,
        bad_starts: u8::MAX,
        placement: PlacementRole::PreferStandby,
        role: Some(Role::LogicalStandby),
        drift: Drift {
            tolerated: Some(text(16, 0)),
            corrections: Corrections { generation: i64::MAX, count: u8::MAX, last: TIME },
            narrowed: true,
        },
        gaps: Gaps { open: (0..OPEN_GAPS).map(gap).collect(), last_id: i64::MAX, checked: Some(SCN) },
        filter: filter(),
        keys_suffice: true,
        awaits_transactions: true,
        untested: true,
        start_asked: Some(SCN),
        shared_login: Some(text(16, 0)),
        spec_unseen: true,
        retry: Some(mark(&text(64, 0))),
        restart: Some(text(16, 0)),
        admits: Some(Admits::Only(text(66, 0))),
        connector: Some(Steered {
            id: ConnectorId { name: "n".repeat(128), home: Home::Strimzi("n".repeat(63)) },
            pause: Some(Pause::Stopping),
            stale: true,
            given: Some("f".repeat(16)),
            history: Some("f".repeat(16)),
            refused: Some("f".repeat(16)),
            restarts: Some(Restarts { count: u8::MAX, last: TIME, retry: "f".repeat(16) }),
        }),
        history: History {
            entries: vec![entry; ENTRIES],
            reached: Some(SCN),
            unread_since: Some(SCN),
            scope: Some(text(16, 0)),
            changing: Some(longest_message(MESSAGE_BYTES)),
            aims: vec![text(16, 0); 2],
            skipped: Some(Skipped::After(SCN)),
        },
    }
}

/// With as many of each record as cannot be shed, and tombstones beside them.
fn worst() -> Ledger {
    let epoch = Epoch { role: Role::LogicalStandby, reset: u64::MAX, startup: identity().create_time };
    let start = Start {
        epoch: Some(epoch.clone()),
        node_id: Some("99999-99999".into()),
        shown: true,
        had_pod: true,
        secret: Some(text(16, 0)),
    };
    let probe = Probe { sent: (0..INSTANCES).map(|it| (instance(it), u64::MAX)).collect(), stopped_at: Some(TIME) };
    let usage = Usage {
        declared: true,
        position: position(),
        moved_at: TIME,
        restart: Some(SCN),
        idle_since: Some(TIME),
        unused_since: Some(TIME),
        paused_at: Some(TIME),
        failing: true,
        near_size: true,
        probe: Some(probe),
    };
    let service = Service {
        identity: identity(),
        instance: Some(instance(0)),
        run: Run::Doubtful(start, Doubt::PerhapsForced),
        reset: u64::MAX,
        resume: true,
        resume_pod: true,
        had_client: true,
        client_left_at: Some(TIME),
        refused_login: Some(RefusedLogin {
            secret: crate::plan::children::Stamp { object: "f".repeat(16), lease: "f".repeat(16) },
            code: u32::MAX,
            request: "f".repeat(16),
        }),
        listed: true,
        ran_with: Some("f".repeat(16)),
        usage,
    };
    let end = End { cause: Cause::Incarnation, at: TIME, position: format!("position {}", position()), gone: None };
    let intent = Intent { call: Intended::Drop(end.clone()), instance: instance(0), epoch: epoch.clone() };
    let stray = Stray { call: StrayCall::Drop(end.cause), epoch: Some(epoch.clone()), repeated: true };
    let progress = |drops: bool| Progress {
        phase: Phase::Switching,
        began: TIME,
        since: TIME,
        primaries: (0..INSTANCES).filter(|_| !drops).map(instance).collect(),
        holds: false,
        all_stopped: false,
        targets: (0..SLOTS)
            .filter(|_| drops)
            .map(|it| (name(it), Target { identity: identity(), position: position(), used: true }))
            .collect(),
        reason: Reason::KubernetesUnavailable,
        message: longest_message(Progress::MESSAGE_BYTES),
    };
    let known = Known {
        node_id: "99999-99999".into(),
        number: u32::MAX,
        role: Role::LogicalStandby,
        startup: epoch.startup,
        cut_off: false,
    };
    let refusals = Rejections {
        fingerprint: "f".repeat(16),
        lease_fingerprint: "f".repeat(16),
        count: u8::MAX,
        last: TIME,
        instance: instance(0),
        error: "x".repeat(250),
        code: Some(99_999),
    };
    let closed = End { cause: Cause::Deleted, gone: Some(Gone::Dropped(end.cause)), ..end.clone() };
    let life = |number| if number < SLOTS { Life::Live(identity()) } else { Life::Ended(closed.clone()) };
    let subjects = (0..SLOTS).flat_map(|it| [Subject::Service(name(it)), Subject::Test(name(it))]);
    Ledger {
        database_uid: "u".repeat(36),
        database_id: identity().database_id,
        naming: Naming { mode: Mode::Yashan, utf8: true },
        reset: u64::MAX,
        highest_reset: u64::MAX,
        left_behind: Some(instance(0)),
        promoted: Some(instance(0)),
        instances: (0..INSTANCES).map(|it| (instance(it), known.clone())).collect(),
        shared: (0..INSTANCES).map(|it| (instance(it), SCN)).collect(),
        claims: (0..SLOTS + DORMANT + 64).map(|it| (name(it), claim(it, life(it)))).collect(),
        services: (0..SLOTS).map(|it| (name(it), service.clone())).collect(),
        intents: subjects.map(|subject| (subject, intent.clone())).collect(),
        strays: (0..STRAYS + SLOTS).map(|it| (name(it), stray.clone())).collect(),
        maintenances: (0..DROPS + DRAINS + 1).map(|it| (format!("{it:036}"), progress(it < DROPS))).collect(),
        rejections: Some(refusals.clone()),
        refusing: (0..INSTANCES).map(|it| (instance(it), refusals.clone())).collect(),
        heartbeat: Some(text(133, 0)),
        reached: Some(i64::MAX),
        retry: Some(mark(&text(64, 0))),
        stepped: Some((TIME, SignedDuration::MAX)),
    }
}

/// `ledger` once it fits, with a resource for each of its first `declared` claims.
fn fitted(ledger: Ledger, declared: usize, witnessed: bool) -> Ledger {
    let mut scene = Scene::single();
    for number in 0..declared {
        scene.apply(&owner(number).to_string(), json!({"serverName": name(number)}));
        let status = &mut std::sync::Arc::make_mut(&mut scene.world.resources[number]).status;
        status.incarnation = witnessed.then_some(i64::MAX);
    }
    for number in 0..SLOTS {
        scene.unmanaged("db-1", &name(number).0).row("db-1", &name(number).0, |row| row.identity = identity());
    }
    let facts = observe(&scene.world, Ledger::default(), Default::default()).facts;
    let mut ledger = ledger;
    fit(&mut ledger, facts.primary(), &facts.resources);
    ledger
}

#[test]
fn the_largest_ledger_fits_and_keeps_every_claim_that_has_a_resource() {
    assert!(worst().print().unwrap().len() > 2 * CONFIG_MAP);
    let ledger = fitted(worst(), SLOTS + DORMANT, false);
    let bytes = ledger.print().unwrap().len();
    println!("the worst case takes {bytes} bytes");
    assert!(bytes < CONFIG_MAP, "{bytes}");
    assert!((0..SLOTS + DORMANT).all(|number| ledger.claims.contains_key(&name(number))));
}

#[test]
fn a_ledger_with_too_many_claims_gives_up_only_those_that_a_status_stands_in_for() {
    let mut ledger = worst();
    ledger.claims.extend((SLOTS..400).map(|it| (name(it), claim(it, Life::default()))));
    assert_eq!(fitted(ledger.clone(), 400, false).claims.len(), 400);
    let ledger = fitted(ledger, 400, true);
    assert!(ledger.print().unwrap().len() < CONFIG_MAP);
    assert!((0..SLOTS).all(|number| ledger.claims.contains_key(&name(number))));
}

#[test]
fn a_long_retry_that_was_stored_whole_shrinks_and_does_not_count_as_new() {
    let long = "x\n".repeat(90_000);
    let stored = json!({"format": 1, "retry": long, "services": {"ORDERS": {"retry": long}}}).to_string();
    let ledger = Ledger::parse(&stored).unwrap();
    assert!(ledger.print().unwrap().len() < 2000);
    let meta = Meta::of(Kind::Service, &json!({"metadata": {"annotations": {RETRY: long}}}));
    assert_eq!(
        [ledger.retry.as_deref(), ledger.claims.values().next().unwrap().retry.as_deref()],
        [meta.annotation(RETRY); 2]
    );
    assert_eq!(Ledger::parse(&ledger.print().unwrap()).unwrap(), ledger);
    assert_eq!([mark("1"), mark(&"x".repeat(65))], ["1", "9537c5fdf120482f7d58d25e9ed583f5"]);
}

#[test]
fn a_team_that_leaves_many_claims_behind_stalls_only_itself() {
    let mut scene = Scene::single();
    scene.configure(json!({"allowedNamespaces": ["*"]})).apply("b/gone", json!({})).given().delete("b/gone").after(1);
    for number in 0..70 {
        scene.apply(&format!("a/brief{number}"), json!({})).given().delete(&format!("a/brief{number}")).after(1);
    }
    let claims = &scene.ledger().claims;
    assert_eq!((claims.len(), claims.contains_key(&ServerName("GONE".into()))), (64, true));

    for number in 0..DORMANT_IN_NAMESPACE {
        scene.apply(&format!("a/lost{number}"), json!({})).given().by_hand(
            "db-1",
            &format!("LOST{number}"),
            [STOP, Call::Drop],
        );
    }
    scene.apply("a/more", json!({})).apply("b/other", json!({})).play();
    let reasons = |scene: &Scene| -> Vec<_> {
        let last = &scene.world.resources[DORMANT_IN_NAMESPACE..];
        last.iter().map(|it| condition(&it.status.conditions, "Ready").unwrap().reason.clone()).collect()
    };
    assert_eq!(reasons(&scene), ["LimitExceeded", "Running"]);
    assert_eq!(reasons(scene.apply("a/lost0", json!({"incarnation": 2})).play()), ["Running", "Running"]);
}

#[test]
fn only_so_many_maintenances_are_in_the_ledger_and_a_failover_never_waits_for_room() {
    let mut scene = Scene::standby();
    scene.unmanaged("db-1", "THEIRS").given();
    for number in 0..20 {
        scene.maintain(&format!("s{number}"), json!({"operation": "Shutdown"}));
    }
    scene.play().maintain("f", json!({"operation": "Failover", "promote": "db-2"})).play();
    assert_eq!(scene.ledger().maintenances.len(), DRAINS + 1);

    let mut scene = Scene::single();
    scene.unmanaged("db-1", "THEIRS").given();
    let primary = scene.down("db-1");
    for number in 0..=DROPS {
        scene.maintain(&format!("d{number}"), json!({"operation": "Drop", "services": ["THEIRS"]}));
    }
    assert_eq!(scene.play().ledger().maintenances.len(), DROPS);
    (0..DROPS).for_each(|number| _ = scene.delete(&format!("d{number}")));
    scene.up("db-1", primary).play();
    assert!(scene.text.contains("DropRefused") && !scene.text.contains("ADM.DROP("), "{}", scene.text);
}
