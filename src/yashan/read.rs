//! The queries of a poll. Their number does not depend on the number of services.
//!
//! No default stands in for a cell that makes no sense: the part of the view that needs the cell
//! is unknown, with the reason.

use std::{collections::BTreeMap, sync::Arc};

use k8s_openapi::jiff::SignedDuration;

use super::{
    call::{Parameter, literal},
    error::{Class, DbError},
    grants,
    names::{Ident, Scn, ServerName, TableName},
    release::Release,
    rows::{Answer, Source, columns, integer, single, unexpected, word},
    view::*,
};
use crate::api::Size;

/// Times have an explicit format, so that an identity does not depend on the session's settings.
const POLL: [&str; 9] = [
    "SELECT DATABASE_ID, DATABASE_NAME, DATABASE_ROLE, OPEN_MODE, LOG_MODE, SWITCHOVER_STATUS, CURRENT_SCN, \
     RESET_POINT, SUPPLEMENTAL_LOG_DATA_PK, SUPPLEMENTAL_LOG_DATA_ALL, SUPPLEMENTAL_LOG_TABLE_TYPE, STATUS \
     FROM V$DATABASE",
    "SELECT STATUS, INSTANCE_NUMBER, TO_CHAR(STARTUP_TIME, 'YYYY-MM-DD HH24:MI:SS.FF6'), VERSION, INSTANCE_ROLE, \
     IN_REFORM FROM V$INSTANCE",
    "SELECT \"CONNECTION\", STATUS, PEER_ROLE, PEER_NODE_ID, TRANSPORT_LAG, APPLY_LAG FROM V$REPLICATION_STATUS",
    "SELECT INSTANCE_NUMBER FROM GV$INSTANCE WHERE STATUS = 'OPEN'",
    "SELECT SERVER_ID, SERVER_NAME, STATUS, NODE_ID, TO_CHAR(CREATE_TIME, 'YYYY-MM-DD HH24:MI:SS.FF6'), START_SCN, \
     RESTART_POSITION, CAPTURE_POSITION, APPLIED_POSITION, \"ERROR\", \"TYPE\" FROM V$YSTREAM_SERVER",
    "SELECT SERVER_ID, \"SCHEMA\", TABLE_NAME FROM DBA_YSTREAM_TABLES",
    "SELECT SERVER_ID, PARAM_NAME, PARAM_VALUE FROM DBA_YSTREAM_PARAMETERS",
    "SELECT SERVER_ID, SEND_COUNT, SEND_SIZE FROM V$YSTREAM_STAT",
    "SELECT GRANTED_ROLE FROM USER_ROLE_PRIVS",
];
const FLAGS: [(&str, bool); 4] = [("NO", false), ("YES", true), ("FALSE", false), ("TRUE", true)];
const ROLES: [(&str, Role); 3] =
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

type Archives = Result<Arc<[Archive]>, DbError>;

/// Reads an instance. `last` is its previous reading; with `quick`, its settings and archives are taken from there.
pub async fn view(source: &mut impl Source, last: Option<&View>, quick: bool) -> Result<View, DbError> {
    let mut view = read(source, last.filter(|_| quick)).await;
    // A standby that was promoted in mid-reading would pass an older catalogue off as the primary's.
    if let Ok(first @ View { role: Role::Primary, .. }) = &view
        && last.is_none_or(|last| last.role != Role::Primary)
    {
        view = read(source, Some(first)).await;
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

async fn read(source: &mut impl Source, recent: Option<&View>) -> Result<View, DbError> {
    let at = source.now();
    let mut answers = source.select(POLL).await?;
    let instance = single(answers[1].clone());
    let release = instance.as_ref().ok().and_then(|[_, _, _, version, _, _]| Release::of(version));
    grants::advise(&mut answers, &POLL, release);
    let [database, _, replication, peers, servers, tables, parameters, stats, roles] = answers;
    let [database_id, database_name, role, mode, log_mode, switchover, scn, reset, keys, all, logged_types, health] =
        single(database)?;
    let [status, number, startup, version, instance_role, reform] = instance?;
    integer::<i128>(&database_id)?;
    let (role, startup) = (word("DATABASE_ROLE", &role, &ROLES)?, time(startup)?);
    let configs = configs(tables, parameters);
    let services = services(&database_id, servers, configs.as_ref().ok(), stats);
    let oldest = services.iter().flat_map(BTreeMap::values).filter_map(|row| row.restart_scn).min();
    let (settings, archives) = match recent.filter(|recent| recent.startup == startup && recent.role == role) {
        Some(recent) => (recent.settings.clone(), recent.archives.clone()),
        None => read_settings_and_archives(source, release, oldest.unwrap_or(Scn(i64::MAX))).await?,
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
        scn: Scn(integer(&scn)?),
        reset: integer(reset.split('-').next().unwrap_or_default())?,
        archiving: word("LOG_MODE", &log_mode, &[("ARCHIVELOG", true), ("NOARCHIVELOG", false)])?,
        logs_keys: word("SUPPLEMENTAL_LOG_DATA_PK", &keys, &FLAGS)? || word("SUPPLEMENTAL_LOG_DATA_ALL", &all, &FLAGS)?,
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

/// The archives are those that reach past `from`.
async fn read_settings_and_archives(
    source: &mut impl Source,
    release: Option<Release>,
    from: Scn,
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
        &format!(
            "SELECT THREAD#, SEQUENCE#, NEXT_CHANGE#, BLOCKS, BLOCK_SIZE, DELETED FROM V$ARCHIVED_LOG \
             WHERE NEXT_CHANGE# >= {from}"
        ),
    ];
    let mut answers = source.select(queries).await?;
    grants::advise(&mut answers, &queries, release);
    let [parameters, group, container, files] = answers;
    Ok((settings(parameters, group, container)?, archives(files)))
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

fn configs(tables: Answer, parameters: Answer) -> Result<BTreeMap<i64, Arc<Config>>, DbError> {
    let mut configs = BTreeMap::<i64, Config>::new();
    for [id, schema, table] in columns(tables)? {
        let scope = &mut configs.entry(integer(&id)?).or_default().scope;
        if table.is_empty() {
            scope.schemas.insert(Ident::stored(&schema));
        } else {
            scope.tables.insert(TableName::stored(&schema, &table));
        }
    }
    for [id, name, value] in columns(parameters)? {
        let Some(parameter) = Parameter::ALL.into_iter().find(|parameter| parameter.name() == name) else { continue };
        // An empty value was never set. A size may read `128M` or a byte count.
        if !value.is_empty() {
            let value = integer(&value)
                .or_else(|_| value.parse().map(|Size(bytes)| bytes).map_err(|_| unexpected(&name, &value)))?;
            configs.entry(integer(&id)?).or_default().parameters.insert(parameter, value);
        }
    }
    Ok(configs.into_iter().map(|(id, config)| (id, Arc::new(config))).collect())
}

fn services(
    database_id: &str,
    servers: Answer,
    configs: Option<&BTreeMap<i64, Arc<Config>>>,
    stats: Answer,
) -> Result<BTreeMap<ServerName, Row>, DbError> {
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
            config: configs.map(|configs| configs.get(&server_id).cloned().unwrap_or_default()),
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

fn archives(answer: Answer) -> Archives {
    let archive = |[thread, sequence, last, blocks, block_size, deleted]: [String; 6]| {
        Ok(Archive {
            thread: integer(&thread)?,
            sequence: integer(&sequence)?,
            last_scn: Scn(integer(&last)?),
            bytes: integer::<u64>(&blocks)?.saturating_mul(integer(&block_size)?),
            deleted: word("DELETED", &deleted, &FLAGS)?,
        })
    };
    let mut files = columns(answer)?.into_iter().map(archive).collect::<Result<Vec<_>, DbError>>()?;
    files.sort_by_key(|file| file.last_scn);
    Ok(files.into())
}
