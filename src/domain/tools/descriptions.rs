//! Reading on in a description that was cut.

use serde::de::DeserializeOwned;

use super::prelude::*;
use crate::domain::text::skip_to;

/// An item of which only a later part of the description may be shown.
#[skip_serializing_none]
#[derive(Serialize, JsonSchema)]
pub struct Described<T> {
    #[serde(flatten)]
    item: T,
    description_offset: Option<usize>,
}

impl<T: HasDescription> Described<T> {
    pub fn from_offset(forge: Reader<'_>, mut item: T, offset: Option<usize>) -> Result<Self> {
        let mut absent = String::new();
        let text = item.description().unwrap_or(&mut absent);
        let description_offset = skip_to(forge, "description", text, offset)?;
        Ok(Self { item, description_offset })
    }
}

pub trait HasDescription {
    fn id(&self) -> u64;
    fn description(&mut self) -> Option<&mut String>;
}

macro_rules! has_description {
    ($($item:ty),+) => {$(
        impl HasDescription for $item {
            fn id(&self) -> u64 {
                self.id
            }

            fn description(&mut self) -> Option<&mut String> {
                self.description.as_mut()
            }
        }
    )+};
}
has_description!(Label, Milestone, Repository, Status);

// The arguments of a list whose items have no tool that gets one, for `#[serde(flatten)]`.
#[derive(Deserialize, JsonSchema)]
pub struct Rows {
    #[serde(flatten)]
    paging: Paging,
    /// Only this one
    id: Option<Id>,
    /// Its description_next_offset
    description_offset: Option<usize>,
}

impl Rows {
    pub fn validate(&self) -> Result<()> {
        match self.id {
            None if self.description_offset > Some(0) => Err(invalid("description_offset", "needs `id`")),
            _ => Ok(()),
        }
    }

    /// Of a list that the server pages.
    pub async fn read<T: HasDescription + DeserializeOwned>(
        &self,
        forge: Reader<'_>,
        route: Route,
    ) -> Result<Page<Described<T>>> {
        let Some(id) = self.id else { return Ok(whole(forge.page(route, self.paging).await?)) };
        let (found, _) =
            forge.scan(route, |item: &T| item.id() == id.get(), |found| !found.is_empty()).await?;
        self.slice(forge, found)
    }

    /// Of a list that is known whole.
    pub fn slice<T: HasDescription>(&self, forge: Reader<'_>, items: Vec<T>) -> Result<Page<Described<T>>> {
        let Some(id) = self.id else { return Ok(whole(self.paging.slice(items))) };
        let item = items.into_iter().find(|item| item.id() == id.get());
        let item = item.ok_or_else(|| {
            Reason::NotFound
                .because(format!("Nothing in this list has the id {id}. Leave `id` out to see it all."))
        })?;
        Ok(Paging::default().slice(vec![Described::from_offset(forge, item, self.description_offset)?]))
    }
}

fn whole<T>(page: Page<T>) -> Page<Described<T>> {
    page.map(|item| Described { item, description_offset: None })
}
