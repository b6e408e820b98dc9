//! Reads a page of Markdown.

use std::fs;

use lua_host::repository;
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

#[derive(Default)]
pub struct Page {
    /// From the repository's root.
    pub path: String,
    /// Those of its headings, as GitHub spells them.
    pub anchors: Vec<String>,
    /// Where its links and images lead.
    pub links: Vec<String>,
    pub blocks: Vec<Block>,
}

/// A block of code.
pub struct Block {
    /// Its page and line, for a message.
    pub place: String,
    /// The first word after its fence.
    pub language: String,
    /// What follows that, such as `file=wave.lua`.
    pub tag: String,
    pub code: String,
}

/// The README, the changelog and all of `docs/`.
pub fn manual() -> Vec<Page> {
    let names = fs::read_dir(repository().join("docs")).unwrap().map(|entry| entry.unwrap().file_name());
    let docs = names.map(|name| format!("docs/{}", name.display())).filter(|path| path.ends_with(".md"));
    ["README.md".into(), "CHANGELOG.md".into()]
        .into_iter()
        .chain(docs)
        .map(|path| Page::read(&path))
        .collect()
}

impl Page {
    pub fn read(path: &str) -> Self {
        let text = fs::read_to_string(repository().join(path)).unwrap();
        let mut page = Self { path: path.into(), ..Self::default() };
        // The text since a heading or a block of code last began.
        let mut inside = String::new();
        for (event, range) in Parser::new_ext(&text, Options::ENABLE_TABLES).into_offset_iter() {
            match event {
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push(dest_url.into_string());
                }
                Event::Start(Tag::Heading { .. }) => inside.clear(),
                Event::Start(Tag::CodeBlock(kind)) => {
                    let info = if let CodeBlockKind::Fenced(info) = &kind { &**info } else { "" };
                    let (language, tag) = info.split_once(' ').unwrap_or((info, ""));
                    let place = format!("{path}:{}", text[..range.start].matches('\n').count() + 1);
                    page.blocks.push(Block {
                        place,
                        language: language.into(),
                        tag: tag.into(),
                        code: String::new(),
                    });
                    inside.clear();
                }
                Event::Text(words) | Event::Code(words) => inside += &words,
                Event::End(TagEnd::Heading(_)) => page.add_anchor(&inside),
                Event::End(TagEnd::CodeBlock) => page.blocks.last_mut().unwrap().code.clone_from(&inside),
                _ => {}
            }
        }
        page
    }

    /// A heading that repeats gains a counter.
    fn add_anchor(&mut self, heading: &str) {
        let is_dropped = |c: char| !c.is_alphanumeric() && c != '-' && c != '_';
        let plain = heading.to_lowercase().replace(' ', "-").replace(is_dropped, "");
        let mut spellings = [plain.clone()].into_iter().chain((1..).map(|count| format!("{plain}-{count}")));
        self.anchors.extend(spellings.find(|anchor| !self.anchors.contains(anchor)));
    }
}

impl Block {
    /// The file that the reader is told to add it to.
    pub fn file(&self) -> Option<&str> {
        self.tag.strip_prefix("file=")
    }
}
