//! `plan`: what applying manifests would do. It only reads, and needs no database.

mod apply;
mod screen;

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
};

use anyhow::{Result, bail};
use kube::api::ListParams;
use serde::de::DeserializeOwned;
use serde_json::Value;

use self::{apply::Applied, screen::Plan};
use super::{
    Style,
    liveness::{NO_OPERATOR, no_operator},
    stored::{Reader, needs},
};
use crate::{
    api::{Database, Key, Kind, Maintenance, admission::Admission, json::metadata},
    cli::{
        Outcome,
        cluster::{Cluster, if_permitted, object_name, parse},
        manifests::Manifests,
        statuses::{is_over, not_ready},
    },
    plan::{
        predict::{
            Stored,
            plan_command::{self, Change, Effect, Verdict},
        },
        resource::Resource,
    },
};

pub const CLOSING: &str = "\
It needs only these permissions, which examples/plan-role.yaml grants:
  get on yashandatabases, and on the ConfigMap DATABASE-ledger, in each database's namespace
  get and list on ystreamservices in the namespaces of the files; with --prune, list on yashandatabases too
  get on ystreammaintenances, if the files have a YStreamMaintenance

Examples:
  kubectl ystream plan -f streams/ --prune -n cdc
  kustomize build overlays/prod | kubectl ystream plan -f - --prune -l app=streams -o markdown

Exit codes: 0 success, 1 error, 2 wrong usage, 3 a position would be lost, or a resource would be refused.";

#[derive(clap::Args)]
#[group(id = "plan-flags")]
pub struct Flags {
    /// A file or a folder; - is standard input. May be repeated. Objects of other kinds are ignored.
    #[arg(short = 'f', long = "filename", value_name = "PATH", num_args = 1.., required = true)]
    files: Vec<PathBuf>,
    /// Also read subfolders.
    #[arg(short = 'R', long)]
    recursive: bool,
    /// Treat resources that are in the cluster but not in the files as deleted. Covers the namespace of -n, or else
    /// the namespaces of the files.
    #[arg(long)]
    prune: bool,
    /// Prune only resources with these labels.
    #[arg(short = 'l', long, value_name = "SELECTOR", requires = "prune")]
    selector: Option<String>,
    /// Prune in every namespace.
    #[arg(short = 'A', long, requires = "prune", conflicts_with = "namespace")]
    all_namespaces: bool,
}

/// The files, on their way to a change for each database.
struct Draft<'a> {
    reader: Reader<'a>,
    admission: Admission,
    manifests: Manifests,
    namespace: &'a str,
    changes: BTreeMap<Key, Change>,
    /// Every object of the files, refused or not.
    given: BTreeSet<(Kind, Key)>,
    /// The verdicts that need no planner.
    effects: Vec<Effect>,
    /// More details, by kind and name.
    kept: BTreeMap<(&'static str, Key), Vec<String>>,
}

/// `namespace` is that of -n.
pub async fn run(
    cluster: &mut Cluster,
    flags: &Flags,
    namespace: Option<&str>,
    style: Option<Style>,
) -> Result<Outcome> {
    let manifests = Manifests::read(&flags.files, flags.recursive)?;
    cluster.verbatim = true;
    let mut draft = Draft {
        reader: Reader::new(cluster),
        admission: Admission::new()?,
        manifests,
        namespace: &cluster.namespace,
        changes: BTreeMap::new(),
        given: BTreeSet::new(),
        effects: Vec::new(),
        kept: BTreeMap::new(),
    };
    draft.take_in().await?;
    let mut plan = Plan::default();
    if draft.given.is_empty() {
        // Most likely the command before it in a pipe has failed, or the path is wrong.
        let hint = "the files have no YStreamService, YashanDatabase or YStreamMaintenance; -R also reads subfolders";
        if draft.manifests.0.is_empty() && !flags.prune {
            bail!(hint);
        }
        plan.warnings.push(hint.into());
    }
    if flags.prune {
        let selector = flags.selector.as_deref();
        if flags.all_namespaces {
            draft.prune(cluster, None, selector).await?;
        } else {
            for namespace in draft.namespaces_to_prune(namespace) {
                draft.prune(cluster, Some(&namespace), selector).await?;
            }
        }
    }
    for (key, change) in &draft.changes {
        let namespaces = change.resources.iter().map(|it| it.key().namespace.clone()).collect();
        let stored = draft.reader.stored(key, &namespaces).await?;
        if let Some(hidden) = change.resources.iter().find(|it| is_hidden(&stored, it)) {
            return Err(needs("list", Kind::Service, &format!("in namespace {}", hidden.key().namespace)));
        }
        plan.warnings.extend(doubts(&stored));
        let (effects, tenants) = plan_command::effects(&stored, change);
        draft.effects.extend(effects);
        plan.tenants.extend(tenants);
    }
    if no_operator(cluster).await {
        plan.warnings.push(format!("{NO_OPERATOR}, so the statuses of the services may be out of date"));
    }
    for effect in &mut draft.effects {
        if let Some(kept) = draft.kept.remove(&(effect.kind, effect.key.clone())) {
            effect.details.extend(kept);
        }
    }
    plan.resources = draft.effects;
    plan.notes = draft.reader.notes.into_iter().collect();
    let well = plan.resources.iter().all(|effect| effect.verdict < Verdict::Refused);
    plan.print(style)?;
    Ok(Outcome::well_if(well))
}

/// A resource that is in the cluster, and that the list of its namespace did not show.
fn is_hidden(stored: &Stored, resource: &Resource) -> bool {
    !resource.status.conditions.is_empty() && stored.resources.iter().all(|it| it.key() != resource.key())
}

/// Why the verdicts for a database may not be what happens next.
fn doubts(stored: &Stored) -> Vec<String> {
    let mut doubts = Vec::new();
    if let Some(database) = &stored.database
        && let Some(ready) = not_ready(&database.status.conditions)
    {
        let reason = &ready.reason;
        let key = &stored.key;
        doubts.push(format!("YashanDatabase {key} is not Ready ({reason}), so the plan uses its last known state"));
    }
    for maintenance in stored.maintenances.iter().filter(|maintenance| !is_over(maintenance)) {
        let key = maintenance.meta.key();
        doubts.push(format!("YStreamMaintenance {key} is in progress; the plan shows what happens after it ends"));
    }
    doubts
}

impl Draft<'_> {
    async fn take_in(&mut self) -> Result<()> {
        for Applied { object, .. } in self.applied(Kind::Database).await? {
            self.add_database(object);
        }
        for Applied { object, .. } in self.applied(Kind::Service).await? {
            self.add_resource(Resource::new(object));
        }
        for Applied { object, exists, .. } in self.applied(Kind::Maintenance).await? {
            self.add_maintenance(object, exists);
        }
        Ok(())
    }

    fn add_database(&mut self, database: Database) {
        let change = self.changes.entry(database.meta.key().clone()).or_default();
        change.database = Some(database);
    }

    fn add_resource(&mut self, resource: Resource) {
        self.changes.entry(resource.database.clone()).or_default().resources.push(resource);
    }

    /// One that `exists` is not begun again.
    fn add_maintenance(&mut self, maintenance: Maintenance, exists: bool) {
        let key = maintenance.meta.key();
        if exists {
            self.effects.push(Effect::new(Kind::Maintenance, key, Verdict::Unchanged, []));
            return;
        }
        let database = key.sibling(&maintenance.spec.database_ref.name);
        self.changes.entry(database).or_default().maintenances.push(maintenance);
    }

    /// The objects of one kind that the API server would take.
    async fn applied<Spec: DeserializeOwned + PartialEq, Status: DeserializeOwned + Default>(
        &mut self,
        kind: Kind,
    ) -> Result<Vec<Applied<Spec, Status>>> {
        let mut objects = Vec::new();
        for (key, manifest) in self.manifests.keyed(kind, self.namespace)? {
            if object_name(&key.namespace).is_err() {
                bail!("{}: {:?} is not a valid namespace name", manifest.file, key.namespace);
            }
            let live = if object_name(&key.name).is_ok() { self.reader.get(kind, &key).await? } else { None };
            match apply::apply(&self.admission, kind, &key, &manifest.body, live.as_ref()) {
                Ok(applied) => {
                    self.kept.insert((kind.names().1, key.clone()), applied.kept.clone());
                    objects.push(applied);
                }
                Err(why) => {
                    let why = format!("the API server would refuse the manifest in {}: {why:#}", manifest.file);
                    self.effects.push(Effect::new(kind, &key, Verdict::Refused, [why]));
                }
            }
            self.given.insert((kind, key));
        }
        Ok(objects)
    }

    /// That of -n, which is `flag`, or else those of the files.
    fn namespaces_to_prune(&self, flag: Option<&str>) -> BTreeSet<String> {
        if flag.is_some() || self.given.is_empty() {
            return BTreeSet::from([self.namespace.to_owned()]);
        }
        self.given.iter().map(|(_, key)| key.namespace.clone()).collect()
    }

    /// Takes what the files lack for deleted, in one namespace or in all.
    async fn prune(&mut self, cluster: &Cluster, namespace: Option<&str>, selector: Option<&str>) -> Result<()> {
        let filter = ListParams { label_selector: selector.map(String::from), ..ListParams::default() };
        let place = namespace.map_or("in all namespaces".into(), |it| format!("in namespace {it}"));
        for kind in [Kind::Database, Kind::Service] {
            let Some(listed) = if_permitted(cluster.select(kind, namespace, &filter).await)? else {
                return Err(needs("list", kind, &place));
            };
            for body in listed {
                if !self.given.contains(&(kind, Key::of(&metadata(&body)))) {
                    self.add_deleted(kind, body)?;
                }
            }
        }
        Ok(())
    }

    fn add_deleted(&mut self, kind: Kind, mut body: Value) -> Result<()> {
        // Any time will do.
        body["metadata"]["deletionTimestamp"] = body["metadata"]["creationTimestamp"].clone();
        if kind == Kind::Database {
            self.add_database(parse(kind, &body)?);
        } else {
            self.add_resource(Resource::new(parse(kind, &body)?));
        }
        Ok(())
    }
}
