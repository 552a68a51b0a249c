//! No value that the schema admits, a view shows or a ledger holds may overflow.

use k8s_openapi::jiff::Timestamp;
use proptest::prelude::*;

use super::*;

fn span() -> impl Strategy<Value = &'static str> {
    proptest::sample::select(&["100ms", "1s", "999999d999999d999999d999999d"][..])
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, ..crate::seeded() })]

    #[test]
    fn the_largest_and_smallest_values_plan_without_a_panic(
        spans in [span(), span(), span(), span(), span()],
        size in proptest::sample::select(&["1", "999999999999999.999PiB"][..]),
        number in proptest::sample::select(&[0, i64::MAX][..]),
        time in proptest::sample::select(&[Timestamp::MIN, Timestamp::MAX][..]),
    ) {
        let [poll, idle, lag, delay, timeout] = spans;
        let mut scene = Scene::standby();
        let retention = json!({"idleTimeout": idle, "maxArchiveSize": size, "action": "Drop"});
        let policy = json!({"orphanGrace": idle, "unmanaged": {"namePattern": "*", "idleTimeout": timeout}});
        scene.configure(json!({"pollInterval": poll, "defaultRetention": retention, "garbageCollection": policy}));
        let placement = json!({"role": "PreferStandby", "maxLag": lag, "failoverDelay": delay});
        let spec = with_pod(json!({"incarnation": i64::MAX, "startScn": number.to_string(), "placement": placement}));
        scene.view("db", |view| view.scn = view.scn.max(Scn(number))).after(1);
scene.apply("orders", spec.clone()).apply("lost", spec).unmanaged("db-1", "THEIRS").play();
        scene.by_hand("db-1", "LOST", [STOP, Call::Drop]);
        scene.pod("orders-capture", |pod| pod.grace = Some(seconds(number)));
        let file = Archive { files: u64::MAX, ..Archive::file(u64::MAX, Scn(i64::MAX), u64::MAX) };
        scene.view("db", |view| (view.scn, view.reset, view.archives) = (Scn(number), u64::MAX, Ok([file; 2].into())));
        scene.view("db-2", |view| view.link = Link::Connected(SignedDuration::from_millis(number))).after(60);
        scene.view("db-2", |view| view.link = Link::Broken).after(60);
        scene.maintain("m", json!({"operation": "Switchover", "promote": "db-2", "timeout": timeout})).play();
        scene.ledger().clocks().for_each(|clock| *clock = time);
        let clock = &mut scene.after(60).world.clock;
        clock.advance(clock.now, time);
        prop_assert!(scene.after(60).play().text.contains("set spec.incarnation to 9223372036854775808"));
    }
}
