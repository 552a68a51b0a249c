//! Predictions: `pendingSteps`, dry runs, and the commands `plan`, `check` and `export`.

mod check_and_export;
mod dry_runs;
mod pending_steps;
mod plan_assumptions;
mod plan_command;
mod plan_details;
mod plan_gate;
mod plan_warnings;
mod wording;

use super::*;
use crate::plan::predict::{
    Stored,
    plan_command::{Change, Effect, Use, effects},
};

/// What `kubectl ystream plan` says of a change of a scene.
struct Planned {
    effects: Vec<Effect>,
    uses: Vec<Use>,
}

impl Planned {
    /// The cluster stores the scene as it is before `edit`. The files have every object that is there after it.
    fn change(scene: &mut Scene, edit: impl FnOnce(&mut Scene) -> &mut Scene) -> Self {
        let stored = scene.stored();
        Self::between(&stored, edit(scene))
    }

    fn between(stored: &Stored, files: &Scene) -> Self {
        let change = Change {
            database: files.world.database.as_deref().cloned(),
            resources: files.world.resources.iter().map(|resource| (**resource).clone()).collect(),
            ..Change::default()
        };
        let (effects, uses) = effects(stored, &change);
        Self { effects, uses }
    }

    /// The effect on the object of this name.
    fn on(self, name: &str) -> Effect {
        self.effects.into_iter().find(|effect| effect.key == key(name)).unwrap()
    }
}

/// Whether one of the effect's details has these words.
fn tells(effect: &Effect, words: &str) -> bool {
    effect.details.iter().any(|line| line.contains(words))
}

/// A patch that leaves the database with `db-1` alone, at this host.
fn at_host(host: &str) -> Value {
    json!({"instances": [{"name": "db-1", "host": host}]})
}

const LOADING: &str = r#"for the rows that such a table already has, see "Load existing rows" in docs/clients.md"#;
