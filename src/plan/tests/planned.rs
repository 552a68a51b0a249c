//! Asks `kubectl ystream plan` about a change of a scene, for the tests that look at single effects.

use super::*;
use crate::plan::predict::{
    Stored,
    plan_command::{Change, Effect, Use, effects},
};

pub struct Planned {
    pub effects: Vec<Effect>,
    pub uses: Vec<Use>,
}

impl Planned {
    /// The cluster stores the scene as it is before `edit`. The files have every object that is there after it.
    pub fn change(scene: &mut Scene, edit: impl FnOnce(&mut Scene) -> &mut Scene) -> Self {
        let stored = scene.stored();
        Self::between(&stored, edit(scene))
    }

    pub fn between(stored: &Stored, files: &Scene) -> Self {
        let change = Change {
            database: files.world.database.as_deref().cloned(),
            resources: files.world.resources.iter().map(|resource| (**resource).clone()).collect(),
            maintenances: Vec::new(),
        };
        let (effects, uses) = effects(stored, &change);
        Self { effects, uses }
    }

    /// The effect on the object of this name.
    pub fn on(self, name: &str) -> Effect {
        self.effects.into_iter().find(|effect| effect.key == key(name)).unwrap()
    }
}

/// Whether one of the effect's details has these words.
pub fn tells(effect: &Effect, words: &str) -> bool {
    effect.details.iter().any(|line| line.contains(words))
}

/// Adds `orders` with its capture pod, and lets it start.
pub fn streaming(mut scene: Scene) -> Scene {
    scene.apply("orders", with_pod(json!({}))).given();
    scene
}

/// A patch that leaves the database with `db-1` alone, at this host.
pub fn at_host(host: &str) -> serde_json::Value {
    json!({"instances": [{"name": "db-1", "host": host}]})
}
