//! yasim-wire
