//! Seeded walks through calls and events, in any order and under any mix of readings.

use std::hash::{DefaultHasher, Hash, Hasher};

use yasim_model::{Health, Role};

use crate::*;

fn draw(seed: u64, step: u64) -> u64 {
    let mut hasher = DefaultHasher::new();
    (seed, step).hash(&mut hasher);
    hasher.finish()
}

/// Most steps are refused, which is as much a part of the walk as the rest.
fn take_step(world: &mut World, clients: &mut Vec<Client>, dice: u64) {
    let instance = Instance((dice >> 8) as usize % world.config().topology.instances().count());
    let (coin, time) = (dice >> 16 & 1 == 1, (dice >> 20) as Millis % (2 * MINUTE));
    match dice % 22 {
        0 | 1 => _ = world.run(instance, Call::create("S")),
        2 | 3 => _ = world.start(instance),
        4 => _ = world.stop(instance, coin),
        5 => _ = world.run(instance, Call::Drop { name: "S".into() }),
        6 | 7 => clients.extend(world.client(instance, None)),
        8 => clients.pop().into_iter().for_each(|client| world.crash(client)),
        9 => world.down(instance),
        10 | 11 => world.up(instance),
        12 if coin => _ = world.cut(instance),
        12 => world.heal(instance),
        13 => _ = world.set_lag(instance, time / 10),
        14 => {
            world.set_switch_time(time / 10);
            _ = world.switchover(instance);
        }
        15 => _ = world.failover(instance, coin),
        16 => _ = world.up_as_primary(instance),
        17 if coin => world.mount(instance),
        17 => _ = world.spoil(instance, Health::Abnormal),
        18 => _ = world.spoil(instance, Health::NeedRepair),
        _ => world.pass(time),
    }
    clients.retain(|&client| {
        let batch = world.receive(client);
        batch.and_then(|batch| world.acknowledge(client, batch.to.scn)).is_ok()
    });
}

#[test]
fn all_instances_agree_once_every_fault_has_ended() {
    for seed in 0..2000 {
        let topology = Topology::ALL[seed as usize % 5];
        let mut world = World::with(topology, Readings::from_bits(draw(seed, 0)));
        let mut clients = Vec::new();
        for step in 1..=100 {
            take_step(&mut world, &mut clients, draw(seed, step));
        }

        // Only a restart converts a second primary.
        topology.instances().for_each(|instance| world.down(instance));
        for instance in topology.instances() {
            world.heal(instance);
            world.up(instance);
        }
        world.pass(MINUTE);

        let truth = world.truth();
        let primaries = truth.instances.iter().filter(|instance| instance.role == Role::Primary);
        assert_eq!(primaries.count(), 1 + usize::from(topology.is_cluster()), "seed {seed}");
        let stored: Vec<_> = truth.services.iter().map(|s| (s.id, s.status, s.start_scn)).collect();
        for instance in topology.instances() {
            let shown: Vec<_> = world.servers(instance).iter().map(|s| (s.id, s.status, s.start_scn)).collect();
            assert_eq!(shown, stored, "seed {seed}, {instance}");
        }
    }
}
