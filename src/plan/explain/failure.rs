//! The words for a step that has failed.

use super::LOG_GONE_FIX;
use crate::{
    api::Kind,
    plan::{
        state::{Failure, Reason},
        step::{Fault, StepKind},
        text::is_policy,
    },
};

pub fn failure(failure: &Failure) -> String {
    let step = failure.step.name();
    match &failure.fault {
        Fault::Database(_) => {
            let place = failure.instance.as_ref().map(|instance| format!(" on {instance}")).unwrap_or_default();
            let failed = format!("{step}{place} failed: {}", failure.fault);
            if failure.label().reason == Reason::LogGone { format!("{failed}; {LOG_GONE_FIX}") } else { failed }
        }
        Fault::Connect(error) => format!("{step} has failed: {error}"),
        Fault::Refused(why) => refused(failure.step, why),
        Fault::Unavailable(why) | Fault::Outdated(why) => format!(
            "the API server did not accept {step}: {why}; if this continues, check the API server and its webhooks"
        ),
    }
}

fn refused(step: StepKind, why: &str) -> String {
    match step {
        StepKind::Write(Kind::Pod) => format!(
            "the API server refuses the capture pod: {why}; correct the cause, for example in spec.capture.template, \
             spec.children or a quota"
        ),
        StepKind::Write(Kind::ConfigMap | Kind::DnsService | Kind::EndpointSlice) if is_policy(why) => format!(
            "the API server refuses the {}: {why}. With spec.children you can add labels and annotations, or turn the \
             Service off",
            step.name()
        ),
        _ => format!("the API server refuses {}: {why}", step.name()),
    }
}
