//! Deleting an item that has an id.

use super::prelude::*;

#[derive(Serialize, JsonSchema)]
pub struct Deleted {
    pub id: u64,
    pub deleted: bool,
}

/// DELETEs the item at `route`, and sees that it is gone.
pub async fn delete_item(forge: Writer<'_>, route: Route, id: Id) -> Result<Verified<Deleted>> {
    let read_back = async |_: Option<()>| {
        let deleted = forge.find::<IgnoredAny>(route.clone()).await?.is_none();
        Ok(Verdict::of(Deleted { id: id.get(), deleted }).check("deleted", |seen| seen.deleted))
    };
    forge.apply(Mutation::change(route.clone().delete()), read_back).await
}
