//! What a tool is, and the macro that declares one.

use probridge_core::Problem;
use probridge_workspace::policy::Grant;
use serde::Serialize;
use serde_json::Value;

use crate::Call;

/// What a tool does to the world.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// Changes nothing.
    Reads,
    /// Adds something, and takes nothing away.
    Adds,
    /// May overwrite or remove something on this machine.
    Overwrites,
    /// Adds something on another machine.
    Publishes,
    /// Runs project code, which may do anything that its sandbox allows.
    Runs,
}

/// A request for one tool. Pass it to [`Connector::call`](crate::Connector::call).
pub trait Tool: Serialize + Send + 'static {
    /// Its name in the audit log and over MCP.
    const NAME: &str;
    /// The grant that its workspace needs. `None` if it works in no workspace.
    const GRANT: Option<Grant>;
    /// What it does.
    const EFFECT: Effect;
    /// Its result.
    type Output: Clone + Serialize + Send;

    /// The paths, revisions and ids to put in the audit log. Never a file's contents.
    fn targets(&self) -> Vec<String>;

    /// For a tool that writes: a fingerprint of what it acts on beyond its arguments. A repeat gets
    /// a late result only while this is unchanged. With `None`, a repeat of ended work runs again.
    fn inputs(&self, _call: &Call) -> Result<Option<String>, Problem> {
        Ok(None)
    }

    /// Does the work.
    fn run(self, call: &Call) -> Result<Self::Output, Problem>;
}

/// The strings in logged arguments. Of an object, such as an edit, only the path is logged.
pub(crate) fn targets(arguments: &Value) -> Vec<String> {
    match arguments {
        Value::Array(items) => items.iter().flat_map(targets).collect(),
        Value::Object(_) => targets(&arguments["path"]),
        other => other.as_str().map(String::from).into_iter().collect(),
    }
}

/// Declares request types and implements [`Tool`] for them. See docs/writing-a-tool.md.
macro_rules! tools {
    ($(
        #[tool($name:literal, $grant:expr, $effect:ident, logs($($logged:ident),*) $(, inputs = $inputs:ident)?)]
        $request:ident { $($fields:tt)* } -> $output:ty = $run:expr;
    )+) => {$(
        #[doc = concat!("The `", $name, "` tool, which returns [`", stringify!($output), "`].")]
        #[derive(Clone, Debug, Default, serde::Deserialize, serde::Serialize, schemars::JsonSchema)]
        #[serde(rename_all = "camelCase", deny_unknown_fields)]
        #[allow(missing_docs, reason = "models pay for each description, so plain fields have none")]
        pub struct $request { $($fields)* }

        impl $crate::Tool for $request {
            const NAME: &str = $name;
            const GRANT: Option<$crate::Grant> = $grant;
            const EFFECT: $crate::Effect = $crate::Effect::$effect;
            type Output = $output;

            fn targets(&self) -> Vec<String> {
                $crate::tool::targets(&serde_json::json!([$(self.$logged),*]))
            }

            $(fn inputs(&self, call: &Call) -> Result<Option<String>, Problem> {
                $inputs(call, self).map(Some)
            })?

            fn run(self, call: &Call) -> Result<$output, Problem> {
                let run: fn(&Call, Self) -> _ = $run;
                run(call, self)
            }
        }
    )+};
}
pub(crate) use tools;
