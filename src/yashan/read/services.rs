//! The services that an instance lists.

use std::collections::BTreeMap;

use super::cells::{node_id, time};
use crate::{
    clock::Tick,
    yashan::{
        call::literal,
        error::{Class, DbError},
        names::{Scn, ServerName},
        rows::{Answer, Source, columns, integer, word},
        view::{Identity, Row, Sent, Status, position},
    },
};

/// The time has an explicit format, so that an identity does not depend on the session's settings.
pub const SERVERS: &str = "SELECT SERVER_ID, SERVER_NAME, STATUS, NODE_ID, \
     TO_CHAR(CREATE_TIME, 'YYYY-MM-DD HH24:MI:SS.FF6'), START_SCN, RESTART_POSITION, CAPTURE_POSITION, \
     APPLIED_POSITION, \"ERROR\", \"TYPE\" FROM V$YSTREAM_SERVER";
pub const SENT: &str = "SELECT SERVER_ID, SEND_COUNT, SEND_SIZE FROM V$YSTREAM_STAT";

pub type Services = BTreeMap<ServerName, Row>;

/// From the answers to [`SERVERS`] and [`SENT`]. The rows have no tables and no parameters yet.
pub fn parse(database_id: &str, servers: Answer, sent: Answer, at: Tick) -> Result<Services, DbError> {
    let sent = sent_by_server(sent).ok();
    let mut services = Services::new();
    for [id, name, status, node, create_time, start, restart, capture, applied, error, kind] in columns(servers)? {
        let server_id = integer(&id)?;
        let start_scn = Scn(integer(&start)?);
        let status = word("service status", &status, &Status::ALL.map(|known| (known.name(), known)))?;
        let started = matches!(status, Status::Started | Status::Running);
        let row = Row {
            name: ServerName(name),
            identity: Identity { database_id: database_id.into(), server_id, create_time: time(&create_time)? },
            status,
            node_id: if started { node_id(&node)? } else { String::new() },
            start_scn,
            restart_scn: position(&restart).ok().map(|scn| scn.unwrap_or(start_scn)),
            capture_scn: Scn::of_position(&capture),
            applied,
            error,
            internal: word("service type", &kind, &[("API", false), ("LOGICAL STANDBY", true)])?,
            config: None,
            listed_at: at,
            // An instance may have no row for a service that it has never run.
            sent: sent.as_ref().map(|sent| sent.get(&server_id).copied().unwrap_or_default()),
        };
        services.insert(row.name.clone(), row);
    }
    Ok(services)
}

fn sent_by_server(answer: Answer) -> Result<BTreeMap<i64, Sent>, DbError> {
    let count = |text: &str| if text.is_empty() { Ok(0) } else { integer(text) };
    let mut sent = BTreeMap::new();
    for [id, records, bytes] in columns(answer)? {
        sent.insert(integer(&id)?, Sent { records: count(&records)?, bytes: count(&bytes)? });
    }
    Ok(sent)
}

/// Fails unless the service of that name is still the one that `identity` describes.
pub async fn confirm(source: &mut impl Source, name: &ServerName, identity: &Identity) -> Result<(), DbError> {
    let query = format!(
        "SELECT SERVER_ID, TO_CHAR(CREATE_TIME, 'YYYY-MM-DD HH24:MI:SS.FF6') FROM V$YSTREAM_SERVER \
         WHERE SERVER_NAME = {}",
        literal(&name.0)
    );
    let [answer] = source.select([&query]).await?;
    for [id, create_time] in columns(answer)? {
        if integer(&id) == Ok(identity.server_id) && create_time == identity.create_time {
            return Ok(());
        }
    }
    Err(DbError::new(Class::Outdated, format!("{name} is no longer the service that was read")))
}
