use serde::{Deserialize, Serialize};

use crate::model;

/// Where and how a message is to be sent. A job keeps the target that it was accepted with.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Target {
    /// The model's name in ChatGPT's picker, or [`model::LATEST`].
    pub model: String,
    /// The effort's name in the app's picker.
    pub effort: String,
    /// The part of the app to chat in.
    pub surface: Surface,
    /// How ChatGPT reaches the workspace.
    pub connector: Connector,
    /// The connector's name in ChatGPT.
    pub connector_name: Option<String>,
    /// Whether to take the answer from the window when a reply ends with no report.
    pub read_reply: bool,
}

impl Default for Target {
    fn default() -> Self {
        Self {
            model: model::LATEST.into(),
            effort: "Pro".into(),
            surface: Surface::default(),
            connector: Connector::default(),
            connector_name: None,
            read_reply: false,
        }
    }
}

/// A model and an effort that were asked for one job, in place of the settings.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ModelChoice {
    /// In place of [`Target::model`].
    pub model: Option<String>,
    /// In place of [`Target::effort`].
    pub effort: Option<String>,
}

impl Target {
    /// This target, with what `choice` names.
    pub fn with(&self, choice: &ModelChoice) -> Self {
        Self {
            model: choice.model.as_ref().unwrap_or(&self.model).clone(),
            effort: choice.effort.as_ref().unwrap_or(&self.effort).clone(),
            ..self.clone()
        }
    }
}

/// The part of the ChatGPT app to chat in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Surface {
    /// The main window's Chat.
    #[default]
    Auto,
    /// Quick Chat, which ChatGPT has withdrawn. The drivers that come with ProBridge refuse it.
    QuickChat,
    /// The main window's Chat only.
    Main,
}

/// How ChatGPT reaches the workspace, which decides the message's wording.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Connector {
    /// Any connector that can write a file, such as LocalAnt or DevSpace.
    #[default]
    External,
    /// ProBridge's own connector.
    Builtin,
    /// None: the task is all in the message, and the answer is the reply.
    None,
}
