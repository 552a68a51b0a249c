//! yasim
