//! The calls of `DBMS_YSTREAM_ADM`, as SQL.

use strum::{EnumString, IntoStaticStr};

use super::{
    names::{Ident, Scn, ServerName},
    scope::Scope,
};
use crate::api::{Parameters, Size};

#[derive(Clone, Debug, PartialEq)]
pub enum Call {
    Create { user: Option<Ident>, scn: Scn },
    AddTables(Scope),
    DropTables(Scope),
    SetParameter(Parameter, u64),
    Start,
    Test(Scn),
    Stop { force: bool },
    Drop,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, IntoStaticStr)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum Procedure {
    Create,
    AddTables,
    DropTables,
    SetParameter,
    Start,
    Test,
    Stop,
    Drop,
}

impl Procedure {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

impl Call {
    pub fn procedure(&self) -> Procedure {
        match self {
            Self::Create { .. } => Procedure::Create,
            Self::AddTables(_) => Procedure::AddTables,
            Self::DropTables(_) => Procedure::DropTables,
            Self::SetParameter(..) => Procedure::SetParameter,
            Self::Start => Procedure::Start,
            Self::Test(_) => Procedure::Test,
            Self::Stop { .. } => Procedure::Stop,
            Self::Drop => Procedure::Drop,
        }
    }

    /// The call as a DBA would write it.
    pub fn text(&self, service: &ServerName) -> String {
        let more = match self {
            Self::Create { user, scn } => {
                let user = match user {
                    Some(user) => literal(&user.to_string()),
                    None => "NULL".into(),
                };
                format!(", {user}, {scn}")
            }
            Self::AddTables(scope) | Self::DropTables(scope) => {
                format!(", {}, {}", list(scope.tables.iter()), list(scope.schemas.iter()))
            }
            Self::SetParameter(parameter, value) => {
                format!(", {}, {}", literal(parameter.name()), literal(&parameter.spell(*value)))
            }
            Self::Test(scn) => format!(", {scn}"),
            Self::Stop { force: true } => ", TRUE".into(),
            Self::Start | Self::Stop { force: false } | Self::Drop => String::new(),
        };
        format!("DBMS_YSTREAM_ADM.{}({}{more})", self.procedure().name(), literal(&service.0))
    }

    /// In mysql mode, double quotes may count as a part of `connect_user`. So this is CREATE without them, for when
    /// the database has refused the first form. That one comes first, since a bare name may be folded to another user's.
    pub fn sql_with_bare_user(&self, service: &ServerName) -> Option<String> {
        let Self::Create { user: Some(user), scn } = self else { return None };
        let (service, bare) = (literal(&service.0), literal(user.as_str()));
        (user.to_string() != user.as_str())
            .then(|| format!("BEGIN DBMS_YSTREAM_ADM.CREATE({service}, {bare}, {scn}); END;"))
    }

    /// Literals in a block are the one form that is known to work on a real server.
    pub fn sql(&self, service: &ServerName) -> String {
        format!("BEGIN {}; END;", self.text(service))
    }
}

/// The one place where text becomes SQL.
pub fn literal(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

fn list(items: impl Iterator<Item = impl ToString>) -> String {
    let items: Vec<_> = items.map(|item| item.to_string()).collect();
    if items.is_empty() { "NULL".into() } else { literal(&items.join(",")) }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, EnumString, IntoStaticStr)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum Parameter {
    Parallelism,
    TxnAgeSpillThreshold,
    TxnLcrSpillThreshold,
    CheckpointInterval,
}

impl Parameter {
    pub const ALL: [Self; 4] =
        [Self::Parallelism, Self::TxnAgeSpillThreshold, Self::TxnLcrSpillThreshold, Self::CheckpointInterval];

    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn of(self, parameters: &Parameters) -> u64 {
        match self {
            Self::Parallelism => parameters.parallelism.unsigned_abs().into(),
            Self::TxnAgeSpillThreshold => parameters.txn_age_spill_threshold.unsigned_abs().into(),
            Self::TxnLcrSpillThreshold => parameters.txn_lcr_spill_threshold.0,
            Self::CheckpointInterval => parameters.checkpoint_interval.unsigned_abs().into(),
        }
    }

    pub fn spell(self, value: u64) -> String {
        if self == Self::TxnLcrSpillThreshold { Size(value).exact() } else { value.to_string() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_in_names_stay_inside_their_literals() {
        let scope = Scope { tables: [r#"a."it's'); END;""#.parse().unwrap()].into(), ..Scope::default() };
        assert_eq!(
            Call::AddTables(scope).sql(&ServerName("o'k".into())),
            r#"BEGIN DBMS_YSTREAM_ADM.ADD_TABLES('o''k', 'A."it''s''); END;"', NULL); END;"#
        );
    }
}
