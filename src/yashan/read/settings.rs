//! An instance's settings, which seldom change.

use std::collections::BTreeMap;

use super::cells::node_id;
use crate::yashan::{
    error::DbError,
    release::Release,
    rows::{Answer, FLAGS, columns, integer, single, word},
    view::Settings,
};

pub const PARAMETERS: &str = "SELECT NAME, VALUE FROM V$PARAMETER \
     WHERE NAME IN ('CLUSTER_DATABASE', 'NODE_ID', 'STREAM_POOL_SIZE', 'STANDBY_RECOVER_ONLY')";
pub const GROUP_ID: &str = "SELECT USERENV('GROUP_ID') FROM DUAL";

/// Whether it is a container database. An older release has no such column.
pub fn container_query(release: Option<Release>) -> &'static str {
    if release.is_none_or(Release::has_containers) { "SELECT CDB FROM V$DATABASE" } else { "SELECT 'NO' FROM DUAL" }
}

/// From the answers to the three queries above.
pub fn parse(parameters: Answer, group_id: Answer, container: Answer) -> Result<Settings, DbError> {
    let parameters: BTreeMap<_, _> = columns(parameters)?.into_iter().map(|[name, value]| (name, value)).collect();
    let value = |name| parameters.get(name).map_or("", String::as_str);
    let recover_only = value("STANDBY_RECOVER_ONLY");
    let group_id = single(group_id).and_then(|[id]| integer::<i64>(&id));
    let container = single(container).and_then(|[flag]| word("CDB", &flag, &FLAGS));
    Ok(Settings {
        cluster: word("CLUSTER_DATABASE", value("CLUSTER_DATABASE"), &FLAGS)?,
        shared_nothing: group_id.ok().map(|id| id != 0),
        node_id: node_id(value("NODE_ID"))?,
        recover_only: !recover_only.is_empty() && word("STANDBY_RECOVER_ONLY", recover_only, &FLAGS)?,
        container: container.ok(),
        stream_pool: parameters.get("STREAM_POOL_SIZE").cloned(),
    })
}
