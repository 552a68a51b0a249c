//! The words for what is wrong with a connector.

use super::{ask_again, names};
use crate::{
    connect::{
        ConnectorId, Home,
        settings::{HOST, PORT, SERVICE, TABLES, reference},
    },
    plan::{
        include_list::INCLUDE_LIST,
        names::Names,
        state::{ConnectorObstacle, ConnectorWork, Who},
        text::{line, whole},
    },
};

pub fn obstacle(who: &Who, id: &ConnectorId, obstacle: &ConnectorObstacle) -> String {
    use ConnectorObstacle::*;
    let Who { service, database, .. } = who;
    let (Home::Rest(home) | Home::Strimzi(home)) = &id.home;
    let from_settings = |key| reference(&Names::of(&who.resource).config_map, key);
    let set_list = || format!("set {TABLES} to {}", from_settings(INCLUDE_LIST));
    match obstacle {
        Unread => format!("reading {id}"),
        UnknownCluster => format!(
            "spec.kafkaConnect of YashanDatabase {database} has no entry {home}; correct spec.connector.kafkaConnect, or \
             add the entry"
        ),
        Unreadable(why) => format!("{id} cannot be read: {why}"),
        Missing => match &id.home {
            Home::Rest(cluster) => {
                format!("Kafka Connect {cluster} has no {id}; create it, or correct spec.connector.name")
            }
            Home::Strimzi(namespace) => format!(
                "namespace {namespace} has no {id}, or Strimzi is not installed; create it, or set \
                 spec.connector.kafkaConnect for a connector without Strimzi"
            ),
        },
        OtherService(named) => {
            let named = named.as_ref().map_or("no YStream service".into(), |named| line(named, 130));
            format!(
                "{id} reads {named}, so it is left alone; set its {SERVICE} to {service}, or correct spec.connector"
            )
        }
        OtherDatabase(other) => {
            format!("{id} reads from YashanDatabase {other}, so it is left alone; name a connector of {database}")
        }
        UnknownAddress => format!(
            "{id} may read from another database, so it is left alone; set its {HOST} and {PORT} to an instance of \
             YashanDatabase {database}"
        ),

        LacksTables(tables) => {
            format!("{id} would drop the rows of {}, which its list lacks; {}", names(tables), set_list())
        }
        UnclearList => format!("the operator cannot tell whether the list of {id} has every table; {}", set_list()),
        OtherList(key) => {
            format!("{id} may drop rows because of its {key}; remove that, and use spec.scope.clientFilter")
        }
        FixedAddress(key) => {
            let variable = match *key {
                HOST => "YSTREAM_HOST",
                PORT => "YSTREAM_PORT",
                _ => "YSTREAM_JDBC_URL",
            };
            format!("{key} of {id} does not follow the service's instance; set it to {}", from_settings(variable))
        }
        UnsafeDefault(key, value) => format!(
            "{id} does not set {key}, and Debezium's default drops changes; set it to {value}, or to the value that you \
             want"
        ),
        OldOffsets(position) => {
            let offset = position.map_or("offsets".into(), |position| format!("an offset (SCN {position})"));
            let by_hand = if id.is_strimzi() {
                String::new()
            } else {
                format!(", or call DELETE /connectors/{}/offsets", id.name)
            };
            format!(
                "{id} stays stopped, because it has {offset} from before this service. For a new snapshot, set \
                 spec.connector.onRecreate: ResetOffsets{by_hand}"
            )
        }
        OldHistory(key) => format!(
            "{id} stays stopped, because it has the schema history of an earlier service; end its {key} with \
             -incarnation-{}",
            from_settings("YSTREAM_INCARNATION")
        ),
        HoldsEdit(cause) => format!("the edit of the tables waits, because {}", self::obstacle(who, id, cause)),
        NotTakenOver(cause) => format!("the earlier connector is kept, because {}", self::obstacle(who, id, cause)),

        Paused => format!("somebody has paused {id}, and it keeps its old settings; {}", how_to_resume(id)),
        StoppedByOther => {
            format!("{id} is stopped, and not by the operator, so nothing reads the service; {}", how_to_resume(id))
        }
        Failed { cause, next, .. } => format!("{id} has failed: {cause}. It is restarted at {}", whole(*next)),
        Rejected(cause) => format!("Strimzi cannot stop {id}: {cause}; correct its configuration"),
        LoginRefused(cause) => {
            let cause = cause.as_ref().map(|cause| format!(" ({cause})")).unwrap_or_default();
            format!(
                "the database has refused the login of {id}{cause}. More tries could lock the account, so correct its \
                 password, and then {}",
                ask_again()
            )
        }
    }
}

pub fn work(id: &ConnectorId, work: &ConnectorWork) -> String {
    match work {
        ConnectorWork::KeepingRows => format!("the list of {id} lacks tables of the service"),
        ConnectorWork::Resetting => {
            format!("{id} needs a new snapshot, because its offsets are from before this service")
        }
        ConnectorWork::AwaitingReset => format!(
            "waiting for Strimzi to reset the offsets of {id}, which needs Strimzi 0.44 or later; see: kubectl describe \
             kafkaconnector {}",
            id.name
        ),
        ConnectorWork::Configuring { instance } => {
            format!("{id} needs the address of {instance} and the service's tables")
        }
        ConnectorWork::Resuming { instance } => format!("the service is started on {instance}"),
        ConnectorWork::Starting => format!("waiting for the task of {id} to run"),
        ConnectorWork::Restarting { cause } => format!("{id} has failed: {cause}"),
    }
}

pub fn how_to_resume(id: &ConnectorId) -> String {
    match &id.home {
        Home::Rest(cluster) => {
            format!("to resume it, call PUT /connectors/{}/resume on Kafka Connect {cluster}", id.name)
        }
        Home::Strimzi(namespace) => {
            let name = &id.name;
            format!(
                r#"to resume it, run: kubectl patch kafkaconnector {name} -n {namespace} --type=merge -p '{{"spec":{{"state":"running"}}}}'"#
            )
        }
    }
}
