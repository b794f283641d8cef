//! Project boards, on a private repository unless a scenario says otherwise.

mod cards;
mod figures;
mod projects;
mod reading;
mod sessions;
