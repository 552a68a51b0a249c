//! The words for what the operator is doing.

use super::{connector, dropping, instance, pod, spec::edits};
use crate::{
    api::{Key, Span},
    plan::{
        ledger::Doubt,
        memory::SETTLE,
        state::{Checking, PodChange, Replay, Work},
        step::LONG_CALL,
        text::whole,
    },
};

pub fn work(doing: &Work) -> String {
    use Work::*;
    match doing {
        Work::Checking(what) => checking(what),

        Creating { service, from_spec } => format!("creating {service} from {}", start_point(*from_spec)),
        RemovingEarlierPod => "a pod is left from an earlier service".into(),
        AwaitingEarlierTest => "waiting for a TEST of an earlier service".into(),
        TakingOver { service, from, to } => format!("{service} moves from YStreamService {from} to {to}"),
        Configuring(difference) => format!("to match the spec: {}", edits(difference)),
        Starting { instance, placement: Some(placement) } => {
            format!("starting on {instance}: {}", instance::placement(placement))
        }
        Starting { instance, placement: None } => {
            format!("starting on {instance}: the service stays on an instance of the same role")
        }
        Resuming { service } => format!("the operator had stopped {service}"),
        AwaitingReplay { instance, replay } => awaiting_replay(instance, *replay),
        Testing { start } => format!("checking that SCN {start} is not inside a DDL transaction"),
        TestStillRuns => format!("waiting for an earlier TEST to end, for up to {LONG_CALL}"),
        LookingForTransactions => "looking for transactions open at the start point".into(),

        Publishing { instance } => format!("pointing clients at {instance}"),
        MakingPod { instance } => format!("making the capture pod for {instance}"),
        ReplacingPod(why) => pod::change(why),
        PodNotReady { pod, why: None } => format!("pod {pod} is not ready"),
        PodNotReady { pod, why: Some(why) } => format!("pod {pod} is not ready: {why}"),
        AwaitingOldClient { limit } => format!(
            "the capture Secret has changed; the new pod waits up to {limit} for the database to notice that the old \
             client has gone"
        ),

        Connector(id, doing) => connector::work(id, doing),
        ReplacingConnector => "the spec names another client".into(),

        BeforeFirstStart { service } => format!("{service} is about to start for the first time"),
        FoundStopped { service } => format!("{service} was found stopped"),
        Renewing { instance, doubt: why } => doubt(instance, *why),
        StoppingForEdit(difference) => format!("the service must stop for a change: {}", edits(difference)),
        ChangingFilter => "scope.clientFilter has changed".into(),
        RestartAsked => pod::change(&PodChange::RestartAsked),
        ClearingOldClient => "the service still reads RUNNING after its last client, and would refuse the next".into(),
        Moving { from, to, placement } => format!("moving from {from} to {to}: {}", instance::placement(placement)),
        LeavingUnknownNode { service, node_id } => unknown_node(&service.0, node_id),
        LeavingUnavailable { instance } => format!("{instance} is unavailable"),
        FollowingService { instance } => format!("the service runs on {instance}"),

        DeclaredStopped => "spec.state is Stopped".into(),
        ServiceIsGone { service } => format!("{service} is gone"),
        ServiceIsAnothers { service } => format!("{service} belongs to another resource"),
        ProtectingAccount => "the database refuses the client's login, and more tries would lock its account".into(),
        ProtectingSecret(secret) => pod::reserved(secret),
        NewIncarnation(incarnation) => format!("spec.incarnation was raised to {incarnation}"),
        LeavingBadStart(error) => format!("the database cannot start the service at its start point: {error}"),
        Collecting { service, rule } => format!("collecting {service}: {}", dropping::rule(*rule)),
        Deleting => "the resource was deleted".into(),
        DeletingBarred => "the resource was deleted, and its namespace is not allowed".into(),
        RemovingFinalizer => "removing the finalizer".into(),
        UpdatingDatabaseFinalizer => "updating the finalizer".into(),

        Draining { operation, maintenance } => format!("{operation:?} by YStreamMaintenance {maintenance}"),
        Promoting { instance } => format!("promoting {instance}"),
        ResumingAll => "the services resume".into(),
        DroppingAll => "dropping the services".into(),
        DroppingFor { service, maintenance } => format!("dropping {service} for YStreamMaintenance {maintenance}"),

        Heartbeat => "the heartbeat is due".into(),

        AwaitingPodEnd { work: purpose, pod: Key { namespace, name }, until, is_long } => {
            let waiting =
                format!("{}; waiting for pod {name} to end, until {} at the latest", work(purpose), whole(*until));
            if *is_long {
                format!("{waiting}. To end it sooner, run: kubectl delete pod {name} -n {namespace} --grace-period=30")
            } else {
                waiting
            }
        }
        AwaitingConnector { work: purpose, connector, limit } => match limit {
            Some(limit) => format!("{}; waiting up to {limit} for {connector} to stop", work(purpose)),
            None => format!("{}; waiting until {connector} has stopped, so that it drops no rows", work(purpose)),
        },
        AwaitingAnswer { work: purpose, instance, limit } => {
            format!("{}; waiting for an answer from {instance}, for up to {limit}", work(purpose))
        }
        AwaitingLateClient { work: purpose, until } => {
            format!("{}; waiting until {} for a late acknowledgement", work(purpose), whole(*until))
        }
        Freeing { work: purpose, archives } => {
            format!("{}; that frees {} of archives", work(purpose), dropping::size(*archives))
        }
        Dropping { work: purpose, service, position } => format!("{}; {service} ends at {position}", work(purpose)),
    }
}

fn checking(checking: &Checking) -> String {
    match checking {
        Checking::UpdatingLedger => "updating the ledger".into(),
        Checking::StepInProgress => "a step is in progress".into(),
        Checking::EarlierCallMayLand => {
            format!("waiting for {}, because an earlier call may still take effect", Span(SETTLE))
        }
        Checking::AwaitingTurn => "waiting, because the API server is busy".into(),
        Checking::ReadingDictionary => "reading the dictionary".into(),
        Checking::Dictionary => "checking the database and the tables".into(),
        Checking::AddedTables => "checking the tables that are to be added".into(),
        Checking::HeartbeatTable => "checking the heartbeat table".into(),
        Checking::Sources => "reading the capture pod's Secrets and ConfigMaps".into(),
        Checking::SecretUser => "checking the user in the capture Secret".into(),
        Checking::PodTemplate => "trying the capture pod's template".into(),
        Checking::Connector(id) => format!("reading {id}"),
        Checking::Login(Some(secret)) => format!("trying the login from Secret {secret}"),
        Checking::Login(None) => "trying the operator's login".into(),
        Checking::AddingFinalizer => "adding the finalizer".into(),
        Checking::Adopting(service) => format!("adopting {service}"),
        Checking::MendingPod => "updating the capture pod's metadata".into(),
        Checking::UpdatingMaintenance => "updating the maintenance".into(),
    }
}

fn doubt(instance: &str, doubt: Doubt) -> String {
    match doubt {
        Doubt::Forced => "the service was stopped with force, which does not update its stored status".into(),
        Doubt::PerhapsForced => {
            "the service may have been stopped with force, which does not update its stored status".into()
        }
        Doubt::Restarted => format!("{instance} has restarted"),
        Doubt::RolesChanged => "the database's roles have changed".into(),
        Doubt::DropUndone => {
            "a failover or a restore undid the DROP of the service, and its stored status is now wrong".into()
        }
    }
}

pub fn start_point(from_spec: bool) -> &'static str {
    if from_spec { "spec.startScn" } else { "the current SCN" }
}

pub fn awaiting_replay(instance: &str, replay: Replay) -> String {
    let what = match replay {
        Replay::Configuration => "the service's configuration",
        Replay::Start => "the start",
        Replay::Stop => "the STOP",
        Replay::LastCall => "the last call",
    };
    format!("waiting for {instance} to replay {what}")
}

pub fn unknown_node(service: &str, node_id: &str) -> String {
    format!("{service} was started on node {node_id}, and the operator cannot match that node to an instance")
}
