//! Writing one status.

use std::sync::Arc;

use k8s_openapi::jiff::Timestamp;

use super::{cache::Item, context::Context};
use crate::{
    api::{Key, Kind},
    kubernetes::Error,
    plan::{self, Report, step::Notice},
};

/// For each namespace. A write takes tens of kilobytes while it waits, and all databases may refresh their figures
/// together.
pub const AT_ONCE: usize = 4;

#[derive(Clone, Copy, PartialEq)]
pub enum Outcome {
    /// It is written, or its object is gone.
    Done,
    Refused,
    Unanswered,
}

/// Writes one status, and sends its events. With `refused_before`, the user has been told of a refusal already.
pub async fn write(context: &Context, report: &Report, refused_before: bool) -> Outcome {
    let object = &report.object;
    let error = match context.kubernetes.write_status(object, &report.status).await {
        Ok(()) => {
            for notice in &report.notices {
                context.events.publish(notice.clone());
            }
            return Outcome::Done;
        }
        Err(Error::NotFound { .. }) => return Outcome::Done,
        Err(error) => error,
    };
    tracing::warn!("the status of {} {} cannot be written: {error}", object.kind, object.key);
    if !error.is_answer() {
        return Outcome::Unanswered;
    }
    // An event is the only way left to tell the user.
    if !refused_before {
        let message = format!(
            "the status is out of date, because the API server does not accept a new status: {error}; check the \
             operator's permissions, and any admission webhook"
        );
        context.events.publish(Notice::warning(object, "StatusNotWritten", message));
    }
    Outcome::Refused
}

/// Says in an object's status that its spec cannot be read.
pub async fn unreadable(context: Arc<Context>, kind: Kind, key: Key) {
    let Some(Item::Unreadable(object)) = context.cache.get(kind, &key) else { return };
    tracing::warn!("{kind} {key} cannot be read: {}", object.error);
    let Some(status) = plan::unreadable(&object.meta, &object.status, &object.error, Timestamp::now()) else { return };
    if let Err(error) = context.kubernetes.write_status(&object.meta.id, &status).await {
        tracing::warn!("the status of {kind} {key} cannot be written: {error}");
    }
}
