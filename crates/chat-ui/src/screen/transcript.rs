//! Finding the last turns of a chat.
//!
//! As a rule no node wraps a turn, and its parts are flat siblings. The hidden headings between
//! turns are known in English only, so their level and the buttons that end each turn also count.

use probridge_core::JobId;

use super::composer::job_of;
use crate::Role;
use crate::node::Node;
use crate::profile::{Label, Profile};

/// A connector's name is at most this long.
const MAX_CHIP_CHARS: usize = 101;

/// The smallest node that holds the transcript, found from the last mark of a user turn.
pub(super) fn container<'a>(root: &'a Node, profile: &Profile) -> Option<&'a Node> {
    let marks_user_turn = |node: &&Node| {
        profile.is_button(node, Label::CopyMessage) || is_heading(node, Label::YouSaid, profile)
    };
    let marks_any_turn = |node: &&Node| {
        marks_user_turn(node)
            || profile.is_button(node, Label::Copy)
            || is_heading(node, Label::ChatgptSaid, profile)
    };
    let marks: Vec<_> = root.all().filter(marks_any_turn).collect();
    let above = root.ancestors_of(marks.iter().copied().rfind(marks_user_turn)?);
    let has_parts = |node: &&Node| node.children.iter().any(|it| it.gap || it.has_content());
    let mut candidates = above.into_iter().skip_while(|node| !has_parts(node));
    let nearest = candidates.next()?;

    let holds_all = |node: &&Node| {
        let holds = |mark: &Node| node.all().any(|it| std::ptr::eq(it, mark));
        holds(marks[0]) && holds(marks[marks.len() - 1])
    };
    let widest = std::iter::once(nearest).chain(candidates).find(holds_all);
    // A panel beside the chat can have a Copy button too, and the composer is no part of a turn.
    Some(widest.filter(|it| profile.button(it, Label::Picker).is_none()).unwrap_or(nearest))
}

/// The transcript's parts in order, out of any groups that wrap a turn.
fn parts<'a>(turns: &'a Node, profile: &Profile) -> Vec<&'a Node> {
    let is_mark = |node: &Node| {
        profile.is_button(node, Label::CopyMessage)
            || [Label::YouSaid, Label::ChatgptSaid].iter().any(|it| is_heading(node, *it, profile))
    };
    let wraps_turn =
        |node: &Node| node.role == Role::Group && node.has_content() && node.all().any(is_mark);
    let unwrapped = turns.children.iter().flat_map(|child| child.walk(wraps_turn));
    unwrapped
        .filter(|part| !wraps_turn(part))
        .take_while(|part| !is_heading(part, Label::LatestResponse, profile))
        .collect()
}

fn is_heading(node: &Node, label: Label, profile: &Profile) -> bool {
    node.role == Role::Heading && profile.is(label, &node.name)
}

/// Whether a part is only buttons, one of them of this label. A code block's own "Copy" comes
/// with the code, so it is not taken for the end of a reply.
fn is_footer(part: &Node, label: Label, profile: &Profile) -> bool {
    !part.has_content() && profile.button(part, label).is_some()
}

/// The jobs of all the user turns that were read.
pub(super) fn jobs_in(turns: &Node, profile: &Profile) -> Vec<JobId> {
    let parts = parts(turns, profile);
    (0..parts.len())
        .filter(|&at| is_footer(parts[at], Label::CopyMessage, profile))
        .filter_map(|at| Exchange::last_of(&parts[..=at], profile)?.job())
        .collect()
}

/// A user turn and what has followed it.
pub(crate) struct Exchange<'a> {
    /// The parts of the user turn.
    prompt: Vec<&'a Node>,
    /// The parts between it and the answer: "Worked for 12s", the thinking, or a notice.
    pub activity: Vec<&'a Node>,
    /// The parts of the answer, without its heading and footer.
    pub answer: Vec<&'a Node>,
    /// Whether the answer's footer is there.
    pub has_footer: bool,
}

impl<'a> Exchange<'a> {
    /// The last exchange, unless some of it is among the parts that were left unread.
    pub(super) fn last_in(turns: &'a Node, profile: &Profile) -> Option<Self> {
        Self::last_of(&parts(turns, profile), profile)
    }

    fn last_of(parts: &[&'a Node], profile: &Profile) -> Option<Self> {
        let opens_answer = |part: &&Node| is_heading(part, Label::ChatgptSaid, profile);
        let opens_prompt = |part: &&Node| is_heading(part, Label::YouSaid, profile);
        let is_divider = |part: &&Node| {
            (part.role == Role::Heading && part.level == profile.layout.turn_heading_level)
                || opens_prompt(part)
                || opens_answer(part)
        };
        let ends_prompt = |part: &&Node| is_footer(part, Label::CopyMessage, profile);
        let ends_answer = |part: &&Node| is_footer(part, Label::Copy, profile);
        let is_boundary =
            |part: &&Node| part.gap || is_divider(part) || ends_prompt(part) || ends_answer(part);

        let mark = parts.iter().rposition(|it| it.gap || ends_prompt(it) || opens_prompt(it))?;
        let (opening, end) = if ends_prompt(&parts[mark]) {
            (parts[..mark].iter().rposition(is_boundary), mark)
        } else {
            // A turn that has only just been sent may have no buttons yet.
            let length = parts[mark + 1..].iter().position(is_boundary);
            (Some(mark), length.map_or(parts.len(), |length| mark + 1 + length))
        };
        if opening.is_some_and(|at| parts[at].gap) {
            return None;
        }

        let footer = parts[end..].iter().rposition(ends_answer);
        let reply = &parts[end..end + footer.unwrap_or(parts.len() - end)];
        // Only where user turns have a hidden heading is a reply's first heading not its own.
        let (activity, answer) = if opening.is_some_and(|at| is_divider(&parts[at])) {
            let labelled = reply.iter().position(opens_answer);
            let heading = labelled.or_else(|| reply.iter().position(is_divider));
            heading.map_or((reply, &[][..]), |at| (&reply[..at], &reply[at + 1..]))
        } else {
            (&[][..], reply)
        };
        let with_content = |parts: &[&'a Node]| {
            let is_shown = |part: &&Node| part.has_content() || part.role == Role::Separator;
            parts.iter().copied().filter(is_shown).filter(|it| !opens_answer(it)).collect()
        };
        Some(Self {
            prompt: with_content(&parts[opening.map_or(0, |at| at + 1)..end]),
            activity: with_content(activity),
            answer: answer.iter().copied().filter(|part| !opens_answer(part)).collect(),
            has_footer: footer.is_some(),
        })
    }

    pub fn prompt_text(&self) -> String {
        let texts = self.prompt.iter().map(|part| part.texts().collect::<String>());
        texts.collect::<Vec<_>>().join("\n")
    }

    /// The job whose message the user turn is. Attachments can come first as parts of their own,
    /// and a connector's chip as a run of text of its own.
    pub fn job(&self) -> Option<JobId> {
        self.prompt.iter().find_map(|part| {
            let runs: Vec<_> = part.texts().collect();
            let is_chip = |run: &str| run.chars().count() <= MAX_CHIP_CHARS && !run.contains('\n');
            let after_chip = runs.split_first().filter(|(first, _)| is_chip(first));
            job_of(&runs.concat()).or_else(|| job_of(&after_chip?.1.concat()))
        })
    }
}
