//! A result that is being read.

use yasim_wire::Table;

use crate::diagnostic::Diagnostic;

#[derive(Default)]
pub struct Cursor {
    pub columns: Vec<String>,
    cells: Vec<Option<String>>,
    /// Counted from 1; 0 is before the first.
    row: usize,
    /// The column last read, and how many of its bytes have been handed out: `None` for all.
    progress: Option<(usize, Option<usize>)>,
}

/// What one `SQLGetData` has to hand out.
pub enum Piece<'a> {
    Null,
    /// All that remains of the value, whether or not it fits.
    Bytes(&'a [u8]),
    Exhausted,
}

impl From<Table> for Cursor {
    fn from(Table { columns, cells, .. }: Table) -> Self {
        Self { columns: columns.into_iter().map(|column| column.name).collect(), cells, ..Self::default() }
    }
}

impl Cursor {
    /// The vendor's driver requires `SQLCloseCursor` after a fetch.
    pub fn needs_closing(&self) -> bool {
        self.row > 0
    }

    pub fn fetch(&mut self) -> bool {
        self.row += 1;
        self.progress = None;
        !self.columns.is_empty() && self.row * self.columns.len() <= self.cells.len()
    }

    pub fn column(&self, number: usize) -> Result<&str, Diagnostic> {
        let name = number.checked_sub(1).and_then(|index| self.columns.get(index));
        name.map(String::as_str).ok_or_else(|| Diagnostic::odbc("07009", "invalid descriptor index"))
    }

    /// Reads on in a column, for a buffer that takes `room` bytes.
    pub fn read(&mut self, column: usize, room: usize) -> Result<Piece<'_>, Diagnostic> {
        self.column(column)?;
        let index = self.row.checked_sub(1).map(|row| row * self.columns.len() + column - 1);
        let cell = index.and_then(|index| self.cells.get(index));
        let cell = cell.ok_or_else(|| Diagnostic::odbc("24000", "invalid cursor state"))?;
        let from = match self.progress {
            Some((last, None)) if last == column => return Ok(Piece::Exhausted),
            Some((last, Some(from))) if last == column => from,
            _ => 0,
        };
        let rest = cell.as_ref().map(|text| &text.as_bytes()[from..]);
        self.progress = Some((column, rest.filter(|rest| rest.len() > room).map(|_| from + room)));
        Ok(rest.map_or(Piece::Null, Piece::Bytes))
    }
}
