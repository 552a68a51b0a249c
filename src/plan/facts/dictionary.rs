//! The last reading of the dictionary, which is made beside the passes.

use super::Instance;
use crate::{
    api::Mode,
    plan::children::SecretFacts,
    yashan::{dictionary::Dictionary, error::DbError, names::Ident, scope::Scope, spelling::Spellings},
};

pub struct DictionaryFacts<'w> {
    pub reading: Option<&'w Dictionary>,
    /// Why it stays unread, once several tries have failed.
    pub unreadable: Option<DbError>,
    /// The user that the operator logs in as, as its Secret has it.
    pub login: Option<&'w str>,
    /// The same, spelled for SQL.
    pub operator: String,
}

impl<'w> DictionaryFacts<'w> {
    /// The reading, unless it is void.
    pub fn valid(&self, primary: Instance) -> Option<&'w Dictionary> {
        self.reading.filter(|dictionary| !is_void(dictionary, primary))
    }

    /// Also one from before the DBA's grant. It has blind spots, but the faults that it shows are real.
    pub fn of_primary(&self, primary: Instance) -> Option<&'w Dictionary> {
        self.reading.filter(|dictionary| !is_from_elsewhere(dictionary, primary))
    }

    /// The entries that make a service capture this scope.
    pub fn entries(&self, scope: &Scope, mode: Mode) -> Scope {
        match self.reading.map(|dictionary| &dictionary.mysql) {
            Some(Some(mysql)) => mysql.spellings.entries(scope),
            None if mode == Mode::Mysql => Spellings::default().entries(scope),
            _ => scope.clone(),
        }
    }

    /// The user in a capture Secret, once the database has shown that it is a user's name and not a password.
    pub fn confirmed_user<'s>(&self, secret: Option<&'s SecretFacts>) -> Option<&'s Ident> {
        let dictionary = self.reading?;
        secret?.user.as_ref().filter(|user| dictionary.has_user(user))
    }
}

/// A reading from before the DBA's grant clears nothing. Nor does one that reached a standby or another database.
pub fn is_void(dictionary: &Dictionary, primary: Instance) -> bool {
    let is_before_grant = !dictionary.saw_scopes && primary.view.config_error.is_none();
    is_before_grant || is_from_elsewhere(dictionary, primary)
}

fn is_from_elsewhere(dictionary: &Dictionary, primary: Instance) -> bool {
    dictionary.on_standby || dictionary.database_id.as_ref().is_some_and(|id| *id != primary.view.database_id)
}
