//! An instance's settings, which seldom change.

use std::collections::BTreeMap;

use super::cells::node_id;
use crate::{
    api::{Mode, Size},
    yashan::{
        call::literal,
        clean_up::CleanUp,
        error::DbError,
        grants::DISK_GROUPS,
        names::Naming,
        release::Release,
        rows::{Answer, FLAGS, columns, integer, single, word},
        view::Settings,
    },
};

pub const PARAMETERS: &str = "SELECT NAME, VALUE FROM V$PARAMETER \
     WHERE NAME IN ('CLUSTER_DATABASE', 'NODE_ID', 'STREAM_POOL_SIZE', 'STANDBY_RECOVER_ONLY', 'CHARACTER_SET', \
     'ENABLE_SEPARATE_DUTY', 'ARCH_CLEAN_UPPER_THRESHOLD', 'ARCH_CLEAN_IGNORE_MODE', 'ARCHIVELOG_DELETION_POLICY', \
     'ARCHIVE_LOCAL_DEST')";
pub const GROUP_ID: &str = "SELECT USERENV('GROUP_ID') FROM DUAL";

/// Whether it is a container database. An older release has no such column.
pub fn container_query(release: Option<Release>) -> &'static str {
    if release.is_none_or(Release::has_containers) { "SELECT CDB FROM V$DATABASE" } else { "SELECT 'NO' FROM DUAL" }
}

/// The answer to [`PARAMETERS`].
pub struct Parameters(BTreeMap<String, String>);

impl Parameters {
    pub fn new(answer: Answer) -> Result<Self, DbError> {
        Ok(Self(columns(answer)?.into_iter().map(|[name, value]| (name, value)).collect()))
    }

    /// Empty, if the release has no such parameter.
    fn value(&self, name: &str) -> &str {
        self.0.get(name).map_or("", String::as_str)
    }

    fn is_on(&self, name: &str) -> Result<bool, DbError> {
        Ok(!self.value(name).is_empty() && word(name, self.value(name), &FLAGS)?)
    }

    /// With the answers to the other two queries above.
    pub fn settings(&self, mode: Mode, group_id: Answer, container: Answer) -> Result<Settings, DbError> {
        let group_id = single(group_id).and_then(|[id]| integer::<i64>(&id));
        let container = single(container).and_then(|[flag]| word("CDB", &flag, &FLAGS));
        Ok(Settings {
            cluster: word("CLUSTER_DATABASE", self.value("CLUSTER_DATABASE"), &FLAGS)?,
            shared_nothing: group_id.ok().map(|id| id != 0),
            node_id: node_id(self.value("NODE_ID"))?,
            naming: Naming { mode, utf8: self.value("CHARACTER_SET").eq_ignore_ascii_case("UTF8") },
            lacks_stream_pool: self.value("STREAM_POOL_SIZE").parse() == Ok(Size(0)),
            separate_duties: self.is_on("ENABLE_SEPARATE_DUTY")?,
            clean_up: CleanUp::parse(
                self.value("ARCH_CLEAN_UPPER_THRESHOLD"),
                self.value("ARCH_CLEAN_IGNORE_MODE"),
                self.value("ARCHIVELOG_DELETION_POLICY"),
            ),
            archive_room: None,
            recover_only: self.is_on("STANDBY_RECOVER_ONLY")?,
            container: container.ok(),
        })
    }

    /// `None` unless the archives go to a disk group, which is written as in `+DG0/arch_files`.
    pub fn archive_room_query(&self) -> Option<String> {
        let group = self.value("ARCHIVE_LOCAL_DEST").strip_prefix('+')?.split('/').next()?;
        Some(format!("SELECT USABLE_FILE_MB FROM {DISK_GROUPS} WHERE UPPER(NAME) = UPPER({})", literal(group)))
    }
}

/// From the answer to [`Parameters::archive_room_query`].
pub fn archive_room(answer: Answer) -> Result<Size, DbError> {
    let [megabytes] = single(answer)?;
    let megabytes: i64 = integer(&megabytes)?;
    Ok(Size(megabytes.max(0).unsigned_abs().saturating_mul(1 << 20)))
}
