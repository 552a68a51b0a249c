//! Sets of table names. A database may have hundreds of thousands, so they are packed, and never changed in place.

use std::{
    collections::BTreeMap,
    fmt,
    sync::{Arc, Mutex, OnceLock, PoisonError, Weak},
};

use sha2::Sha256;

use super::names::{Ident, TableName};

/// Equal sets that are larger than this share their memory: a spec and each instance have the same list.
const SHARED_FROM: usize = 100;

/// In the order of [`TableName`]. A clone costs nothing.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Tables(Arc<Packed>);

#[derive(Default)]
struct Packed {
    schemas: Vec<(Ident, Names)>,
    names_hash: OnceLock<Box<Sha256>>,
    include_list_hash: OnceLock<Box<Sha256>>,
}

impl PartialEq for Packed {
    fn eq(&self, other: &Self) -> bool {
        self.schemas == other.schemas
    }
}

impl Eq for Packed {}

/// The hashes that a set keeps, so that no pass has to walk it.
#[derive(Clone, Copy)]
pub(super) enum Hashed {
    Names,
    IncludeList,
}

/// Names one after the other, and where each ends.
#[derive(Default, PartialEq, Eq)]
struct Names {
    text: String,
    ends: Vec<usize>,
}

impl Names {
    fn get(&self, index: usize) -> &str {
        let start = if index == 0 { 0 } else { self.ends[index - 1] };
        &self.text[start..self.ends[index]]
    }

    fn iter(&self) -> impl Iterator<Item = &str> {
        (0..self.ends.len()).map(|index| self.get(index))
    }

    fn push(&mut self, name: &str) {
        self.text.push_str(name);
        self.ends.push(self.text.len());
    }

    fn contains(&self, name: &str) -> bool {
        let mut low = 0;
        let mut high = self.ends.len();
        while low < high {
            let middle = low.midpoint(high);
            match self.get(middle).cmp(name) {
                std::cmp::Ordering::Less => low = middle + 1,
                std::cmp::Ordering::Equal => return true,
                std::cmp::Ordering::Greater => high = middle,
            }
        }
        false
    }

    fn sorted(mut self) -> Self {
        if !self.iter().is_sorted_by(|a, b| a < b) {
            let mut order: Vec<_> = (0..self.ends.len()).collect();
            order.sort_unstable_by_key(|index| self.get(*index));
            order.dedup_by_key(|index| self.get(*index));
            let mut sorted =
                Self { text: String::with_capacity(self.text.len()), ends: Vec::with_capacity(order.len()) };
            for index in order {
                sorted.push(self.get(index));
            }
            self = sorted;
        }
        self.text.shrink_to_fit();
        self.ends.shrink_to_fit();
        self
    }
}

/// Takes names in any order.
#[derive(Default)]
pub struct Builder(BTreeMap<Ident, Names>);

impl Builder {
    pub fn push(&mut self, schema: &str, table: &str) {
        match self.0.get_mut(schema) {
            Some(names) => names.push(table),
            None => self.0.entry(Ident::stored(schema)).or_default().push(table),
        }
    }

    pub fn finish(self) -> Tables {
        static SHARED: Mutex<Vec<Weak<Packed>>> = Mutex::new(Vec::new());
        let schemas = self.0.into_iter().map(|(schema, names)| (schema, names.sorted())).collect();
        let new = Tables(Arc::new(Packed { schemas, ..Packed::default() }));
        if new.len() <= SHARED_FROM {
            return new;
        }
        let mut shared = SHARED.lock().unwrap_or_else(PoisonError::into_inner);
        shared.retain(|known| known.strong_count() > 0);
        if let Some(same) = shared.iter().filter_map(Weak::upgrade).find(|known| *known == new.0) {
            return Tables(same);
        }
        shared.push(Arc::downgrade(&new.0));
        new
    }
}

impl Tables {
    pub fn len(&self) -> usize {
        self.0.schemas.iter().map(|(_, names)| names.ends.len()).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.0.schemas.is_empty()
    }

    /// Those that it has a table of.
    pub fn schemas(&self) -> impl Iterator<Item = &Ident> {
        self.0.schemas.iter().map(|(schema, _)| schema)
    }

    fn names(&self, schema: &Ident) -> Option<&Names> {
        let index = self.0.schemas.binary_search_by_key(&schema, |(schema, _)| schema).ok()?;
        Some(&self.0.schemas[index].1)
    }

    pub fn contains(&self, name: &TableName) -> bool {
        self.names(&name.schema).is_some_and(|names| names.contains(name.table.as_str()))
    }

    /// Each schema and table, without the copy that [`Self::iter`] makes.
    pub fn pairs(&self) -> impl Iterator<Item = (&Ident, &str)> {
        self.0.schemas.iter().flat_map(|(schema, names)| names.iter().map(move |table| (schema, table)))
    }

    pub fn iter(&self) -> impl Iterator<Item = TableName> {
        self.within(|_| true)
    }

    /// The tables of some of its schemas.
    pub fn within(&self, chosen: impl Fn(&Ident) -> bool) -> impl Iterator<Item = TableName> {
        let schemas = self.0.schemas.iter().filter(move |(schema, _)| chosen(schema));
        schemas.flat_map(|(schema, names)| names.iter().map(|table| TableName::stored(schema.as_str(), table)))
    }

    pub fn minus(&self, other: &Self) -> Self {
        if Arc::ptr_eq(&self.0, &other.0) {
            return Self::default();
        }
        let mut rest = Builder::default();
        for (schema, own) in &self.0.schemas {
            let theirs = other.names(schema);
            if theirs == Some(own) {
                continue;
            }
            // Both lists are sorted, so one walk through each is enough.
            let mut theirs = theirs.into_iter().flat_map(Names::iter).peekable();
            for table in own.iter() {
                while theirs.next_if(|name| *name < table).is_some() {}
                if theirs.peek() != Some(&table) {
                    rest.push(schema.as_str(), table);
                }
            }
        }
        rest.finish()
    }

    pub fn in_upper_case(&self) -> Self {
        let has_lower = |text: &str| text.bytes().any(|byte| byte.is_ascii_lowercase());
        if !self.0.schemas.iter().any(|(schema, names)| has_lower(schema.as_str()) || has_lower(&names.text)) {
            return self.clone();
        }
        self.iter().map(|name| name.in_upper_case()).collect()
    }

    /// Returns whether it was there.
    pub fn remove(&mut self, name: &TableName) -> bool {
        let there = self.contains(name);
        if there {
            *self = self.minus(&[name.clone()].into_iter().collect());
        }
        there
    }

    /// A hash that `feed` has given these tables, and that may go on.
    pub(super) fn hashed(&self, which: Hashed, feed: impl FnOnce(&mut Sha256)) -> Sha256 {
        let first = || {
            let mut hash = Box::<Sha256>::default();
            feed(&mut hash);
            hash
        };
        let kept = match which {
            Hashed::Names => &self.0.names_hash,
            Hashed::IncludeList => &self.0.include_list_hash,
        };
        Sha256::clone(kept.get_or_init(first))
    }
}

impl Extend<TableName> for Tables {
    fn extend<I: IntoIterator<Item = TableName>>(&mut self, more: I) {
        let mut more = more.into_iter().peekable();
        if more.peek().is_some() {
            let mut all = Builder::default();
            for (schema, table) in self.pairs() {
                all.push(schema.as_str(), table);
            }
            for name in more {
                all.push(name.schema.as_str(), name.table.as_str());
            }
            *self = all.finish();
        }
    }
}

impl FromIterator<TableName> for Tables {
    fn from_iter<I: IntoIterator<Item = TableName>>(names: I) -> Self {
        let mut tables = Self::default();
        tables.extend(names);
        tables
    }
}

impl<const N: usize> From<[TableName; N]> for Tables {
    fn from(names: [TableName; N]) -> Self {
        names.into_iter().collect()
    }
}

impl fmt::Debug for Tables {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.iter()).finish()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;

    use super::*;

    fn names() -> impl Strategy<Value = Vec<TableName>> {
        let name = ("[AB订]{1,2}", "[AB订]{0,4}").prop_map(|(schema, table)| TableName::stored(&schema, &table));
        proptest::collection::vec(name, 0..300)
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn it_behaves_as_a_plain_set_does(a in names(), b in names()) {
            let [plain, other] = [&a, &b].map(|it| it.iter().cloned().collect::<BTreeSet<_>>());
            let [packed, second] = [&a, &b].map(|it| it.iter().cloned().collect::<Tables>());
            prop_assert!(packed.iter().eq(plain.iter().cloned()));
            prop_assert_eq!(packed.len(), plain.len());
            prop_assert!(b.iter().all(|name| packed.contains(name) == plain.contains(name)));
            prop_assert!(packed.minus(&second).iter().eq(&plain - &other));
            prop_assert_eq!(&packed, &a.into_iter().rev().collect());
        }
    }

    #[test]
    fn equal_long_lists_are_held_once() {
        let name = |number| TableName::stored("SHARED", &format!("T{number}"));
        let (a, b): (Tables, Tables) = ((0..1000).map(name).collect(), (0..1000).rev().map(name).collect());
        assert!(Arc::ptr_eq(&a.0, &b.0));
    }
}
