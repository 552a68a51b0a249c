//! `ystream-operator export`: manifests that adopt the services that exist, with no package call.

mod manifest;

use std::collections::BTreeSet;

use anyhow::{Result, anyhow};

use self::manifest::{Target, manifest, resource_name};
use super::{
    Outcome, cluster,
    input::{self, Input, probe::Probe},
    output::{count, print, printable, warn},
    statuses::owner_key,
};
use crate::{
    access::Access,
    api::{Key, Ownership, RetentionAction},
    plan::{self, predict::export::Undeclared},
};

const CLOSING: &str = "\
--namespace sets the namespace of the YStreamServices. Default: the namespace of the YashanDatabase.

Examples:
  ystream-operator export --client-library /opt/yashandb/lib/libyascli.so -f database.yaml > streams.yaml
  kubectl exec -n ystream-system deployment/ystream-operator -- ystream-operator export --database dba/prod > streams.yaml

Exit codes: 0 success, 1 error, 2 wrong usage, 3 a service is not exported or needs attention.";

#[derive(clap::Args)]
#[group(skip)]
#[command(after_help = CLOSING)]
pub struct Flags {
    #[command(flatten)]
    input: input::Flags,
    #[command(flatten)]
    access: Access,
    #[command(flatten, next_help_heading = "Cluster options")]
    cluster: cluster::Flags,
}

pub async fn run(flags: &Flags) -> Result<Outcome> {
    let input = Input::load(&flags.input, &flags.cluster, None).await?;
    let mut world = input.world();
    world.unseen.extend(unseen_owners(&input));
    Probe::take(&input, &flags.access, &mut world).await?;
    let services = plan::predict::export::undeclared(&world).map_err(|why| anyhow!(printable(&why)))?;

    let target = target(&input, flags.cluster.namespace.as_deref());
    let mut export = Export::new(taken_names(&input, &target));
    for service in &services {
        export.add(service, &target);
    }

    if !export.text.is_empty() {
        warn_unless_adoptable(&input, &target);
    }
    for note in &input.notes {
        warn(&printable(note));
    }
    if services.is_empty() {
        eprintln!("There is nothing to export: the database has no undeclared service.");
    } else {
        eprintln!("{} exported.", count(export.exported, "service"));
    }
    if !export.text.is_empty() {
        print(&export.text)?;
    }
    Ok(export.outcome)
}

/// The database knows of resources that this user may not list, or cannot read.
fn unseen_owners(input: &Input) -> BTreeSet<Key> {
    let none_is_left_out = input.notes.is_empty();
    if none_is_left_out {
        return BTreeSet::new();
    }
    let managed = input.database.status.services.iter().filter(|service| service.ownership == Ownership::Managed);
    let is_seen = |owner: &Key| input.resources.iter().any(|resource| resource.key() == owner);
    managed.filter_map(owner_key).filter(|owner| !is_seen(owner)).collect()
}

/// `flag` is the value of --namespace.
fn target<'a>(input: &'a Input, flag: Option<&'a str>) -> Target<'a> {
    let database = input.database.meta.key();
    let mut target = Target {
        namespace: flag,
        database_name: &database.name,
        database_namespace: None,
        drops: input.database.spec.default_retention.action == Some(RetentionAction::Drop),
    };
    if input.placed {
        let namespace = flag.unwrap_or(&database.namespace);
        target.namespace = Some(namespace);
        if namespace != database.namespace {
            target.database_namespace = Some(&database.namespace);
        }
    }
    target
}

/// The names of the resources that are, or may be, in the target's namespace.
fn taken_names(input: &Input, target: &Target) -> BTreeSet<String> {
    let keys = input.resources.iter().map(|resource| resource.key());
    let there = keys.filter(|key| !input.placed || target.namespace == Some(&key.namespace));
    there.map(|key| key.name.clone()).collect()
}

fn warn_unless_adoptable(input: &Input, target: &Target) {
    // The database's own namespace may always adopt.
    let (Some(namespace), Some(_)) = (target.namespace, target.database_namespace) else { return };
    let database = input.database.meta.key();
    let spec = &input.database.spec;
    if !spec.allows(database, namespace) || !spec.allow_adoption {
        warn(&format!(
            "namespace {namespace} cannot adopt services until YashanDatabase {database} lists it in \
             allowedNamespaces and has allowAdoption: true"
        ));
    }
}

/// The manifests so far.
struct Export {
    text: String,
    exported: usize,
    outcome: Outcome,
    taken_names: BTreeSet<String>,
}

impl Export {
    fn new(taken_names: BTreeSet<String>) -> Self {
        Self { text: String::new(), exported: 0, outcome: Outcome::Well, taken_names }
    }

    fn add(&mut self, service: &Undeclared, target: &Target) {
        let name = resource_name(&service.row.name, &self.taken_names);
        match manifest(service, &name, target) {
            Ok(manifest) => {
                self.text += "---\n";
                for remark in &manifest.remarks {
                    self.remark(service, remark);
                }
                self.text += &manifest.yaml;
                self.exported += 1;
            }
            Err(why) => self.remark(service, &format!("not exported, because {why}")),
        }
        self.taken_names.insert(name);
    }

    /// Both as a warning, and as a comment for whoever reads the file.
    fn remark(&mut self, service: &Undeclared, remark: &str) {
        let line = printable(&format!("{}: {remark}", service.row.name.0));
        warn(&line);
        self.text += &format!("# {line}.\n");
        // Nobody expects the database's own service to be exported.
        if !service.row.internal {
            self.outcome = Outcome::Attention;
        }
    }
}
