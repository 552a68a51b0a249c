//! What listed services hold, and whether a Drop may release it.

use super::survey::{Service, Site};
use crate::{
    api::{Key, ListedService},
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

/// Why the operator would refuse to drop a service. For a declared one, it has the commands that get rid of it.
pub fn obstacle(site: &Site, listed: &ListedService) -> Option<String> {
    let blocker = listed.drop_blocker.clone()?;
    let Some(resource) = site.owner(listed) else { return Some(blocker) };
    let delete = delete_command(resource);
    let how = match &listed.outlives_resource {
        None => format!("run: {delete}"),
        Some(cause) => format!(
            "delete the resource and then drop the service (deleting alone frees nothing, because {cause}): {delete} && {}",
            drop_command(&site.key, [listed.name.as_str()])
        ),
    };
    Some(format!("{} is declared by YStreamService {}; to drop it, {how}", listed.name, resource.meta.key()))
}
