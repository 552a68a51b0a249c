//! What a pass reads, in order: the ledger, the watches, the Secrets, and then the instances.
//!
//! Kubernetes comes first, so that no request is judged by a reading from before it was made.

use std::{collections::BTreeMap, mem, sync::Arc, time::Duration};

use k8s_openapi::jiff::{SignedDuration, Timestamp};

use super::{Loop, Occasion};
use crate::{
    api::{Database, Kind, REFRESH},
    clock::Tick,
    controller::{
        cache::Item,
        instances::{Instances, Reading},
        lock, world,
    },
    kubernetes::Error,
    plan::world::World,
    yashan::view::Row,
};

/// How old a reading may be that a pass takes over from the one before. It covers the poll and the check of the
/// tables that follows it, also while many databases are polled at once.
const JUST_READ: SignedDuration = SignedDuration::from_millis(200);
/// While the API server is busy, steps that follow one another within this time share one write of a status.
const PROGRESS_CONGESTED: SignedDuration = SignedDuration::from_mins(5);
/// And figures are written this seldom. Those of thousands of services would keep it busy, and new services waiting.
const FIGURES_CONGESTED: SignedDuration = SignedDuration::from_mins(30);

/// What users had asked for when the instances were last read.
#[derive(Default)]
pub struct LastReading {
    requests: u64,
    /// The database's refresh annotation.
    refresh: Option<String>,
}

impl Loop {
    /// `None` if the database is not this installation's to work on.
    pub(super) async fn observe(&mut self, occasion: Occasion) -> Result<Option<World>, Error> {
        let database = match self.context.cache.get(Kind::Database, &self.key) {
            Some(Item::Database(database)) => Some(database),
            _ => None,
        };
        if database.is_none() && !self.is_known_to_be_missing().await? {
            return Ok(None);
        }
        self.follow_uid(database.as_deref());

        let mut world = World::new(self.key.clone(), self.clock);
        world.database = database;
        let (passes, mut effects) = self.effects();
        passes.ledger.load(&mut effects, &mut world).await;
        self.add_own_state(&mut world);

        world::add_watched(&mut world, &self.context);
        self.secrets.refresh(&mut world, &self.passes.memory.served).await;
        self.connectors.refresh(&mut world, &self.secrets);

        // The ledger holds the count of refused logins, so none is tried without it.
        if let Some(database) = &world.database
            && world.ledger.is_ok()
        {
            self.instances.configure(&self.context, database, &self.secrets, world.ledger());
            world.views = self.read_instances(&world, database, occasion).await;
        }
        self.instances.report_login(&mut world);
        world.others = self.context.cache.read(|store| world::others(&world, store));
        Ok(Some(world))
    }

    /// The cache also lacks a database that is in another namespace, has other labels, or cannot be read.
    async fn is_known_to_be_missing(&self) -> Result<bool, Error> {
        if !self.context.options.watches(&self.key.namespace) {
            return Ok(false);
        }
        // Anybody can name many databases that do not exist. Where nothing can be lost, the watches are believed.
        if self.context.cache.read(|store| world::is_only_named(&self.key, store)) {
            return Ok(true);
        }
        Ok(self.context.kubernetes.metadata(Kind::Database, &self.key).await?.is_none())
    }

    /// A new YashanDatabase of the same name takes over no session and no dictionary.
    fn follow_uid(&mut self, database: Option<&Database>) {
        let uid = database.map(|database| database.meta.id.uid.clone());
        if self.uid != uid {
            self.uid = uid;
            self.instances = Instances::default();
            self.dictionary = Arc::default();
        }
    }

    /// What this process knows by itself: the time, its flags, and the work that is under way.
    fn add_own_state(&mut self, world: &mut World) {
        self.clock.advance(Tick::now(), Timestamp::now());
        world.clock = self.clock;
        world.intervals.figures = signed(self.context.options.figures_interval);
        world.intervals.preflight = signed(self.context.options.preflight_interval);
        world.intervals.call = signed(self.context.options.access.call_timeout);
        world.intervals.late_call = signed(self.context.options.late_call_limit);
        if self.context.kubernetes.congested() {
            world.intervals.progress = PROGRESS_CONGESTED;
            world.intervals.figures = world.intervals.figures.max(FIGURES_CONGESTED);
            world.crowded = !self.admitted;
        }
        world.busy = self.jobs.busy.keys().cloned().collect();
        world.dictionary = lock(&self.dictionary).clone();
        world.unwritable = self.outbox.begin();
    }

    async fn read_instances(
        &mut self,
        world: &World,
        database: &Database,
        occasion: Occasion,
    ) -> BTreeMap<String, Reading> {
        let this = LastReading {
            requests: world::hash_of_requests(world),
            refresh: database.meta.annotation(REFRESH).map(String::from),
        };
        // Settings and archives are read at each poll, and for each new request.
        let quick = occasion == Occasion::BetweenPolls && this.requests == self.last_reading.requests;
        let refresh_is_asked = this.refresh != self.last_reading.refresh;
        self.last_reading = this;
        let edited = mem::take(&mut self.jobs.edited);

        // A reading of a moment ago will do, if nothing has been asked or called since before it.
        let no_call_is_open = world.ledger().is_some_and(|ledger| ledger.intents.is_empty());
        if quick
            && no_call_is_open
            && let Some(views) = self.instances.latest(JUST_READ)
        {
            return views;
        }

        // A long list of tables is read again at the last poll before it gets too old.
        let longest_age = world.intervals.preflight - database.spec.poll_interval.0;
        let list_is_trusted = |row: &Row| {
            let is_recent = world.clock.now - row.listed_at < longest_age;
            is_recent && !refresh_is_asked && !edited.contains(&row.name)
        };
        self.instances.read(&self.context, database, quick, list_is_trusted).await
    }
}

fn signed(duration: Duration) -> SignedDuration {
    SignedDuration::try_from(duration).unwrap_or(SignedDuration::MAX)
}
