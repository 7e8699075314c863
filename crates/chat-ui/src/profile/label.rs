use serde::{Deserialize, Serialize};

/// Each name that is looked for in the window. A profile gives its wording in each language.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Label {
    // The window.
    /// The button or link, and the menu bar's item.
    NewChat,
    SwitchMode,
    /// The one mode that may be chatted in.
    ChatMode,
    /// The page's title while no chat is open.
    NoChat,
    Recents,
    ChatActions,
    ShowMore,

    // The composer.
    /// The toggles of a new chat.
    ChatToggle,
    WorkToggle,
    /// Chat's editor, as opposed to that of Work or Codex.
    MainComposer,
    /// An editor inside a reply.
    ReplyEditor,
    /// What an empty composer reads as, where that is not its name.
    Placeholder,
    Send,
    /// Stands where Send does while the composer is empty.
    StartVoice,
    Stop,
    AddMenu,
    More,
    Uploading,
    RemoveFile,

    // The model picker.
    Picker,
    SelectModel,
    Latest,
    /// A note under a model's name, which runs on into it.
    ModelNote,
    Power,
    PowerPosition,
    Efforts,

    // The transcript.
    YouSaid,
    ChatgptSaid,
    /// A heading above the composer, which is no turn.
    LatestResponse,
    CopyMessage,
    Copy,
    Responding,
    Thinking,
    ScrollToBottom,

    // Trouble.
    Allow,
    Deny,
    Limit,
    TooLong,
    Error,
    LeaveChat,
    SignedOut,
    LogIn,
    Suspicious,
    Challenge,
}

impl Label {
    /// The `{holes}` that each wording must have, since their values are read.
    pub fn holes(self) -> &'static [&'static str] {
        match self {
            Self::SwitchMode => &["mode"],
            Self::RemoveFile => &["file"],
            Self::PowerPosition => &["value", "position", "total"],
            _ => &[],
        }
    }

    /// Its key in a profile.
    pub fn key(self) -> String {
        let key = serde_json::to_value(self).expect("a unit variant is a string");
        key.as_str().unwrap_or_default().to_owned()
    }
}
