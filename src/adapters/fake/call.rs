//! A routed request as a handler sees it, and paging.

use serde::de::DeserializeOwned;

use super::prelude::*;
use crate::ports::forgejo::Request;

pub const DEFAULT_PAGE_SIZE: usize = 30;

pub struct Call<'a> {
    pub request: &'a Request,
    pub params: Vec<(&'static str, String)>,
    pub queries: Vec<(String, String)>,
    /// The signed-in user, or [`NOBODY`].
    pub doer: Id,
    /// The repositories that the token is limited to.
    pub only_repos: Option<Vec<Id>>,
    /// The repository in the path, and what the caller may do there.
    pub repo: Id,
    pub access: Access,
}

impl<'a> Call<'a> {
    pub fn new(request: &'a Request, params: Vec<(&'static str, String)>, doer: Id) -> Self {
        let query = request.target.split_once('?').map_or("", |(_, query)| query);
        let queries = form_urlencoded::parse(query.as_bytes()).into_owned().collect();
        Self { request, params, queries, doer, only_repos: None, repo: 0, access: Access::None }
    }

    pub fn param(&self, name: &str) -> &str {
        self.params.iter().find(|(key, _)| *key == name).map_or("", |(_, value)| value)
    }

    /// A numeric part of the path. Anything else reads as 0, which no row has.
    pub fn id(&self, name: &str) -> Id {
        self.param(name).parse().unwrap_or(0)
    }

    pub fn queries(&self, name: &str) -> Vec<&str> {
        let named = self.queries.iter().filter(|(key, value)| key == name && !value.is_empty());
        named.map(|(_, value)| value.as_str()).collect()
    }

    pub fn query(&self, name: &str) -> Option<&str> {
        self.queries(name).first().copied()
    }

    pub fn flag(&self, name: &str) -> Option<bool> {
        self.query(name).map(|value| matches!(value, "1" | "true" | "on"))
    }

    pub fn count(&self, name: &str) -> Option<usize> {
        self.query(name)?.parse().ok().filter(|count| *count > 0)
    }

    /// Whether a filter is absent or names this value.
    pub fn admits(&self, name: &str, value: &str) -> bool {
        let wanted = self.queries(name);
        wanted.is_empty() || wanted.contains(&value)
    }

    /// Whether the `state` filter lets an open or a closed item through.
    pub fn admits_state(&self, closed: bool) -> bool {
        match self.query("state") {
            Some("all") => true,
            state => closed == (state == Some("closed")),
        }
    }

    /// The times that `since` and `before` let through.
    pub fn period(&self) -> Outcome<std::ops::RangeInclusive<Timestamp>> {
        let bound = |name, default| {
            self.query(name).map_or(Ok(default), |text| {
                text.parse().map_err(|_| Reply::error(422, format!("parsing time {text:?} as RFC 3339")))
            })
        };
        Ok(bound("since", Timestamp::MIN)?..=bound("before", Timestamp::MAX)?)
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.request.headers.get(name)?.to_str().ok()
    }

    pub fn can_write(&self) -> bool {
        self.access >= Access::Write
    }

    /// Reads the body as Go would: a null is an absent field, and unknown fields are ignored.
    pub fn form<T: DeserializeOwned>(&self) -> Outcome<T> {
        let invalid = |error: serde_json::Error| Reply::error(422, format!("[]: {error}"));
        let mut body = match self.request.body.as_ref() {
            [] => json!({}),
            bytes => serde_json::from_slice(bytes).map_err(invalid)?,
        };
        drop_nulls(&mut body);
        serde_json::from_value(body).map_err(invalid)
    }
}

fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, field| !field.is_null());
            fields.values_mut().for_each(drop_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

pub fn required(field: &str, value: &str) -> Outcome<()> {
    if value.is_empty() { Err(Reply::error(422, format!("[{field}]: Required"))) } else { Ok(()) }
}

pub struct Page<T> {
    pub rows: Vec<T>,
    pub total: usize,
    link: String,
}

impl<T> Page<T> {
    pub fn of(state: &State, call: &Call, rows: Vec<T>) -> Self {
        let size = call.count("limit").unwrap_or(DEFAULT_PAGE_SIZE).min(state.max_page_size);
        let (number, total) = (call.count("page").unwrap_or(1), rows.len());
        let last = total.div_ceil(size);
        let onward = (number < last).then(|| [("next", number + 1), ("last", last)]);
        let back = (number > 1).then(|| [("first", 1), ("prev", number - 1)]);
        let links = onward.into_iter().chain(back).flatten().map(|(relation, page)| {
            let mut query = form_urlencoded::Serializer::new(String::new());
            query.extend_pairs(call.queries.iter().filter(|(key, _)| key != "page"));
            query.append_pair("page", &page.to_string());
            format!("<{}{}?{}>; rel=\"{relation}\"", state.root, call.request.path(), query.finish())
        });
        let link = links.collect::<Vec<_>>().join(",");
        Self {
            rows: rows.into_iter().skip((number - 1).saturating_mul(size)).take(size).collect(),
            total,
            link,
        }
    }

    /// For the lists that ignore `limit` unless `page` comes with it.
    pub fn if_asked(state: &State, call: &Call, rows: Vec<T>) -> Self {
        if call.count("page").is_some() { Self::of(state, call, rows) } else { Self::whole(rows) }
    }

    pub fn whole(rows: Vec<T>) -> Self {
        Self { total: rows.len(), rows, link: String::new() }
    }

    /// The rows with `X-Total-Count`.
    pub fn counted(self, view: impl FnMut(T) -> Value) -> Reply {
        Reply::ok(self.rows.into_iter().map(view).collect::<Value>()).with("x-total-count", self.total)
    }

    /// The rows with `X-Total-Count` and, if there are other pages, `Link`.
    pub fn linked(mut self, view: impl FnMut(T) -> Value) -> Reply {
        let link = std::mem::take(&mut self.link);
        let reply = self.counted(view);
        if link.is_empty() { reply } else { reply.with("link", link) }
    }
}
