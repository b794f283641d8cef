//! Deleting an item that has an id.

use super::prelude::*;

#[derive(Serialize, JsonSchema)]
pub struct Deleted {
    pub id: u64,
    pub deleted: bool,
}

#[derive(Deserialize)]
struct Item {
    id: u64,
}

/// DELETEs the item at `route`, and sees that it is gone.
pub async fn delete_item(forge: Writer<'_>, route: Route, id: Id) -> Result<Verified<Deleted>> {
    let read_back = async |_: Option<()>| {
        // With the id gone, a milestone's route answers with one that has that number as its title.
        let deleted = forge.find::<Item>(route.clone()).await?.is_none_or(|found| found.id != id.get());
        Ok(Verdict::of(Deleted { id: id.get(), deleted }).check("deleted", |seen| seen.deleted))
    };
    forge.apply(Mutation::change(route.clone().delete()), read_back).await
}
