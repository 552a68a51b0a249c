//! The queries of a poll. Their number does not depend on the number of services.
//!
//! No default stands in for a cell that makes no sense: the part of the view that needs the cell
//! is unknown, with the reason.

mod cells;
mod instance;
mod link;
mod services;
mod settings;

use std::collections::BTreeSet;

pub use self::services::confirm;
use self::{
    instance::{DatabaseRow, InstanceRow},
    link::Replication,
};
use super::{
    archives::{self, Archives},
    configs::{self, Polled},
    error::{Class, DbError},
    grants,
    names::Scn,
    release::Release,
    rows::{Answer, Source, columns, integer},
    view::{Link, Role, Row, Settings, View},
};

/// What a reading may take from the one before.
#[derive(Clone, Copy)]
pub struct Earlier<'a> {
    pub view: Option<&'a View>,
    /// Whether its settings and archives may be taken.
    pub quick: bool,
    /// Whether the long list of tables of one of its rows may be taken.
    pub trusted: &'a (dyn Fn(&Row) -> bool + Sync),
}

impl Earlier<'_> {
    pub const NONE: Self = Self { view: None, quick: false, trusted: &|_| false };
}

/// Reads an instance.
pub async fn view(source: &mut impl Source, earlier: Earlier<'_>) -> Result<View, DbError> {
    let mut view = read(source, earlier).await;
    // A standby that was promoted in mid-reading would pass an older catalogue off as the primary's.
    if let Ok(first @ View { role: Role::Primary, .. }) = &view
        && earlier.view.is_none_or(|last| last.role != Role::Primary)
    {
        view = read(source, Earlier { view: Some(first), quick: true, trusted: &|_| true }).await;
    }
    if let Some(error) = essential_error(&mut view)
        && error.class == Class::NoView
        && !error.grants.iter().any(|grant| grant == grants::ALTER_SESSION)
    {
        let all = grants::lacking(source).await?;
        if !all.is_empty() {
            error.grants = all;
        }
    }
    view
}

/// The error of a view that the operator cannot work without.
fn essential_error(view: &mut Result<View, DbError>) -> Option<&mut DbError> {
    match view {
        Err(error) | Ok(View { services: Err(error), .. }) => Some(error),
        Ok(View { config_error, .. }) => config_error.as_mut(),
    }
}

/// The answers to the queries that every reading asks.
struct Answers {
    release: Option<Release>,
    database: Answer,
    instance: Answer,
    link: Answer,
    open_peers: Answer,
    servers: Answer,
    configs: configs::Answers,
    sent: Answer,
    own_roles: Answer,
}

impl Answers {
    async fn read(source: &mut impl Source) -> Result<Self, DbError> {
        let queries = [
            instance::DATABASE,
            instance::INSTANCE,
            link::QUERY,
            instance::OPEN_PEERS,
            services::SERVERS,
            configs::SHORT_LISTS,
            configs::SIZES,
            configs::PARAMETERS,
            services::SENT,
            grants::OWN_ROLES,
        ];
        let mut answers = source.select(queries).await?;
        let [_, instance, ..] = &answers;
        let release = InstanceRow::parse(instance.clone()).ok().and_then(|row| row.release());
        grants::advise(&mut answers, &queries, release);
        let [database, instance, link, open_peers, servers, short_lists, sizes, parameters, sent, own_roles] = answers;
        let configs = configs::Answers { short_lists, sizes, parameters };
        Ok(Self { release, database, instance, link, open_peers, servers, configs, sent, own_roles })
    }
}

async fn read(source: &mut impl Source, earlier: Earlier<'_>) -> Result<View, DbError> {
    let at = source.now();
    let answers = Answers::read(source).await?;
    let database = DatabaseRow::parse(answers.database)?;
    let instance = InstanceRow::parse(answers.instance)?;
    // The id is kept as text, but one that is garbled must not read as another database.
    integer::<i128>(&database.id)?;
    let role = Role::from_cell(&database.role)?;
    let startup = cells::time(&instance.startup_time)?;
    let scn = Scn(integer(&database.current_scn)?);
    let reset = database.reset()?;
    // Nothing is taken from before a restart or a role change.
    let last = earlier.view.filter(|last| last.startup == startup && last.role == role && last.reset == reset);

    let mut services = services::parse(&database.id, answers.servers, answers.sent, at);
    let config_error = match (Polled::new(answers.configs), &mut services) {
        (Ok(polled), Ok(rows)) => polled.complete(source, rows, last, &earlier.trusted).await?.err(),
        (polled, _) => polled.err(),
    };

    let restarts: BTreeSet<Scn> = services.iter().flatten().filter_map(|(_, row)| row.restart_scn).collect();
    let (settings, archives) = match last {
        Some(last) if earlier.quick && archives::still_fit(&last.archives, &restarts) => {
            (last.settings.clone(), last.archives.clone())
        }
        _ => read_settings_and_archives(source, answers.release, &archives::query(&restarts, scn)).await?,
    };

    let damage = database.damage()?;
    let mut replication = Replication::NOT_NEEDED;
    if role == Role::Standby {
        replication = Replication::of_standby(answers.link);
        if let Some(damage) = damage {
            replication.link = Link::Damaged(damage);
        }
    }
    let reforming = instance.is_reforming()?;
    Ok(View {
        at,
        master: instance.is_master()?,
        open: database.is_open(role)? && instance.is_open()?,
        upgrading: instance.is_upgrading(),
        changing: database.is_changing_role()? || reforming,
        abnormal: database.is_abnormal(role),
        archiving: database.is_archiving()?,
        logging: database.logging()?,
        number: integer(&instance.number)?,
        database_id: database.id,
        database_name: database.name,
        logged_types: database.logged_types,
        version: instance.version,
        role,
        scn,
        reset,
        startup,
        settings,
        link: replication.link,
        upstream: replication.upstream,
        roles: own_roles(answers.own_roles),
        open_peers: instance::open_peers(answers.open_peers),
        services,
        config_error,
        archives,
    })
}

fn own_roles(answer: Answer) -> Option<BTreeSet<String>> {
    let rows = columns(answer).ok()?;
    Some(rows.into_iter().map(|[role]| role).collect())
}

async fn read_settings_and_archives(
    source: &mut impl Source,
    release: Option<Release>,
    archives_query: &str,
) -> Result<(Settings, Archives), DbError> {
    let queries = [settings::PARAMETERS, settings::GROUP_ID, settings::container_query(release), archives_query];
    let mut answers = source.select(queries).await?;
    grants::advise(&mut answers, &queries, release);
    let [parameters, group_id, container, files] = answers;
    let parameters = settings::Parameters::new(parameters)?;
    let mut settings = parameters.settings(source.mode(), group_id, container)?;
    if let Some(query) = parameters.archive_room_query() {
        let mut answers = source.select([&query]).await?;
        grants::advise(&mut answers, &[&query], release);
        let [room] = answers;
        settings.archive_room = Some(settings::archive_room(room));
    }
    Ok((settings, archives::parse(files)))
}
