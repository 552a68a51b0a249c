//! Why a term ends.

/// Each of these leaves nothing that the next term could build on.
#[derive(Debug, strum::Display)]
pub enum Ending {
    #[strum(to_string = "the API server does not accept the operator's credentials, which may have expired")]
    LoginRefused,
    #[strum(to_string = "the Lease was not renewed in time, so another replica may lead")]
    LeaseLost,
    #[strum(to_string = "a resource version went back from {from} to {to}, as after a restore of etcd")]
    WentBack { from: u64, to: u64 },
    #[strum(to_string = "events are no longer sent")]
    EventsStopped,
    #[strum(to_string = "changes are no longer followed")]
    DispatchStopped,
}
