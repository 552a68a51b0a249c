//! `--prune`: the resources that the files no longer have. The namespaces of the files do not say where to look,
//! since a namespace's only stream may be the one that is removed.

use std::collections::BTreeSet;

use anyhow::Result;
use kube::api::ListParams;
use serde::Serialize;
use serde_json::Value;

use super::{
    apply::appliers,
    draft::{Draft, Given},
};
use crate::{
    api::{Key, Kind, json::metadata},
    cli::{
        cluster::{Cluster, if_permitted, object_name},
        plugin::stored::{Reader, needs},
    },
    plan::text::few,
};

const KINDS: [Kind; 2] = [Kind::Database, Kind::Service];
const NAME_THEM: &str = "name every namespace that these files have had, with -n or --prune-namespace";

#[derive(clap::Args)]
#[group(id = "prune-flags")]
pub struct Flags {
    /// Treat resources that are in the cluster but not in the files as deleted.
    #[arg(long)]
    pub prune: bool,
    /// Prune only resources with these labels. Unless you name namespaces, all are searched.
    #[arg(short = 'l', long, value_name = "SELECTOR", requires = "prune")]
    selector: Option<String>,
    /// Prune only in this namespace. May be repeated. Default: that of -n.
    #[arg(long, value_name = "NAME", requires = "prune", value_parser = object_name)]
    prune_namespace: Vec<String>,
    /// Prune in every namespace, also without a selector.
    #[arg(short = 'A', long, requires = "prune", conflicts_with_all = ["namespace", "prune_namespace"])]
    all_namespaces: bool,
}

#[derive(Serialize)]
pub struct Searched {
    /// `None` is all of them.
    namespaces: Option<BTreeSet<String>>,
    selector: Option<String>,
    /// Why a deletion may have been missed.
    pub incomplete: Vec<String>,
}

impl Searched {
    pub fn describe(&self) -> String {
        let place = match &self.namespaces {
            None => "all namespaces".into(),
            Some(names) if names.is_empty() => "no namespace".into(),
            Some(names) => format!("namespace {}", Vec::from_iter(names.iter().cloned()).join(", ")),
        };
        self.selector.as_ref().map_or(place.clone(), |selector| format!("{place}, with the labels {selector}"))
    }
}

struct Search<'a> {
    cluster: &'a Cluster,
    searched: Searched,
    found: Vec<(Kind, Value)>,
}

/// Adds the deletions to `draft`. `flag` is the namespace of -n.
pub async fn search(
    cluster: &Cluster,
    reader: &mut Reader<'_>,
    flags: &Flags,
    flag: Option<&str>,
    draft: &mut Draft<'_>,
) -> Result<Searched> {
    let selector = flags.selector.clone().filter(|selector| !selector.trim().is_empty());
    let searched = Searched { namespaces: Some(BTreeSet::new()), selector, incomplete: Vec::new() };
    let mut search = Search { cluster, searched, found: Vec::new() };
    let mut named: BTreeSet<&str> = flags.prune_namespace.iter().map(String::as_str).collect();
    if named.is_empty() {
        named.extend(flag);
    }

    if flags.all_namespaces {
        search.require(None).await?;
    } else if !named.is_empty() {
        for namespace in named {
            search.require(Some(namespace)).await?;
        }
    } else if search.list(None).await?.is_err() {
        search.where_permitted(reader, draft).await?;
    } else if search.searched.selector.is_none() {
        search.keep_to_the_files(draft);
    }

    search.check_coverage(draft);
    if flag.is_none() {
        search.check_namespaces(draft);
    }
    for (kind, body) in search.found {
        if !draft.given.contains_key(&(kind, Key::of(&metadata(&body)))) {
            draft.add_deleted(kind, body)?;
        }
    }
    Ok(search.searched)
}

impl Search<'_> {
    /// In one namespace, or in all. The inner error is the kind that may not be listed.
    async fn list(&mut self, namespace: Option<&str>) -> Result<Result<(), Kind>> {
        let filter = ListParams { label_selector: self.searched.selector.clone(), ..ListParams::default() };
        let mut found = Vec::new();
        for kind in KINDS {
            let Some(listed) = if_permitted(self.cluster.select(kind, namespace, &filter).await)? else {
                return Ok(Err(kind));
            };
            found.extend(listed.into_iter().map(|body| (kind, body)));
        }
        self.found.extend(found);
        match (namespace, &mut self.searched.namespaces) {
            (Some(namespace), Some(searched)) => _ = searched.insert(namespace.into()),
            _ => self.searched.namespaces = None,
        }
        Ok(Ok(()))
    }

    async fn require(&mut self, namespace: Option<&str>) -> Result<()> {
        let place = namespace.map_or("in all namespaces".into(), |name| format!("in namespace {name}"));
        self.list(namespace).await?.map_err(|kind| needs("list", kind, &place))
    }

    /// For a user who may not list all namespaces at once. It shows the deletions that can be found, and never passes.
    async fn where_permitted(&mut self, reader: &mut Reader<'_>, draft: &Draft<'_>) -> Result<()> {
        let mut candidates = draft.namespaces();
        if self.searched.selector.is_some() {
            candidates.insert(self.cluster.namespace.clone());
            candidates.extend(if_permitted(self.cluster.namespaces().await)?.unwrap_or_default());
            for database in draft.changes.keys() {
                let ledger = reader.stored(database, &BTreeSet::new()).await?.ledger;
                candidates.insert(database.namespace.clone());
                candidates.extend(ledger.claims.into_values().map(|claim| claim.owner.namespace));
            }
        }
        for namespace in candidates.iter().filter(|name| object_name(name).is_ok()) {
            let _ = self.list(Some(namespace)).await?;
        }
        self.searched.incomplete.push(format!(
            "you may not list YStreamServices and YashanDatabases in all namespaces. Grant that, as \
             examples/plan-role.yaml does, or {NAME_THEM}"
        ));
        Ok(())
    }

    /// Without a selector, a resource in another namespace may be another team's, or the last one of these files.
    fn keep_to_the_files(&mut self, draft: &Draft) {
        let mut own = draft.namespaces();
        if own.is_empty() {
            own.insert(self.cluster.namespace.clone());
        }
        let namespace = |body: &Value| Key::of(&metadata(body)).namespace;
        let outside = self.found.extract_if(.., |(_, body)| !own.contains(&namespace(body)));
        let others: BTreeSet<_> = outside.map(|(_, body)| namespace(&body)).collect();
        if !others.is_empty() {
            self.searched.incomplete.push(format!(
                "namespace {} also has resources, and nothing says whether they belong to these files. Give -l, or \
                 {NAME_THEM}",
                few(others, ", ")
            ));
        }
        self.searched.namespaces = Some(own);
    }

    /// `helm template` leaves out the namespace that `helm upgrade` uses. An edit then looks like a new resource and
    /// a deletion, which may both be harmless.
    fn check_namespaces(&mut self, draft: &Draft) {
        let mut misplaced = Vec::new();
        for (kind, body) in &self.found {
            let key = Key::of(&metadata(body));
            let Some(given) = draft.given.get(&(*kind, Key::new(&self.cluster.namespace, &key.name))) else { continue };
            let names_no_namespace = given.manifest["metadata"]["namespace"].as_str().is_none_or(str::is_empty);
            let is_a_move = given.manifest["spec"]["movedFrom"]["namespace"] == *key.namespace;
            if names_no_namespace && !is_a_move && !draft.given.contains_key(&(*kind, key.clone())) {
                misplaced.push(format!("{kind} {key}"));
            }
        }
        if !misplaced.is_empty() {
            self.searched.incomplete.push(format!(
                "a manifest without a namespace may be meant for {}, and was planned for namespace {}. Give -n, as \
                 you do for Helm, or write metadata.namespace",
                few(misplaced, ", "),
                self.cluster.namespace
            ));
        }
    }

    /// A search that does not find the streams of the files would not find them once they are removed.
    fn check_coverage(&mut self, draft: &Draft) {
        let found: BTreeSet<_> = self.found.iter().map(|(kind, body)| (*kind, Key::of(&metadata(body)))).collect();
        let selector = self.searched.selector.as_deref().unwrap_or_default();
        // A database may be kept out of the pruning on purpose. Without streams, only it can show a wrong search.
        let has_streams = draft.given.keys().any(|(kind, _)| *kind == Kind::Service);
        let telling = if has_streams || !found.is_empty() { Kind::Service } else { Kind::Database };
        let mut missed = Vec::new();
        let mut relabelled = Vec::new();
        for (id @ (kind, key), Given { manifest, live, .. }) in &draft.given {
            let Some(live) = live else { continue };
            let has_other_labels = differ_in_selected_labels(selector, manifest, live);
            if !found.contains(id) && *kind == telling && !gains_a_label(selector, manifest, live) {
                missed.push(key);
            } else if found.contains(id) && has_other_labels && is_applied_by_kubectl(live) {
                relabelled.push(format!("{kind} {key}"));
            }
        }
        if !missed.is_empty() {
            self.searched.incomplete.push(format!(
                "the search does not find {telling} {}, which is in the files. Correct -l, the namespaces, or \
                 its labels",
                few(missed, ", ")
            ));
        }
        if !relabelled.is_empty() {
            self.searched.incomplete.push(format!(
                "the files change a label of {} that -l names. kubectl apply --prune deletes a resource whose \
                 manifest no longer matches",
                few(relabelled, ", ")
            ));
        }
    }
}

/// The labels that a selector may name. Its values are among them, which does no harm.
fn words(selector: &str) -> impl Iterator<Item = &str> {
    selector.split(|sign: char| sign.is_whitespace() || "=!,()<>".contains(sign))
}

fn label<'a>(object: &'a Value, name: &str) -> &'a Value {
    &object["metadata"]["labels"][name]
}

fn differ_in_selected_labels(selector: &str, manifest: &Value, live: &Value) -> bool {
    words(selector).any(|name| label(manifest, name) != label(live, name))
}

/// As in the change that first gives the resources their label.
fn gains_a_label(selector: &str, manifest: &Value, live: &Value) -> bool {
    words(selector).any(|name| !label(manifest, name).is_null() && label(manifest, name) != label(live, name))
}

/// Flux, Argo CD and Helm add labels of their own, and do not prune by a selector.
fn is_applied_by_kubectl(live: &Value) -> bool {
    appliers(live).any(|entry| entry["manager"].as_str().is_some_and(|manager| manager.starts_with("kubectl")))
}
