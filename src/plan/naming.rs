//! What the names in the specs mean in this database. A spec is parsed before its database is known.

use std::{borrow::Cow, sync::Arc};

use super::{
    moves,
    resource::{ConnectUser, Resource, Wanted},
    world::World,
};
use crate::{
    api::{DatabaseSpec, Mode},
    yashan::names::{Ident, MAX_BYTES, Naming, TableName},
};

/// As an open instance shows it, or else as the ledger has it.
pub fn of(world: &World) -> Naming {
    match world.views.values().flatten().find(|view| view.open) {
        Some(view) => view.settings.naming,
        None => world.ledger().map(|ledger| ledger.naming).unwrap_or_default(),
    }
}

/// The world with each resource under the name of its service, and with its specs rewritten, so that nothing after
/// this has to know the database's rules. A second call changes nothing.
pub fn apply(world: &World) -> Cow<'_, World> {
    let naming = of(world);
    let mut world = moves::name_services(world);
    for index in 0..world.resources.len() {
        if let Cow::Owned(resource) = under(naming, &world.resources[index]) {
            world.to_mut().resources[index] = Arc::new(resource);
        }
    }
    if naming.mode == Mode::Mysql
        && let Some(database) = &mut world.to_mut().database
    {
        database_in_mysql_mode(&mut Arc::make_mut(database).spec);
    }
    world
}

pub fn under(naming: Naming, resource: &Resource) -> Cow<'_, Resource> {
    let Ok(wanted) = &resource.wanted else { return Cow::Borrowed(resource) };
    let wanted = match &wanted.too_long_in_utf8 {
        Some(name) if naming.utf8 => Err(format!(
            "{name} has more than {MAX_BYTES} bytes in the database's character set, UTF8; correct the name"
        )),
        _ if naming.mode == Mode::Mysql => in_mysql_mode(resource, wanted.clone()),
        _ => return Cow::Borrowed(resource),
    };
    Cow::Owned(Resource { wanted, ..resource.clone() })
}

fn in_mysql_mode(resource: &Resource, mut wanted: Wanted) -> Result<Wanted, String> {
    wanted.config.scope = wanted.config.scope.in_upper_case();
    wanted.filter = wanted.filter.ignoring_case();
    if let (ConnectUser::Only(user), Some(text)) = (&mut wanted.user, &resource.spec.connect_user) {
        *user = Ident::of_mysql_user(text)?;
    }
    Ok(wanted)
}

/// A text that is no name stays, and is reported later.
fn database_in_mysql_mode(spec: &mut DatabaseSpec) {
    if let Some(heartbeat) = &mut spec.heartbeat
        && let Ok(table) = heartbeat.table.parse::<TableName>()
    {
        heartbeat.table = table.in_upper_case().to_string();
    }
    for tenant in &mut spec.tenants {
        for text in tenant.schemas.iter_mut().flatten() {
            if let Ok(schema) = text.parse::<Ident>() {
                *text = schema.in_upper_case().to_string();
            }
        }
        for text in tenant.connect_users.iter_mut().flatten() {
            if let Ok(user) = Ident::of_mysql_user(text) {
                *text = user.to_string();
            }
        }
    }
}
