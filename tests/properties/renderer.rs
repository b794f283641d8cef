//! The text channel and the budget.

use super::oracles::renderer::*;
use super::*;

/// Often all escapes, which grow eightfold, and too short to be cut early.
fn worst() -> impl Strategy<Value = String> {
    prop_oneof![long_text(), Just("\u{1}".repeat(590))]
}

#[test]
fn users_text_forges_no_row_cell_or_status_line() {
    check(256, (vec((awkward(4), awkward(3), awkward(6)), 1..4), awkward(4)), |(rows, note)| {
        rows_forge_nothing(&rows, note);
    });
}

#[test]
fn a_file_cannot_close_its_fence() {
    check(256, (awkward(4), awkward(12)), |(path, content)| file_stays_in_its_fence(&path, content));
}

#[test]
fn an_error_that_quotes_users_text_has_one_status_line_and_fits() {
    check(64, (worst(), vec(awkward(4), 0..60)), |(message, names)| {
        error_fits_under_one_status_line(message, names)
    });
}

#[test]
fn a_write_fits_the_budget_and_stays_a_success() {
    let inputs = (worst(), worst(), vec(awkward(4), 0..40), 4096..6000usize);
    check(48, inputs, |(title, body, labels, budget)| {
        write_fits_and_succeeds(&title, &body, &labels, budget)
    });
}

#[test]
fn a_window_fits_the_budget_and_says_where_it_was_cut() {
    check(32, (vec(long_text(), 1..20), 0..9usize, 4096..9000usize), |(bodies, offset, budget)| {
        window_fits_and_says_where_it_was_cut(&bodies, offset, budget);
    });
}
