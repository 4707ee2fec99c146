//! Parsing XML that may be damaged.

use roxmltree::{Document, Node};

/// The parser descends by recursion. Real files are under ten elements deep.
const MAX_DEPTH: usize = 64;

/// Whether more than [`MAX_DEPTH`] elements are open at once.
fn is_too_deep(content: &str) -> bool {
    let mut depth = 0usize;
    content.split('<').skip(1).any(|tag| {
        let is_empty = tag.split_once('>').is_some_and(|(inside, _)| inside.ends_with('/'));
        depth = match tag.bytes().next() {
            Some(b'/') => depth.saturating_sub(1),
            Some(b'!' | b'?') => depth,
            _ => depth + usize::from(!is_empty),
        };
        depth > MAX_DEPTH
    })
}

/// Parses a text without the blanks in front of it. An error follows the name of what holds the text.
pub(crate) fn parse(content: &str) -> Result<Document<'_>, String> {
    if is_too_deep(content) {
        return Err(format!("has XML elements that are nested over {MAX_DEPTH} deep"));
    }
    Document::parse(content.trim_start()).map_err(|cause| format!("is not well-formed XML: {cause}"))
}

pub(crate) fn child<'a, 'input>(node: Node<'a, 'input>, tag: &str) -> Option<Node<'a, 'input>> {
    node.children().find(|child| child.has_tag_name(tag))
}
