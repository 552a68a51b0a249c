//! What the preflight checks read: a fixed number of queries, however many tables there are.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

use k8s_openapi::jiff::SignedDuration;

use super::{
    call::literal,
    error::{Class, DbError},
    grants, heartbeat,
    names::{Ident, Scn, TableName},
    read::ROLES,
    release::Release,
    rows::{Answer, Source, columns, integer, single, word},
    tables::{Builder, Tables},
    view::Role,
};
use crate::clock::Tick;

/// Each part fails alone, and costs only the check that needs it.
pub type Part<T> = Result<T, DbError>;

/// The schemas to read, in upper case so that near misses come too. `None` is all of them.
pub type Owners = Option<BTreeSet<String>>;

pub const HEAP: &str = "HEAP";
const CURRENT_SCN: &str = "SELECT CURRENT_SCN, DATABASE_ID, DATABASE_ROLE FROM V$DATABASE";

/// The views that a poll does without in silence, each with what it is read for.
const OPTIONAL_VIEWS: [(&str, &str); 4] = [
    ("held archives", "V$ARCHIVED_LOG"),
    ("what clients have been sent", "V$YSTREAM_STAT"),
    ("a standby's link and lag", "V$REPLICATION_STATUS"),
    ("which instances of a cluster are open", "GV$INSTANCE"),
];

#[derive(Clone, Debug)]
pub struct Dictionary {
    /// When the reading began.
    pub at: Tick,
    pub took: SignedDuration,
    /// The database's SCN before the reading, and after it.
    pub scns: Range<Scn>,
    /// `None` in one that was made up.
    pub database_id: Option<String>,
    /// The instance was a standby by the end of the reading, so the reading may be behind the primary.
    pub on_standby: bool,
    pub owners: Owners,
    /// Whether the user could read the services' scopes then. If that has changed, so have its grants.
    pub saw_scopes: bool,
    pub tables: Part<Catalogue>,
    /// Temporary tables, and those that store a nested table.
    pub auxiliary: Part<Tables>,
    pub nologging: Part<Tables>,
    /// Tables with supplemental logging of their own.
    pub logged: Part<LogGroups>,
    pub identity_columns: Part<Columns>,
    pub virtual_columns: Part<Columns>,
    pub dictionary_columns: Part<Columns>,
    pub encrypted: Part<Tables>,
    pub encrypted_columns: Part<Tables>,
    pub unordered_sequences: Part<Tables>,
    /// Every user, with the status of the account.
    pub users: Part<BTreeMap<Ident, String>>,
    pub system_users: Part<BTreeSet<Ident>>,
    /// The operator's system privileges, direct or through a role.
    pub privileges: Part<BTreeSet<String>>,
    pub roles: Part<BTreeSet<String>>,
    /// The roles of every user and role, and the system privileges that a client needs.
    pub grants: Part<BTreeSet<(Ident, Ident)>>,
    /// The users and roles that have a grant on one of [`grants::CLIENT_VIEWS`], each with that view.
    pub view_grants: Part<BTreeSet<(Ident, String)>>,
    /// Those of [`OPTIONAL_VIEWS`] that cannot be read.
    pub closed_views: Vec<(&'static str, &'static str, DbError)>,
    /// The grants that would open each `DBA_` view that was closed.
    pub lacking: Vec<String>,
    /// The open transactions on every instance of a cluster.
    pub cluster_transactions: Part<Vec<Transaction>>,
    /// The same on the instance that was read.
    pub transactions: Part<Vec<Transaction>>,
    /// The heartbeat table that was looked at, and whether it has its row.
    pub heartbeat: Option<(TableName, Part<bool>)>,
}

impl Dictionary {
    /// One in which these tables exist, and nothing stands in the way of capturing them.
    pub fn of(at: Tick, tables: impl IntoIterator<Item = TableName>) -> Self {
        fn none<T: Default>() -> Part<T> {
            Ok(T::default())
        }
        Self {
            at,
            took: SignedDuration::ZERO,
            scns: Scn::default()..Scn::default(),
            database_id: None,
            on_standby: false,
            owners: None,
            saw_scopes: true,
            tables: Ok(Catalogue { names: tables.into_iter().collect(), types: BTreeMap::new() }),
            auxiliary: none(),
            nologging: none(),
            logged: none(),
            identity_columns: none(),
            virtual_columns: none(),
            dictionary_columns: none(),
            encrypted: none(),
            encrypted_columns: none(),
            unordered_sequences: none(),
            users: none(),
            system_users: none(),
            privileges: Ok([grants::CAPTURE.into(), grants::SWITCHOVER.into()].into()),
            roles: none(),
            grants: none(),
            view_grants: none(),
            closed_views: Vec::new(),
            lacking: Vec::new(),
            cluster_transactions: none(),
            transactions: none(),
            heartbeat: None,
        }
    }
}

/// Every table, with its type.
#[derive(Clone, Debug)]
pub struct Catalogue {
    pub names: Tables,
    /// Those that are not HEAP tables.
    pub types: BTreeMap<String, Tables>,
}

impl Catalogue {
    pub fn type_of(&self, name: &TableName) -> &str {
        self.types.iter().find(|(_, tables)| tables.contains(name)).map_or(HEAP, |(kind, _)| kind)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Transaction {
    pub began: Scn,
    /// The SID of its session.
    pub session: String,
}

#[derive(Clone, Debug, Default)]
pub struct LogGroups {
    /// The tables that log all columns.
    pub all: Tables,
    /// Those that log a primary or a unique key.
    pub keys: Tables,
}

/// One offending column of each table.
pub type Columns = BTreeMap<TableName, Ident>;

impl Dictionary {
    pub fn covers(&self, wanted: &Owners) -> bool {
        match (&self.owners, wanted) {
            (None, _) => true,
            (Some(read), wanted) => wanted.as_ref().is_some_and(|wanted| wanted.is_subset(read)),
        }
    }

    /// The view that has all open transactions, and those.
    pub fn open_transactions(&self, cluster: bool) -> (&'static str, &Part<Vec<Transaction>>) {
        if cluster { ("GV$TRANSACTION", &self.cluster_transactions) } else { ("V$TRANSACTION", &self.transactions) }
    }

    pub fn has_user(&self, user: &Ident) -> bool {
        self.users.as_ref().is_ok_and(|users| users.contains_key(user))
    }

    /// Whether the operator's user may switch over, if that can be told.
    pub fn may_switch_over(&self, user: &str) -> Option<bool> {
        let (privileges, roles) = (self.privileges.as_ref().ok()?, self.roles.as_ref().ok()?);
        let inner = self.grants.as_ref().ok().map(|all| {
            let is_role = |grant: &Ident| ![grants::LOGIN, grants::ANY_DICTIONARY].contains(&grant.as_str());
            let inner = all.iter().filter(|(to, grant)| roles.contains(to.as_str()) && is_role(grant));
            inner.map(|(_, grant)| grant.as_str().to_owned()).collect()
        });
        grants::may_switch_over(user, privileges, roles, inner.as_ref())
    }

    /// The roles and privileges of a user, through any depth of roles.
    pub fn granted_to(&self, user: &Ident) -> Result<BTreeSet<&str>, &DbError> {
        let grants = self.grants.as_ref()?;
        let (mut held, mut grantees) = (BTreeSet::new(), vec![user.clone(), Ident::stored("PUBLIC")]);
        while let Some(grantee) = grantees.pop() {
            let own = grants.range((grantee.clone(), Ident::stored(""))..).take_while(|(to, _)| *to == grantee);
            grantees.extend(own.filter(|(_, grant)| held.insert(grant.as_str())).map(|(_, grant)| grant.clone()));
        }
        Ok(held)
    }

    /// Those of [`grants::CLIENT_VIEWS`] that a user cannot read. `held` is what it has been granted.
    pub fn closed_to(&self, user: &Ident, held: &BTreeSet<&str>) -> Result<Vec<&'static str>, &DbError> {
        if ["DBA", grants::CATALOG_ROLE, grants::ANY_DICTIONARY].iter().any(|grant| held.contains(grant)) {
            return Ok(Vec::new());
        }
        let applies = |to: &Ident| to == user || to.as_str() == "PUBLIC" || held.contains(to.as_str());
        let open: Vec<_> = self.view_grants.as_ref()?.iter().filter(|(to, _)| applies(to)).collect();
        Ok(grants::CLIENT_VIEWS.into_iter().filter(|view| open.iter().all(|(_, it)| it != view)).collect())
    }
}

/// An instance that is busy for a moment has not shown that a check cannot be made.
fn settled<const N: usize>(answers: [Answer; N]) -> Result<[Answer; N], DbError> {
    let passing = answers.iter().filter_map(|answer| answer.as_ref().err()).find(|error| error.is_transient()).cloned();
    passing.map_or(Ok(answers), Err)
}

/// What needs no release and no schema. The first comes first, so that a grant in mid-reading cannot vouch for
/// views that were read before it.
const GENERAL: [&str; 17] = [
    "SELECT SERVER_ID FROM DBA_YSTREAM_TABLES WHERE 1 = 0",
    grants::VERSION,
    CURRENT_SCN,
    // PHASE1 is a distributed transaction that is prepared, and has not committed either.
    "SELECT START_SCN, SID FROM GV$TRANSACTION WHERE STATUS IN ('OPEN', 'PHASE1')",
    "SELECT START_SCN, SID FROM V$TRANSACTION WHERE STATUS IN ('OPEN', 'PHASE1')",
    "SELECT USERNAME, ACCOUNT_STATUS FROM DBA_USERS",
    "SELECT USERNAME FROM DBA_USERS WHERE DATABASE_MAINTAINED = 'Y'",
    grants::OWN_PRIVILEGES,
    grants::ROLES_PRIVILEGES,
    grants::OWN_ROLES,
    "SELECT GRANTEE, GRANTED_ROLE FROM DBA_ROLE_PRIVS",
    "SELECT GRANTEE, PRIVILEGE FROM DBA_SYS_PRIVS \
     WHERE PRIVILEGE IN ('YSTREAM_CAPTURE', 'CREATE SESSION', 'SELECT ANY DICTIONARY')",
    // The manual does not say whether a grant is listed under the view's name or its synonym's.
    "SELECT GRANTEE, TABLE_NAME FROM DBA_TAB_PRIVS WHERE PRIVILEGE IN ('SELECT', 'READ', 'ALL PRIVILEGES') \
     AND TABLE_NAME IN ('V_$YSTREAM_SERVER', 'V$YSTREAM_SERVER', 'V_$DATABASE', 'V$DATABASE')",
    // Those of `OPTIONAL_VIEWS`.
    "SELECT 1 FROM V$ARCHIVED_LOG WHERE 1 = 0",
    "SELECT 1 FROM V$YSTREAM_STAT WHERE 1 = 0",
    "SELECT 1 FROM V$REPLICATION_STATUS WHERE 1 = 0",
    "SELECT 1 FROM GV$INSTANCE WHERE 1 = 0",
];
const OF_USERS: Range<usize> = 5..13;

/// For a view without which the others of its kind are not looked at: its fix then covers those too.
fn with_all(mut answer: Answer, lacking: &[String]) -> Answer {
    if let Err(DbError { class: Class::NoView, grants, .. }) = &mut answer {
        *grants = lacking.into();
    }
    answer
}

pub async fn read(
    session: &mut impl Source,
    mut owners: Owners,
    beats: Option<TableName>,
) -> Result<Dictionary, DbError> {
    let at = session.now();
    let mut general = settled(session.select(GENERAL).await?)?;
    let release = grants::release(&general[1]);
    grants::advise(&mut general, &GENERAL, release);
    let for_users = grants::advise(&mut general[OF_USERS], &GENERAL[OF_USERS], release);
    let [scopes, _, scn_before, everywhere, here, rest @ ..] = general;
    let [users, system_users, direct, through_roles, roles, all_roles, all_privileges, on_views, probes @ ..] = rest;
    if let Some((owners, table)) = owners.as_mut().zip(beats.as_ref()) {
        owners.insert(table.schema.as_str().to_ascii_uppercase());
    }
    // A long IN list costs more than it saves.
    let owners = owners.filter(|owners| owners.len() <= 200);
    let only = |column: &str| match &owners {
        None => "1 = 1".to_owned(),
        Some(owners) if owners.is_empty() => "1 = 0".to_owned(),
        Some(owners) => {
            // Both sides go through UPPER, whatever it does beyond ASCII.
            let list: Vec<_> = owners.iter().map(|owner| format!("UPPER({})", literal(owner))).collect();
            format!("UPPER({column}) IN ({})", list.join(", "))
        }
    };
    let owner = only("OWNER");
    let from = |view: &str| format!("SELECT OWNER, TABLE_NAME FROM {view} WHERE {owner}");
    let with = |test: &str| format!("SELECT OWNER, TABLE_NAME, COLUMN_NAME FROM DBA_TAB_COLS WHERE {test} AND {owner}");
    let is_virtual = match release.is_none_or(Release::has_virtual_columns) {
        true => "VIRTUAL_COLUMN = 'YES' AND USER_GENERATED = 'Y'",
        false => "1 = 0",
    };
    let queries: [&str; 11] = [
        &format!("SELECT OWNER, TABLE_NAME, TABLE_TYPE FROM DBA_TABLES WHERE {owner}"),
        &format!("SELECT OWNER, TABLE_NAME, LOG_GROUP_TYPE FROM DBA_LOG_GROUPS WHERE {owner}"),
        &format!("{} AND (\"TEMPORARY\" = 'Y' OR \"NESTED\" = 'Y')", from("DBA_TABLES")),
        &format!("{} AND \"LOGGING\" = 'N'", from("DBA_TABLES")),
        &with("IDENTITY_COLUMN = 'Y'"),
        &with(is_virtual),
        &with("COLUMN_ENCODING LIKE 'DICTIONARY%'"),
        &from("DBA_TAB_ENCRYPTED"),
        &from("DBA_ENCRYPTED_COLUMNS"),
        &format!(
            "SELECT SEQUENCE_OWNER, SEQUENCE_NAME, ORDER_FLAG FROM DBA_SEQUENCES WHERE {}",
            only("SEQUENCE_OWNER")
        ),
        CURRENT_SCN,
    ];
    // The first two may have a row for every table.
    let [of_tables, of_groups, exceptions @ ..] = queries;
    let mut all = Builder::default();
    let mut types = BTreeMap::<String, Builder>::new();
    let (mut whole_rows, mut keys) = (Builder::default(), Builder::default());
    let table = |[schema, table, kind]: [String; 3]| {
        all.push(&schema, &table);
        if kind != HEAP {
            types.entry(kind).or_default().push(&schema, &table);
        }
    };
    let tables = session.scan(of_tables, table).await?;
    let group = |[schema, table, kind]: [String; 3]| {
        let tables = if kind.starts_with("ALL") { &mut whole_rows } else { &mut keys };
        tables.push(&schema, &table);
    };
    let logged = session.scan(of_groups, group).await?;
    let [a, b, c, d, e, f, g, h, scn_after] = session.select(exceptions).await?;
    let mut answers = settled([tables, logged, a, b, c, d, e, f, g, h])?;
    let for_tables = grants::advise(&mut answers, &queries, release);
    let [tables, logged, auxiliary, nologging, identity, virtuals, encoded, encrypted, encrypted_columns, sequences] =
        answers;
    let mut heartbeat = None;
    if let Some(table) = beats {
        let [columns, row] = session.select([&heartbeat::describe(&table), &heartbeat::select(&table)]).await?;
        heartbeat = Some((table, heartbeat::has_columns(columns).and_then(|()| heartbeat::has_row(row))));
    }
    let (tables, users, all_roles) =
        (with_all(tables, &for_tables), with_all(users, &for_users), with_all(all_roles, &for_users));
    let mut lacking = [for_tables, for_users].concat();
    lacking.dedup();
    let closed = OPTIONAL_VIEWS.into_iter().zip(probes);
    let pairs = |answer| -> Part<BTreeSet<_>> {
        collect(answer, |[to, grant]| Some((Ident::stored(&to), Ident::stored(&grant))))
    };
    let names = |answer| collect(answer, |[schema, table]| Some(TableName::stored(&schema, &table)));
    let offenders = |answer| {
        collect(answer, |[schema, table, column]| Some((TableName::stored(&schema, &table), Ident::stored(&column))))
    };
    let words = |answer| -> Part<BTreeSet<String>> { collect(answer, |[word]| Some(word)) };
    let [scn_before, database_id, _] = single(scn_before)?;
    let [scn_after, _, role] = single(scn_after)?;
    let transaction = |[began, session]: [String; 2]| Ok(Transaction { began: Scn(integer(&began)?), session });
    let open = |answer| columns(answer)?.into_iter().map(transaction).collect::<Part<Vec<_>>>();
    Ok(Dictionary {
        at,
        took: session.now() - at,
        scns: Scn(integer(&scn_before)?)..Scn(integer(&scn_after)?),
        database_id: Some(database_id),
        on_standby: word("DATABASE_ROLE", &role, &ROLES)? != Role::Primary,
        owners,
        lacking,
        heartbeat,
        saw_scopes: scopes.is_ok(),
        tables: tables.map(|_| Catalogue {
            names: all.finish(),
            types: types.into_iter().map(|(kind, it)| (kind, it.finish())).collect(),
        }),
        auxiliary: names(auxiliary),
        nologging: names(nologging),
        logged: logged.map(|_| LogGroups { all: whole_rows.finish(), keys: keys.finish() }),
        identity_columns: offenders(identity),
        virtual_columns: offenders(virtuals),
        dictionary_columns: offenders(encoded),
        encrypted: names(encrypted),
        encrypted_columns: names(encrypted_columns),
        unordered_sequences: collect(sequences, |[schema, name, ordered]| {
            ["N", "0"].contains(&ordered.as_str()).then(|| TableName::stored(&schema, &name))
        }),
        users: collect(users, |[name, status]| Some((Ident::stored(&name), status))),
        system_users: collect(system_users, |[name]| Some(Ident::stored(&name))),
        privileges: words(direct).and_then(|direct| Ok(&direct | &words(through_roles)?)),
        roles: words(roles),
        grants: pairs(all_roles).and_then(|roles| Ok(&roles | &pairs(all_privileges)?)),
        view_grants: collect(on_views, |[to, view]| Some((Ident::stored(&to), view.replace("V_$", "V$")))),
        closed_views: closed.filter_map(|((what, view), answer)| Some((what, view, answer.err()?))).collect(),
        transactions: open(here.or_else(|error| everywhere.clone().or(Err(error)))),
        cluster_transactions: open(everywhere),
    })
}

fn collect<const N: usize, T, C: FromIterator<T>>(answer: Answer, row: impl Fn([String; N]) -> Option<T>) -> Part<C> {
    Ok(columns(answer)?.into_iter().filter_map(row).collect())
}
