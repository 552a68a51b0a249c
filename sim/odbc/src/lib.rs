//! yasim-odbc
