//! The words for what is wrong with a capture pod, or with another child.

use super::ask_again;
use crate::{
    api::{Key, RESTART},
    plan::{
        children,
        ledger::RefusedLogin,
        names::Names,
        state::{Crash, PodChange, PodObstacle, Reserved, Reserver, Who},
    },
    yashan::{grants::LOGIN, names::Ident},
};

pub fn obstacle(who: &Who, obstacle: &PodObstacle) -> String {
    use PodObstacle::*;
    let Key { namespace, name } = Names::pod(&who.resource);
    match obstacle {
        NameTaken { kind, key, owner } => children::taken(*kind, key, owner),
        SecretUnread(secret) => format!("Secret {secret} could not be read"),
        SecretUnusable { problem } => format!("capture.credentialsSecret: {problem}"),
        SecretReserved(secret) => reserved(secret),
        LoginRefused { secret, user, code } => format!(
            "{}. No new capture pod starts, because refused logins lock the account. To try the same login again, {}",
            refusal(secret, user.as_ref(), *code),
            ask_again()
        ),
        NoPod(cause) => format!("{}. Until then, there is no capture pod", super::obstacle(cause)),
        NextLacks { change: why, part } => format!(
            "{}. The old pod stays, because a new pod cannot start without {part}; create that, or change \
             capture.template",
            change(why)
        ),
        PastGracePeriod => format!(
            "pod {name} is past its grace period, and no new pod can start until it is gone. If its node is lost for \
             good, remove any finalizer from the pod, and run: kubectl delete pod -n {namespace} {name} --force"
        ),
        Stuck(why) => format!("pod {name} fails: {why}; see: kubectl describe pod -n {namespace} {name}"),
        Ended(why) => format!("pod {name} has ended ({why}), and will be replaced"),
        KeepsFailing(last) => format!(
            "pod {name} keeps failing: {}. See: kubectl logs -n {namespace} {name} --all-containers, and kubectl \
             describe pod -n {namespace} {name}",
            crash(last)
        ),
    }
}

fn refusal(secret: &Key, user: Option<&Ident>, code: u32) -> String {
    let Some(user) = user else {
        let fix = match code {
            RefusedLogin::WRONG_PASSWORD => "the user or the password is wrong; correct the Secret",
            _ => "find who else logs in as this user with a wrong password",
        };
        return format!("the database refuses the login in Secret {secret} (YAS-{code:05}): {fix}");
    };
    let (problem, fix) = match code {
        RefusedLogin::LOCKED => ("is locked".into(), format!("run: ALTER USER {user} ACCOUNT UNLOCK")),
        2239 => ("has an expired password".into(), "set a new password, and put it in the Secret".into()),
        _ => (format!("lacks {LOGIN}"), format!("run: GRANT {LOGIN} TO {user}")),
    };
    format!("{user}, the user in Secret {secret}, {problem} (YAS-{code:05}); {fix}")
}

fn crash(crash: &Crash) -> String {
    match crash {
        Crash::Exit(exit) => exit.clone(),
        Crash::PodEnded(why) => format!("it has ended ({why})"),
        Crash::Restart => "a container has restarted".into(),
    }
}

pub fn reserved(Reserved { secret, by }: &Reserved) -> String {
    let by = match by {
        Reserver::Here(object) => format!("{} {}", object.kind, object.key),
        Reserver::Elsewhere(object) => object.clone(),
    };
    format!(
        "capture uses Secret {secret}, which {by} names for the operator's own login; give the client a Secret of its own"
    )
}

pub fn change(change: &PodChange) -> String {
    match change {
        PodChange::Deleted => "the capture pod was deleted".into(),
        PodChange::Ended(why) => format!("the capture pod has ended ({why})"),
        PodChange::Pin => "the service's address or start point has changed since the capture pod was made".into(),
        PodChange::CaptureRemoved => "spec.capture was removed".into(),
        PodChange::Template => "the capture pod's template, Secret or clientFilter has changed".into(),
        PodChange::Content(part) => format!("{part} has changed, and capture.restartOnChange is true"),
        PodChange::UnknownContent(part) => {
            format!("capture.restartOnChange is true, and the pod may have older content of {part}")
        }
        PodChange::RestartAsked => format!("the annotation {RESTART} has a new value"),
    }
}
