//! A tool's flags and help, made from its input schema. Values stay text: the engine coerces them
//! by their declared type, as it does for a model.

use clap::error::ErrorKind;
use clap::{Arg, ArgAction, Command};
use serde_json::Value;

use crate::ports::transport::{JsonObject, ToolInfo};

const CALL: &str = "vbcdx-forgejo call";
const STATUSES: &str =
    "Exit status: 0 ok or accepted, 1 refused or failed, 2 usage, 3 unverified or indeterminate.";

/// When one of these is missing, the tool's refusal says what to pass, which a usage error cannot.
const EXPLAINED_BY_THE_TOOL: [&str; 2] = ["confirm", "credential_file"];

pub struct Invocation {
    pub arguments: JsonObject,
    pub json: bool,
}

fn parameters(tool: &ToolInfo) -> impl Iterator<Item = (&String, &Value)> {
    tool.input_schema.get("properties").and_then(Value::as_object).into_iter().flatten()
}

/// The first sentence of a tool's description.
pub fn summary(tool: &ToolInfo) -> String {
    tool.description.split(". ").next().unwrap_or_default().trim_end_matches('.').to_owned()
}

pub fn tool_command(tool: &ToolInfo) -> Command {
    let required = tool.input_schema.get("required").and_then(Value::as_array);
    let flags = parameters(tool).map(|(name, schema)| {
        let is_required = required.is_some_and(|names| names.iter().any(|required| required == name));
        flag(name, schema).required(is_required && !EXPLAINED_BY_THE_TOOL.contains(&name.as_str()))
    });
    with_options(Command::new(tool.name).args(flags)).about(summary(tool))
}

pub fn parse(tool: &ToolInfo, words: &[String]) -> Result<Invocation, clap::Error> {
    let mut command =
        tool_command(tool).name(format!("{CALL} {}", tool.name)).about(tool.description.clone());
    refuse_forgotten_value(&mut command, words)?;
    let matches = command.try_get_matches_from(words)?;
    let arguments = parameters(tool)
        .filter_map(|(name, schema)| {
            let mut given = matches.try_get_many::<String>(name).ok()??;
            let value = match kind(schema) {
                "array" => given.flat_map(|text| items(text, schema)).collect(),
                _ => given.next()?.as_str().into(),
            };
            Some((name.clone(), value))
        })
        .collect();
    Ok(Invocation { arguments, json: matches.get_flag("json") })
}

/// The help that lists the tools, or the usage error of a `call` that names none.
pub fn without_tool(tools: &[ToolInfo], words: &[String]) -> clap::Error {
    let summaries = tools.iter().map(|tool| Command::new(tool.name).about(summary(tool)));
    let mut command = with_options(Command::new(CALL))
        .about("Run one tool. `call <TOOL> --help` shows its flags.")
        .subcommands(summaries)
        .subcommand_help_heading("Tools")
        .subcommand_value_name("TOOL")
        .disable_help_subcommand(true)
        .arg_required_else_help(true);
    match command.try_get_matches_from_mut(words) {
        Err(error) => error,
        Ok(_) => command.error(ErrorKind::MissingSubcommand, "name a tool; --help lists them"),
    }
}

fn with_options(command: Command) -> Command {
    let switch = |name: &'static str| Arg::new(name).long(name).action(ArgAction::SetTrue);
    command
        .no_binary_name(true)
        .after_help(STATUSES)
        .arg(switch("json").help("Print the result's envelope as JSON"))
        .arg(switch("demo").help("Use the in-memory sample instance"))
        // Among a tool's words, text that was meant as a value could name the file.
        .arg(
            Arg::new("env-file")
                .long("env-file")
                .hide(true)
                .value_parser(|_: &str| Err::<String, _>("put it before the tool's name")),
        )
}

fn flag(name: &str, schema: &Value) -> Arg {
    let flag = Arg::new(name.to_owned())
        .long(name.replace('_', "-"))
        .aliases(name.contains('_').then(|| name.to_owned()))
        .help(help(schema));
    // A body may well start with a dash, as a Markdown list does.
    match kind(schema) {
        "boolean" => flag.value_name("true|false").num_args(0..=1).default_missing_value("true"),
        "array" => flag.value_name("ITEM").allow_hyphen_values(true).action(ArgAction::Append),
        "object" => flag.value_name("JSON"),
        "integer" | "number" => flag.value_name("NUMBER").allow_hyphen_values(true),
        _ => flag.value_name("TEXT").allow_hyphen_values(true),
    }
}

fn help(schema: &Value) -> String {
    let item = schema.get("items").unwrap_or(schema);
    let description = schema.get("description").and_then(Value::as_str).map(str::to_owned);
    let choices = item.get("enum").and_then(Value::as_array).map(|choices| {
        format!("[one of: {}]", choices.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(", "))
    });
    let fields = item.get("properties").and_then(Value::as_object).map(|fields| {
        format!("[JSON with: {}]", fields.keys().map(String::as_str).collect::<Vec<_>>().join(", "))
    });
    let list = (kind(schema) == "array").then(|| "[repeat it, or give a JSON list]".to_owned());
    [description, choices, fields, list].into_iter().flatten().collect::<Vec<_>>().join(" ")
}

fn kind(schema: &Value) -> &str {
    schema.get("type").and_then(Value::as_str).unwrap_or_default()
}

/// What one use of a list's flag adds to it.
fn items(text: &str, list: &Value) -> Vec<Value> {
    match serde_json::from_str(text) {
        Ok(Value::Array(items)) => items,
        Ok(item @ Value::Object(_)) if list.get("items").map(kind) == Some("object") => vec![item],
        _ if text.is_empty() => Vec::new(),
        _ => vec![text.into()],
    }
}

/// `--title --json` is a slip, not an issue titled "--json". `--title=--json` says the latter.
fn refuse_forgotten_value(command: &mut Command, words: &[String]) -> Result<(), clap::Error> {
    command.build();
    let named = |word: &str| {
        let name = word.strip_prefix("--")?.replace('_', "-");
        command.get_arguments().find(|flag| flag.get_long() == Some(&name))
    };
    let slip = words.iter().zip(words.iter().skip(1)).find(|(word, next)| {
        let next_name = next.split('=').next().unwrap_or_default();
        named(word).is_some_and(Arg::is_allow_hyphen_values_set) && named(next_name).is_some()
    });
    match slip {
        Some((word, _)) => Err(command.error(ErrorKind::InvalidValue, format!("{word} needs a value"))),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::ports::transport::Effect;

    fn arguments(words: &[&str]) -> Result<Value, ErrorKind> {
        let schema = json!({"required": ["title", "confirm"], "properties": {
            "title": {"type": "string"},
            "confirm": {"type": "string"},
            "auto_init": {"type": "boolean"},
            "add_labels": {"type": "array", "items": {"type": "string"}},
            "comments": {"type": "array", "items": {"type": "object"}},
        }});
        let tool = ToolInfo {
            name: "sample",
            toolset: "core",
            description: String::new(),
            input_schema: schema.as_object().unwrap().clone(),
            output_schema: None,
            effect: Effect::Write,
            required_permissions: &[],
        };
        let words: Vec<String> = words.iter().map(|word| (*word).into()).collect();
        parse(&tool, &words).map(|call| call.arguments.into()).map_err(|error| error.kind())
    }

    #[test]
    fn flags_become_arguments() {
        let words =
            ["--title", "- [1]", "--auto-init", "--add_labels", "[wip]", "--add-labels", r#"["a","b"]"#];
        let expected = json!({"title": "- [1]", "auto_init": "true", "add_labels": ["[wip]", "a", "b"]});
        assert_eq!(arguments(&words), Ok(expected));
        let words = ["--title=--json", "--add-labels", "", "--comments", r#"{"line":1}"#];
        assert_eq!(
            arguments(&words),
            Ok(json!({"title": "--json", "add_labels": [], "comments": [{"line": 1}]}))
        );
    }

    #[test]
    fn slips_are_usage_errors() {
        assert_eq!(arguments(&["--title", "--json"]), Err(ErrorKind::InvalidValue));
        assert_eq!(arguments(&["--title", "a", "--title", "b"]), Err(ErrorKind::ArgumentConflict));
        assert_eq!(arguments(&["--titel", "a"]), Err(ErrorKind::UnknownArgument));
        assert_eq!(arguments(&[]), Err(ErrorKind::MissingRequiredArgument));
    }
}
