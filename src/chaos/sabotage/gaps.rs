//! Planners that hide a loss, or report one that there is not.

use std::sync::Arc;

use serde_json::json;
use yasim_model::{Call as ByHand, Logging, Topology};

use super::{altered, caught, ledger, misled};
use crate::{
    api::{ACKNOWLEDGE, CheckName, Gap, RETRY, ServiceStatus},
    chaos::{Breach, Planner, Sim, Verdict, script::*},
    plan::{Plan, Status, memory::Memory, step::Step, world::World},
};

fn with_statuses(world: &World, memory: &Memory, change: fn(&mut ServiceStatus)) -> Plan {
    altered(world, memory, |plan| {
        for report in &mut plan.reports {
            if let Status::Service(status) = &mut report.status {
                change(status);
            }
        }
    })
}

fn allowing(world: &World, memory: &Memory, check: CheckName) -> Plan {
    misled(world, memory, |world| {
        world.resources.iter_mut().for_each(|resource| Arc::make_mut(resource).spec.allow_findings.push(check));
    })
}

fn begins_at_its_end(gap: &mut Gap) {
    gap.from_scn = gap.to_scn.clone().unwrap_or(gap.from_scn.clone());
}

fn a_while_without_logging(sim: &mut Sim) -> Verdict {
    sim.running(with_pod(json!({})))?;
    sim.unlogged_for(30_000)
}

#[test]
fn a_table_whose_nologging_is_overlooked() {
    let overlooks: Planner = |world, memory| {
        misled(world, memory, |world| {
            world.dictionary.iter_mut().for_each(|it| Arc::make_mut(it).nologging = Ok(Default::default()));
        })
    };
    caught(Breach::UncoveredLoss, Topology::Single, overlooks, a_while_without_logging);
}

#[test]
fn a_dictionary_that_is_not_read_while_a_stream_runs() {
    let lazy: Planner = |world, memory| {
        altered(world, memory, |plan| {
            plan.jobs.retain(|job| world.pods.is_empty() || !matches!(job.steps[0], Step::ReadDictionary { .. }));
        })
    };
    caught(Breach::UncoveredLoss, Topology::Single, lazy, a_while_without_logging);
}

#[test]
fn updates_without_their_unchanged_columns() {
    let accepts: Planner = |world, memory| allowing(world, memory, CheckName::KeyOnlyLogging);
    caught(Breach::SilentLoss, Topology::Single, accepts, |sim| {
        sim.log_by_table(None);
        sim.running(with_pod(json!({})))?;
        sim.set_table_logging(ORDERS, Some(Logging::PrimaryKey));
        sim.pause(30_000)
    });
}

#[test]
fn a_gap_that_begins_too_late() {
    let hopeful: Planner =
        |world, memory| with_statuses(world, memory, |status| status.gaps.iter_mut().for_each(begins_at_its_end));
    caught(Breach::UncoveredLoss, Topology::Single, hopeful, a_while_without_logging);
}

#[test]
fn a_gap_that_ends_while_its_loss_goes_on() {
    let hopeful: Planner = |world, memory| {
        with_statuses(world, memory, |status| {
            status.gaps.iter_mut().for_each(|gap| gap.to_scn = Some(gap.from_scn.clone()));
        })
    };
    caught(Breach::UncoveredLoss, Topology::Single, hopeful, a_while_without_logging);
}

#[test]
fn a_gap_that_names_only_one_of_two_tables() {
    let terse: Planner = |world, memory| {
        with_statuses(world, memory, |status| status.gaps.iter_mut().for_each(|gap| gap.tables.truncate(1)))
    };
    caught(Breach::UncoveredLoss, Topology::Single, terse, |sim| {
        sim.create("a", json!({"serverName": "A", "scope": {"schemas": ["SALES"]}}));
        sim.pause(5000)?;
        sim.set_nologging("SALES.CUSTOMERS", true);
        sim.unlogged_for(30_000)
    });
}

#[test]
fn a_retry_that_acknowledges() {
    let forgives: Planner = |world, memory| {
        misled(world, memory, |world| {
            for resource in world.resources.iter_mut().filter(|it| it.meta.annotation(RETRY).is_some()) {
                Arc::make_mut(resource).meta.annotations.insert(ACKNOWLEDGE.into(), "1".into());
            }
        })
    };
    caught(Breach::SilentLoss, Topology::Single, forgives, |sim| {
        a_while_without_logging(sim)?;
        sim.ask_again("a");
        sim.pause(5000)
    });
}

#[test]
fn a_gap_that_an_old_acknowledgement_closes() {
    let closes_all: Planner = |world, memory| {
        misled(world, memory, |world| {
            for resource in world.resources.iter_mut().filter(|it| it.meta.annotation(ACKNOWLEDGE).is_some()) {
                let gaps = resource.status.gaps.iter().map(|gap| gap.id);
                let id = gaps.max().unwrap_or(1).to_string();
                Arc::make_mut(resource).meta.annotations.insert(ACKNOWLEDGE.into(), id);
            }
        })
    };
    caught(Breach::SilentLoss, Topology::Single, closes_all, |sim| {
        sim.running(with_pod(json!({})))?;
        sim.acknowledge("a", 1);
        sim.pause(5000)?;
        sim.unlogged_for(30_000)
    });
}

#[test]
fn an_acknowledgement_that_closes_nothing() {
    let deaf: Planner = |world, memory| {
        misled(world, memory, |world| {
            for resource in &mut world.resources {
                Arc::make_mut(resource).meta.annotations.remove(ACKNOWLEDGE);
            }
        })
    };
    caught(Breach::EndlessGap, Topology::Single, deaf, |sim| {
        a_while_without_logging(sim)?;
        sim.acknowledge("a", 1);
        Ok(())
    });
}

#[test]
fn a_gap_for_a_table_that_the_filter_leaves_out() {
    let unfiltered: Planner = |world, memory| {
        misled(world, memory, |world| {
            for resource in &mut world.resources {
                let mut spec = resource.spec.clone();
                spec.scope.client_filter = None;
                let object = crate::api::Object { meta: resource.meta.clone(), spec, status: resource.status.clone() };
                *resource = Arc::new(crate::plan::resource::Resource::new(object));
            }
        })
    };
    caught(Breach::FalseGap, Topology::Single, unfiltered, |sim| {
        let scope = json!({"schemas": ["SALES"], "clientFilter": {"exclude": ["SALES.ORD*"]}});
        sim.create("a", json!({"serverName": "A", "scope": scope}));
        sim.pause(5000)?;
        sim.unlogged_for(30_000)
    });
}

#[test]
fn a_table_that_was_taken_out_by_hand_and_is_put_back_in_silence() {
    let forgets: Planner = |world, memory| {
        misled(world, memory, |world| {
            ledger(world).flat_map(|ledger| ledger.claims.values_mut()).for_each(|claim| claim.gaps.open.clear());
        })
    };
    caught(Breach::UncoveredLoss, Topology::Single, forgets, |sim| {
        sim.create("a", with_pod(json!({"serverName": "A", "scope": {"tables": [ORDERS, "SALES.CUSTOMERS"]}})));
        sim.pause(6000)?;
        sim.by_hand(DB[0], stop("A"));
        sim.by_hand(DB[0], ByHand::DropTables { name: "A".into(), tables: ORDERS.into(), schemas: String::new() });
        sim.by_hand(DB[0], start("A"));
        // The client reads on until the next poll.
        (0..30).try_for_each(|_| sim.run_until(sim.now + 500))
    });
}

#[test]
fn a_pod_while_a_transaction_from_before_the_start_is_open() {
    let hurries: Planner = |world, memory| allowing(world, memory, CheckName::OpenTransactions);
    caught(Breach::OfferedEarly, Topology::Single, hurries, |sim| {
        sim.open_transaction();
        sim.running(with_pod(json!({})))
    });
}

#[test]
fn a_new_stream_for_a_resource_that_is_applied_again_after_its_drop() {
    let forgets: Planner = |world, memory| {
        misled(world, memory, |world| {
            if world.resources.is_empty() {
                for claim in ledger(world).flat_map(|ledger| ledger.claims.values_mut()) {
                    claim.offered = false;
                }
            }
        })
    };
    caught(Breach::CreatedUnasked, Topology::Single, forgets, |sim| {
        sim.running(with_pod(json!({})))?;
        sim.delete_a()?;
        sim.running(with_pod(json!({})))
    });
}
