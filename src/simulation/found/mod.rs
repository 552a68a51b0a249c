//! Each kind of fault that a seed has found, as a script: a seed's story changes with the planner.

mod drains;
mod gaps;
mod lives;
mod starts;
