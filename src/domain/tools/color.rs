//! The colour of a label or of a board's column.

use super::prelude::*;

text_argument!(
    /// As `#rrggbb` in lower case, the only form that every route takes.
    Color,
    |color| {
        let digits = color.trim().trim_start_matches('#').to_ascii_lowercase();
        match (digits.len(), digits.bytes().all(|byte| byte.is_ascii_hexdigit())) {
            (6, true) => Ok(format!("#{digits}")),
            (3, true) => Ok(['#'].into_iter().chain(digits.chars().flat_map(|digit| [digit; 2])).collect()),
            _ => Err("must be a hex colour such as #ee0701"),
        }
    }
);
