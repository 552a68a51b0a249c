use yasim_model::{Call, Code, Ddl, Instance, Point, Reach, SYS, Topology};

use crate::{DB1, DB2, MINUTE, World};

impl World {
    fn set(&mut self, instance: Instance, name: &str, value: &str) {
        self.alter(instance, SYS, &Ddl::SetSystem { name: name.into(), value: value.into(), reach: Reach::Both })
            .unwrap();
    }
}

#[test]
fn an_empty_stream_pool_on_a_standby_fails_the_start_or_the_client_there() {
    for client_fails in [false, true] {
        let mut world = World::reading(Topology::Standby, Point::EmptyPoolFailsClient, client_fails);
        world.set(DB2, "STREAM_POOL_SIZE", "0");
        world.run(DB1, Call::create("S")).unwrap();
        if client_fails {
            world.start(DB2).unwrap();
            assert_eq!(world.client(DB2, None), Err(Code::POOL_EXHAUSTED));
        } else {
            assert_eq!(world.start(DB2), Err(Code::POOL_EXHAUSTED));
            world.start(DB1).unwrap();
        }
    }
}

#[test]
fn released_archives_stay_if_clean_up_is_off_or_waits_for_a_backup() {
    for (settings, deletes) in [
        (&[][..], true),
        (&[("ARCH_CLEAN_IGNORE_MODE", "NONE")], false),
        (&[("ARCH_CLEAN_IGNORE_MODE", "NONE"), ("ARCHIVELOG_DELETION_POLICY", "SHIPPED TO ALL STANDBY")], true),
        (&[("ARCHIVELOG_DELETION_POLICY", "BACKED UP 1 TIMES")], false),
        (&[("ARCH_CLEAN_LOWER_THRESHOLD", "0"), ("ARCH_CLEAN_UPPER_THRESHOLD", "0")], false),
    ] {
        let mut world = World::new(Topology::Single);
        for (name, value) in settings {
            world.set(DB1, name, value);
        }
        world.pass(5 * MINUTE + MINUTE / 2);
        assert_eq!(world.truth().instances[0].archive_files, if deletes { 0 } else { 5 }, "{settings:?}");
    }
}

#[test]
fn after_a_failover_archives_have_a_new_reset_number_and_may_repeat_their_sequence() {
    for (repeats, expected) in [(false, [(0, 1), (0, 2), (1, 3)]), (true, [(0, 1), (0, 2), (1, 1)])] {
        let mut world = World::reading(Topology::Standby, Point::ArchiveSequenceRepeats, repeats);
        world.pass(2 * MINUTE);
        world.failover(DB2, false).unwrap();
        world.pass(MINUTE);
        let shown: Vec<_> = world.archived_logs(DB2).iter().map(|row| (row.resets, row.sequence)).collect();
        assert_eq!(shown, expected);
    }
}
