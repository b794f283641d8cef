//! The fields that creating and editing a branch protection rule share.

use super::prelude::*;
use crate::domain::protection::Change;
use crate::domain::schema::into_object;

const MAX_RULE_BYTES: usize = 255;
const FORGEJO_ONLY: [&str; 1] = ["apply_to_admins"];
const GITEA_ONLY: [&str; 3] = ["block_admin_merge_override", "enable_force_push", "priority"];

text_argument!(
    /// A branch's name, or a glob.
    RuleName,
    |name| {
        let is_odd = matches!(name.as_str(), "" | "." | "..") || name.contains(char::is_control);
        (!is_odd && name.len() <= MAX_RULE_BYTES)
            .then_some(name)
            .ok_or("must be a branch name or a glob such as release/*, of up to 255 bytes")
    }
);

// For `#[serde(flatten)]`. The names are the server's own.
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Fields {
    #[schemars(range(max = 1000))]
    required_approvals: Option<u64>,
    enable_status_check: Option<bool>,
    /// Globs; none requires every check
    #[schemars(extend("x-keep-empty" = true))]
    status_check_contexts: Option<Vec<String>>,
    /// false lets nobody push, and resets the next two
    enable_push: Option<bool>,
    /// Needs enable_push
    enable_push_whitelist: Option<bool>,
    /// Needs enable_push_whitelist
    push_whitelist_deploy_keys: Option<bool>,
    push_whitelist_usernames: Option<Vec<Login>>,
    push_whitelist_teams: Option<Vec<Login>>,
    enable_merge_whitelist: Option<bool>,
    merge_whitelist_usernames: Option<Vec<Login>>,
    merge_whitelist_teams: Option<Vec<Login>>,
    enable_approvals_whitelist: Option<bool>,
    approvals_whitelist_username: Option<Vec<Login>>,
    approvals_whitelist_teams: Option<Vec<Login>>,
    block_on_rejected_reviews: Option<bool>,
    block_on_official_review_requests: Option<bool>,
    block_on_outdated_branch: Option<bool>,
    dismiss_stale_approvals: Option<bool>,
    ignore_stale_approvals: Option<bool>,
    require_signed_commits: Option<bool>,
    /// Globs, joined by ;
    protected_file_patterns: Option<Body>,
    unprotected_file_patterns: Option<Body>,
    /// Forgejo only
    apply_to_admins: Option<bool>,
    /// Gitea only
    block_admin_merge_override: Option<bool>,
    /// Gitea only
    enable_force_push: Option<bool>,
    /// Gitea only; 1 wins
    priority: Option<Id>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Erasable {
    StatusCheckContexts,
    PushWhitelistUsernames,
    PushWhitelistTeams,
    MergeWhitelistUsernames,
    MergeWhitelistTeams,
    ApprovalsWhitelistUsername,
    ApprovalsWhitelistTeams,
    ProtectedFilePatterns,
    UnprotectedFilePatterns,
}

impl Fields {
    pub fn change(&self, clear: &[Erasable]) -> Result<Change> {
        let mut fields = into_object(json!(self));
        fields.retain(|name, value| !(value.is_null() && is_dialect(name)));
        for field in clear.iter().map(<&str>::from) {
            let empty = if field.ends_with("_patterns") { json!("") } else { json!([]) };
            if fields
                .insert(field.into(), empty.clone())
                .is_some_and(|given| !given.is_null() && given != empty)
            {
                return Err(invalid(field, "cannot be both set and named in `clear`"));
            }
        }
        Ok(Change(fields))
    }
}

fn is_dialect(field: &str) -> bool {
    FORGEJO_ONLY.contains(&field) || GITEA_ONLY.contains(&field)
}

/// The server would drop a field that it does not have, and say nothing.
pub async fn require_dialect(forge: Reader<'_>, change: &Change) -> Result<()> {
    if !change.named().any(is_dialect) {
        return Ok(());
    }
    let server = forge.server().await?;
    let lacking: &[&str] = if server.is_gitea() { &FORGEJO_ONLY } else { &GITEA_ONLY };
    let foreign: Vec<_> = change.named().filter(|field| lacking.contains(field)).collect();
    Reason::UnsupportedOperation.unless(foreign.is_empty(), || {
        format!("{server} has no such field: {}. Leave it out.", foreign.join(", "))
    })
}
