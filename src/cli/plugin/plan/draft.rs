//! The files, on their way to a change for each database.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{
    apply::{self, Applied},
    validate::{Answer, Validator},
};
use crate::{
    api::{Database, Key, Kind, Maintenance, Object},
    cli::{
        cluster::{Cluster, object_name, parse},
        manifests::Manifests,
        plugin::stored::Reader,
    },
    plan::{
        predict::plan_command::{Change, Effect, Unchecked, Verdict},
        resource::Resource,
    },
};

#[derive(Default)]
pub struct Draft<'a> {
    pub changes: BTreeMap<Key, Change>,
    /// Every object of our kinds in the files, refused or not.
    pub given: BTreeMap<(Kind, Key), Given<'a>>,
    /// The verdicts that need no planner.
    effects: Vec<Effect>,
}

pub struct Given<'a> {
    pub manifest: &'a Value,
    pub live: Option<Value>,
    /// For the details of its effect.
    remarks: Vec<String>,
    /// The API server was not asked about it.
    is_unasked: bool,
}

/// What each object of the files is compared with.
struct Intake<'a, 'm> {
    reader: &'a Reader<'a>,
    validator: Validator<'a>,
    manifests: &'m Manifests,
    namespace: &'a str,
}

impl<'m> Draft<'m> {
    /// `flag` is the namespace of -n.
    pub async fn of(
        cluster: &Cluster,
        reader: &Reader<'_>,
        manifests: &'m Manifests,
        flag: Option<&str>,
    ) -> Result<Self> {
        let validator = Validator::new(cluster, manifests, flag)?;
        let mut intake = Intake { reader, validator, manifests, namespace: &cluster.namespace };
        let mut draft = Self::default();
        for database in draft.accepted(&mut intake, Kind::Database).await? {
            draft.add_database(database);
        }
        for service in draft.accepted(&mut intake, Kind::Service).await? {
            draft.add_resource(Resource::new(service));
        }
        for maintenance in draft.accepted(&mut intake, Kind::Maintenance).await? {
            draft.add_maintenance(maintenance);
        }
        Ok(draft)
    }

    /// The objects of one kind that the API server would take, as it would store them.
    async fn accepted<Spec: DeserializeOwned + PartialEq, Status: DeserializeOwned + Default>(
        &mut self,
        intake: &mut Intake<'_, 'm>,
        kind: Kind,
    ) -> Result<Vec<Object<Spec, Status>>> {
        let mut objects = Vec::new();
        for (key, manifest) in intake.manifests.keyed(kind, intake.namespace)? {
            let namespace = &key.namespace;
            ensure!(object_name(namespace).is_ok(), "{}: {namespace:?} is not a valid namespace name", manifest.place);
            let live = if object_name(&key.name).is_ok() { intake.reader.get(kind, &key).await? } else { None };
            let Applied { body, remarks } = apply::merge(&manifest.body, live.as_ref());
            let answer = intake.validator.ask::<Spec>(kind, &key, manifest, body, live.as_ref()).await?;
            let is_unasked = matches!(answer, Answer::Plausible(_));
            let stored = match answer {
                Answer::Accepted(body) | Answer::Plausible(body) => apply::object(kind, &key, &body, live.as_ref()),
                Answer::Refused(why) => Err(why),
            };
            match stored {
                Ok(object) => objects.push(object),
                Err(why) => {
                    let why = format!("kubectl would refuse the manifest in {}: {why:#}", manifest.place);
                    self.effects.push(Effect::new(kind, &key, Verdict::Refused, [why]));
                }
            }
            self.given.insert((kind, key), Given { manifest: &manifest.body, live, remarks, is_unasked });
        }
        Ok(objects)
    }

    fn add_database(&mut self, database: Database) {
        let change = self.changes.entry(database.meta.key().clone()).or_default();
        change.database = Some(database);
    }

    fn add_resource(&mut self, resource: Resource) {
        self.changes.entry(resource.database.clone()).or_default().resources.push(resource);
    }

    /// One that exists is not begun again.
    fn add_maintenance(&mut self, maintenance: Maintenance) {
        let key = maintenance.meta.key();
        if self.given.get(&(Kind::Maintenance, key.clone())).is_some_and(|given| given.live.is_some()) {
            self.effects.push(Effect::new(Kind::Maintenance, key, Verdict::Unchanged, []));
            return;
        }
        let database = key.sibling(&maintenance.spec.database_ref.name);
        self.changes.entry(database).or_default().maintenances.push(maintenance);
    }

    pub fn add_deleted(&mut self, kind: Kind, mut body: Value) -> Result<()> {
        // Any time will do.
        body["metadata"]["deletionTimestamp"] = body["metadata"]["creationTimestamp"].clone();
        if kind == Kind::Database {
            self.add_database(parse(kind, &body)?);
        } else {
            self.add_resource(Resource::new(parse(kind, &body)?));
        }
        Ok(())
    }

    pub fn namespaces(&self) -> BTreeSet<String> {
        self.given.keys().map(|(_, key)| key.namespace.clone()).collect()
    }

    /// Adds what is known from the files alone to the planner's effects.
    pub fn complete(mut self, effects: &mut Vec<Effect>) {
        let by_name = self.given.into_iter().map(|((kind, key), given)| ((kind.names().1, key), given));
        let mut given: BTreeMap<_, _> = by_name.collect();
        // A refused manifest changes nothing, so its object may also be among those that others affect.
        effects.retain(|effect| {
            self.effects.iter().all(|own| (own.kind, &own.key) != (effect.kind, &effect.key))
                || effect.verdict == Verdict::LosesPosition
        });
        for effect in effects.iter_mut() {
            let Some(given) = given.remove(&(effect.kind, effect.key.clone())) else { continue };
            effect.details.extend(given.remarks);
            if given.is_unasked && effect.verdict != Verdict::Unchanged {
                effect.unchecked.insert(Unchecked::Admission);
            }
        }
        effects.append(&mut self.effects);
    }
}
