//! Every command that the driver can send to the browser.
//!
//! A DevTools connection could do anything in any tab, so this list is the boundary. None of these
//! runs a script, lists the user's tabs, reads cookies, storage or traffic, or changes how the
//! browser presents itself to a site.

#[derive(Clone, Copy, Debug, strum::IntoStaticStr)]
#[cfg_attr(test, derive(strum::VariantArray))]
pub(crate) enum Command {
    #[strum(serialize = "Browser.getVersion")]
    Version,
    #[strum(serialize = "Target.createTarget")]
    OpenTab,
    #[strum(serialize = "Target.getTargetInfo")]
    TabInfo,
    #[strum(serialize = "Target.attachToTarget")]
    Attach,
    #[strum(serialize = "Target.detachFromTarget")]
    Detach,
    #[strum(serialize = "Target.closeTarget")]
    CloseTab,
    /// Without it, a background tab takes no clicks and draws no frames.
    #[strum(serialize = "Emulation.setFocusEmulationEnabled")]
    KeepAwake,
    #[strum(serialize = "Page.getFrameTree")]
    Frame,
    #[strum(serialize = "Accessibility.enable")]
    EnableTree,
    #[strum(serialize = "Accessibility.getRootAXNode")]
    RootNode,
    #[strum(serialize = "Accessibility.getPartialAXTree")]
    Node,
    #[strum(serialize = "Accessibility.getChildAXNodes")]
    Children,
    #[strum(serialize = "DOM.getDocument")]
    Document,
    #[strum(serialize = "DOM.querySelectorAll")]
    Select,
    #[strum(serialize = "DOM.describeNode")]
    Describe,
    #[strum(serialize = "DOM.focus")]
    Focus,
    #[strum(serialize = "DOM.scrollIntoViewIfNeeded")]
    ScrollTo,
    #[strum(serialize = "DOM.getContentQuads")]
    Bounds,
    #[strum(serialize = "DOM.getNodeForLocation")]
    HitTest,
    #[strum(serialize = "DOM.setFileInputFiles")]
    SetFiles,
    #[strum(serialize = "Input.dispatchMouseEvent")]
    Mouse,
    #[strum(serialize = "Input.dispatchKeyEvent")]
    Key,
    #[strum(serialize = "Input.insertText")]
    InsertText,
}

#[cfg(test)]
mod tests {
    use strum::VariantArray;

    use super::*;

    #[test]
    fn the_threat_model_names_each_command() {
        let page = include_str!("../../../docs/SECURITY.md");
        for command in Command::VARIANTS {
            let (domain, method) = <&str>::from(command).split_once('.').unwrap();
            let row = page.lines().find(|line| line.starts_with(&format!("| `{domain}` |")));
            assert!(row.is_some_and(|row| row.contains(&format!("`{method}`"))), "{command:?}");
        }
    }
}
