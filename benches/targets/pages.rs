//! Rewrites the manual's tables in place. Each stands between the comments `<!-- NAME -->` and `<!-- end -->`.

use std::{fs, io};

use lua_host::repository;

use crate::table::MISSED;

pub const PERFORMANCE: &str = "docs/performance.md";
pub const README: &str = "README.md";

/// Puts `text`, which ends in a line break, between the markers of this name.
pub fn replace(page: &str, name: &str, text: &str) -> io::Result<()> {
    let (path, start, end) = (repository().join(page), format!("<!-- {name} -->"), "<!-- end -->");
    let old = fs::read_to_string(&path)?;
    let around = || {
        let (before, rest) = old.split_once(&start)?;
        let (inside, after) = rest.split_once(end)?;
        (!inside.contains("<!--")).then_some((before, after))
    };
    let (before, after) =
        around().ok_or_else(|| io::Error::other(format!("{page} lacks {start} or its {end}")))?;
    fs::write(path, format!("{before}{start}\n\n{text}\n{end}{after}"))
}

/// Lists each row of the page that misses its target, whichever run or benchmark it is from.
pub fn list_misses() -> io::Result<()> {
    let page = fs::read_to_string(repository().join(PERFORMANCE))?;
    let (mut heading, mut list) = ("", String::new());
    for line in page.lines() {
        if line.starts_with('#') {
            heading = line.trim_start_matches(['#', ' ']);
        } else if let Some((what, rest)) = line.strip_prefix("| ").and_then(|row| row.split_once(" |"))
            && rest.contains(MISSED)
        {
            list += &format!("- [{heading}](#{}): {what}.\n", anchor(heading));
        }
    }
    replace(PERFORMANCE, "misses", if list.is_empty() { "None.\n" } else { &list })
}

fn anchor(heading: &str) -> String {
    heading.to_lowercase().replace(' ', "-").replace(|c: char| !c.is_alphanumeric() && c != '-', "")
}
