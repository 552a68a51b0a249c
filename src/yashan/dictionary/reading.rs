//! One reading of the dictionary: first what needs no release, then the tables, then the heartbeat table.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::jiff::{SignedDuration, civil::DateTime};

use super::{
    Catalogue, Columns, Dictionary, Expiry, HEAP, LogGroups, MOST_OWNERS, Owners, Part, Transaction, mysql,
    parts::Parts,
    queries::{self, TableQueries},
};
use crate::{
    api::Mode,
    clock::Tick,
    yashan::{
        error::{Class, DbError},
        grants, heartbeat,
        names::{Ident, Scn, TableName},
        release::Release,
        rows::{Answer, Source, columns, integer, single, unexpected},
        tables::{Builder, Tables},
        view::Role,
    },
};

pub async fn read(session: &mut impl Source, owners: Owners, beats: Option<TableName>) -> Result<Dictionary, DbError> {
    let at = session.now();
    let owners = owners_to_read(owners, beats.as_ref());
    let general = GeneralAnswers::read(session, &owners).await?;
    let mut auto_increment = None;
    if session.mode() == Mode::Mysql {
        auto_increment = Some(mysql::auto_increment(session, &owners).await?);
    }
    let tables = TableAnswers::read(session, &owners, &general).await?;
    let mut dictionary = assemble(at, owners, general, tables)?;
    if let Some(auto_increment) = auto_increment {
        mysql::fold(&mut dictionary, auto_increment);
    }
    if let Some(table) = beats {
        let table = if dictionary.mysql.is_some() { table.in_upper_case() } else { table };
        let has_row = read_heartbeat(session, &dictionary.spelled(&table)).await?;
        dictionary.heartbeat = Some((table, has_row));
    }
    dictionary.took = session.now() - at;
    Ok(dictionary)
}

fn assemble(at: Tick, owners: Owners, general: GeneralAnswers, tables: TableAnswers) -> Result<Dictionary, DbError> {
    let [scn_before, database_id, _] = single(general.current_scn)?;
    let [scn_after, _, role] = single(tables.current_scn)?;
    let mut lacking = [tables.lacking, general.lacking].concat();
    lacking.dedup();
    // The cluster's view has this instance's transactions too.
    let transactions = match (general.transactions, &general.cluster_transactions) {
        (Err(_), Ok(everywhere)) => Ok(everywhere.clone()),
        (here, _) => here,
    };
    Ok(Dictionary {
        at,
        took: SignedDuration::ZERO,
        scns: Scn(integer(&scn_before)?)..Scn(integer(&scn_after)?),
        database_id: Some(database_id),
        on_standby: Role::from_cell(&role)? != Role::Primary,
        owners,
        saw_scopes: general.saw_scopes,
        tables: tables.catalogue,
        auxiliary: table_names(tables.auxiliary),
        nologging: table_names(tables.nologging),
        logged: tables.log_groups,
        identity_columns: column_of_each_table(tables.identity_columns),
        virtual_columns: column_of_each_table(tables.virtual_columns),
        dictionary_columns: column_of_each_table(tables.dictionary_columns),
        encrypted: table_names(tables.encrypted),
        encrypted_columns: table_names(tables.encrypted_columns),
        unordered_sequences: unordered_sequences(tables.sequences),
        users: map_rows(general.users, |[name, status]| (Ident::stored(&name), status)),
        expiries: expiries(general.expiries),
        system_users: map_rows(general.system_users, |[name]| Ident::stored(&name)),
        privileges: map_rows(rows_of_both(general.own_privileges, general.roles_privileges), |[privilege]| privilege),
        roles: map_rows(general.own_roles, |[role]| role),
        grants: grantees_and_grants(rows_of_both(general.role_grants, general.privilege_grants)),
        view_grants: map_rows(general.view_grants, |[to, view]| (Ident::stored(&to), view.replace("V_$", "V$"))),
        closed_views: general.closed_views,
        lacking,
        cluster_transactions: open_transactions(general.cluster_transactions),
        transactions: open_transactions(transactions),
        heartbeat: None,
        mysql: None,
    })
}

fn owners_to_read(owners: Owners, heartbeat: Option<&TableName>) -> Owners {
    let mut owners = owners?;
    if let Some(table) = heartbeat {
        owners.insert(table.schema.as_str().to_ascii_uppercase());
    }
    if owners.len() <= MOST_OWNERS { Some(owners) } else { None }
}

/// The answers to the queries that need no release.
struct GeneralAnswers {
    release: Option<Release>,
    saw_scopes: bool,
    parts: Parts,
    current_scn: Answer,
    cluster_transactions: Answer,
    transactions: Answer,
    users: Answer,
    expiries: Answer,
    system_users: Answer,
    own_privileges: Answer,
    roles_privileges: Answer,
    own_roles: Answer,
    role_grants: Answer,
    privilege_grants: Answer,
    view_grants: Answer,
    closed_views: Vec<(&'static str, &'static str, DbError)>,
    /// The grants that would open the views about users.
    lacking: Vec<String>,
}

impl GeneralAnswers {
    async fn read(session: &mut impl Source, owners: &Owners) -> Result<Self, DbError> {
        let schema_sizes = queries::schema_sizes(owners);
        let sql = [
            // This comes first, so that a grant in mid-reading cannot vouch for views that were read before it.
            queries::PROBE_SCOPES,
            grants::VERSION,
            queries::CURRENT_SCN,
            queries::CLUSTER_TRANSACTIONS,
            queries::TRANSACTIONS,
            queries::USERS,
            queries::EXPIRIES,
            queries::SYSTEM_USERS,
            grants::OWN_PRIVILEGES,
            grants::ROLES_PRIVILEGES,
            grants::OWN_ROLES,
            queries::ROLE_GRANTS,
            queries::PRIVILEGE_GRANTS,
            queries::VIEW_GRANTS,
            queries::PROBE_ARCHIVES,
            queries::PROBE_SENT,
            queries::PROBE_LINK,
            queries::PROBE_PEERS,
            &schema_sizes,
        ];
        let mut answers = session.select(sql).await?;
        fail_if_transient(&answers)?;
        let [_, version, ..] = &answers;
        let release = grants::release(version);
        grants::advise(&mut answers, &sql, release);
        let [
            scopes_probe,
            _version,
            current_scn,
            cluster_transactions,
            transactions,
            users,
            expiries,
            system_users,
            own_privileges,
            roles_privileges,
            own_roles,
            role_grants,
            privilege_grants,
            view_grants,
            archives_probe,
            sent_probe,
            link_probe,
            peers_probe,
            schema_sizes,
        ] = answers;

        // A poll does without these views in silence, so this reading reports them.
        let mut closed_views = Vec::new();
        for (purpose, view, probe) in [
            ("held archives", "V$ARCHIVED_LOG", archives_probe),
            ("what clients have been sent", "V$YSTREAM_STAT", sent_probe),
            ("a standby's link and lag", "V$REPLICATION_STATUS", link_probe),
            ("which instances of a cluster are open", "GV$INSTANCE", peers_probe),
        ] {
            if let Err(error) = probe {
                closed_views.push((purpose, view, error));
            }
        }
        let lacking = grants::advised([&users, &system_users, &role_grants, &privilege_grants, &view_grants]);
        Ok(Self {
            release,
            saw_scopes: scopes_probe.is_ok(),
            parts: Parts::new(schema_sizes),
            current_scn,
            cluster_transactions,
            transactions,
            users: advise_all(users, &lacking),
            expiries,
            system_users,
            own_privileges,
            roles_privileges,
            own_roles,
            role_grants: advise_all(role_grants, &lacking),
            privilege_grants,
            view_grants,
            closed_views,
            lacking,
        })
    }
}

/// The answers to the [`TableQueries`], and the SCN after them.
struct TableAnswers {
    catalogue: Part<Catalogue>,
    log_groups: Part<LogGroups>,
    auxiliary: Answer,
    nologging: Answer,
    identity_columns: Answer,
    virtual_columns: Answer,
    dictionary_columns: Answer,
    encrypted: Answer,
    encrypted_columns: Answer,
    sequences: Answer,
    current_scn: Answer,
    /// The grants that would open the views about tables.
    lacking: Vec<String>,
}

impl TableAnswers {
    async fn read(session: &mut impl Source, owners: &Owners, general: &GeneralAnswers) -> Result<Self, DbError> {
        let release = general.release;
        let sql = TableQueries::new(owners, release);
        // These two may have a row for every table, so their rows are packed as they come.
        let mut catalogue = CatalogueBuilder::default();
        let tables_scan = general.parts.scan(session, &sql.tables, |row| catalogue.push(row)).await?;
        let mut log_groups = LogGroupsBuilder::default();
        let log_groups_scan = general.parts.scan(session, &sql.log_groups, |row| log_groups.push(row)).await?;
        let mut scans = [tables_scan, log_groups_scan];

        let short_sql = [
            &sql.auxiliary,
            &sql.nologging,
            &sql.identity_columns,
            &sql.virtual_columns,
            &sql.dictionary_columns,
            &sql.encrypted,
            &sql.encrypted_columns,
            &sql.sequences,
            queries::CURRENT_SCN,
        ];
        let [mut answers @ .., current_scn] = session.select(short_sql).await?;

        fail_if_transient(&scans)?;
        fail_if_transient(&answers)?;
        grants::advise(&mut scans, &[&sql.tables, &sql.log_groups], release);
        grants::advise(&mut answers, &short_sql, release);
        let lacking = grants::advised(scans.iter().chain(&answers));

        let [tables_scan, log_groups_scan] = scans;
        let [
            auxiliary,
            nologging,
            identity_columns,
            virtual_columns,
            dictionary_columns,
            encrypted,
            encrypted_columns,
            sequences,
        ] = answers;
        Ok(Self {
            catalogue: advise_all(tables_scan, &lacking).map(|_| catalogue.finish()),
            log_groups: log_groups_scan.map(|_| log_groups.finish()),
            auxiliary,
            nologging,
            identity_columns,
            virtual_columns,
            dictionary_columns,
            encrypted,
            encrypted_columns,
            sequences,
            current_scn,
            lacking,
        })
    }
}

#[derive(Default)]
struct CatalogueBuilder {
    names: Builder,
    types: BTreeMap<String, Builder>,
}

impl CatalogueBuilder {
    fn push(&mut self, [schema, table, table_type]: [String; 3]) {
        self.names.push(&schema, &table);
        if table_type != HEAP {
            self.types.entry(table_type).or_default().push(&schema, &table);
        }
    }

    fn finish(self) -> Catalogue {
        let types = self.types.into_iter().map(|(table_type, tables)| (table_type, tables.finish()));
        Catalogue { names: self.names.finish(), types: types.collect() }
    }
}

#[derive(Default)]
struct LogGroupsBuilder {
    all: Builder,
    keys: Builder,
}

impl LogGroupsBuilder {
    fn push(&mut self, [schema, table, group_type]: [String; 3]) {
        if group_type.starts_with("ALL") {
            self.all.push(&schema, &table);
        } else {
            self.keys.push(&schema, &table);
        }
    }

    fn finish(self) -> LogGroups {
        LogGroups { all: self.all.finish(), keys: self.keys.finish() }
    }
}

/// Whether the heartbeat table has its row.
async fn read_heartbeat(session: &mut impl Source, table: &TableName) -> Result<Part<bool>, DbError> {
    let [columns, row] = session.select([&heartbeat::describe(table), &heartbeat::select(table)]).await?;
    Ok(heartbeat::has_columns(columns).and_then(|()| heartbeat::has_row(row)))
}

/// An instance that is busy for a moment has not shown that a check cannot be made.
fn fail_if_transient(answers: &[Answer]) -> Result<(), DbError> {
    for answer in answers {
        if let Err(error) = answer
            && error.is_transient()
        {
            return Err(error.clone());
        }
    }
    Ok(())
}

/// While this answer's view is closed, no check looks at the related views. So its fix has to open those too.
fn advise_all(mut answer: Answer, lacking: &[String]) -> Answer {
    if let Err(DbError { class: Class::NoView, grants, .. }) = &mut answer {
        *grants = lacking.into();
    }
    answer
}

fn map_rows<const N: usize, T, C: FromIterator<T>>(answer: Answer, each: impl Fn([String; N]) -> T) -> Part<C> {
    Ok(columns(answer)?.into_iter().map(each).collect())
}

fn rows_of_both(first: Answer, second: Answer) -> Answer {
    let mut rows = first?;
    rows.extend(second?);
    Ok(rows)
}

fn table_names(answer: Answer) -> Part<Tables> {
    map_rows(answer, |[schema, table]| TableName::stored(&schema, &table))
}

fn column_of_each_table(answer: Answer) -> Part<Columns> {
    map_rows(answer, |[schema, table, column]| (TableName::stored(&schema, &table), Ident::stored(&column)))
}

fn grantees_and_grants(answer: Answer) -> Part<BTreeSet<(Ident, Ident)>> {
    map_rows(answer, |[grantee, grant]| (Ident::stored(&grantee), Ident::stored(&grant)))
}

fn unordered_sequences(answer: Answer) -> Part<Tables> {
    let mut unordered = Builder::default();
    for [schema, name, order_flag, maintained] in columns(answer)? {
        // The sequence of an identity column cannot be altered (YAS-02849), and its table has a finding of its own.
        if (order_flag == "N" || order_flag == "0") && maintained != "Y" {
            unordered.push(&schema, &name);
        }
    }
    Ok(unordered.finish())
}

fn expiries(answer: Answer) -> Part<BTreeMap<Ident, Expiry>> {
    let time = |text: &str| text.parse::<DateTime>().map_err(|_| unexpected("time", &text));
    let mut expiries = BTreeMap::new();
    for [user, at, now] in columns(answer)? {
        let at = time(&at)?;
        expiries.insert(Ident::stored(&user), Expiry { at, left: at.duration_since(time(&now)?) });
    }
    Ok(expiries)
}

fn open_transactions(answer: Answer) -> Part<Vec<Transaction>> {
    let mut transactions = Vec::new();
    for [began, session] in columns(answer)? {
        transactions.push(Transaction { began: Scn(integer(&began)?), session });
    }
    Ok(transactions)
}
