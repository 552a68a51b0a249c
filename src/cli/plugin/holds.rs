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

/// What has to be done before a declared service can go with its resource.
pub fn before_deletion(listed: &ListedService, owner: &Service) -> Option<String> {
    let key = owner.meta.key();
    if owner.spec.suspend {
        return Some(format!("set spec.suspend: false on YStreamService {key}, or its deletion waits"));
    }
    let other = listed.named_by.as_ref()?;
    Some(format!("delete YStreamService {other}, which also names {} and would keep it", listed.name))
}

/// Why the operator would refuse to drop a service. For a declared one, it has the commands that get rid of it.
pub fn obstacle(site: &Site, listed: &ListedService) -> Option<String> {
    let blocker = listed.drop_blocker.clone()?;
    let Some(resource) = site.owner(listed) else { return Some(blocker) };
    let delete = delete_command(resource);
    let how = match &listed.outlives_resource {
        None => format!("run: {delete}"),
        Some(cause) => format!(
            "delete the resource and drop the service (deleting alone frees nothing, because {cause}): {delete} && {}",
            drop_command(&site.key, [listed.name.as_str()])
        ),
    };
    let first = before_deletion(listed, resource).map(|step| format!("first {step}. Then ")).unwrap_or_default();
    Some(format!("{} is declared by YStreamService {}; to drop it, {first}{how}", listed.name, resource.meta.key()))
}
