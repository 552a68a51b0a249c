//! The words for what is wrong with one instance.

use crate::{
    api::{Placement, RETRY, TenantRole},
    plan::{
        checks::STREAM_POOL,
        state::{Absence, Absent, ForbiddenRole, LinkFault, LinkProblem, MayBeOpen, Unfit},
    },
    yashan::view::Damage,
};

pub fn absence(absence: &Absence) -> String {
    let name = &absence.instance;
    match &*absence.cause {
        Absent::ChangingRole => format!("{name} is changing its role"),
        Absent::NotOpen => format!("{name} is not open"),
        Absent::Upgrading => format!("{name} is in OPEN UPGRADE; wait until the upgrade has ended"),
        Absent::LogicalStandby => format!("{name} is a logical standby, which has its own services"),
        Absent::HidesServices(error) => format!("{name} does not show its services: {}", error.with_fix()),
        Absent::RefusesLogin { refusals, database } => format!(
            "{name} refuses a login that another instance accepts. It may be in MOUNT, or may not have replayed a new \
             password yet. To avoid locking the account, {}. To try now, annotate YashanDatabase {database} with a new \
             value of {RETRY}",
            refusals.outlook()
        ),
        Absent::Unreadable { address, error } => format!("{name} ({address}) cannot be read: {}", error.with_fix()),
        Absent::NotListed { database } => {
            format!("{name} is not listed in spec.instances of YashanDatabase {database}")
        }
    }
}

pub fn link(LinkProblem { standby, at, fault }: &LinkProblem) -> String {
    let unknown = format!("it is not known whether {at} is connected to its primary, because");
    let problem = match &**fault {
        LinkFault::CutOff => format!("{at} is disconnected from its primary"),
        LinkFault::Damaged(Damage::NeedRepair) => format!(
            "{at} is in NEED REPAIR and replays nothing (V$REPLICATION_STATUS.ERROR has the cause; repair or rebuild \
             the standby with BUILD DATABASE)"
        ),
        LinkFault::Damaged(Damage::RedoMismatch) => format!(
            "{at} is in REDO MISMATCH and replays nothing (to discard the redo that only this standby has, run on the \
             standby: ALTER SYSTEM IGNORE STANDBY MISMATCHED REDO)"
        ),
        LinkFault::Unreadable(error) => format!("{unknown} V$REPLICATION_STATUS cannot be read: {}", error.with_fix()),
        LinkFault::NoLink => format!(
            "{unknown} its V$REPLICATION_STATUS is empty; on a cluster, list the master instance in spec.instances and \
             make it reachable"
        ),
        LinkFault::NoUpstream(node_id) => format!(
            "{unknown} it is a cascade standby, and its upstream (NODE_ID {node_id}) cannot be read or identified; list \
             the upstream instance in spec.instances"
        ),
    };
    if at == standby { problem } else { format!("{standby} gets its redo through {at}, and {problem}") }
}

/// The rest of a sentence that begins with "because".
pub fn may_be_open(open: &MayBeOpen) -> String {
    match open {
        MayBeOpen::Answers => "the instance may be open".into(),
        MayBeOpen::ListedByPeers => "other instances of its cluster list it as open".into(),
        MayBeOpen::PeersUnreadable(error) => {
            format!("the instance may be open, and GV$INSTANCE cannot be read ({})", error.with_fix())
        }
    }
}

pub fn forbidden(ForbiddenRole { instance, allowed }: &ForbiddenRole) -> String {
    let role = role(*allowed == TenantRole::Standby);
    format!("{instance} is {role}, but the tenant limit for roles allows only {allowed:?}")
}

fn role(is_primary: bool) -> &'static str {
    if is_primary { "primary" } else { "a standby" }
}

pub fn unfit(unfit: &Unfit) -> String {
    match unfit {
        Unfit::Absent(absent) => absence(absent),
        Unfit::Link(problem) => link(problem),
        Unfit::RecoverOnly { instance } => format!("{instance} has STANDBY_RECOVER_ONLY set"),
        Unfit::NoStreamPool { instance } => {
            format!(
                "STREAM_POOL_SIZE is 0 on {instance}, so YStream has no memory there (run on {instance}: {STREAM_POOL})"
            )
        }
        Unfit::OtherRole { instance, is_primary } => format!("{instance} is {}", role(*is_primary)),
        Unfit::Forbidden(role) => forbidden(role),
        Unfit::Held { instance, maintenance } => format!("{instance} is blocked by YStreamMaintenance {maintenance}"),
        Unfit::Lags { instance, limit } => format!("{instance} lags by more than placement.maxLag ({limit})"),
    }
}

pub fn placement(placement: &Placement) -> String {
    match &placement.instance {
        Some(instance) => format!("placement.instance is {instance}"),
        None => format!("placement.role is {:?}", placement.role.unwrap_or_default()),
    }
}
