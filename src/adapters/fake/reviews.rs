//! Reviews, their inline comments, and requests for a review.

use super::comments::{Comment, Kind};
use super::prelude::*;

pub const ROUTES: &[Route] = &[
    Route::new("GET ~/pulls/:index/reviews", Scope::Repository, Need::Anyone, list),
    Route::new("POST ~/pulls/:index/reviews", Scope::Repository, Need::SignedIn, create),
    Route::new("GET ~/pulls/:index/reviews/:id", Scope::Repository, Need::Anyone, get),
    Route::new("POST ~/pulls/:index/reviews/:id", Scope::Repository, Need::SignedIn, submit),
    Route::new("DELETE ~/pulls/:index/reviews/:id", Scope::Repository, Need::SignedIn, delete),
    Route::new("GET ~/pulls/:index/reviews/:id/comments", Scope::Repository, Need::Anyone, list_comments),
    Route::new("POST ~/pulls/:index/reviews/:id/comments", Scope::Repository, Need::SignedIn, reply),
    Route::new(
        "GET ~/pulls/:index/reviews/:id/comments/:comment",
        Scope::Repository,
        Need::Anyone,
        get_comment,
    ),
    Route::new("POST ~/pulls/:index/reviews/:id/dismissals", Scope::Repository, Need::SignedIn, dismiss),
    Route::new("POST ~/pulls/:index/requested_reviewers", Scope::Repository, Need::SignedIn, request),
    Route::new("DELETE ~/pulls/:index/requested_reviewers", Scope::Repository, Need::SignedIn, withdraw),
];

#[derive(Clone, Copy, Default, PartialEq, strum::Display)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum Verdict {
    #[default]
    Pending,
    Comment,
    Approved,
    RequestChanges,
    RequestReview,
}

impl Verdict {
    fn decides(self) -> bool {
        matches!(self, Self::Approved | Self::RequestChanges)
    }
}

#[derive(Default)]
pub struct Review {
    pub id: Id,
    pub author: Id,
    pub verdict: Verdict,
    pub stale: bool,
    /// Whether it counts towards the branch's protection.
    pub official: bool,
    issue: Id,
    body: String,
    commit: String,
    dismissed: bool,
    submitted: Timestamp,
}

/// Where an inline comment is.
pub struct Anchor {
    review: Id,
    place: Inline,
    commit: String,
    hunk: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Form {
    event: String,
    body: String,
    commit_id: String,
    comments: Vec<Inline>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Inline {
    path: String,
    body: String,
    old_position: u64,
    new_position: u64,
    extra_lines_count: u64,
}

impl State {
    pub fn reviews_of(&self, issue: Id) -> Vec<&Review> {
        self.reviews.select(|review| review.issue == issue)
    }

    /// Each reviewer's latest verdict or request, unless it was dismissed.
    pub fn standing_reviews(&self, issue: Id) -> Vec<&Review> {
        let mut standing: Vec<&Review> = Vec::new();
        for review in self.reviews_of(issue) {
            if !review.dismissed && (review.verdict.decides() || review.verdict == Verdict::RequestReview) {
                standing.retain(|earlier| earlier.author != review.author);
                standing.push(review);
            }
        }
        standing
    }

    pub fn inline_comments(&self, review: Id) -> Vec<&Comment> {
        self.comments.select(|comment| matches!(&comment.kind, Kind::Code(anchor) if anchor.review == review))
    }

    /// After a push that changed the diff.
    pub fn outdate_reviews(&mut self, id: Id) -> Outcome<()> {
        let (issue, pull) = self.pull(id)?;
        let dismiss =
            self.rule_for(issue.repo, &pull.base).is_some_and(|rule| rule.is_on("dismiss_stale_approvals"));
        for review in self.reviews.iter_mut().filter(|review| review.issue == id) {
            review.stale = true;
            review.dismissed |= dismiss && review.verdict == Verdict::Approved;
        }
        Ok(())
    }

    fn review_by(&self, issue: Id, author: Id, verdict: Verdict) -> Option<Id> {
        let found = self
            .reviews
            .find(|review| review.issue == issue && review.author == author && review.verdict == verdict);
        Some(found.ok()?.id)
    }

    fn drop_request(&mut self, issue: Id, reviewer: Id) {
        let request = self.review_by(issue, reviewer, Verdict::RequestReview);
        self.reviews.delete(|review| Some(review.id) == request);
    }

    fn may_see(&self, call: &Call, review: &Review) -> bool {
        review.verdict != Verdict::Pending || review.author == call.doer || self.is_site_admin(call.doer)
    }

    /// Neither the path nor the line is checked.
    fn add_inline(&mut self, doer: Id, review: Id, mut place: Inline) -> Outcome<Id> {
        let issue = self.reviews.get(review)?.issue;
        let pull = self.pull(issue)?.1;
        let hunks =
            pull.changes().iter().find(|change| change.path() == place.path).map(|change| change.hunks());
        let hunk = up_to(&String::from_utf8_lossy(&hunks.unwrap_or_default()), &place).unwrap_or_default();
        let (body, commit) = (std::mem::take(&mut place.body), pull.tip.sha.clone());
        self.add_comment(issue, doer, body, Kind::Code(Anchor { review, place, commit, hunk }))
    }

    /// Takes over the caller's pending review if there is one, publishing its comments.
    fn write_review(&mut self, call: &Call, form: Form, verdict: Verdict) -> Outcome {
        let (issue, pull) = self.pull_at(call)?;
        let (author, official) =
            (call.doer, verdict.decides() && self.is_official(call.doer, call.repo, &pull.base));
        let commit = if form.commit_id.is_empty() { pull.tip.sha.clone() } else { form.commit_id };
        let (issue, stale) = (issue.id, commit != pull.tip.sha);
        let pending = self.review_by(issue, author, Verdict::Pending);
        if verdict.decides() {
            for earlier in
                self.reviews.iter_mut().filter(|review| review.issue == issue && review.author == author)
            {
                // A verdict that completes a pending review dismisses nothing.
                earlier.dismissed |= pending.is_none() && earlier.verdict.decides();
                earlier.official = false;
            }
        }
        let id = pending.unwrap_or_else(|| self.reviews.insert(|_| Review::default()));
        let (body, submitted) = (form.body.clone(), self.now);
        *self.reviews.get_mut(id)? =
            Review { id, issue, author, verdict, stale, official, body, commit, dismissed: false, submitted };
        for inline in form.comments {
            self.add_inline(author, id, inline)?;
        }
        if verdict != Verdict::Pending {
            self.drop_request(issue, author);
            self.record(issue, author, "review", json!({"review_id": id, "body": form.body}))?;
            self.notify(issue, author)?;
        }
        Ok(Reply::ok(self.review_json(self.reviews.get(id)?)))
    }

    fn review_json(&self, review: &Review) -> Value {
        let url = self.issues.get(review.issue).map(|issue| self.issue_url(issue)).unwrap_or_default();
        let announces = |comment: &Comment| matches!(&comment.kind, Kind::Event(_, details) if details.get("review_id") == Some(&json!(review.id)));
        let html_url =
            self.comments.find(announces).map(|comment| format!("{url}#issuecomment-{}", comment.id));
        json!({
            "id": review.id, "user": self.user_json(review.author), "team": null, "state": review.verdict.to_string(),
            "body": review.body, "commit_id": review.commit, "stale": review.stale, "official": review.official,
            "dismissed": review.dismissed, "comments_count": self.inline_comments(review.id).len(),
            "submitted_at": review.submitted, "updated_at": review.submitted,
            "html_url": html_url.unwrap_or_default(), "pull_request_url": url,
        })
    }

    fn inline_json(&self, comment: &Comment) -> Value {
        let Kind::Code(Anchor { review, place, commit, hunk }) = &comment.kind else { return Value::Null };
        let own = json!({
            "resolver": null, "pull_request_review_id": review, "path": place.path, "commit_id": commit,
            "original_commit_id": "", "diff_hunk": hunk, "original_position": place.old_position,
            "position": if place.old_position > 0 { 0 } else { place.new_position },
        });
        let span = self.since(Version::V16, || json!({"extra_lines_count": place.extra_lines_count}));
        joined([self.comment_core_json(comment), own, span])
    }
}

/// The hunk that holds a comment's line, as far as that line.
fn up_to(hunks: &str, place: &Inline) -> Option<String> {
    let (wanted, sign, other) = if place.old_position > 0 {
        (place.old_position, " -", '+')
    } else {
        (place.new_position, " +", '-')
    };
    let (mut kept, mut next) = (Vec::new(), 0);
    for line in hunks.lines() {
        if line.starts_with("@@") {
            kept.clear();
            next = line.split_once(sign)?.1.split([',', ' ']).next()?.parse().ok()?;
        } else if !line.starts_with([other, '\\']) {
            next += 1;
        }
        kept.push(line);
        if next > wanted {
            return (kept.len() > 1).then(|| kept.join("\n"));
        }
    }
    None
}

fn addressed<'a>(state: &'a State, call: &Call) -> Outcome<&'a Review> {
    let issue = state.pull_at(call)?.0.id;
    state
        .reviews
        .find(|review| review.id == call.id("id") && review.issue == issue && state.may_see(call, review))
}

/// An unknown event means a pending review.
fn verdict(state: &State, call: &Call, form: &Form, has_comments: bool) -> Outcome<Verdict> {
    let (own, blank) = (state.pull_at(call)?.0.author == call.doer, form.body.trim().is_empty());
    let refuse = |message: &str| Err(Reply::error(422, message));
    match form.event.as_str() {
        "APPROVED" if own => refuse("approve your own pull is not allowed"),
        "APPROVED" => Ok(Verdict::Approved),
        "REQUEST_CHANGES" if own => refuse("reject your own pull is not allowed"),
        "COMMENT" if blank && !has_comments => refuse("review event COMMENT requires a body or a comment"),
        "COMMENT" => Ok(Verdict::Comment),
        event if blank => refuse(&format!("review event {event} requires a body")),
        "REQUEST_CHANGES" => Ok(Verdict::RequestChanges),
        _ => Ok(Verdict::Pending),
    }
}

/// Others' pending reviews are counted, and removed only after paging.
fn list(state: &mut State, call: &Call) -> Outcome {
    let mut page = Page::if_asked(state, call, state.reviews_of(state.pull_at(call)?.0.id));
    page.rows.retain(|review| state.may_see(call, review));
    Ok(page.counted(|review| state.review_json(review)))
}

fn get(state: &mut State, call: &Call) -> Outcome {
    Ok(Reply::ok(state.review_json(addressed(state, call)?)))
}

fn create(state: &mut State, call: &Call) -> Outcome {
    let form: Form = call.form()?;
    let verdict = verdict(state, call, &form, !form.comments.is_empty())?;
    state.write_review(call, form, verdict)
}

fn submit(state: &mut State, call: &Call) -> Outcome {
    let (review, form) = (addressed(state, call)?, Form { comments: Vec::new(), ..call.form()? });
    if review.verdict != Verdict::Pending {
        return Err(Reply::error(422, "only a pending review can be submitted"));
    }
    match verdict(state, call, &form, !state.inline_comments(review.id).is_empty())? {
        Verdict::Pending => Err(Reply::error(422, "review stay pending")),
        verdict => state.write_review(call, form, verdict),
    }
}

fn delete(state: &mut State, call: &Call) -> Outcome {
    let &Review { id, author, .. } = addressed(state, call)?;
    if author != call.doer && !state.is_site_admin(call.doer) {
        return Err(Reply::error(403, "only admin and user itself can delete a review"));
    }
    state.reviews.delete(|review| review.id == id);
    state.comments.delete(|comment| match &comment.kind {
        Kind::Code(anchor) => anchor.review == id,
        Kind::Event(_, details) => details.get("review_id") == Some(&json!(id)),
        Kind::Text => false,
    });
    Ok(Reply::empty(204))
}

fn list_comments(state: &mut State, call: &Call) -> Outcome {
    let comments = state.inline_comments(addressed(state, call)?.id);
    Ok(Reply::ok(comments.into_iter().map(|comment| state.inline_json(comment)).collect::<Value>()))
}

fn get_comment(state: &mut State, call: &Call) -> Outcome {
    let mut comments = state.inline_comments(addressed(state, call)?.id).into_iter();
    let comment = comments.find(|comment| comment.id == call.id("comment")).ok_or_else(Reply::not_found)?;
    Ok(Reply::ok(state.inline_json(comment)))
}

fn reply(state: &mut State, call: &Call) -> Outcome {
    let id = state.add_inline(call.doer, addressed(state, call)?.id, call.form()?)?;
    Ok(Reply::ok(state.inline_json(state.comments.get(id)?)))
}

fn dismiss(state: &mut State, call: &Call) -> Outcome {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Form {
        message: String,
    }
    let Form { message } = call.form()?;
    if call.access < Access::Admin {
        return Err(Reply::error(403, "Must be repo admin"));
    }
    let &Review { id, issue, verdict, .. } = addressed(state, call)?;
    if !verdict.decides() {
        return Err(Reply::error(
            403,
            "not need to dismiss this review because it's type is not Approve or change request",
        ));
    }
    if !state.issues.get(issue)?.is_open() {
        return Err(Reply::error(403, "can't dismiss a review associated to a closed or merged PR"));
    }
    state.reviews.get_mut(id)?.dismissed = true;
    state.record(issue, call.doer, "dismiss_review", json!({"review_id": id, "body": message}))?;
    get(state, call)
}

/// The pull request and the reviewers named, once all of them have passed the checks.
fn named_reviewers(state: &State, call: &Call, adding: bool) -> Outcome<(Id, Vec<Id>)> {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Form {
        reviewers: Vec<String>,
    }
    let issue = state.pull_at(call)?.0;
    let reviewers = state.user_ids(&call.form::<Form>()?.reviewers, 404)?;
    let may_choose = issue.author == call.doer || state.granted(call.doer, call.repo) > Access::None;
    for reviewer in &reviewers {
        let reason = match (adding, may_choose) {
            (true, _) if state.access(*reviewer, call.repo) == Access::None => "Reviewer can't read",
            (true, _) if *reviewer == issue.author => "poster of pr can't be reviewer",
            (true, false) => "Doer can't choose reviewer",
            (false, false) if *reviewer != call.doer => "Doer can't remove reviewer",
            _ => continue,
        };
        return Err(Reply::error(422, format!("{reason} [user_id: {}, repo_id: {}]", call.doer, call.repo)));
    }
    Ok((issue.id, reviewers))
}

fn request(state: &mut State, call: &Call) -> Outcome {
    let (issue, mut reviewers) = named_reviewers(state, call, true)?;
    reviewers.retain(|reviewer| state.review_by(issue, *reviewer, Verdict::RequestReview).is_none());
    let mut made = Vec::new();
    for author in reviewers {
        let (row, pull) = state.pull(issue)?;
        if !row.is_open() && state.reviews_of(issue).iter().any(|review| review.author == author) {
            return Err(Reply::error(403, "cannot request a re-review on a closed or merged PR"));
        }
        let (official, submitted) = (state.is_official(author, call.repo, &pull.base), state.now);
        let request = Review {
            issue,
            author,
            verdict: Verdict::RequestReview,
            official,
            submitted,
            ..Review::default()
        };
        let id = state.reviews.insert(|id| Review { id, ..request });
        state.record(issue, call.doer, "review_request", json!({"assignee": state.user_json(author)}))?;
        state.notify_user(issue, call.doer, author);
        made.push(state.review_json(state.reviews.get(id)?));
    }
    Ok(Reply::created(made))
}

fn withdraw(state: &mut State, call: &Call) -> Outcome {
    let (issue, reviewers) = named_reviewers(state, call, false)?;
    reviewers.into_iter().for_each(|reviewer| state.drop_request(issue, reviewer));
    Ok(Reply::empty(204))
}
