//! Lists as Forgejo sends them: bare, `null` when empty, or wrapped in an object with a total.

use std::fmt;
use std::marker::PhantomData;

use serde::de::{Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

/// The fields under which a wrapped list is found.
const WRAPPED_AS: &[&str] = &["workflow_runs", "jobs", "statuses"];

pub struct Listing<T> {
    pub rows: Vec<T>,
    pub total: Option<usize>,
}

/// For `#[serde(default, deserialize_with = "or_default")]`: Go writes an empty list or text as `null` at times.
pub fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(from: D) -> Result<T, D::Error> {
    Ok(Option::deserialize(from)?.unwrap_or_default())
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Listing<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(ListingVisitor(PhantomData))
    }
}

struct ListingVisitor<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for ListingVisitor<T> {
    type Value = Listing<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list")
    }

    fn visit_unit<E: Error>(self) -> Result<Listing<T>, E> {
        Ok(Listing { rows: Vec::new(), total: None })
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Listing<T>, A::Error> {
        let mut rows = Vec::new();
        while let Some(row) = items.next_element::<Option<T>>()? {
            rows.extend(row);
        }
        Ok(Listing { rows, total: None })
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<Listing<T>, A::Error> {
        let (mut rows, mut total) = (None, None);
        while let Some(name) = fields.next_key::<String>()? {
            match name.as_str() {
                "total_count" => total = fields.next_value()?,
                name if WRAPPED_AS.contains(&name) => rows = Some(fields.next_value::<Listing<T>>()?.rows),
                _ => drop(fields.next_value::<IgnoredAny>()?),
            }
        }
        Ok(Listing { rows: rows.ok_or_else(|| Error::custom("no list"))?, total })
    }
}
