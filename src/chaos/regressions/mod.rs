//! Each kind of fault that a seed has found, as a script: a seed's story changes with the planner.

mod gaps;
mod maintenances;
mod ownership;
mod placement;
