//! What listed services hold, and whether a Drop may release it.

use super::survey::{Service, Site};
use crate::{
    api::{ABANDON, DeletionPolicy, Key, ListedService, MOVE_TO, Ownership},
    cli::output::{shell_word, size},
};

pub fn held(service: &ListedService) -> i64 {
    service.held_archives.as_ref().map_or(0, |it| it.bytes)
}

/// The same, for a table.
pub fn shown(service: &ListedService) -> String {
    service.held_archives.as_ref().map_or("?".into(), |it| size(it.bytes))
}

/// What these hold together. Every hold runs to the newest archive, so the largest one decides.
pub fn largest<'a>(services: impl IntoIterator<Item = &'a ListedService>) -> i64 {
    services.into_iter().map(held).max().unwrap_or(0)
}

pub fn drop_command<'a>(database: &Key, names: impl IntoIterator<Item = &'a str>) -> String {
    let words: Vec<_> = names.into_iter().map(shell_word).collect();
    let end_of_flags = if words.iter().any(|word| word.starts_with('-')) { " --" } else { "" };
    format!("kubectl ystream drop {} -n {}{end_of_flags} {}", database.name, database.namespace, words.join(" "))
}

pub fn delete_command(resource: &Service) -> String {
    let key = resource.meta.key();
    format!("kubectl delete yss {} -n {}", key.name, key.namespace)
}

/// Why a service would still hold its archives after the deletion of its resource.
pub fn why_it_outlives(site: &Site, Service { meta, spec, .. }: &Service) -> Option<String> {
    let grace = site.database.as_ref().map(|database| database.spec.garbage_collection.deletion_grace);
    match spec.deletion_policy {
        DeletionPolicy::Retain => Some("its deletionPolicy is Retain".into()),
        _ if meta.is_abandoned() => Some(format!("it has the annotation {ABANDON}")),
        _ if meta.annotation(MOVE_TO).is_some() => Some(format!("it has the annotation {MOVE_TO}")),
        _ => grace.filter(|grace| grace.0.is_positive()).map(|grace| format!("deletionGrace is {grace}")),
    }
}

/// How to get rid of a service that a resource declares.
fn give_up(site: &Site, listed: &ListedService, resource: &Service) -> String {
    let delete = delete_command(resource);
    let Some(cause) = why_it_outlives(site, resource) else { return format!("run: {delete}") };
    let drop = drop_command(&site.key, [listed.name.as_str()]);
    format!(
        "delete the resource and then drop the service (deleting alone frees nothing, because {cause}): {delete} && \
         {drop}"
    )
}

/// Why the operator would refuse to drop it, as the rest of a sentence that begins with its name.
pub fn obstacle(site: &Site, listed: &ListedService) -> Option<String> {
    Some(match (listed.ownership, site.claimant(listed)) {
        (Ownership::LogicalStandby, _) => "is the database's own service, and a logical standby needs it".into(),
        (Ownership::Managed, _) => {
            let how = site.owner(listed).map(|it| format!("; to drop it, {}", give_up(site, listed, it)));
            let owner = listed.owner.as_deref().unwrap_or_default();
            format!("is declared by YStreamService {owner}{}", how.unwrap_or_default())
        }
        (_, Some(claimant)) => {
            format!("is named by YStreamService {}, which may be about to adopt it", claimant.meta.key())
        }
        _ if listed.server_status == "RUNNING" => "has a client attached; stop that client first".into(),
        _ => return None,
    })
}
