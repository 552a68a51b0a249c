//! Bringing services under Git, seeing what a change would do, and undoing or renaming.

mod exporting;
mod following;
mod forms;
mod job;
mod kustomize;
mod moving;
mod planning;
mod pruning;
mod reading;

use std::io::{Seek, Write};

use serde_json::{Value, json};
use testkit::testbed::Bed;

use crate::{plugin::command, ran::Ran, stage::*};

/// `kubectl ystream plan` on standard input.
pub fn plan(bed: &Bed, manifests: &str, flags: &str) -> Ran {
    let mut input = tempfile::tempfile().unwrap();
    input.write_all(manifests.as_bytes()).and_then(|()| input.rewind()).unwrap();
    command(bed, format!("plan -f - {flags}").trim()).stdin(input).output().unwrap().into()
}

fn yaml(objects: &[Value]) -> String {
    objects.iter().map(|it| format!("---\n{}", serde_saphyr::to_string(it).unwrap())).collect()
}

fn with_grace(topology: &str, grace: &str) -> Stage {
    let stage = Stage::bare(Bed::new(), topology, &[], &[]);
    stage.add_database(json!({"garbageCollection": {"deletionGrace": grace}}));
    stage
}

/// The spec of [`testkit::testbed::Site::stream`].
fn streaming(patch: Value) -> Value {
    let mut spec = json!({"capture": capture(&[]), "parameters": {"checkpointInterval": 1}});
    spec.as_object_mut().unwrap().extend(patch.as_object().cloned().unwrap());
    spec
}
