//! What a connector does, and where it stands in the stream.

use serde_json::Value;

use super::{redact::redact, settings::Config};
use crate::{
    api::json::items,
    yashan::{
        error::{Class, DbError},
        names::Scn,
    },
};

#[derive(Clone, Debug, PartialEq)]
pub enum RunState {
    Running,
    /// It is meant to run, and no task does yet.
    Starting,
    Failed(Cause),
    /// Its task keeps its connection, and its list.
    Paused,
    /// It is meant to be stopped, and a task may be left.
    Stopping,
    Stopped,
    /// It is meant to be stopped, and Kafka Connect refuses its configuration. An earlier one may be running.
    Rejected(Cause),
    /// No worker has it, so nothing says what it is meant to do.
    Unassigned,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Cause {
    pub text: String,
    pub login_refused: bool,
}

impl RunState {
    /// From the answer to `GET status`.
    pub fn of(status: &Value, config: &Config) -> Self {
        let connector = &status["connector"];
        let tasks = items(&status["tasks"]);
        let failed = tasks.iter().chain([connector]).find(|part| part["state"] == "FAILED");
        match (connector["state"].as_str().unwrap_or_default(), failed) {
            ("STOPPED", _) if tasks.is_empty() => Self::Stopped,
            ("STOPPED", _) => Self::Stopping,
            ("PAUSED", _) => Self::Paused,
            ("RUNNING" | "FAILED", Some(part)) => {
                Self::Failed(Cause::of(part["trace"].as_str().unwrap_or_default(), config))
            }
            ("RUNNING", None) if !tasks.is_empty() && tasks.iter().all(|task| task["state"] == "RUNNING") => {
                Self::Running
            }
            ("RUNNING", None) => Self::Starting,
            _ => Self::Unassigned,
        }
    }

    pub fn is_meant_to_run(&self) -> bool {
        matches!(self, Self::Running | Self::Starting | Self::Failed(_))
    }
}

impl Cause {
    /// The first cause is the last in a Java trace. The database's own error says more than the socket's behind it.
    pub fn of(trace: &str, config: &Config) -> Self {
        let lines = || trace.lines().filter(|line| !line.trim().is_empty());
        let of_database = lines().rfind(|line| line.contains("YAS-"));
        let first = lines().rfind(|line| line.starts_with("Caused by: ")).or(lines().next());
        let line = of_database.or(first).unwrap_or("Kafka Connect gives no cause");
        let login_refused = lines().any(|line| DbError::from_driver(0, line).class == Class::Rejected);
        Self { text: redact(line.trim_start_matches("Caused by: "), config), login_refused }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Offset {
    /// This reading has not asked for it.
    Unread,
    /// It has none, and takes a snapshot when it starts.
    Empty,
    At {
        position: Scn,
        /// That of the snapshot with which it began.
        snapshot: Scn,
    },
    /// Strimzi shows no offsets.
    Hidden,
    /// Strimzi has yet to reset them.
    Resetting,
    /// The operator has had Strimzi reset them, for the service with this mark.
    ResetFor(String),
}

impl Offset {
    /// Tells one service from the next of its name.
    pub fn mark(incarnation: i64, start: Scn) -> String {
        format!("{incarnation}-{start}")
    }

    /// Whether the connector's snapshot was, or will be, taken after the start of the service with this mark.
    pub fn begins_with(&self, start: Scn, mark: &str) -> bool {
        match self {
            Self::Empty => true,
            Self::At { snapshot, .. } => *snapshot >= start,
            Self::ResetFor(service) => service == mark,
            Self::Unread | Self::Hidden | Self::Resetting => false,
        }
    }

    pub fn position(&self) -> Option<Scn> {
        match self {
            Self::At { position, .. } => Some(*position),
            _ => None,
        }
    }

    /// From the answer to `GET offsets`. An error never stands for an empty offset.
    pub fn of(answer: &Value, config: &Config) -> Result<Self, String> {
        let all = answer["offsets"].as_array().ok_or("its offsets are not a list")?;
        // An earlier `topic.prefix` leaves an offset that nothing reads.
        let prefix = config.get("topic.prefix").filter(|prefix| !prefix.contains("${"));
        let is_own = |entry: &&Value| prefix.is_none_or(|prefix| entry["partition"]["server"] == prefix.trim());
        let Some(offset) = all.iter().filter(is_own).map(|entry| &entry["offset"]).find(|offset| !offset.is_null())
        else {
            return Ok(Self::Empty);
        };
        let is_in_first_snapshot = offset["snapshot"] == "INITIAL" && offset["snapshot_completed"] == false;
        if is_in_first_snapshot {
            return Ok(Self::Empty);
        }
        let scn = |field: &str| offset[field].as_i64().or_else(|| offset[field].as_str()?.parse().ok()).map(Scn);
        let position = scn("position_scn").ok_or("its offset has no position_scn")?;
        Ok(Self::At { position, snapshot: scn("snapshot_scn").unwrap_or(position) })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_cause_is_the_databases_error_or_else_the_deepest() {
        let wrapped = "a.ConnectException: stopped\n\tat a.B.c(B.java:1)\nCaused by: a.DebeziumException: failed\n";
        let cases = [
            ("", "Kafka Connect gives no cause", false),
            ("a.Error: alone\n\tat a.B.c", "a.Error: alone", false),
            (wrapped, "a.DebeziumException: failed", false),
            (
                &format!("{wrapped}Caused by: s.E: YAS-00402 no way\nCaused by: n.E: refused"),
                "s.E: YAS-00402 no way",
                false,
            ),
            (&format!("{wrapped}Caused by: s.E: YAS-02143 denied\n\t... 3 more"), "s.E: YAS-02143 denied", true),
            ("s.E: YAS-02193 locked", "s.E: YAS-02193 locked", true),
        ];
        for (trace, text, login_refused) in cases {
            assert_eq!(Cause::of(trace, &Config::new()), Cause { text: text.into(), login_refused });
        }
    }

    #[test]
    fn an_offset_counts_only_under_the_present_prefix_and_after_the_first_snapshot() {
        let config = Config::from([("topic.prefix".into(), "sales".into())]);
        let read = |server: &str, offset: Value| {
            Offset::of(&json!({"offsets": [{"partition": {"server": server}, "offset": offset}]}), &config)
        };
        let at = Offset::At { position: Scn(i64::MAX), snapshot: Scn(7) };
        assert_eq!(read("sales", json!({"position_scn": i64::MAX, "snapshot_scn": "7"})), Ok(at));
        assert_eq!(read("other", json!({"position_scn": 9})), Ok(Offset::Empty));
        let unfinished = json!({"position_scn": 9, "snapshot": "INITIAL", "snapshot_completed": false});
        assert_eq!(read("sales", unfinished), Ok(Offset::Empty));
        assert!(read("sales", json!({"scn": 9})).is_err());
        assert!(Offset::of(&json!({}), &config).is_err());
    }
}
