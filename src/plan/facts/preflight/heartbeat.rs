//! What the heartbeat table needs. None of it blocks a service.

use super::{
    faults::{Survey, table_logging},
    finding::finding,
};
use crate::{
    api::Finding,
    plan::{
        checks::{HEARTBEAT, KEY_ONLY},
        facts::{Facts, Instance},
        step::Subject,
    },
    yashan::{
        dictionary::Dictionary,
        error::{Class, DbError, grant_sql},
        filter::Filter,
        grants::LOGIN,
        heartbeat as sql,
        names::TableName,
        scope::Scope,
    },
};

pub fn heartbeat(facts: &Facts, primary: Instance) -> Vec<Finding> {
    if let Some(heartbeat) = &facts.spec.heartbeat
        && let Err(why) = heartbeat.table.parse::<TableName>()
    {
        return vec![finding(HEARTBEAT, "heartbeat.table", format!("heartbeat.table: {why}"), None, false)];
    }
    facts.dictionary.reading.map(|dictionary| of_table(facts, primary, dictionary)).unwrap_or_default()
}

fn of_table(facts: &Facts, primary: Instance, dictionary: &Dictionary) -> Vec<Finding> {
    let (Some(table), Some(has_row)) = (&facts.heartbeat.named, facts.heartbeat.has_row) else { return Vec::new() };
    let user = &facts.dictionary.operator;
    let found =
        |problem: &str, sql| finding(HEARTBEAT, table, format!("the heartbeat table {table} {problem}"), sql, false);
    let spelled = &dictionary.spelled(table);
    // An owner needs no grant.
    let grants = (spelled.schema.to_string() != *user)
        .then(|| grant_sql(&["SELECT", "UPDATE"].map(|right| format!("{right} ON {spelled}")), user));
    let exists = dictionary.tables.as_ref().ok().map(|tables| tables.names.contains(table));
    let refusal = facts.failure(&Subject::Heartbeat).and_then(|failure| failure.error());
    let access = match has_row {
        Err(DbError { class: Class::NoView, .. }) if exists != Some(true) => {
            let no_schema = dictionary.users.as_ref().is_ok_and(|users| !users.contains_key(&spelled.schema));
            let owner = no_schema.then(|| format!("CREATE USER {} IDENTIFIED BY <password>", spelled.schema));
            // Under separation of duties, only the owner can make it.
            let owners_rights = (primary.view.settings.separate_duties)
                .then(|| grant_sql(&[LOGIN.into(), "CREATE TABLE".into()], &spelled.schema.to_string()));
            let made = [sql::create(spelled), sql::insert(spelled), table_logging(spelled)];
            let problem = if no_schema {
                "does not exist, and its schema does not exist"
            } else if exists.is_some() {
                "does not exist"
            } else {
                "does not exist, or the operator's user cannot read it"
            };
            let statements: Vec<_> = owner.into_iter().chain(owners_rights).chain(made).chain(grants).collect();
            return vec![found(problem, Some(statements.join("; ")))];
        }
        Err(error) if error.is_denial() => Some(found(&format!("cannot be read by {user}"), grants)),
        Err(error) if error.is_transient() => None,
        Err(error) => {
            let problem = format!(
                "needs the columns ID and BEAT_AT ({error}), so no service captures it; choose a table name that is not in use"
            );
            return vec![found(&problem, None)];
        }
        Ok(false) => Some(found("has no row with ID 1", Some(sql::insert(spelled)))),
        Ok(true) if refusal.is_some_and(DbError::is_denial) => {
            Some(found(&format!("cannot be updated by {user}"), grants))
        }
        Ok(true) => None,
    };
    let scope = Scope::of_table(table.clone());
    let survey = Survey { scope: &scope, filter: &Filter::default(), dictionary, view: primary.view, user };
    // Any record lets a client acknowledge, whichever columns it has.
    let faults = survey.faults().into_iter().filter(|fault| fault.check != KEY_ONLY).map(|fault| fault.finding());
    let faults = faults
        .map(|fault| finding(HEARTBEAT, table, format!("the heartbeat table {}", fault.message), fault.sql, false));
    access.into_iter().chain(faults).collect()
}
