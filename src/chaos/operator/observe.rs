//! What a pass is given: the watches' objects, and a reading of each instance.

use std::sync::Arc;

use futures::FutureExt;
use k8s_openapi::jiff::SignedDuration;
use yasim_model::{self as model, Instance, Millis};

use crate::{
    api::{CredentialsRef, Kind},
    chaos::{
        Sim,
        checker::{Reading, Shown},
        cluster::{CALL_TIMEOUT, LATE_CALL_LIMIT, as_stored, instance, key, time},
        session::Session,
    },
    clock::Clock,
    controller::TOO_OLD,
    plan::{children::SecretFacts, state::OldPicture, world::World},
    yashan::{
        error::DbError,
        read::{self, Earlier},
        view::{Link, View},
    },
};

impl Sim {
    pub(super) fn observe(&mut self) -> (World, Shown) {
        let mut world = self.watched_world();
        for listed in &self.cache.database.clone().spec.instances {
            let view = self.read_instance(instance(&listed.name));
            world.views.insert(listed.name.clone(), view);
        }
        let shown = self.checker.show(&self.database, &self.cache, self.reading());
        (world, shown)
    }

    /// The world without its views and its ledger.
    fn watched_world(&mut self) -> World {
        let now = self.tick();
        let wall = time(self.now + self.wall_offset);
        let clock = self.operator.clock.get_or_insert(Clock::new(now, wall));
        clock.advance(now, wall);

        let cache = &self.cache;
        let mut world = World::new(key("prod"), *clock);
        world.intervals.call = SignedDuration::from_millis(CALL_TIMEOUT);
        world.intervals.late_call = SignedDuration::from_millis(LATE_CALL_LIMIT);
        if self.silent_for().is_some_and(|time| time > TOO_OLD.as_millis() as Millis) {
            world.old_picture = Some(OldPicture { kind: Kind::Service, why: "the API server does not answer".into() });
        }
        world.database = Some(cache.database.clone());
        world.resources = cache.resources.values().map(as_stored).collect();
        world.resources.sort_by(|a, b| a.meta.seniority().cmp(&b.meta.seniority()));
        world.maintenances = cache.maintenances.values().cloned().collect();
        world.maintenances.sort_by(|a, b| a.meta.seniority().cmp(&b.meta.seniority()));
        world.pods = cache.pods.iter().map(|(key, live)| (key.clone(), live.pod.clone())).collect();
        world.children = cache.children.clone();
        world.dictionary = self.operator.dictionary.clone();
        world.user = Some(model::ADMIN.into());
        let version = self.cluster.secret_version.to_string();
        world.secrets.insert(
            CredentialsRef::named("cdc").source(&key("cdc")),
            Ok(SecretFacts::new([&version, &version], [model::CAPTURE_USER, model::PASSWORD])),
        );
        world.busy = self.operator.running.iter().map(|running| running.job.subject.clone()).collect();
        world
    }

    fn read_instance(&mut self, place: Instance) -> Result<Arc<View>, DbError> {
        let last = self.operator.views.remove(&place);
        let earlier = Earlier { view: last.as_deref(), quick: self.now < self.operator.poll_at, ..Earlier::NONE };
        let view = Arc::new(read::view(&mut Session::new(self, place), earlier).now_or_never().unwrap()?);
        self.operator.views.insert(place, view.clone());
        Ok(view)
    }

    /// The views that were just read, for the checker.
    fn reading(&self) -> Reading {
        let mut reading = Reading {
            at: self.now,
            readable: Vec::new(),
            cut_off: Vec::new(),
            scopes: true,
            elsewhere: false,
            wall_offset: self.wall_offset,
        };
        for (place, view) in &self.operator.views {
            if self.elsewhere.is_some() {
                reading.elsewhere = true;
            } else if view.services.is_ok() {
                reading.readable.push(*place);
                match view.link {
                    Link::Broken | Link::Damaged(_) => reading.cut_off.push(*place),
                    Link::NotNeeded => reading.scopes &= view.config_error.is_none(),
                    _ => {}
                }
            }
        }
        reading
    }
}
