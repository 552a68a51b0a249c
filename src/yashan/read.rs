//! The queries of a poll. Their number does not depend on the number of services.
//!
//! No default stands in for a cell that makes no sense: the part of the view that needs the cell
//! is unknown, with the reason.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::jiff::SignedDuration;

use super::{
    archives::{self, Archives},
    call::literal,
    configs::{self, Polled},
    error::{Class, DbError},
    grants,
    names::{Scn, ServerName},
    release::Release,
    rows::{Answer, FLAGS, Source, columns, integer, single, unexpected, word},
    view::*,
};
use crate::clock::Tick;

/// Times have an explicit format, so that an identity does not depend on the session's settings.
const POLL: [&str; 10] = [
    "SELECT DATABASE_ID, DATABASE_NAME, DATABASE_ROLE, OPEN_MODE, LOG_MODE, SWITCHOVER_STATUS, CURRENT_SCN, \
     RESET_POINT, SUPPLEMENTAL_LOG_DATA_PK, SUPPLEMENTAL_LOG_DATA_ALL, SUPPLEMENTAL_LOG_TABLE_TYPE, STATUS \
     FROM V$DATABASE",
    "SELECT STATUS, INSTANCE_NUMBER, TO_CHAR(STARTUP_TIME, 'YYYY-MM-DD HH24:MI:SS.FF6'), VERSION, INSTANCE_ROLE, \
     IN_REFORM FROM V$INSTANCE",
    "SELECT \"CONNECTION\", STATUS, PEER_ROLE, PEER_NODE_ID, TRANSPORT_LAG, APPLY_LAG FROM V$REPLICATION_STATUS",
    "SELECT INSTANCE_NUMBER FROM GV$INSTANCE WHERE STATUS = 'OPEN'",
    "SELECT SERVER_ID, SERVER_NAME, STATUS, NODE_ID, TO_CHAR(CREATE_TIME, 'YYYY-MM-DD HH24:MI:SS.FF6'), START_SCN, \
     RESTART_POSITION, CAPTURE_POSITION, APPLIED_POSITION, \"ERROR\", \"TYPE\" FROM V$YSTREAM_SERVER",
    configs::SHORT_LISTS,
    configs::SIZES,
    configs::PARAMETERS,
    "SELECT SERVER_ID, SEND_COUNT, SEND_SIZE FROM V$YSTREAM_STAT",
    "SELECT GRANTED_ROLE FROM USER_ROLE_PRIVS",
];
pub(super) const ROLES: [(&str, Role); 3] =
    [("PRIMARY", Role::Primary), ("STANDBY", Role::Standby), ("LOGICAL STANDBY", Role::LogicalStandby)];
const STATUSES: [(&str, Option<Damage>); 4] = [
    ("NORMAL", None),
    ("ABNORMAL", None),
    ("NEED REPAIR", Some(Damage::NeedRepair)),
    ("REDO MISMATCH", Some(Damage::RedoMismatch)),
];
/// Whether a role change is under way.
const SWITCHOVER: [(&str, bool); 6] = [
    ("NOT ALLOWED", false),
    ("TO STANDBY", false),
    ("TO PRIMARY", false),
    ("WAIT PRIMARY DEMOTE", true),
    ("PROMOTING", true),
    ("DEMOTING", true),
];

const RECOVER_ONLY: &str = "STANDBY_RECOVER_ONLY";

/// What a reading may take from the one before.
#[derive(Clone, Copy)]
pub struct Earlier<'a> {
    pub view: Option<&'a View>,
    /// Its settings and archives.
    pub quick: bool,
    /// The long lists of tables of its rows that pass this test.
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
    let essential = match &mut view {
        Ok(view) => view.services.as_mut().err().or(view.config_error.as_mut()),
        Err(error) => Some(error),
    };
    if let Some(error) = essential.filter(|error| error.class == Class::NoView) {
        error.grants =
            Some(grants::lacking(source).await?).filter(|all| !all.is_empty()).unwrap_or(error.grants.clone());
    }
    view
}

async fn read(source: &mut impl Source, earlier: Earlier<'_>) -> Result<View, DbError> {
    let at = source.now();
    let mut answers = source.select(POLL).await?;
    let instance = single(answers[1].clone());
    let release = instance.as_ref().ok().and_then(|[_, _, _, version, _, _]| Release::of(version));
    grants::advise(&mut answers, &POLL, release);
    let [database, _, replication, peers, servers, short, sizes, parameters, stats, roles] = answers;
    let [database_id, database_name, role, mode, log_mode, switchover, scn, reset, keys, all, logged_types, health] =
        single(database)?;
    let [status, number, startup, version, instance_role, reform] = instance?;
    integer::<i128>(&database_id)?;
    let (role, startup) = (word("DATABASE_ROLE", &role, &ROLES)?, time(startup)?);
    let (scn, reset) = (Scn(integer(&scn)?), integer(reset.split('-').next().unwrap_or_default())?);
    let last = earlier.view.filter(|last| (&last.startup, last.role, last.reset) == (&startup, role, reset));
    let mut services = services(&database_id, servers, stats, at);
    let configs = match (Polled::new([short, sizes, parameters]), &mut services) {
        (Ok(polled), Ok(rows)) => polled.complete(source, rows, last, &earlier.trusted).await?,
        (polled, _) => polled.map(drop),
    };
    let restarts: BTreeSet<_> = services.iter().flat_map(BTreeMap::values).filter_map(|row| row.restart_scn).collect();
    let exact = |last: &&View| {
        let mut sums = last.archives.iter().flat_map(|all| all.iter());
        sums.all(|it| restarts.iter().all(|restart| !it.is_divided_by(*restart)))
    };
    let (settings, archives) = match last.filter(|_| earlier.quick).filter(exact) {
        Some(last) => (last.settings.clone(), last.archives.clone()),
        None => read_settings_and_archives(source, release, &archives::query(&restarts, scn)).await?,
    };
    let (primary, damage) = (role == Role::Primary, word("database status", &health, &STATUSES)?);
    // Such a primary answers queries, and the manual does not give its OPEN_MODE.
    let abnormal = primary && health.eq_ignore_ascii_case("ABNORMAL");
    let modes = [("READ_WRITE", primary), ("READ_ONLY", !primary || abnormal), ("MOUNTED", false)];
    let (link, upstream) = match role {
        Role::Standby => link(replication).unwrap_or_else(|error| (Link::Unknown(error), None)),
        _ => (Link::NotNeeded, None),
    };
    // These two columns are about clusters, so elsewhere they may be empty.
    let reforming = !reform.is_empty() && word("IN_REFORM", &reform, &FLAGS)?;
    let master = word("INSTANCE_ROLE", &instance_role, &[("MASTER_ROLE", true), ("NORMAL_ROLE", false), ("", false)])?;
    Ok(View {
        at,
        open: word("OPEN_MODE", &mode, &modes)?
            && word("instance status", &status, &[("OPEN", true), ("MOUNTED", false), ("STARTED", false)])?,
        changing: word("SWITCHOVER_STATUS", &switchover, &SWITCHOVER)? || reforming,
        scn,
        reset,
        archiving: word("LOG_MODE", &log_mode, &[("ARCHIVELOG", true), ("NOARCHIVELOG", false)])?,
        logging: match (
            word("SUPPLEMENTAL_LOG_DATA_ALL", &all, &FLAGS)?,
            word("SUPPLEMENTAL_LOG_DATA_PK", &keys, &FLAGS)?,
        ) {
            (true, _) => Logging::All,
            (false, true) => Logging::Keys,
            (false, false) => Logging::None,
        },
        number: integer(&number)?,
        link: damage.filter(|_| role == Role::Standby).map_or(link, Link::Damaged),
        roles: columns(roles).ok().map(|rows| rows.into_iter().map(|[role]| role).collect()),
        upstream,
        abnormal,
        open_peers: columns(peers).and_then(|rows| rows.iter().map(|[number]| integer(number)).collect()),
        config_error: configs.err(),
        master,
        archives,
        database_id,
        database_name,
        role,
        logged_types,
        startup,
        version,
        settings,
        services,
    })
}

/// Fails unless the service of that name is still the one that `identity` describes.
pub async fn confirm(source: &mut impl Source, name: &ServerName, identity: &Identity) -> Result<(), DbError> {
    let query = format!(
        "SELECT SERVER_ID, TO_CHAR(CREATE_TIME, 'YYYY-MM-DD HH24:MI:SS.FF6') FROM V$YSTREAM_SERVER \
         WHERE SERVER_NAME = {}",
        literal(&name.0)
    );
    let [answer] = source.select([&query]).await?;
    let same = |[id, time]: &[String; 2]| integer(id) == Ok(identity.server_id) && *time == identity.create_time;
    if columns(answer)?.iter().any(same) {
        Ok(())
    } else {
        Err(DbError::new(Class::Outdated, format!("{name} is no longer the service that was read")))
    }
}

async fn read_settings_and_archives(
    source: &mut impl Source,
    release: Option<Release>,
    of_archives: &str,
) -> Result<(Settings, Archives), DbError> {
    let queries = [
        "SELECT NAME, VALUE FROM V$PARAMETER \
         WHERE NAME IN ('CLUSTER_DATABASE', 'NODE_ID', 'STREAM_POOL_SIZE', 'STANDBY_RECOVER_ONLY')",
        "SELECT USERENV('GROUP_ID') FROM DUAL",
        if release.is_none_or(Release::has_containers) {
            "SELECT CDB FROM V$DATABASE"
        } else {
            "SELECT 'NO' FROM DUAL"
        },
        of_archives,
    ];
    let mut answers = source.select(queries).await?;
    grants::advise(&mut answers, &queries, release);
    let [parameters, group, container, files] = answers;
    Ok((settings(parameters, group, container)?, archives::parse(files)))
}

/// A time is part of an identity, so one that is garbled must not read as another service or start-up.
fn time(text: String) -> Result<String, DbError> {
    const FORM: &[u8] = b"0000-00-00 00:00:00";
    let fits = |(byte, form): (u8, &u8)| byte == *form || (*form == b'0' && byte.is_ascii_digit());
    if text.len() >= FORM.len() && text.bytes().zip(FORM).all(fits) { Ok(text) } else { Err(unexpected("time", &text)) }
}

/// The view and the parameter may or may not carry the endpoint: `1-2` or `1-2:2`.
fn node_id(text: &str) -> Result<String, DbError> {
    let id = text.split(':').next().unwrap_or_default().trim();
    let numbers =
        id.split_once('-').is_some_and(|(group, node)| [group, node].iter().all(|it| it.parse::<u32>().is_ok()));
    if numbers { Ok(id.into()) } else { Err(unexpected("NODE_ID", &text)) }
}

fn settings(parameters: Answer, group: Answer, container: Answer) -> Result<Settings, DbError> {
    let mut parameters: BTreeMap<_, _> = columns(parameters)?.into_iter().map(|[name, value]| (name, value)).collect();
    let value = |name| parameters.get(name).map_or("", String::as_str);
    Ok(Settings {
        cluster: word("CLUSTER_DATABASE", value("CLUSTER_DATABASE"), &FLAGS)?,
        shared_nothing: single(group).and_then(|[id]| integer::<i64>(&id)).ok().map(|id| id != 0),
        node_id: node_id(value("NODE_ID"))?,
        recover_only: !value(RECOVER_ONLY).is_empty() && word(RECOVER_ONLY, value(RECOVER_ONLY), &FLAGS)?,
        container: single(container).and_then(|[flag]| word("CDB", &flag, &FLAGS)).ok(),
        stream_pool: parameters.remove("STREAM_POOL_SIZE"),
    })
}

fn services(database_id: &str, servers: Answer, stats: Answer, at: Tick) -> Result<BTreeMap<ServerName, Row>, DbError> {
    let count = |text: &str| if text.is_empty() { Ok(0) } else { integer(text) };
    let sent = |[id, records, bytes]: [String; 3]| {
        Ok((integer(&id)?, Sent { records: count(&records)?, bytes: count(&bytes)? }))
    };
    let stats: Result<BTreeMap<i64, Sent>, DbError> =
        columns(stats).and_then(|rows| rows.into_iter().map(sent).collect());
    let mut services = BTreeMap::new();
    for [id, name, status, node, create_time, start, restart, capture, applied, error, kind] in columns(servers)? {
        let (server_id, start_scn) = (integer(&id)?, Scn(integer(&start)?));
        let status = word("service status", &status, &Status::ALL.map(|known| (known.name(), known)))?;
        let row = Row {
            name: ServerName(name),
            identity: Identity { database_id: database_id.into(), server_id, create_time: time(create_time)? },
            status,
            node_id: if matches!(status, Status::Started | Status::Running) { node_id(&node)? } else { String::new() },
            start_scn,
            restart_scn: position(&restart).ok().map(|scn| scn.unwrap_or(start_scn)),
            capture_scn: Scn::of_position(&capture),
            applied,
            error,
            internal: word("service type", &kind, &[("API", false), ("LOGICAL STANDBY", true)])?,
            config: None,
            listed_at: at,
            // An instance may have no row for a service that it has never run.
            sent: stats.as_ref().ok().map(|stats| stats.get(&server_id).copied().unwrap_or_default()),
        };
        services.insert(row.name.clone(), row);
    }
    Ok(services)
}

/// With the upstream, if that is a standby. The lag is the worst of its threads: the manual does
/// not say that apply lag includes transport lag.
fn link(answer: Answer) -> Result<(Link, Option<String>), DbError> {
    let threads = columns(answer)?;
    let (mut worst, mut damage, mut upstream) = (None, None, None);
    for [connection, status, peer_role, peer, transport, apply] in &threads {
        // A thread whose primary instance is down is disconnected while the others go on.
        if word("CONNECTION", connection, &[("CONNECTED", true), ("DISCONNECTED", false)])? {
            damage = damage.or(word("replication status", status, &STATUSES)?);
            worst = worst.max(Some(integer::<u64>(transport)?.max(integer(apply)?)));
            if word("PEER_ROLE", peer_role, &[("PRIMARY", false), ("STANDBY", true)])? {
                upstream = Some(node_id(peer).unwrap_or_else(|_| peer.clone()));
            }
        }
    }
    let link = match (damage, worst) {
        (Some(damage), _) => Link::Damaged(damage),
        (_, Some(millis)) => Link::Connected(SignedDuration::from_millis(millis.try_into().unwrap_or(i64::MAX))),
        _ if threads.is_empty() => Link::Absent,
        _ => Link::Broken,
    };
    Ok((link, upstream))
}
