//! Whether two rule names can match one branch. It errs towards yes, so it needs no copy of the server's matcher.

const SPECIAL: [char; 7] = ['*', '?', '\\', '[', ']', '{', '}'];

/// Letter case is ignored, as the server ignores it for a plain name.
pub fn may_overlap(one: &str, other: &str) -> bool {
    let (one, other) = (one.to_lowercase(), other.to_lowercase());
    // `*` and `?` stop at a slash. Every other wildcard may hold one.
    let spans_slashes = |name: &str| name.contains("**") || name.contains(['\\', '[', '{']);
    if spans_slashes(&one) || spans_slashes(&other) {
        return ends_agree(&one, &other);
    }
    one.split('/').count() == other.split('/').count()
        && one.split('/').zip(other.split('/')).all(|(one, other)| ends_agree(one, other))
}

fn ends_agree(one: &str, other: &str) -> bool {
    let fits = |name: &str, (start, end)| name.starts_with::<&str>(start) && name.ends_with::<&str>(end);
    match (fixed_ends(one), fixed_ends(other)) {
        (None, None) => one == other,
        (None, Some(ends)) => fits(one, ends),
        (Some(ends), None) => fits(other, ends),
        (Some((start, end)), Some((other_start, other_end))) => {
            (start.starts_with(other_start) || other_start.starts_with(start))
                && (end.ends_with(other_end) || other_end.ends_with(end))
        }
    }
}

/// What comes before a glob's first wildcard and after its last.
fn fixed_ends(name: &str) -> Option<(&str, &str)> {
    Some((name.split_once(SPECIAL)?.0, name.rsplit_once(SPECIAL)?.1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_that_can_match_one_branch_overlap() {
        for (one, other) in [
            ("main", "MAIN"),
            ("main", "*"),
            ("release/1.0", "release/*"),
            ("release/1/hotfix", "**"),
            ("release/*", "*/1.?"),
            ("dev", "{main,dev}"),
            ("a/b", "{a/b,c}"),
            ("v1", "v[0-9]"),
            ("re*", "rel*"),
        ] {
            assert!(may_overlap(one, other) && may_overlap(other, one), "{one} {other}");
        }
    }

    #[test]
    fn names_that_cannot_do_not() {
        for (one, other) in [
            ("main", "maintenance"),
            ("main", "release/*"),
            ("release/1", "*"),
            ("rel", "release**"),
            ("release/**", "feature/**"),
            ("*-stable", "*-beta"),
        ] {
            assert!(!may_overlap(one, other) && !may_overlap(other, one), "{one} {other}");
        }
    }
}
