//! The queries of a poll. Their number does not depend on the number of services.

use std::{collections::BTreeMap, sync::Arc};

use k8s_openapi::jiff::{SignedDuration, Timestamp};

use super::{
    call::{Parameter, literal},
    error::{Class, DbError},
    names::{Ident, Scn, ServerName, TableName},
    rows::{Answer, columns, integer, single, unexpected},
    session::Session,
    view::*,
};
use crate::api::Size;

/// An explicit format, so that an identity does not depend on the session's settings.
const TIME: &str = "'YYYY-MM-DD HH24:MI:SS.FF6'";

/// Reads an instance. `last` is its previous reading; with `quick`, what seldom changes is taken from there.
pub async fn view(session: &mut Session, last: Option<&View>, quick: bool) -> Result<View, DbError> {
    let view = read(session, last.filter(|_| quick)).await?;
    // A standby that was promoted in mid-reading would pass an older catalogue off as the primary's.
    if view.role == Role::Primary && last.is_none_or(|last| last.role != Role::Primary) {
        return read(session, Some(&view)).await;
    }
    Ok(view)
}

async fn read(session: &mut Session, recent: Option<&View>) -> Result<View, DbError> {
    let at = Timestamp::now();
    let [database, instance, replication, peers, servers, tables, parameters, stats] = session
        .select([
            "SELECT DATABASE_ID, DATABASE_NAME, DATABASE_ROLE, OPEN_MODE, LOG_MODE, SWITCHOVER_STATUS, \
             CURRENT_SCN, RESET_POINT, SUPPLEMENTAL_LOG_DATA_PK, SUPPLEMENTAL_LOG_DATA_ALL, \
             SUPPLEMENTAL_LOG_TABLE_TYPE FROM V$DATABASE",
            &format!(
                "SELECT STATUS, INSTANCE_NUMBER, TO_CHAR(STARTUP_TIME, {TIME}), VERSION, INSTANCE_ROLE, \
                 IN_REFORM FROM V$INSTANCE"
            ),
            "SELECT \"CONNECTION\", TRANSPORT_LAG, APPLY_LAG FROM V$REPLICATION_STATUS",
            "SELECT INSTANCE_NUMBER FROM GV$INSTANCE WHERE STATUS = 'OPEN'",
            &format!(
                "SELECT SERVER_ID, SERVER_NAME, STATUS, NODE_ID, TO_CHAR(CREATE_TIME, {TIME}), START_SCN, \
                 RESTART_POSITION, CAPTURE_POSITION, APPLIED_POSITION, \"ERROR\", \"TYPE\" FROM V$YSTREAM_SERVER"
            ),
            "SELECT SERVER_ID, \"SCHEMA\", TABLE_NAME FROM DBA_YSTREAM_TABLES",
            "SELECT SERVER_ID, PARAM_NAME, PARAM_VALUE FROM DBA_YSTREAM_PARAMETERS",
            "SELECT SERVER_ID, SEND_COUNT, SEND_SIZE FROM V$YSTREAM_STAT",
        ])
        .await?;
    let [database_id, database_name, role, mode, log_mode, switchover, scn, reset, keys, all, logged_types] =
        single(database)?;
    let [status, number, startup, version, instance_role, reform] = single(instance)?;
    let role = match role.as_str() {
        "PRIMARY" => Role::Primary,
        "STANDBY" => Role::Standby,
        "LOGICAL STANDBY" => Role::LogicalStandby,
        _ => return Err(unexpected("DATABASE_ROLE", &role)),
    };
    let configs = configs(tables, parameters);
    let services = services(&database_id, servers, configs.as_ref().ok(), stats);
    let oldest = services.iter().flat_map(BTreeMap::values).map(|row| row.restart_scn).min();
    let (settings, archives) = match recent.filter(|recent| recent.startup == startup && recent.role == role) {
        Some(recent) => (recent.settings.clone(), recent.archives.clone()),
        None => seldom(session, oldest.unwrap_or(Scn(i64::MAX))).await?,
    };
    Ok(View {
        at,
        open: status == "OPEN" && mode == if role == Role::Primary { "READ_WRITE" } else { "READ_ONLY" },
        changing: ["WAIT PRIMARY DEMOTE", "PROMOTING", "DEMOTING"].contains(&switchover.as_str())
            || ["YES", "TRUE"].contains(&reform.to_uppercase().as_str()),
        scn: Scn(integer(&scn)?),
        reset: integer(reset.split('-').next().unwrap_or_default()).unwrap_or_default(),
        archiving: log_mode == "ARCHIVELOG",
        logs_keys: keys == "YES" || all == "YES",
        number: integer(&number)?,
        master: instance_role == "MASTER_ROLE",
        lag: lag(replication).filter(|_| role == Role::Standby),
        open_peers: open_peers(peers).filter(|_| settings.cluster),
        archives,
        config_error: configs.err(),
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
pub async fn confirm(session: &mut Session, name: &ServerName, identity: &Identity) -> Result<(), DbError> {
    let query = format!(
        "SELECT SERVER_ID, TO_CHAR(CREATE_TIME, {TIME}) FROM V$YSTREAM_SERVER WHERE SERVER_NAME = {}",
        literal(&name.0)
    );
    let [answer] = session.ask([&query]).await?;
    let same = |[id, time]: &[String; 2]| integer(id) == Ok(identity.server_id) && *time == identity.create_time;
    if columns(answer)?.iter().any(same) {
        Ok(())
    } else {
        Err(DbError::new(Class::Outdated, format!("{name} is no longer the service that was read")))
    }
}

/// The settings, and the archives that reach past `from`.
async fn seldom(session: &mut Session, from: Scn) -> Result<(Settings, Result<Arc<[Archive]>, DbError>), DbError> {
    let [parameters, group, files] = session
        .select([
            "SELECT NAME, VALUE FROM V$PARAMETER WHERE NAME IN ('CLUSTER_DATABASE', 'NODE_ID', 'STREAM_POOL_SIZE')",
            "SELECT USERENV('GROUP_ID') FROM DUAL",
            &format!(
                "SELECT THREAD#, SEQUENCE#, NEXT_CHANGE#, BLOCKS, BLOCK_SIZE, DELETED FROM V$ARCHIVED_LOG \
                 WHERE NEXT_CHANGE# >= {from}"
            ),
        ])
        .await?;
    Ok((settings(parameters, group)?, archives(files)))
}

fn settings(parameters: Answer, group: Answer) -> Result<Settings, DbError> {
    let mut parameters: BTreeMap<_, _> = columns(parameters)?.into_iter().map(|[name, value]| (name, value)).collect();
    Ok(Settings {
        cluster: parameters.get("CLUSTER_DATABASE").is_some_and(|value| value.eq_ignore_ascii_case("TRUE")),
        shared_nothing: single(group).and_then(|[id]| integer::<i64>(&id)).is_ok_and(|id| id != 0),
        node_id: node_id(parameters.get("NODE_ID").map_or("", String::as_str)),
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
        let parameter = Parameter::ALL.into_iter().find(|parameter| parameter.name() == name);
        // A size may read `128M` or a byte count.
        if let (Some(parameter), Ok(Size(value))) = (parameter, value.parse()) {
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
    let sent = |[id, records, bytes]: [String; 3]| {
        Some((integer(&id).ok()?, Sent { records: integer(&records).ok()?, bytes: integer(&bytes).ok()? }))
    };
    let stats: BTreeMap<i64, Sent> = columns(stats).unwrap_or_default().into_iter().filter_map(sent).collect();
    let mut services = BTreeMap::new();
    for [id, name, status, node, create_time, start, restart, capture, applied, error, kind] in columns(servers)? {
        let server_id = integer(&id)?;
        let start_scn = Scn(integer(&start).unwrap_or_default());
        let known = Status::ALL.into_iter().find(|known| known.name() == status);
        let row = Row {
            name: ServerName(name),
            identity: Identity { database_id: database_id.into(), server_id, create_time },
            status: known.ok_or_else(|| unexpected("service status", &status))?,
            node_id: node_id(&node),
            start_scn,
            restart_scn: Scn::of_position(&restart).unwrap_or(start_scn),
            capture_scn: Scn::of_position(&capture),
            applied,
            error,
            internal: kind != "API",
            config: configs.map(|configs| configs.get(&server_id).cloned().unwrap_or_default()),
            sent: stats.get(&server_id).copied(),
        };
        services.insert(row.name.clone(), row);
    }
    Ok(services)
}

/// The worst of its threads. The manual does not say that apply lag includes transport lag.
fn lag(answer: Answer) -> Option<SignedDuration> {
    let millis = |[_, transport, apply]: &[String; 3]| {
        integer::<u32>(transport).unwrap_or_default().max(integer(apply).unwrap_or_default())
    };
    // A thread whose primary instance is down is disconnected while the others go on.
    let threads = columns::<3>(answer).unwrap_or_default();
    let worst = threads.iter().filter(|[link, ..]| link == "CONNECTED").map(millis).max();
    worst.map(|millis| SignedDuration::from_millis(millis.into()))
}

fn open_peers(answer: Answer) -> Option<Vec<u32>> {
    columns(answer).and_then(|rows| rows.iter().map(|[number]| integer(number)).collect()).ok()
}

fn archives(answer: Answer) -> Result<Arc<[Archive]>, DbError> {
    let archive = |[thread, sequence, last, blocks, block_size, deleted]: [String; 6]| {
        Ok(Archive {
            thread: integer(&thread)?,
            sequence: integer(&sequence)?,
            last_scn: Scn(integer(&last)?),
            bytes: integer::<u64>(&blocks)?.saturating_mul(integer(&block_size)?),
            deleted: deleted == "YES",
        })
    };
    let mut files = columns(answer)?.into_iter().map(archive).collect::<Result<Vec<_>, DbError>>()?;
    files.sort_by_key(|file| file.last_scn);
    Ok(files.into())
}
