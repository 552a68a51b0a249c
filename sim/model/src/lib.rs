//! yasim-model
