//! Typed rows, and their untyped form for a SQL engine.

use crate::{Name, Role, Status, Timestamp};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cell {
    Null,
    Integer(i64),
    Text(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Column {
    pub name: &'static str,
    pub integer: bool,
}

/// A view's contents.
#[derive(Clone, Debug)]
pub struct Rows {
    pub columns: Vec<Column>,
    pub rows: Vec<Vec<Cell>>,
}

pub(crate) trait Value {
    const INTEGER: bool = false;
    fn cell(self) -> Cell;
}

impl Value for i64 {
    const INTEGER: bool = true;
    fn cell(self) -> Cell {
        Cell::Integer(self)
    }
}

impl Value for String {
    /// To this database, as to Oracle, an empty text is NULL.
    fn cell(self) -> Cell {
        if self.is_empty() { Cell::Null } else { Cell::Text(self) }
    }
}

impl<T: Value> Value for Option<T> {
    const INTEGER: bool = T::INTEGER;
    fn cell(self) -> Cell {
        self.map_or(Cell::Null, T::cell)
    }
}

macro_rules! text_values {
    ($($type:ty => $text:expr,)*) => {$(
        impl Value for $type {
            fn cell(self) -> Cell {
                String::from($text(self)).cell()
            }
        }
    )*};
}

text_values! {
    &'static str => str::to_owned,
    Name => |name: Name| name.to_string(),
    Timestamp => |time: Timestamp| time.to_string(),
    Status => Status::name,
    Role => Role::name,
}

/// Declares the rows of views: each field with the column that shows it.
macro_rules! rows {
    ($($(#[$doc:meta])* $row:ident { $($field:ident: $type:ty = $column:literal,)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq)]
        pub struct $row { $(pub $field: $type,)* }

        impl From<Vec<$row>> for $crate::views::Rows {
            fn from(rows: Vec<$row>) -> Self {
                use $crate::views::{Column, row::Value};
                Self {
                    columns: vec![$(Column { name: $column, integer: <$type>::INTEGER },)*],
                    rows: rows.into_iter().map(|row| vec![$(row.$field.cell(),)*]).collect(),
                }
            }
        }
    )*};
}

pub(crate) use rows;

pub(crate) fn yes_no(yes: bool) -> &'static str {
    if yes { "YES" } else { "NO" }
}

pub(crate) fn y_n(yes: bool) -> &'static str {
    if yes { "Y" } else { "N" }
}
