//! A result that is being read, with the types and the bytes that the C API gives its values.

use yasim_wire::Table;

/// The numbers of the C API, for a column's type and for a buffer's.
const BIGINT: u8 = 5;
const NUMBER: u8 = 12;
const VARCHAR: u8 = 26;
const VARCHAR_WITH_LENGTH: u32 = 101;

const NEVER_IN_UTF8: u8 = 0xFF;

#[derive(Default)]
pub struct Rows {
    table: Table,
    integers_as_number: bool,
    /// Counted from 1; 0 is before the first.
    row: usize,
}

impl Rows {
    pub fn new(table: Table, integers_as_number: bool) -> Self {
        Self { table, integers_as_number, row: 0 }
    }

    pub fn width(&self) -> usize {
        self.table.columns.len()
    }

    pub fn name(&self, column: usize) -> Option<&str> {
        Some(&self.table.columns.get(column)?.name)
    }

    pub fn kind(&self, column: usize) -> u8 {
        match (self.table.columns[column].integer, self.integers_as_number) {
            (false, _) => VARCHAR,
            (true, false) => BIGINT,
            (true, true) => NUMBER,
        }
    }

    /// The bytes of its longest value, so that a buffer that is any smaller fails.
    pub fn size(&self, column: usize) -> usize {
        let cells = self.table.cells.iter().skip(column).step_by(self.width());
        cells.flatten().map(|text| self.text_bytes(text).len()).max().unwrap_or(1)
    }

    /// Whether a buffer of this type can take the column. Nothing is converted.
    pub fn fits(&self, column: usize, buffer: u32) -> bool {
        column < self.width()
            && buffer == if self.kind(column) == VARCHAR { VARCHAR_WITH_LENGTH } else { self.kind(column).into() }
    }

    pub fn advance(&mut self) -> bool {
        self.row += 1;
        self.width() > 0 && self.row * self.width() <= self.table.cells.len()
    }

    /// A value of the current row, as it lies in a buffer. `None` is NULL.
    pub fn bytes(&self, column: usize) -> Option<Vec<u8>> {
        let text = self.table.cells[(self.row - 1) * self.width() + column].as_ref()?;
        Some(match (self.kind(column), text.parse::<i64>()) {
            (BIGINT, Ok(number)) => number.to_ne_bytes().into(),
            (NUMBER, Ok(number)) => decimal(number),
            _ => self.text_bytes(text),
        })
    }

    fn text_bytes(&self, text: &str) -> Vec<u8> {
        let is_garbled = self.table.garbled.as_ref().is_some_and(|garbled| text.contains(garbled));
        text.bytes().chain(is_garbled.then_some(NEVER_IN_UTF8)).collect()
    }
}

/// Digits, sign, padding and exponent. Zeros at the end go into the exponent, which a reader must expect.
fn decimal(number: i64) -> Vec<u8> {
    let (mut digits, mut exponent) = (u128::from(number.unsigned_abs()), 0_i16);
    while digits > 0 && digits % 10 == 0 {
        (digits, exponent) = (digits / 10, exponent + 1);
    }
    [&digits.to_ne_bytes()[..], &[u8::from(number < 0), 0], &exponent.to_ne_bytes()].concat()
}
