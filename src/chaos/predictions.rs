//! What `kubectl ystream plan` says is what then happens: random changes, predicted and then made.

use std::collections::BTreeMap;

use serde_json::json;
use yasim_model::{Call, Readings, Scn, ServiceTruth, Topology};

use super::{
    Broken, Sim, Verdict as Checked,
    cluster::{as_stored, key, time},
    script::DB,
    seeds::seeds,
    users::RESOURCES,
};
use crate::{
    api::{Key, Kind, Object, condition},
    plan::{
        predict::{
            Stored,
            plan_command::{self, Change, Effect, Verdict},
        },
        resource::Resource,
    },
};

const FIELDS: [&str; 8] =
    ["scope", "state", "parameters", "placement", "capture", "deletionPolicy", "adopt", "heartbeat"];
/// Longer than the grace, its notice and a checkpoint.
const LONG: i64 = 45_000;

/// What can be seen of one resource from outside.
#[derive(Clone, Debug)]
struct Seen {
    /// Its service, by the SCN of its CREATE.
    service: Option<Scn>,
    scope: Vec<String>,
    started: bool,
    pod: Option<String>,
    stalled: bool,
}

/// What a change has done to one resource.
#[derive(Debug)]
struct Outcome {
    old: Option<Seen>,
    new: Option<Seen>,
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
        }
    }

    /// A new version of one resource, or its deletion, as far as the CRD allows.
    fn some_change(&mut self, name: &str) -> Resource {
        match self.cluster.resources.get(&key(name)).cloned() {
            Some(old) => self.some_edit(&old),
            None => self.some_new_resource(name),
        }
    }

    fn some_new_resource(&mut self, name: &str) -> Resource {
        let mut spec = json!({});
        for field in FIELDS {
            spec[field] = self.field(field);
        }
        spec["databaseRef"] = json!({"name": "prod"});
        spec["serverName"] = json!(name.to_uppercase());
        // With no service there is nothing to adopt.
        spec["adopt"] = json!(spec["adopt"] == true && self.one_in(3));
        let other = key(self.pick(&RESOURCES));
        match self.cluster.resources.get(&other).cloned() {
            Some(from) if self.one_in(2) => {
                spec = json!(from.spec);
                spec["movedFrom"] = json!({"name": other.name});
            }
            _ if self.one_in(3) => {
                spec["serverName"] = json!("THEIRS");
                spec["adopt"] = json!(!self.one_in(4));
            }
            // A service of this name may have been retained.
            _ => spec["incarnation"] = json!(1 + i64::from(self.one_in(3))),
        }
        let meta = self.cluster.new_meta(Kind::Service, name, self.now);
        Resource::new(Object::parse(meta, &json!({"spec": spec})).unwrap())
    }

    fn some_edit(&mut self, old: &Resource) -> Resource {
        let field = self.pick(&FIELDS);
        let mut meta = old.meta.clone();
        let mut spec = json!(old.spec);
        meta.deleting = self.one_in(4);
        if !meta.deleting {
            spec[field] = self.field(field);
            let widened = spec["scope"]["allTables"] == true && !old.spec.scope.all_tables;
            spec["incarnation"] = json!(old.spec.incarnation + i64::from(widened || self.one_in(12)));
        }
        meta.generation += i64::from(meta.deleting || spec != json!(old.spec));
        Resource::new(Object { meta, spec: serde_json::from_value(spec).unwrap(), status: old.status.clone() })
    }

    /// Predicts a change of one or two resources, makes it, and compares. Returns the verdicts.
    fn change_as_predicted(&mut self) -> Checked<Vec<Verdict>> {
        let names = [self.pick(&RESOURCES), self.pick(&RESOURCES)];
        let count = if names[0] != names[1] && self.one_in(2) { 2 } else { 1 };
        let change =
            Change { resources: names[..count].iter().map(|it| self.some_change(it)).collect(), ..Change::default() };
        let stored = Stored {
            key: key("prod"),
            now: time(self.now),
            database: Some((*self.cluster.database).clone()),
            ledger: self.stored(),
            resources: self.cluster.resources.values().map(|it| (*as_stored(it)).clone()).collect(),
            unseen: Default::default(),
            maintenances: Vec::new(),
        };
        let (effects, _) = plan_command::effects(&stored, &change);
        self.log(|| format!("the plan: {effects:#?}"));

        let before: BTreeMap<Key, Seen> =
            self.cluster.resources.iter().map(|(key, it)| (key.clone(), self.seen(it))).collect();
        let services = self.database.truth().services;
        let lines = self.history.as_ref().unwrap().len();
        for resource in change.resources {
            let key = resource.key().clone();
            self.log(|| format!("{} is now {}, deleted: {}", key.name, json!(resource.spec), resource.meta.deleting));
            self.declare(resource);
            self.cluster.edit_resource(&key, |_| ());
        }
        self.pause(LONG)?;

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
            // RUNNING lingers after a pod or not, by chance, and no plan claims to know.
            let stops = self.history.as_ref().unwrap()[lines..]
                .iter()
                .filter(|it| it.contains(&stop) && !it.contains("still reads RUNNING"));
            // The old resource may make its service in this very change. Then the plan has to say that too.
            let create = new.as_ref().map(|it| format!("CREATE('{}'", it.name)).unwrap_or("no CREATE".into());
            let mut others = effects.iter().filter(|it| it.key != effect.key).flat_map(|it| &it.steps);
            let outcome = Outcome {
                old: before.get(&key(name)).cloned(),
                new: new.map(|resource| self.seen(&resource)),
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
        // A plan cannot tell a list that an adoption extends from one that it would cut, and says so.
        if effect.verdict == Verdict::Refused
            && effect.details.iter().any(|it| it.contains("the plan cannot read them"))
        {
            return new.stalled || (had.is_none() && was.is_some());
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
            Verdict::Deleted | Verdict::Suspended | Verdict::LosesPosition => false,
        };
        let calm = matches!(effect.verdict, Verdict::Unchanged | Verdict::Refused) || !new.stalled;
        verdict && tables && calm && (new.service.is_none() || stops == usize::from(effect.stops))
    }
}

/// Counts how often each verdict was given.
fn make_changes(sim: &mut Sim, counts: &mut BTreeMap<Verdict, u32>) -> Checked {
    sim.pause(5000)?;
    for _ in 0..6 {
        for verdict in sim.change_as_predicted()? {
            *counts.entry(verdict).or_default() += 1;
        }
    }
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
        let played = make_changes(&mut sim, &mut counts);
        if let Err(Broken { breach, how }) = played {
            panic!("{}\n\nseed {seed}: {breach:?}: {how}", sim.history.unwrap().join("\n"));
        }
    }
    println!("verdicts: {counts:?}");
    assert!(counts.len() >= 12 || seeds().count() < 1000, "some verdict was never given: {counts:?}");
}
