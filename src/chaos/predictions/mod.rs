//! What `kubectl ystream plan` says is what then happens: random changes, predicted and then made.

mod changes;

use std::{collections::BTreeMap, sync::Arc};

use yasim_model::{Call, Readings, Scn, ServiceTruth, Topology};

use super::{
    Broken, Sim, Verdict as Checked,
    cluster::{as_stored, key, time},
    script::DB,
    seeds::seeds,
    users::RESOURCES,
};
use crate::{
    api::{ACCEPT_DATABASE_ID, Key, Kind, condition},
    plan::{
        predict::{
            Stored,
            plan_command::{self, Change, Effect, Unchecked, Verdict},
        },
        resource::Resource,
    },
};

/// Longer than the grace, its notice and a checkpoint, and than RUNNING lingers.
const LONG: i64 = 60_000;

/// What can be seen of one resource from outside.
#[derive(Clone, Debug)]
struct Seen {
    /// Its service, by the SCN of its CREATE.
    service: Option<Scn>,
    scope: Vec<String>,
    started: bool,
    pod: Option<String>,
    stalled: bool,
    reason: String,
    suspended: bool,
}

/// What a change has done to one resource.
#[derive(Debug)]
struct Outcome {
    old: Option<Seen>,
    new: Option<Seen>,
    edited: bool,
    stops: usize,
    /// The plan has another resource create its service.
    made_by_another: bool,
}

fn scope(service: &ServiceTruth) -> Vec<String> {
    super::checker::scope_of(service).into_iter().collect()
}

impl Sim {
    fn seen(&self, resource: &Resource) -> Seen {
        let truth = self.database.truth();
        let status = &resource.status;
        let own = truth.services.iter().find(|it| *it.name == *resource.name.0 && status.server_status.is_some());
        Seen {
            service: own.map(|it| it.created),
            scope: own.map(scope).unwrap_or_default(),
            started: own.is_some_and(|it| it.instance.is_some()),
            pod: self.cluster.pod_of(resource).map(|it| it.pod.id.uid.clone()),
            stalled: condition(&status.conditions, "Ready").is_some_and(|it| it.status != "True"),
            reason: condition(&status.conditions, "Ready").map(|it| it.reason.clone()).unwrap_or_default(),
            suspended: resource.spec.suspend || self.cluster.database.spec.suspend,
        }
    }

    fn plan(&mut self, change: &Change) -> Vec<Effect> {
        let stored = Stored {
            key: key("prod"),
            now: time(self.now),
            database: Some((*self.cluster.database).clone()),
            ledger: self.stored(),
            resources: self.cluster.resources.values().map(|it| (*as_stored(it)).clone()).collect(),
            unseen: Default::default(),
            maintenances: self.cluster.maintenances.values().map(|it| (**it).clone()).collect(),
        };
        let (effects, _) = plan_command::effects(&stored, change);
        self.log(|| format!("the plan: {effects:#?}"));
        effects
    }

    /// Predicts a change, makes it, and compares. Returns the verdicts.
    fn change_as_predicted(&mut self) -> Checked<Vec<Verdict>> {
        let change = self.some_change();
        let effects = self.plan(&change);

        let before: BTreeMap<Key, Seen> =
            self.cluster.resources.iter().map(|(key, it)| (key.clone(), self.seen(it))).collect();
        let services = self.database.truth().services;
        let lines = self.history.as_ref().unwrap().len();
        let is_edit = |new: &&Resource| {
            self.cluster.resources.get(new.key()).is_none_or(|old| !old.meta.asks_the_same(&new.meta))
        };
        let edited: Vec<_> = change.resources.iter().filter(is_edit).map(|resource| resource.key().clone()).collect();
        self.make(change);
        self.pause(LONG)?;

        // A plan cannot tell a list that an adoption extends from one that it would cut. It then refuses, and says so.
        let cannot_tell =
            |effect: &Effect| effect.details.iter().any(|line| line.contains("the plan cannot read them"));
        if effects.iter().any(|effect| effect.verdict == Verdict::Refused && cannot_tell(effect)) {
            return Ok(vec![Verdict::Refused]);
        }
        let now = self.database.truth().services;
        for lost in services.iter().filter(|old| now.iter().all(|it| it.created != old.created)) {
            let losses = effects.iter().filter(|it| it.verdict == Verdict::LosesPosition).flat_map(|it| &it.details);
            let told = losses.into_iter().any(|line| line.starts_with(&format!("{} is dropped", lost.name)));
            assert!(told, "{}\n\nthe plan said nothing of {}", self.history.as_ref().unwrap().join("\n"), lost.name);
        }
        for name in RESOURCES {
            let effect = effects.iter().find(|it| it.key == key(name)).cloned();
            let effect = effect.unwrap_or_else(|| Effect::new(Kind::Service, &key(name), Verdict::Unchanged, []));
            let new = self.cluster.resources.get(&key(name)).cloned();
            let stop = new.as_ref().map(|it| format!("STOP('{}')", it.name)).unwrap_or("no STOP".into());
            let stops = self.history.as_ref().unwrap()[lines..].iter().filter(|it| it.contains(&stop));
            // The old resource may make its service in this very change. Then the plan has to say that too.
            let create = new.as_ref().map(|it| format!("CREATE('{}'", it.name)).unwrap_or("no CREATE".into());
            let mut others = effects.iter().filter(|it| it.key != effect.key).flat_map(|it| &it.steps);
            let outcome = Outcome {
                old: before.get(&key(name)).cloned(),
                new: new.map(|resource| self.seen(&resource)),
                edited: edited.contains(&key(name)),
                stops: stops.count(),
                made_by_another: others.any(|step| step.contains(&create)),
            };
            if !self.agrees(&effect, &outcome, &services) {
                let history = self.history.as_ref().unwrap().join("\n");
                panic!("{history}\n\nthe plan said {effect:#?}\nand then: {outcome:#?}");
            }
        }
        Ok(effects.iter().map(|it| it.verdict).collect())
    }

    /// The last change of a story, since the checker knows only one database.
    fn accept_another_database(&mut self) {
        self.repoint();
        if self.elsewhere.is_none() || self.cluster.database.spec.suspend {
            return;
        }
        let mut database = (*self.cluster.database).clone();
        database.meta.annotations.insert(ACCEPT_DATABASE_ID.into(), "7".into());
        let change = Change { database: Some(database), ..Change::default() };
        let effects = self.plan(&change);
        let is_told = |key: &Key| effects.iter().any(|it| it.key == *key && it.verdict == Verdict::LosesPosition);
        let streams = self.cluster.resources.values().filter(|it| self.seen(it).started);
        let streams: Vec<_> = streams.map(|resource| resource.key().clone()).collect();

        self.make(change);
        let end = self.now + LONG;
        while self.now < end && self.pause(end - self.now).is_err() {}
        let history = self.history.as_ref().unwrap().join("\n");
        assert_eq!(self.stored().database_id, "7", "{history}");
        assert!(is_told(&key("prod")) && streams.iter().all(is_told), "{history}\n\nthe plan said too little");
        let still_runs = |key| self.cluster.resources.get(key).is_some_and(|it| !self.seen(it).stalled);
        assert!(!streams.iter().any(still_runs), "{history}\n\nthe plan said too much");
    }

    /// `earlier` has the services from before the change.
    fn agrees(&self, effect: &Effect, outcome: &Outcome, earlier: &[ServiceTruth]) -> bool {
        let Outcome { stops, made_by_another, .. } = *outcome;
        let old = outcome.old.as_ref();
        let had = old.and_then(|old| old.service);
        let truth = self.database.truth();
        // A new resource may give up the service that an earlier one of its name has left.
        let named = |it: &&ServiceTruth| effect.details.contains(&format!("{} is dropped immediately", it.name));
        let own = had.or(earlier.iter().find(named).map(|it| it.created));
        let lost = own.is_some_and(|born| truth.services.iter().all(|it| it.created != born));
        if lost || effect.verdict == Verdict::LosesPosition {
            return lost && effect.verdict == Verdict::LosesPosition;
        }
        let Some(new) = &outcome.new else {
            return matches!(effect.verdict, Verdict::Unchanged | Verdict::Deleted | Verdict::Moved);
        };
        if had.is_none()
            && new.reason == "Expired"
            && effect.steps.iter().any(|step| step.contains("CREATE") || step.starts_with("adopt"))
        {
            return effect.details.iter().any(|line| line.contains("is dropped at about"));
        }
        let was = earlier.iter().find(|it| Some(it.created) == new.service);
        let only_in = |a: &[String], b: &[String]| a.iter().filter(|it| !b.contains(it)).cloned().collect::<Vec<_>>();
        let sorted = |names: &[String]| {
            names.iter().cloned().collect::<std::collections::BTreeSet<_>>().into_iter().collect::<Vec<_>>()
        };
        let tables = was.is_none_or(|was| {
            effect.details.iter().any(|it| it.contains("cannot show which tables"))
                || (sorted(&effect.tables_added), sorted(&effect.tables_removed))
                    == (only_in(&new.scope, &scope(was)), only_in(&scope(was), &new.scope))
        });
        // A plan cannot tell that a filter leaves no table, and says so.
        if new.reason == "PreflightFailed"
            && (effect.unchecked.contains(&Unchecked::Filter) || old.is_some_and(|old| old.reason == new.reason))
        {
            return true;
        }
        let same_pod = old.is_some_and(|old| old.pod == new.pod);
        let was_started = was.is_some_and(|was| was.instance.is_some());
        let verdict = match effect.verdict {
            Verdict::Unchanged => {
                same_pod
                    && had == new.service
                    && old.is_some_and(|it| (it.stalled, it.started) == (new.stalled, new.started))
            }
            Verdict::Updated => (same_pod || new.pod.is_none()) && was_started == new.started,
            Verdict::New => was.is_none(),
            Verdict::Adopted => had.is_none() && was.is_some(),
            Verdict::Moved if had.is_some() => return new.service.is_none() && new.stalled,
            Verdict::Moved => (was.is_some() || made_by_another) && new.service.is_some() && !new.stalled,
            Verdict::Started => !was_started && was.is_some() && new.started,
            Verdict::NewPod => !same_pod && new.pod.is_some(),
            Verdict::OneStop => stops == 1 && new.started,
            Verdict::Stopped => was_started && !new.started,
            Verdict::Refused => new.stalled,
            Verdict::Suspended => {
                // A move only changes the ledger.
                let same_service = had.is_none() || had == new.service;
                new.suspended && same_service && (same_pod || new.pod.is_none()) && was_started == new.started
            }
            Verdict::Deleted | Verdict::LosesPosition => false,
        };
        let is_as_before = !outcome.edited && old.is_some_and(|old| old.stalled);
        let calm = !new.stalled
            || is_as_before
            || matches!(effect.verdict, Verdict::Unchanged | Verdict::Suspended | Verdict::Refused);
        // A status says that a suspended pod is outdated, and not that a new Secret is why, which needs no stop.
        let may_be_spared = old.is_some_and(|old| old.suspended) && effect.verdict == Verdict::NewPod && stops == 0;
        verdict && tables && calm && (new.service.is_none() || stops == usize::from(effect.stops) || may_be_spared)
    }
}

/// Counts how often each verdict was given.
fn make_changes(sim: &mut Sim, counts: &mut BTreeMap<Verdict, u32>) -> Checked {
    sim.pause(5000)?;
    for _ in 0..10 {
        for verdict in sim.change_as_predicted()? {
            *counts.entry(verdict).or_default() += 1;
        }
    }
    sim.accept_another_database();
    Ok(())
}

#[test]
fn what_a_plan_says_is_what_then_happens() {
    let mut counts = BTreeMap::<_, u32>::new();
    // A story here is several times as long as one under faults.
    for seed in seeds().step_by(5) {
        let mut random = fastrand::Rng::with_seed(seed);
        let topology = [Topology::Single, Topology::Standby, Topology::Cluster][random.usize(..3)];
        let mut sim = Sim { random, ..Sim::scripted(topology, Readings::FIRST) };
        sim.log(|| format!("seed {seed}"));
        let grace = sim.pick(&[0, 12]);
        sim.set_deletion_grace(grace);
        if sim.one_in(3) {
            sim.set_up_heartbeat();
        }
        let tables = Call::AddTables { name: "THEIRS".into(), tables: "SALES.ORDERS".into(), schemas: String::new() };
        for call in [Call::create("THEIRS"), tables, super::script::start("THEIRS")] {
            sim.by_hand(DB[0], call);
        }
        // A rule collects it once an edit gives the rule this name.
        sim.by_hand(DB[0], Call::create("TMP_1"));
        let collection = &mut Arc::make_mut(&mut sim.cluster.database).spec.garbage_collection;
        collection.unmanaged.as_mut().unwrap().name_pattern = "NONE_*".into();
        let played = make_changes(&mut sim, &mut counts);
        if let Err(Broken { breach, how }) = played {
            panic!("{}\n\nseed {seed}: {breach:?}: {how}", sim.history.unwrap().join("\n"));
        }
    }
    println!("verdicts: {counts:?}");
    assert!(counts.len() >= 13 || seeds().count() < 1000, "some verdict was never given: {counts:?}");
}
