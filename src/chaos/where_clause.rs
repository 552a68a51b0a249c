//! As much of WHERE as the operator's queries of the dictionary use.

use std::{cell::RefCell, collections::BTreeMap, rc::Rc};

/// One of the conditions that are joined by AND. It holds if any of its tests does.
pub type Condition = Vec<Test>;

pub struct Test {
    pub column: String,
    /// A value that ends with `%` is a prefix.
    values: Vec<String>,
}

impl Test {
    pub fn holds(&self, cell: &str) -> bool {
        self.values.iter().any(|value| value.strip_suffix('%').map_or(cell == value, |prefix| cell.starts_with(prefix)))
    }
}

/// The text after WHERE. Every name in the chaos test is in upper case, so UPPER changes nothing.
pub fn parse(text: &str) -> Rc<[Condition]> {
    thread_local!(static PARSED: RefCell<BTreeMap<String, Rc<[Condition]>>> = RefCell::default());
    PARSED.with_borrow_mut(|parsed| {
        if let Some(conditions) = parsed.get(text) {
            return conditions.clone();
        }
        let conditions = text.split(" AND ").filter(|condition| *condition != "1 = 1").map(condition);
        parsed.entry(text.into()).or_insert(conditions.collect()).clone()
    })
}

fn condition(text: &str) -> Condition {
    if text == "1 = 0" { Vec::new() } else { text.split(" OR ").map(test).collect() }
}

fn test(text: &str) -> Test {
    if let Some(column) = text.strip_suffix(" IS NOT NULL") {
        return Test { column: column.into(), values: vec!["%".into()] };
    }
    let sides = [" = ", " IN ", " LIKE "].into_iter().find_map(|operator| text.split_once(operator));
    let (column, values) = sides.unwrap_or_else(|| panic!("the chaos test cannot evaluate {text}"));
    Test {
        column: column.trim_start_matches("UPPER").trim_matches(['(', ')', '"']).into(),
        values: values.split('\'').skip(1).step_by(2).map(String::from).collect(),
    }
}
