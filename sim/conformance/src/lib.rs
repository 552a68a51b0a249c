//! yasim-conformance
