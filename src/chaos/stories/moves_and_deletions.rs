//! Stories of a deletion that is undone, of moves, and of blocked maintenances, with a crash at every moment.

use std::sync::Arc;

use serde_json::{Value, json};
use yasim_model::{Millis, Scn, Status, Topology};

use crate::{
    api::{Kind, Object, Phase},
    chaos::{Sim, Verdict, cluster::key, script::*},
    plan::resource::Resource,
    yashan::names::ServerName,
};

/// The name that resource `a` gives its service by default.
const NAME: &str = "CDC_A";

impl Sim {
    /// Applies a resource with a pod and no `serverName`, which is to end up with [`NAME`].
    fn unnamed(&mut self, resource: &str, mut spec: Value) {
        self.log(|| format!("{resource} is applied: {spec}"));
        spec["databaseRef"] = json!({"name": "prod"});
        spec["scope"] = json!({"tables": ["SALES.ORDERS"]});
        let meta = self.cluster.new_meta(Kind::Service, resource, self.now);
        let resource = Resource::new(Object::parse(meta, &json!({"spec": with_pod(spec)})).unwrap());
        self.declare(Resource { name: ServerName(NAME.into()), ..resource });
    }

    pub fn remove(&mut self, resource: &str) {
        self.log(|| format!("{resource} is deleted"));
        self.cluster.edit_resource(&key(resource), |it| it.meta.deleting = true);
    }

    /// When each service was created, and whether it is stopped.
    fn births(&self) -> Vec<(Scn, bool)> {
        self.database.truth().services.iter().map(|it| (it.created, it.status == Status::Stopped)).collect()
    }

    fn events(&self, resource: &str) -> Vec<&str> {
        self.cluster.resources[&key(resource)].status.history.iter().map(|it| it.event.as_str()).collect()
    }

    fn streaming(&mut self, grace: i64) -> Verdict<Scn> {
        self.set_deletion_grace(grace);
        self.unnamed("a", json!({}));
        self.pause(15_000)?;
        Ok(self.births()[0].0)
    }

    fn crash_after(&mut self, time: Millis) -> Verdict {
        self.pause(time)?;
        self.crash();
        self.pause(15_000)
    }
}

/// Steps take a few milliseconds each, and a pod up to some seconds to end.
fn moments() -> impl Iterator<Item = Millis> {
    (0..70).step_by(3).chain((690..780).step_by(6)).chain([2000, 4010, 4030])
}

#[test]
fn a_deletion_is_undone_within_its_grace_wherever_the_operator_crashes() {
    for moment in moments() {
        play(Topology::Single, |sim| {
            let born = sim.streaming(30)?;
            sim.remove("a");
            sim.crash_after(moment)?;
            assert_eq!((sim.cluster.resources.len(), sim.births()), (0, vec![(born, true)]));
            sim.unnamed("a", json!({}));
            sim.crash_after(moment)?;
            sim.pause(60_000)?;
            assert_eq!((sim.reason("a"), sim.births()), ("Running", vec![(born, false)]));
            Ok(())
        });
    }
}

#[test]
fn a_deleted_service_is_dropped_after_its_grace_and_not_before() {
    play(Topology::Single, |sim| {
        sim.streaming(40)?;
        sim.remove("a");
        sim.crash_after(20_000)?;
        assert_eq!(sim.births().len(), 1);
        sim.pause(25_000)?;
        assert_eq!(sim.births(), []);
        Ok(())
    });
}

#[test]
fn by_default_a_deleted_service_stays_for_a_day_and_its_resource_then_stalls() {
    play(Topology::Single, |sim| {
        let born = sim.streaming(0)?;
        Arc::make_mut(&mut sim.cluster.database).spec.garbage_collection = Default::default();
        sim.pause(1000)?;
        sim.remove("a");
        (0..24).try_for_each(|_| sim.pause(3_595_000))?;
        assert_eq!(sim.births(), [(born, true)]);
        sim.pause(180_000)?;
        sim.unnamed("a", json!({}));
        sim.pause(15_000)?;
        assert_eq!((sim.births(), sim.reason("a"), sim.gaps("a").1), (vec![], "ServiceLost", "False"));
        Ok(())
    });
}

#[test]
fn a_rename_keeps_the_stream_in_either_order_wherever_the_operator_crashes() {
    // When the old one is pruned, counted from the moment of the new one's apply.
    for (moment, pruned) in moments().flat_map(|it| [-9000, -5, 0, 30, 20_000].map(|pruned| (it, pruned))) {
        play(Topology::Single, |sim| {
            let born = sim.streaming(30)?;
            if pruned <= 0 {
                sim.remove("a");
                sim.pause(-pruned)?;
            }
            sim.unnamed("b", json!({"movedFrom": {"name": "a"}}));
            if pruned == 30 {
                sim.pause(30)?;
                sim.remove("a");
            }
            sim.crash_after(moment)?;
            sim.remove("a");
            sim.pause(60_000)?;
            assert_eq!((sim.reason("b"), sim.births()), ("Running", vec![(born, false)]));
            assert_eq!(sim.events("b"), ["Created", "Moved"]);
            Ok(())
        });
    }
}

#[test]
fn a_moved_service_keeps_its_name_without_moved_from_and_through_a_new_incarnation() {
    play(Topology::Single, |sim| {
        sim.streaming(12)?;
        sim.unnamed("b", json!({"movedFrom": {"name": "a"}}));
        sim.pause(15_000)?;
        sim.remove("a");
        sim.cluster.edit_resource(&key("b"), |resource| {
            resource.spec.moved_from = None;
            resource.spec.incarnation = 2;
        });
        sim.until(|sim| sim.sent("CREATE").len() == 2)?;
        sim.crash_after(0)?;
        sim.remove("b");
        sim.pause(8000)?;
        sim.unnamed("b", json!({"incarnation": 2}));
        sim.pause(30_000)?;
        assert_eq!((sim.reason("b"), sim.sent("CREATE").len()), ("Running", 2));
        assert_eq!(sim.cluster.resources[&key("b")].status.server_name.as_deref(), Some(NAME));
        Ok(())
    });
}

#[test]
fn resources_that_name_each_other_in_a_circle_come_to_rest() {
    play(Topology::Single, |sim| {
        sim.streaming(0)?;
        for (new, old) in [("b", "a"), ("c", "b")] {
            sim.unnamed(new, json!({"movedFrom": {"name": old}}));
            sim.pause(15_000)?;
        }
        sim.cluster
            .edit_resource(&key("a"), |it| it.spec.moved_from = serde_json::from_value(json!({"name": "c"})).ok());
        sim.crash_after(15_000)?;
        assert_eq!(["a", "b", "c"].map(|it| sim.reason(it)), ["Moved", "Moved", "Running"]);
        Ok(())
    });
}

#[test]
fn no_move_comes_before_a_pod_that_the_watch_has_yet_to_show() {
    play(Topology::Single, |sim| {
        sim.streaming(30)?;
        sim.lose_pods();
        sim.strip("a");
        sim.unnamed("b", json!({"movedFrom": {"name": "a"}}));
        sim.cache = sim.cluster.clone();
        sim.cache.pods.clear();
        sim.cache_due = Some(sim.now + 3000);
        sim.operator.wake(sim.now);
        sim.pause(20_000)?;
        assert_eq!(sim.reason("b"), "PodTerminating");
        Ok(())
    });
}

#[test]
fn a_suspended_stream_that_a_maintenance_stops_comes_back_as_it_was() {
    for moment in moments() {
        play(Topology::Standby, |sim| {
            sim.service("a", "A", with_pod(json!({})));
            sim.pause(15_000)?;
            sim.cluster.edit_resource(&key("a"), |resource| {
                resource.spec.suspend = true;
                resource.spec.parameters.parallelism = 2;
            });
            let spec =
                json!({"operation": "Switchover", "promote": "db-2", "execute": true, "suspendedServices": "Stop"});
            sim.request("m", spec);
            sim.crash_after(moment)?;
            sim.pause(30_000)?;
            let pod = sim.cluster.pods.get(&key("a-capture")).map(|it| it.pod.instance.clone());
            assert_eq!(
                (sim.phase("m"), sim.runs_on(), pod),
                (Some(Phase::Completed), Some(DB[0]), Some("db-1".into()))
            );
            assert_eq!((sim.reason("a"), sim.sent("SET_PARAMETER").len()), ("Suspended", 0));
            Ok(())
        });
    }
}

#[test]
fn a_resource_that_comes_back_with_adopt_does_not_lower_the_incarnation_of_its_service() {
    play(Topology::Single, |sim| {
        let lives = [
            (json!({"incarnation": 3, "deletionPolicy": "Retain"}), "Running"),
            (json!({"incarnation": 1, "adopt": true}), "InvalidSpec"),
        ];
        for (spec, reason) in lives {
            sim.service("a", "A", with_pod(spec));
            sim.pause(10_000)?;
            assert_eq!(sim.reason("a"), reason);
            sim.remove("a");
            sim.pause(10_000)?;
        }
        sim.service("a", "A", with_pod(json!({"incarnation": 3})));
        sim.pause(10_000)?;
        assert_eq!(sim.reason("a"), "ServiceLost");
        Ok(())
    });
}

#[test]
fn a_deleted_service_keeps_its_grace_if_its_mover_goes_before_it_has_a_finalizer() {
    play(Topology::Single, |sim| {
        sim.set_deletion_grace(12);
        sim.service("a", "A", json!({}));
        sim.pause(5000)?;
        sim.service("b", "A", json!({"movedFrom": {"name": "a"}}));
        sim.remove("a");
        sim.until(|sim| sim.stored().claims.values().any(|claim| claim.owner == key("b")))?;
        assert!(!sim.cluster.resources[&key("b")].meta.has_finalizer());
        sim.remove("b");
        sim.pause(11_000)?;
        assert_eq!(sim.sent("STOP").len(), 0);
        sim.pause(7000)?;
        assert_eq!(sim.sent("DROP").len(), 1);
        Ok(())
    });
}
