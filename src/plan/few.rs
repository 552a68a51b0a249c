//! The start of a list that may be very long.

/// The first few items of a list, and a count of the rest. A message needs no more, and a list may have a million.
#[derive(Clone, Debug)]
pub struct Few<T> {
    pub first: Vec<T>,
    pub more: usize,
}

impl<T> Few<T> {
    const KEPT: usize = 5;

    pub fn is_empty(&self) -> bool {
        self.first.is_empty()
    }
}

impl<T> FromIterator<T> for Few<T> {
    fn from_iter<Items: IntoIterator<Item = T>>(items: Items) -> Self {
        let mut items = items.into_iter();
        let first = items.by_ref().take(Self::KEPT).collect();
        Self { first, more: items.count() }
    }
}
