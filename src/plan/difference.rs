//! How a service's tables and parameters differ from its spec.

use serde_json::json;

use super::{few::Few, text::digest};
use crate::yashan::{call::Parameter, scope::Scope};

pub struct Difference {
    pub add: Scope,
    pub remove: Scope,
    pub set: Vec<(Parameter, u64)>,
}

/// One part of a difference. A name is that of a table or of a schema.
#[derive(Clone, Debug)]
pub enum Edit {
    Add(String),
    Remove(String),
    Set(Parameter, u64),
}

impl Difference {
    pub fn is_empty(&self) -> bool {
        !self.changes_scope() && self.set.is_empty()
    }

    pub fn changes_scope(&self) -> bool {
        !self.add.is_empty() || !self.remove.is_empty()
    }

    fn edits(&self) -> impl Iterator<Item = Edit> {
        let additions = self.add.names().map(Edit::Add);
        let removals = self.remove.names().map(Edit::Remove);
        let parameters = self.set.iter().map(|(parameter, value)| Edit::Set(*parameter, *value));
        additions.chain(removals).chain(parameters)
    }

    pub fn first_edits(&self) -> Few<Edit> {
        self.edits().collect()
    }

    /// The ledger stores this, so the texts here must stay the same in every release.
    pub fn digest(&self) -> String {
        let text = |edit| match edit {
            Edit::Add(name) => format!("add {name}"),
            Edit::Remove(name) => format!("remove {name}"),
            Edit::Set(parameter, value) => format!("set {} to {}", parameter.name(), parameter.spell(value)),
        };
        digest(json!(self.edits().map(text).collect::<Vec<_>>()))
    }
}
