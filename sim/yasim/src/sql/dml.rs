//! The statements that write to a heartbeat table, in the one form that each has here.

use yasim_model::{Database, Instance, ObjectName, Result};

use super::tokens::Tokens;

pub enum Dml {
    Insert(ObjectName),
    Update(ObjectName),
    Delete(ObjectName),
    /// Every statement commits by itself, which leaves this nothing to do.
    Commit,
}

impl Dml {
    pub(super) fn read(tokens: &mut Tokens, user: &str) -> Result<Option<Self>> {
        Ok(if tokens.eat("INSERT INTO") {
            let table = tokens.object_name(user)?;
            tokens.expect("( ID , BEAT_AT ) VALUES ( 1 , SYSTIMESTAMP )")?;
            Some(Self::Insert(table))
        } else if tokens.eat("UPDATE") {
            let table = tokens.object_name(user)?;
            tokens.expect("SET BEAT_AT = SYSTIMESTAMP WHERE ID = 1")?;
            Some(Self::Update(table))
        } else if tokens.eat("DELETE FROM") {
            Some(Self::Delete(tokens.object_name(user)?))
        } else {
            tokens.eat("COMMIT").then_some(Self::Commit)
        })
    }

    pub fn run(&self, database: &mut Database, instance: Instance, user: &str) -> Result<()> {
        match self {
            Self::Insert(table) => database.insert(instance, user, table),
            Self::Update(table) => database.update(instance, user, table).map(|_| ()),
            Self::Delete(table) => database.delete(instance, user, table).map(|_| ()),
            Self::Commit => Ok(()),
        }
    }
}
