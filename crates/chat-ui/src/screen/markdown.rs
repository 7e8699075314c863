//! Rebuilding Markdown from a rendered reply.

use crate::Role;
use crate::node::Node;

/// The Markdown for a reply's parts, each read in full.
pub(crate) fn of(parts: &[Node]) -> String {
    blocks(parts).join("\n\n")
}

/// Runs of inline nodes become paragraphs, since platforms differ on which nodes wrap one.
fn blocks(nodes: &[Node]) -> Vec<String> {
    let is_shown =
        |node: &&Node| !matches!(node.role, Role::Button | Role::Status | Role::ListMarker);
    let shown: Vec<_> = nodes.iter().filter(is_shown).collect();
    let runs = shown.chunk_by(|a, b| is_inline(a) && is_inline(b));
    let rendered = runs.flat_map(|run| match run {
        [only] if !is_inline(only) => block(only),
        _ => vec![paragraph(&inlines(run))],
    });
    rendered.filter(|text| !text.is_empty()).collect()
}

fn is_inline(node: &Node) -> bool {
    match node.role {
        Role::Text | Role::Strong | Role::Emphasis | Role::Link | Role::Image => true,
        Role::Code => !verbatim(node).contains('\n'),
        _ => false,
    }
}

fn block(node: &Node) -> Vec<String> {
    let text = match node.role {
        Role::Heading => {
            let marks = "#".repeat(node.level.clamp(1, 6).into());
            format!("{marks} {}", inside(node).trim().replace('\n', " "))
        }
        Role::List => list(node),
        Role::Table => table(node),
        Role::Code => fenced("", node),
        Role::Blockquote => indent(&of(&node.children), "> ", "> "),
        Role::Separator => "---".into(),
        Role::TextArea => node.value.trim_end().into(),
        _ => match code_block(node) {
            Some(code) => code,
            None => return blocks(&node.children),
        },
    };
    vec![text]
}

/// A group of one piece of code under a header, which has a button and may name the language.
fn code_block(group: &Node) -> Option<String> {
    let outside_code = || group.walk(|node| node.role != Role::Code && !node.is_control());
    let mut codes = outside_code().filter(|node| node.role == Role::Code);
    let code = codes.next().filter(|_| codes.next().is_none())?;
    let is_text = |node: &&Node| node.role == Role::Text && !node.name.trim().is_empty();
    let header: Vec<_> = outside_code().filter(is_text).collect();
    let before_code = || outside_code().take_while(|node| !std::ptr::eq(*node, code));
    let has_button = before_code().any(|node| node.role == Role::Button);
    let language = match header[..] {
        [] => "",
        [name] if name.name.len() <= 24 && before_code().any(|node| std::ptr::eq(node, name)) => {
            // Text that shares a paragraph with the code, or with more text, is prose.
            let beside = group.ancestors_of(name)[0];
            let has_toolbar = beside.with_role(Role::Button).next().is_some();
            has_toolbar.then_some(name.name.trim())?
        }
        _ => return None,
    };
    // "Plain text" is no language.
    let language = if language.contains([' ', '\n', '`']) { "" } else { language };
    has_button.then(|| fenced(&language.to_lowercase(), code))
}

fn fenced(language: &str, code: &Node) -> String {
    let text = verbatim(code);
    let fence = ticks(&text, 3);
    format!("{fence}{language}\n{}\n{fence}", text.trim_end_matches('\n'))
}

/// A run of backticks longer than any in `text`.
fn ticks(text: &str, at_least: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(at_least.max(longest + 1))
}

/// Code as it is shown. Some highlighters make a group of each line.
fn verbatim(node: &Node) -> String {
    let by_line = node.children.len() > 1 && node.children.iter().all(|it| it.role == Role::Group);
    match node.role {
        Role::Button => String::new(),
        _ if node.children.is_empty() => node.name.clone(),
        _ if by_line => {
            let lines =
                node.children.iter().map(|line| verbatim(line).trim_end_matches('\n').into());
            lines.collect::<Vec<String>>().join("\n")
        }
        _ => node.children.iter().map(verbatim).collect(),
    }
}

fn list(node: &Node) -> String {
    let items = node.children.iter().map(|item| {
        let marker = item.walk(|it| it.role != Role::List).find(|it| it.role == Role::ListMarker);
        let digits =
            marker.into_iter().flat_map(|it| it.name.chars().take_while(char::is_ascii_digit));
        let number: String = digits.collect();
        let bullet = if number.is_empty() { "- ".into() } else { format!("{number}. ") };
        let is_wrapper = item.role == Role::Group;
        let parts = blocks(if is_wrapper { &item.children } else { std::slice::from_ref(item) });
        let ends_in_list = item.children.last().is_some_and(|last| last.role == Role::List);
        let body = parts.join(if ends_in_list && parts.len() == 2 { "\n" } else { "\n\n" });
        indent(&body, &bullet, &" ".repeat(bullet.len()))
    });
    items.collect::<Vec<_>>().join("\n")
}

/// Only rows are read, since macOS lists each cell again under its column.
fn table(node: &Node) -> String {
    let cell = |cell: &Node| {
        // A sortable header's text is its button's name.
        let text = Some(inside(cell)).filter(|text| !text.trim().is_empty());
        let text = text.unwrap_or_else(|| escape(&cell.name));
        text.trim().replace('|', "\\|").replace('\n', "<br>")
    };
    let line = |cells: Vec<String>| format!("| {} |", cells.join(" | "));
    let rows: Vec<_> =
        node.walk(|it| it.role != Role::Row).filter(|it| it.role == Role::Row).collect();
    let mut rows: Vec<Vec<_>> =
        rows.iter().map(|row| row.children.iter().map(cell).collect()).collect();
    if let Some(width) = rows.iter().map(Vec::len).max() {
        // Markdown drops the cells that reach past the header.
        rows[0].resize(width, String::new());
        rows.insert(1, vec!["---".into(); width]);
    }
    rows.into_iter().map(line).collect::<Vec<_>>().join("\n")
}

fn inside(node: &Node) -> String {
    if node.children.is_empty() {
        escape(&node.name)
    } else {
        let children: Vec<_> = node.children.iter().collect();
        // Two paragraphs in one cell must not run together.
        let is_block = |node: &Node| matches!(node.role, Role::Group | Role::List);
        let lines = children.chunk_by(|a, b| !(is_block(a) && is_block(b)));
        lines.map(inlines).collect::<Vec<_>>().join("\n")
    }
}

/// Runs of text are joined before they are escaped, since markup can form across them.
fn inlines(nodes: &[&Node]) -> String {
    let is_plain = |node: &Node| node.role == Role::Text && node.children.is_empty();
    let mut text = String::new();
    for run in nodes.chunk_by(|a, b| is_plain(a) && is_plain(b)) {
        if is_plain(run[0]) {
            text += &escape(&run.iter().map(|node| node.name.as_str()).collect::<String>());
            continue;
        }
        // The two would make an image.
        if run[0].role == Role::Link && text.ends_with('!') {
            text.insert(text.len() - 1, '\\');
        }
        text += &inline(run[0]);
    }
    text
}

fn inline(node: &Node) -> String {
    match node.role {
        Role::Button => String::new(),
        Role::Strong => wrap(&inside(node), "**"),
        Role::Emphasis => wrap(&inside(node), "*"),
        Role::Code => {
            let text = verbatim(node);
            let (ticks, pad) = (ticks(&text, 1), if text.contains('`') { " " } else { "" });
            format!("{ticks}{pad}{text}{pad}{ticks}")
        }
        Role::Link if !node.value.is_empty() => {
            let address = node.value.replace('(', "%28").replace(')', "%29").replace(' ', "%20");
            format!("[{}]({address})", inside(node))
        }
        _ => inside(node),
    }
}

/// Marks go inside any spaces, or Markdown would not see them.
fn wrap(text: &str, mark: &str) -> String {
    match text.trim() {
        "" => text.into(),
        words => text.replacen(words, &format!("{mark}{words}{mark}"), 1),
    }
}

/// Escapes what Markdown would take for markup, and no more: `snake_case` and `a * b` stay.
fn escape(text: &str) -> String {
    let chars: Vec<char> = text.chars().collect();
    let mut escaped = String::with_capacity(text.len());
    for (at, &c) in chars.iter().enumerate() {
        let (before, next) = (at.checked_sub(1).map(|at| chars[at]), chars.get(at + 1).copied());
        let between = |test: fn(char) -> bool| before.is_some_and(test) && next.is_some_and(test);
        let word = || chars[at + 1..].iter().take(80).take_while(|c| !c.is_whitespace());
        let is_markup = match c {
            '`' => true,
            '*' => !between(char::is_whitespace),
            '_' => !between(char::is_alphanumeric),
            '\\' => next.is_none_or(|next| next.is_ascii_punctuation() || next == '\n'),
            '<' => {
                next.is_some_and(|next| next.is_ascii_alphabetic() || "/!?".contains(next))
                    || word().any(|c| *c == '@')
            }
            '&' => word().find(|c| !c.is_ascii_alphanumeric() && **c != '#') == Some(&';'),
            ']' => matches!(next, Some('(' | ':')),
            _ => false,
        };
        escaped.extend(is_markup.then_some('\\').into_iter().chain([c]));
    }
    escaped
}

/// Keeps a line of prose from starting a heading, a quotation, a list, a rule or a fence.
fn paragraph(text: &str) -> String {
    let lines = text.trim().lines().map(|line| {
        let words = line.trim_start();
        let first = words.split_whitespace().next().unwrap_or_default();
        let is_all =
            |text: &str, of: &str| !text.is_empty() && text.chars().all(|c| of.contains(c));
        let number = first.strip_suffix(['.', ')']).filter(|it| is_all(it, "0123456789"));
        let is_markup = number.is_some()
            || is_all(first, "#")
            || is_all(words, "-= \t")
            || ["-", "+", "*"].contains(&first)
            || words.starts_with('>')
            || words.starts_with("~~~");
        let (before, after) = line.split_at(line.len() - words.len() + number.map_or(0, str::len));
        format!("{before}{}{after}", if is_markup { "\\" } else { "" })
    });
    lines.collect::<Vec<_>>().join("\n")
}

fn indent(text: &str, first: &str, rest: &str) -> String {
    let lines = text.split('\n').enumerate().map(|(index, line)| {
        let margin = if index == 0 { first } else { rest };
        format!("{}{line}", if line.is_empty() { margin.trim_end() } else { margin })
    });
    lines.collect::<Vec<_>>().join("\n")
}
