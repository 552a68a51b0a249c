//! The tests of `cargo xtask`. They are one program, since Cargo runs test programs one after another.

mod demo;
mod dist;
mod real;
mod tutorial;
