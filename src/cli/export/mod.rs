//! `ystream-operator export`: manifests that adopt the services that exist, with no package call.

mod manifest;

use std::collections::BTreeSet;

use anyhow::{Result, anyhow};

use self::manifest::{Target, manifest, resource_name};
use super::{
    Outcome, cluster,
    input::{self, Input, probe::Probe},
    output::{count, print, printable, warn},
};
use crate::{
    access::Access,
    api::{Key, Ownership, RetentionAction},
    plan,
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
    // The database knows of resources that this user may not list.
    let managed = input.database.status.services.iter().filter(|it| it.ownership == Ownership::Managed);
    world.unseen =
        managed.filter_map(|it| it.owner.as_ref()?.split_once('/')).map(|(ns, name)| Key::new(ns, name)).collect();
    world.unseen.retain(|key| !input.notes.is_empty() && input.resources.iter().all(|it| it.key() != key));
    Probe::take(&input, &flags.access, &mut world).await?;
    let services = plan::undeclared(&world).map_err(|why| anyhow!(printable(&why)))?;

    let (database, spec) = (input.database.meta.key(), &input.database.spec);
    let namespace = flags.cluster.namespace.as_deref().or(input.placed.then_some(&database.namespace));
    let elsewhere = namespace.filter(|it| input.placed && *it != database.namespace);
    let target = Target {
        namespace,
        database: (&database.name, elsewhere.map(|_| database.namespace.as_str())),
        drops: spec.default_retention.action == Some(RetentionAction::Drop),
    };
    let here = input.resources.iter().filter(|it| !input.placed || namespace == Some(&it.key().namespace));
    let mut taken: BTreeSet<_> = here.map(|it| it.key().name.clone()).collect();

    let (mut text, mut well, mut exported) = (String::new(), true, 0);
    for service in &services {
        let (name, resource) = (printable(&service.row.name.0), resource_name(&service.row.name, &taken));
        let (yaml, remarks) = manifest(service, &resource, &target);
        for remark in &remarks {
            warn(&format!("{name}: {}", printable(remark)));
        }
        well &= remarks.is_empty() || service.row.internal;
        exported += usize::from(yaml.is_some());
        let comments = remarks.iter().map(|it| format!("# {name}: {}.\n", printable(it)));
        text += &format!("{}{}", yaml.as_ref().map_or("", |_| "---\n"), comments.collect::<String>());
        text += &yaml.unwrap_or_default();
        taken.insert(resource);
    }
    if let Some(namespace) = elsewhere.filter(|_| !text.is_empty())
        && !(spec.allows(database, namespace) && spec.allow_adoption)
    {
        warn(&format!(
            "namespace {namespace} cannot adopt services until YashanDatabase {database} lists it in \
             allowedNamespaces and has allowAdoption: true"
        ));
    }
    input.notes.iter().for_each(|note| warn(&printable(note)));
    if services.is_empty() {
        eprintln!("There is nothing to export: the database has no undeclared service.");
    } else {
        eprintln!("{} exported.", count(exported, "service"));
    }
    if !text.is_empty() {
        print(&text)?;
    }
    Ok(Outcome::well_if(well))
}
