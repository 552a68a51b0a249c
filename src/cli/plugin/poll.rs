//! Looking at an object again, for a command that waits for the operator.

use std::time::Duration;

use serde_json::Value;
use tokio::time::{Instant, sleep};

use crate::{
    api::Ref,
    cli::cluster::{Cluster, Error},
};

/// Between two looks at an object.
pub const POLL: Duration = Duration::from_millis(400);

pub enum Look {
    Found(Value),
    /// It is deleted, or another object has its name.
    Gone,
    /// The operator goes on through a restart of the API server, and so does a wait.
    NoAnswer,
}

/// Pauses, and then gets the object. After the deadline, a cluster that cannot be reached is an error.
pub async fn look_again(cluster: &Cluster, object: &Ref, deadline: Instant) -> Result<Look, Error> {
    sleep(POLL).await;
    match cluster.get(object.kind, &object.key).await {
        Ok(Some(body)) if body["metadata"]["uid"] == object.uid => Ok(Look::Found(body)),
        Ok(_) => Ok(Look::Gone),
        Err(Error::Unreachable { .. }) if Instant::now() < deadline => Ok(Look::NoAnswer),
        Err(error) => Err(error),
    }
}
