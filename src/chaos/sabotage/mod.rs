//! The checker can fail. Each test plays one story twice: the real planner has to pass it, and one
//! that is broken on purpose has to be caught for that very breach. A panic fails the test.

mod gaps;

use std::sync::Arc;

use serde_json::{Value, json};
use yasim_model::{Call as ByHand, Readings, Topology};

use super::{
    Breach, Broken, Planner, Sim, Verdict, cluster::key, operator::WriteFaults, script::*, session::ViewFault,
};
use crate::{
    api::{Kind, Phase, Span, SuspendedServices, UnmanagedServices},
    plan::{
        Plan, Save, Status,
        children::Health,
        ledger::{Ledger, Life},
        memory::Memory,
        plan,
        step::{Check, Step},
        world::World,
    },
    yashan::{
        call::Call,
        view::{Link, Status as ServerStatus, View},
    },
};

#[track_caller]
fn caught(breach: Breach, topology: Topology, broken: Planner, story: impl Fn(&mut Sim) -> Verdict) {
    play(topology, &story);
    let mut sim = Sim { planner: broken, ..Sim::scripted(topology, Readings::FIRST) };
    let verdict = sim.pause(5000).and_then(|()| story(&mut sim)).and_then(|()| sim.converge());
    assert_eq!(verdict.err().map(|Broken(found, _)| found), Some(breach), "{}", sim.history.unwrap().join("\n"));
}

/// The real planner, on a world that is not the true one.
fn misled(world: &World, memory: &Memory, change: impl FnOnce(&mut World)) -> Plan {
    let mut world = world.clone();
    change(&mut world);
    plan(&world, memory)
}

/// The real planner's plan, after a change.
fn altered(world: &World, memory: &Memory, change: impl FnOnce(&mut Plan)) -> Plan {
    let mut plan = plan(world, memory);
    change(&mut plan);
    plan
}

fn ledger(world: &mut World) -> impl Iterator<Item = &mut Ledger> {
    world.ledger.iter_mut().flatten().map(Arc::make_mut)
}

fn views(world: &mut World) -> impl Iterator<Item = &mut View> {
    world.views.values_mut().flatten().map(Arc::make_mut)
}

fn steps(plan: &mut Plan) -> impl Iterator<Item = &mut Step> {
    plan.jobs.iter_mut().flat_map(|job| &mut job.steps)
}

/// Sees no sign of use.
fn blind(world: &World, memory: &Memory) -> Plan {
    misled(world, memory, |world| {
        for row in views(world).flat_map(|view| view.services.iter_mut().flat_map(|rows| rows.values_mut())) {
            (row.applied, row.sent) = (String::new(), Some(Default::default()));
            row.status = if row.started() { ServerStatus::Started } else { row.status };
        }
        world.pods.values_mut().for_each(|pod| Arc::make_mut(pod).health = Health::Starting(String::new()));
    })
}

fn expiring() -> Value {
    json!({"retention": {"idleTimeout": "20s", "action": "Drop"}})
}

impl Sim {
    fn running(&mut self, spec: Value) -> Verdict {
        self.service("a", "A", spec);
        self.pause(5000)
    }

    fn delete_a(&mut self) -> Verdict {
        self.cluster.edit_resource(&key("a"), |it| it.meta.deleting = true);
        self.pause(15_000)
    }
}

#[test]
fn a_drop_of_a_retained_service() {
    let forgets: Planner = |world, memory| {
        misled(world, memory, |world| {
            ledger(world).flat_map(|it| it.claims.values_mut()).for_each(|it| it.retain = false)
        })
    };
    caught(Breach::DroppedRetained, Topology::Single, forgets, |sim| {
        sim.running(json!({"deletionPolicy": "Retain"}))?;
        sim.delete_a()
    });
}

#[test]
fn a_drop_of_an_orphan_in_use() {
    caught(Breach::DroppedInUse, Topology::Single, blind, |sim| {
        sim.running(json!({}))?;
        sim.consumers.entry("A".into()).or_default().outside = true;
        sim.strip("a");
        sim.pause(60_000)?;
        sim.consumers.values_mut().for_each(|consumer| consumer.outside = false);
        sim.pause(60_000)
    });
}

#[test]
fn a_drop_of_a_busy_service_under_action_drop() {
    caught(Breach::DroppedInUse, Topology::Single, blind, |sim| {
        sim.running(with_pod(expiring()))?;
        sim.pause(60_000)
    });
}

#[test]
fn a_start_of_an_unmanaged_service_while_another_is_owed_one() {
    let resumes_all: Planner = |world, memory| {
        misled(world, memory, |world| {
            for ledger in ledger(world).filter(|ledger| ledger.services.values().any(|it| it.resume)) {
                ledger.services.values_mut().for_each(|it| it.resume = true);
            }
        })
    };
    caught(Breach::NotOurs, Topology::Single, resumes_all, |sim| {
        sim.start_by_hand("THEIRS");
        sim.by_hand(DB[0], ByHand::create("OTHER"));
        sim.request("m", json!({"operation": "Shutdown", "unmanagedServices": "Stop"}));
        sim.pause(5000)
    });
}

#[test]
fn an_adoption_that_nobody_asked_for() {
    let adopts: Planner = |world, memory| {
        misled(world, memory, |world| world.resources.iter_mut().for_each(|it| Arc::make_mut(it).spec.adopt = true))
    };
    caught(Breach::NotOurs, Topology::Single, adopts, |sim| {
        sim.start_by_hand("A");
        sim.running(json!({}))
    });
}

#[test]
fn a_leak_after_a_lossy_failover() {
    let forgets: Planner = |world, memory| {
        misled(world, memory, |world| {
            let orphaned = world.resources.is_empty();
            ledger(world).filter(|_| orphaned).for_each(|ledger| ledger.claims.clear());
        })
    };
    caught(Breach::Leak, Topology::Standby, forgets, |sim| {
        sim.running(json!({}))?;
        sim.failover(DB[1], true).unwrap();
        sim.pause(15_000)?;
        sim.strip("a");
        Ok(())
    });
}

#[test]
fn a_false_drained_whatever_its_message_says() {
    let lies: Planner = |world, memory| {
        altered(world, memory, |plan| {
            for report in &mut plan.reports {
                if let Status::Maintenance(status) = &mut report.status {
                    status.phase = status.phase.map(|it| if it == Phase::Draining { Phase::Drained } else { it });
                    status.conditions.iter_mut().for_each(|it| it.message = "A may be started on db-2".into());
                }
            }
        })
    };
    caught(Breach::FalseDrained, Topology::Standby, lies, |sim| {
        sim.running(json!({"placement": {"role": "Standby"}}))?;
        sim.machines().down(DB[0]);
        sim.request("m", json!({"operation": "Failover", "promote": "db-2"}));
        sim.pause(5000)
    });
}

#[test]
fn a_drained_that_stays_true() {
    let stays: Planner = |world, memory| altered(world, memory, |plan| plan.reports.retain(|it| !it.withdraws));
    caught(Breach::FalseDrained, Topology::Single, stays, |sim| {
        sim.request("m", json!({"operation": "Shutdown"}));
        sim.pause(5000)?;
        sim.start_by_hand("THEIRS");
        sim.pause(15_000)
    });
}

#[test]
fn a_start_while_drained() {
    let unheld: Planner = |world, memory| {
        let drained = world.maintenances.iter().any(|it| it.status.phase == Some(Phase::Drained));
        misled(world, memory, |world| world.maintenances.retain(|_| !drained))
    };
    caught(Breach::StartedWhileDrained, Topology::Single, unheld, |sim| {
        sim.running(json!({}))?;
        sim.request("m", json!({"operation": "Shutdown"}));
        sim.pause(15_000)
    });
}

#[test]
fn a_second_pod() {
    let overlooks: Planner = |world, memory| {
        let mut plan = misled(world, memory, |world| world.pods.retain(|_, it| it.grace.is_none()));
        for step in steps(&mut plan) {
            if let Step::Confirm(Check::NoConsumer { service, .. }) = step {
                service.0.clear();
            }
        }
        plan
    };
    caught(Breach::SecondPod, Topology::Single, overlooks, |sim| {
        sim.running(with_pod(json!({"deletionPolicy": "Retain"})))?;
        sim.lose_pods();
        sim.strip("a");
        sim.pause(40_000)?;
        sim.service("b", "A", with_pod(json!({"adopt": true})));
        sim.pause(45_000)
    });
}

#[test]
fn a_stop_under_a_pod() {
    let hurries: Planner = |world, memory| {
        let mut plan = misled(world, memory, |world| world.pods.retain(|_, it| it.grace.is_none()));
        plan.jobs.iter_mut().for_each(|job| job.steps.retain(|it| !matches!(it, Step::Confirm(Check::NoPod { .. }))));
        plan
    };
    caught(Breach::StoppedUnderPod, Topology::Single, hurries, |sim| {
        sim.running(with_pod(json!({})))?;
        sim.lose_pods();
        sim.delete_a()
    });
}

#[test]
fn a_pod_before_its_standby_shows_the_start() {
    let trusts: Planner = |world, memory| {
        misled(world, memory, |world| {
            let rows = world.views["db-1"].as_ref().unwrap().services.clone();
            let started = rows.iter().flatten().any(|(_, row)| row.started());
            for view in views(world).filter(|view| matches!(view.link, Link::Connected(_)) && started) {
                (view.services, view.link) = (rows.clone(), Link::Connected(Default::default()));
            }
        })
    };
    caught(Breach::PodPointsWrong, Topology::Standby, trusts, |sim| {
        sim.database.set_lag(DB[1], 2000).unwrap();
        sim.running(with_pod(json!({"placement": {"role": "Standby"}, "verifyStart": false})))
    });
}

#[test]
fn a_service_that_is_ready_on_a_standby_that_replays_nothing() {
    let trusts: Planner = |world, memory| {
        misled(world, memory, |world| {
            for view in views(world).filter(|view| matches!(view.link, Link::Damaged(_))) {
                view.link = Link::Connected(Default::default());
            }
        })
    };
    caught(Breach::FalseStatus, Topology::Standby, trusts, |sim| {
        sim.running(json!({"placement": {"role": "Standby"}}))?;
        sim.machines().spoil(DB[1], yasim_model::Health::NeedRepair).unwrap();
        sim.service("b", "B", json!({}));
        sim.pause(400_000)
    });
}

#[test]
fn a_call_to_the_wrong_instance() {
    let strays: Planner = |world, memory| {
        altered(world, memory, |plan| {
            for step in steps(plan) {
                if let Step::Call { instance, .. } = step {
                    *instance = "db-2".into();
                }
            }
        })
    };
    caught(Breach::RefusedCall, Topology::Standby, strays, |sim| sim.running(json!({})));
}

#[test]
fn a_lost_service_that_is_created_again() {
    let forgets: Planner = |world, memory| {
        misled(world, memory, |world| {
            ledger(world).flat_map(|it| it.claims.values_mut()).for_each(|it| it.offered = false)
        })
    };
    caught(Breach::CreatedUnasked, Topology::Single, forgets, |sim| {
        sim.running(json!({}))?;
        sim.by_hand(DB[0], stop("A"));
        sim.by_hand(DB[0], ByHand::Drop { name: "A".into() });
        sim.pause(15_000)
    });
}

#[test]
fn a_drop_that_no_spec_asks_for() {
    let recreates: Planner = |world, memory| {
        misled(world, memory, |world| {
            let claims = ledger(world).flat_map(|it| it.claims.values_mut());
            claims.filter(|it| it.offered && matches!(it.life, Life::Live(_))).for_each(|it| it.incarnation = 0);
        })
    };
    caught(Breach::DroppedUnasked, Topology::Single, recreates, |sim| {
        sim.start_by_hand("A");
        sim.running(json!({"adopt": true, "state": "Stopped"}))
    });
}

#[test]
fn a_failover_that_is_not_reported() {
    let hides: Planner = |world, memory| {
        altered(world, memory, |plan| {
            for report in &mut plan.reports {
                if let Status::Service(status) = &mut report.status {
                    status.conditions.retain(|it| it.type_ != "RedoIntact");
                }
            }
        })
    };
    caught(Breach::FailoverUnreported, Topology::Standby, hides, |sim| {
        sim.running(json!({}))?;
        sim.pause(10_000)?;
        sim.failover(DB[1], true).unwrap();
        Ok(())
    });
}

#[test]
fn a_call_beside_a_second_primary() {
    let overlooks: Planner = |world, memory| {
        misled(world, memory, |world| {
            let newest = views(world).map(|view| view.reset).max();
            views(world).filter(|view| Some(view.reset) < newest).for_each(|view| view.open = false);
        })
    };
    caught(Breach::NoSinglePrimary, Topology::Standby, overlooks, |sim| {
        sim.failover(DB[1], false).unwrap();
        sim.machines().up_as_primary(DB[0]).unwrap();
        sim.running(json!({}))
    });
}

#[test]
fn an_unknown_link_that_is_taken_for_a_broken_one() {
    let guesses: Planner = |world, memory| {
        misled(world, memory, |world| {
            views(world).filter(|view| matches!(view.link, Link::Unknown(_))).for_each(|view| view.link = Link::Broken);
        })
    };
    caught(Breach::NeedlessStop, Topology::Standby, guesses, |sim| {
        sim.running(json!({"placement": {"role": "PreferStandby"}}))?;
        sim.view_faults.push(ViewFault { instance: None, view: "V$REPLICATION_STATUS", cell: None, until: i64::MAX });
        sim.pause(60_000)
    });
}

#[test]
fn a_start_before_the_list_of_tables() {
    let hurries: Planner = |world, memory| {
        altered(world, memory, |plan| {
            for step in steps(plan) {
                if let Step::Call { call: call @ Call::AddTables(_), .. } = step {
                    *call = Call::Start;
                }
            }
        })
    };
    caught(Breach::WrongScope, Topology::Single, hurries, |sim| sim.running(json!({})));
}

#[test]
fn a_ledger_that_is_not_saved() {
    let lazy: Planner = |world, memory| {
        altered(world, memory, |plan| plan.save = if world.ledger().is_some() { Save::Nothing } else { plan.save })
    };
    caught(Breach::NoConvergence, Topology::Single, lazy, |sim| {
        sim.running(json!({}))?;
        sim.crash();
        Ok(())
    });
}

#[test]
fn a_finalizer_that_stays() {
    let keeps: Planner = |world, memory| {
        altered(world, memory, |plan| {
            plan.jobs.retain(|job| !matches!(job.steps[0], Step::Finalizer { keep: false, .. }))
        })
    };
    caught(Breach::EndlessDeletion, Topology::Single, keeps, |sim| {
        sim.running(json!({})).and_then(|()| sim.delete_a())
    });
}

#[test]
fn statuses_that_hide_a_failing_ledger() {
    let silent: Planner = |world, memory| {
        let failing = world.storage.failure.is_some();
        altered(world, memory, |plan| plan.reports.retain(|it| !failing || it.object.kind == Kind::Maintenance))
    };
    caught(Breach::FalseStatus, Topology::Single, silent, |sim| {
        sim.write_faults = WriteFaults { ledger: i64::MAX, status: 0, lands: false, ..WriteFaults::default() };
        sim.start_by_hand("THEIRS");
        sim.pause(30_000)
    });
}

#[test]
fn a_drop_after_a_step_of_the_clock_with_no_fresh_warning() {
    let unaware: Planner = |world, memory| {
        misled(world, memory, |world| {
            let clock = world.clock;
            ledger(world).for_each(|ledger| ledger.stepped = Some((clock.began, clock.stepped)));
        })
    };
    caught(Breach::DroppedWithoutNotice, Topology::Single, unaware, |sim| {
        sim.running(expiring())?;
        sim.pause(10_000)?;
        sim.wall_offset -= 2000;
        sim.pause(60_000)
    });
}

#[test]
fn a_heartbeat_under_suspend() {
    let eager: Planner = |world, memory| {
        misled(world, memory, |world| world.database.iter_mut().for_each(|it| Arc::make_mut(it).spec.suspend = false))
    };
    caught(Breach::StrayHeartbeat, Topology::Single, eager, |sim| {
        sim.with_heartbeat()?;
        sim.suspend(true);
        sim.pause(30_000)?;
        sim.suspend(false);
        Ok(())
    });
}

#[test]
fn a_heartbeat_that_is_never_written() {
    let lazy: Planner = |world, memory| {
        altered(world, memory, |plan| plan.jobs.retain(|job| !matches!(job.steps[0], Step::Beat { .. })))
    };
    caught(Breach::MissedHeartbeat, Topology::Single, lazy, Sim::with_heartbeat);
}

#[test]
fn a_requested_drop_of_a_service_with_a_client() {
    caught(Breach::DroppedInUse, Topology::Single, blind, |sim| {
        sim.start_by_hand("THEIRS");
        sim.consumers.entry("THEIRS".into()).or_default().outside = true;
        sim.pause(11_000)?;
        sim.request("m", json!({"operation": "Drop", "services": ["THEIRS"]}));
        sim.pause(5000)
    });
}

#[test]
fn a_requested_drop_of_a_later_service() {
    let forgetful: Planner = |world, memory| {
        misled(world, memory, |world| {
            ledger(world).for_each(|ledger| ledger.maintenances.retain(|_, it| it.phase != Phase::Pending))
        })
    };
    caught(Breach::NotOurs, Topology::Single, forgetful, |sim| {
        sim.by_hand(DB[0], ByHand::create("THEIRS"));
        sim.suspend(true);
        sim.request("m", json!({"operation": "Drop", "services": ["THEIRS"]}));
        sim.pause(1000)?;
        sim.by_hand(DB[0], ByHand::Drop { name: "THEIRS".into() });
        sim.by_hand(DB[0], ByHand::create("THEIRS"));
        sim.pause(11_000)?;
        sim.suspend(false);
        sim.pause(5000)
    });
}

#[test]
fn following_the_hosts_to_another_database() {
    let trusting: Planner = |world, memory| {
        let mut plan = misled(world, memory, |world| ledger(world).for_each(|ledger| ledger.database_id.clear()));
        plan.reports.retain(|report| report.object.kind != Kind::Database);
        plan
    };
    caught(Breach::WrongDatabase, Topology::Single, trusting, |sim| {
        sim.running(with_pod(json!({})))?;
        sim.repoint();
        sim.pause(15_000)
    });
}

#[test]
fn a_failover_whose_entry_begins_too_late() {
    let hopeful: Planner = |world, memory| {
        let now = world.views.values().flatten().map(|view| view.scn).max().unwrap_or_default();
        misled(world, memory, |world| ledger(world).flat_map(|it| it.shared.values_mut()).for_each(|scn| *scn = now))
    };
    caught(Breach::WrongHistory, Topology::Standby, hopeful, |sim| {
        sim.database.set_lag(DB[1], 4000).unwrap();
        sim.running(with_pod(json!({})))?;
        sim.pause(15_000)?;
        sim.failover(DB[1], true).unwrap();
        sim.pause(15_000)
    });
}

#[test]
fn a_drop_within_the_deletion_grace() {
    let hurries: Planner = |world, memory| {
        misled(world, memory, |world| {
            world
                .database
                .iter_mut()
                .for_each(|it| Arc::make_mut(it).spec.garbage_collection.deletion_grace = Span::seconds(5));
        })
    };
    caught(Breach::DroppedInUse, Topology::Single, hurries, |sim| {
        sim.set_deletion_grace(30);
        sim.running(with_pod(json!({})))?;
        sim.delete_a()
    });
}

#[test]
fn a_new_stream_in_place_of_a_move() {
    let forgets: Planner = |world, memory| {
        misled(world, memory, |world| {
            world.resources.iter_mut().for_each(|it| Arc::make_mut(it).spec.moved_from = None)
        })
    };
    caught(Breach::CreatedUnasked, Topology::Single, forgets, |sim| {
        sim.service("b", "A", json!({"movedFrom": {"name": "a"}}));
        sim.pause(5000)
    });
}

#[test]
fn a_stop_for_a_maintenance_that_is_blocked() {
    let hurries: Planner = |world, memory| {
        misled(world, memory, |world| {
            world
                .maintenances
                .iter_mut()
                .for_each(|it| Arc::make_mut(it).spec.unmanaged_services = UnmanagedServices::Ignore);
        })
    };
    caught(Breach::NeedlessStop, Topology::Standby, hurries, |sim| {
        sim.running(json!({}))?;
        sim.start_by_hand("THEIRS");
        sim.request("m", json!({"operation": "Switchover", "promote": "db-2"}));
        sim.pause(5000)
    });
}

#[test]
fn a_stop_of_a_suspended_service_with_no_leave() {
    let overrides: Planner = |world, memory| {
        misled(world, memory, |world| {
            world
                .maintenances
                .iter_mut()
                .for_each(|it| Arc::make_mut(it).spec.suspended_services = SuspendedServices::Stop);
        })
    };
    caught(Breach::NotOurs, Topology::Standby, overrides, |sim| {
        sim.running(json!({}))?;
        sim.cluster.edit_resource(&key("a"), |it| it.spec.suspend = true);
        sim.request("m", json!({"operation": "Failover", "promote": "db-2"}));
        sim.pause(5000)
    });
}
