//! Prompts in MCP's shapes. One is offered only when every tool that it names is on.

use rmcp::ErrorData;
use rmcp::model::{self, GetPromptRequestParams, GetPromptResult, PromptArgument, PromptMessage, Role};

use crate::domain::prompts::{PROMPTS, Prompt};

pub fn list(is_on: impl Fn(&str) -> bool) -> Vec<model::Prompt> {
    let describe = |prompt: &Prompt| {
        let argument =
            |(name, meaning)| PromptArgument::new(name).with_description(meaning).with_required(true);
        model::Prompt::new(
            prompt.name,
            Some(prompt.description),
            Some(prompt.arguments().map(argument).collect()),
        )
    };
    PROMPTS.iter().filter(|prompt| prompt.tools().all(&is_on)).map(describe).collect()
}

pub fn get(
    request: GetPromptRequestParams,
    is_on: impl Fn(&str) -> bool,
) -> Result<GetPromptResult, ErrorData> {
    let invalid = |message: String| ErrorData::invalid_params(message, None);
    let prompt = PROMPTS.iter().find(|prompt| prompt.name == request.name);
    let prompt = prompt.ok_or_else(|| invalid("No prompt has that name. See prompts/list.".into()))?;
    if let Some(off) = prompt.tools().find(|tool| !is_on(tool)) {
        return Err(invalid(format!(
            "This prompt needs {off}, which is off. The operator can add its toolset to VBCDX_FORGEJO_TOOLSETS."
        )));
    }
    let text =
        prompt.render(request.arguments.unwrap_or_default()).map_err(|failure| invalid(failure.message))?;
    Ok(GetPromptResult::new(vec![PromptMessage::new_text(Role::User, text)])
        .with_description(prompt.description))
}
