//! Mistakes in a new pod template. The CRD takes any template, and a plan may not make a dry run of the pod.

use k8s_openapi::api::core::v1::PodTemplateSpec;
use serde_json::Value;

use super::effect::{Effect, Verdict};
use crate::plan::{resource::Resource, state::Reason, text::few};

/// These have quantities. The API server takes a number for one, and the library does not.
const WITH_QUANTITIES: [&str; 4] = ["resources", "overhead", "sizeLimit", "divisor"];

pub fn check(effect: &mut Effect, old: Option<&Resource>, new: &Resource) {
    let Some(capture) = &new.spec.capture else { return };
    if old.and_then(|old| old.spec.capture.as_ref()).is_some_and(|old| old.template == capture.template) {
        return;
    }
    let mut template = capture.template.value();
    strip(&mut template);
    let mut unknown = Vec::new();
    // The library marks each `Option` on a path with `?`.
    let mut note = |path: serde_ignored::Path| unknown.push(path.to_string().replace("?.", ""));
    let parsed: Result<Option<PodTemplateSpec>, _> =
        serde_path_to_error::deserialize(serde_ignored::Deserializer::new(&template, &mut note));
    if let Err(error) = parsed {
        effect.verdict = effect.verdict.max(Verdict::Refused);
        effect.details.push(format!(
            "{}: capture.template.{} has the wrong type. Text such as no or 12 needs quotes",
            Reason::PodRefused.name(),
            error.path()
        ));
    }
    // The cluster may be newer than this program.
    if !unknown.is_empty() {
        effect.details.push(format!(
            "WARNING: capture.template has a field that this plugin does not know: {}. If it is mistyped, the new pod \
             is refused",
            few(unknown, ", ")
        ));
    }
}

/// Removes what the API server takes and the library may not.
fn strip(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|name, field| !field.is_null() && !WITH_QUANTITIES.contains(&name.as_str()));
            fields.values_mut().for_each(strip);
        }
        Value::Array(items) => items.iter_mut().for_each(strip),
        _ => {}
    }
}
