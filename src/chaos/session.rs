//! The model's views as rows of text, for the operator's own queries and its own parsing.

use std::{
    cell::RefCell,
    collections::{BTreeMap, HashMap},
    rc::Rc,
};

use k8s_openapi::jiff::SignedDuration;
use yasim_model::{
    ADMIN, Database, Instance, Millis, Scn,
    views::{Cell, Rows},
};

use super::{
    Sim,
    cluster::START,
    heartbeat,
    where_clause::{self, Test},
};
use crate::{
    api::Mode,
    clock::Tick,
    yashan::{
        error::DbError,
        rows::{Answer, Source},
    },
};

/// The views that can fail, and their cells that can be nonsense. Any text is a name, so names cannot.
pub const CELLS: [(&str, &[&str]); 15] = [
    (
        "V$DATABASE",
        &[
            "DATABASE_ID",
            "DATABASE_ROLE",
            "OPEN_MODE",
            "LOG_MODE",
            "SWITCHOVER_STATUS",
            "CURRENT_SCN",
            "RESET_POINT",
            "STATUS",
        ],
    ),
    ("V$INSTANCE", &["STATUS", "INSTANCE_NUMBER", "STARTUP_TIME", "INSTANCE_ROLE", "IN_REFORM"]),
    ("V$REPLICATION_STATUS", &["CONNECTION", "STATUS", "PEER_ROLE", "PEER_NODE_ID"]),
    ("V$REPLICATION_STATUS", &["TRANSPORT_LAG", "APPLY_LAG"]),
    ("GV$INSTANCE", &["INSTANCE_NUMBER"]),
    (
        "V$YSTREAM_SERVER",
        &["SERVER_ID", "STATUS", "NODE_ID", "CREATE_TIME", "START_SCN", "RESTART_POSITION", "APPLIED_POSITION", "TYPE"],
    ),
    ("DBA_YSTREAM_TABLES", &["SERVER_ID"]),
    ("DBA_YSTREAM_PARAMETERS", &["SERVER_ID", "PARAM_VALUE"]),
    ("V$YSTREAM_STAT", &["SERVER_ID", "SEND_COUNT"]),
    ("V$PARAMETER", &["VALUE"]),
    ("V$ARCHIVED_LOG", &["SEQUENCE#", "NEXT_CHANGE#", "BLOCKS", "DELETED"]),
    ("GV$TRANSACTION", &["START_SCN"]),
    ("V$TRANSACTION", &["START_SCN"]),
    ("DBA_TABLES", &[]),
    ("DBA_LOG_GROUPS", &[]),
];

/// The views in which the operator looks for losses.
const DICTIONARY: [&str; 5] = ["V$DATABASE", "V$TRANSACTION", "GV$TRANSACTION", "DBA_TABLES", "DBA_LOG_GROUPS"];

#[derive(Debug)]
pub struct ViewFault {
    /// `None` is every instance.
    pub instance: Option<Instance>,
    pub view: &'static str,
    /// A column, and what it reads. With `None` the whole view is closed.
    pub cell: Option<(&'static str, &'static str)>,
    pub until: Millis,
}

/// Saves time: the answers from the dictionary, by query, each with the revision that it is of.
pub type Answers = RefCell<HashMap<String, (Option<Scn>, Answer)>>;

fn is_in_dictionary(view: &str) -> bool {
    ["DBA_", "USER_", "ROLE_"].iter().any(|prefix| view.starts_with(prefix)) && !view.starts_with("DBA_YSTREAM")
}

pub struct Session<'a> {
    sim: &'a Sim,
    instance: Instance,
}

impl Sim {
    pub(super) fn answers(&self, instance: Instance) -> bool {
        self.database.is_reachable(instance) && !self.database.is_hung(instance) && !self.database.is_mounted(instance)
    }

    /// Whether a reading of the dictionary would be whole, and of this database.
    pub(super) fn shows_dictionary(&self) -> bool {
        let hinders = |fault: &ViewFault| self.now < fault.until && DICTIONARY.contains(&fault.view);
        self.elsewhere.is_none() && !self.view_faults.iter().any(hinders)
    }

    pub(super) fn tick(&self) -> Tick {
        Tick(SignedDuration::from_millis(self.now - START))
    }
}

/// The columns that a select list names, out of their quotes and their `TO_CHAR`.
fn columns(list: &str) -> Rc<[String]> {
    thread_local!(static PARSED: RefCell<BTreeMap<String, Rc<[String]>>> = RefCell::default());
    PARSED.with_borrow_mut(|parsed| {
        if let Some(names) = parsed.get(list) {
            return names.clone();
        }
        let names = list.trim_start_matches("SELECT ").split(", ").filter(|part| !part.starts_with('\''));
        let names = names.map(|name| name.trim_start_matches("TO_CHAR(").trim_matches('"').to_owned());
        parsed.entry(list.into()).or_insert(names.collect()).clone()
    })
}

fn keep_matching(table: &mut Rows, text: &str) -> Result<(), DbError> {
    for condition in where_clause::parse(text).iter() {
        let index = |test: &Test| table.columns.iter().position(|column| column.name == test.column);
        let indexes: Option<Vec<_>> = condition.iter().map(index).collect();
        let indexes = indexes.ok_or_else(|| DbError::from_driver(4243, "invalid identifier"))?;
        table.rows.retain(|row| {
            let holds = |(test, index): (&Test, &usize)| matches!(&row[*index], Cell::Text(cell) if test.holds(cell));
            condition.iter().zip(&indexes).any(holds)
        });
    }
    Ok(())
}

impl<'a> Session<'a> {
    pub fn new(sim: &'a Sim, instance: Instance) -> Self {
        Self { sim, instance }
    }

    /// What the instance's host leads to.
    fn database(&self) -> &'a Database {
        self.sim.elsewhere.as_ref().map_or(&self.sim.database, |elsewhere| &elsewhere.database)
    }

    /// No user and no grant changes in a run, so the tables' revision stands for the whole dictionary.
    fn remembered_answer(&self, query: &str) -> Answer {
        let view = query.split_once(" FROM ").unwrap().1.split(' ').next().unwrap();
        if !is_in_dictionary(view) || !self.sim.shows_dictionary() {
            return self.answer(query);
        }
        let revision = self.database().revision(self.instance, "DBA_TABLES");
        let mut answers = self.sim.dictionary_answers.borrow_mut();
        if answers.get(query).is_none_or(|(of, _)| *of != revision) {
            answers.insert(query.into(), (revision, self.answer(query)));
        }
        answers[query].1.clone()
    }

    /// Outside the dictionary, the operator's WHERE clauses only save work, so they are left out.
    fn answer(&self, query: &str) -> Answer {
        let Self { sim, instance } = *self;
        let (list, rest) = query.split_once(" FROM ").unwrap();
        if list.contains("COUNT(*)") {
            return self.grouped(list, rest);
        }
        let view = rest.split(' ').next().unwrap();
        if view == "DUAL" {
            return Ok(vec![vec![sim.database.group_id().to_string()]]);
        }
        let strikes = |fault: &&ViewFault| {
            fault.view == view && fault.instance.is_none_or(|it| it == instance) && sim.now < fault.until
        };
        let faults = || sim.view_faults.iter().filter(strikes);
        if faults().any(|fault| fault.cell.is_none()) {
            return Err(DbError::from_driver(2012, "table or view does not exist"));
        }
        if rest.ends_with("WHERE 1 = 0") {
            return Ok(Vec::new());
        }
        if view == heartbeat::table().to_string() {
            let beat = self.database().beat_at(instance, ADMIN, &heartbeat::table());
            let beat = beat.map_err(|error| DbError::from_driver(0, &error.to_string()))?;
            return Ok(beat.iter().map(|at| vec!["1".into(), at.to_string()]).collect());
        }
        let mut table = self.database().select(instance, ADMIN, view).unwrap();
        let in_dictionary = (is_in_dictionary(view) && view != "ROLE_SYS_PRIVS") || view.ends_with("TRANSACTION");
        if in_dictionary && let Some((_, text)) = rest.split_once(" WHERE ") {
            keep_matching(&mut table, text)?;
        }
        if table.rows.is_empty() {
            return Ok(Vec::new());
        }
        let mut answer = vec![Vec::new(); table.rows.len()];
        for name in columns(list).iter() {
            let index = table.columns.iter().position(|column| column.name == name).unwrap();
            let nonsense = faults().filter_map(|fault| fault.cell).find(|(column, _)| column == name);
            for (cells, row) in answer.iter_mut().zip(&mut table.rows) {
                cells.push(match (nonsense, &mut row[index]) {
                    (Some((_, text)), _) => text.into(),
                    (None, Cell::Null) => String::new(),
                    (None, Cell::Integer(number)) => number.to_string(),
                    (None, Cell::Text(text)) => std::mem::take(text),
                });
            }
        }
        Ok(answer)
    }

    /// A query with `GROUP BY` on columns, and perhaps on a `CASE` of lower bounds for NEXT_CHANGE#.
    fn grouped(&self, list: &str, rest: &str) -> Answer {
        let items: Vec<_> = list.trim_start_matches("SELECT ").split(", ").map(Item::parse).collect();
        // COUNT(*) names no column, so any will do.
        let columns: Vec<_> =
            items.iter().map(|item| if item.column == "*" { items[0].column } else { item.column }).collect();
        let (from, _) = rest.split_once(" GROUP BY ").unwrap();
        let rows = self.answer(&format!("SELECT {} FROM {from}", columns.join(", ")))?;

        let bounds: Vec<i64> =
            rest.split(">= ").skip(1).map(|text| text.split(' ').next().unwrap().parse().unwrap()).collect();
        let scn_index = items.iter().position(|item| item.column == "NEXT_CHANGE#");
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for row in rows {
            let plain_cells = items.iter().zip(&row).filter(|(item, _)| item.function.is_none());
            let key: Vec<_> = plain_cells.map(|(_, cell)| cell.clone()).collect();
            let scn = scn_index.and_then(|index| row[index].parse().ok());
            let bounds_reached = bounds.iter().filter(|bound| scn >= Some(**bound)).count();
            groups.entry((key, bounds_reached)).or_default().push(row);
        }
        let mut answer = Vec::new();
        for rows in groups.values() {
            answer.push(items.iter().enumerate().map(|(index, item)| item.over(rows, index)).collect());
        }
        Ok(answer)
    }
}

/// One item of a select list: a column, or a function of one.
struct Item<'a> {
    function: Option<&'a str>,
    column: &'a str,
}

impl<'a> Item<'a> {
    fn parse(text: &'a str) -> Self {
        match text.trim_end_matches(')').split_once('(') {
            Some((function, column)) => Self { function: Some(function), column },
            None => Self { function: None, column: text },
        }
    }

    /// Its value for a group of rows, which have its column at `index`. Nonsense in a cell passes through.
    fn over(&self, rows: &[Vec<String>], index: usize) -> String {
        let numbers: Result<Vec<i64>, _> = rows.iter().map(|row| row[index].parse()).collect();
        match (self.function, numbers) {
            (Some("COUNT"), _) => rows.len().to_string(),
            (Some("MIN"), Ok(numbers)) => numbers.iter().min().unwrap().to_string(),
            (Some("MAX"), Ok(numbers)) => numbers.iter().max().unwrap().to_string(),
            (Some("SUM"), Ok(numbers)) => numbers.iter().sum::<i64>().to_string(),
            _ => rows[0][index].clone(),
        }
    }
}

impl Source for Session<'_> {
    fn now(&self) -> Tick {
        self.sim.tick()
    }

    fn mode(&self) -> Mode {
        Mode::Yashan
    }

    async fn select<const N: usize>(&mut self, queries: [&str; N]) -> Result<[Answer; N], DbError> {
        let database = self.database();
        if database.is_mounted(self.instance) && database.is_reachable(self.instance) {
            let refusal = database.mount_refusal().error("the login is refused").to_string();
            return Err(DbError { at_login: true, ..DbError::from_driver(0, &refusal) });
        }
        if self.sim.elsewhere.is_none() && !self.sim.answers(self.instance) {
            return Err(DbError::unreachable("no answer"));
        }
        Ok(queries.map(|query| self.remembered_answer(query)))
    }
}
