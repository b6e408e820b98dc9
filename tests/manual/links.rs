//! The links between pages.

use lua_host::repository;

use crate::page::{Page, manual};

fn resolves(page: &Page, link: &str) -> bool {
    let (file, anchor) = link.split_once('#').map_or((link, None), |(file, anchor)| (file, Some(anchor)));
    let own = repository().join(&page.path);
    let path = if file.is_empty() { own } else { own.with_file_name(file) };
    let has = |anchor| Page::read(path.to_str().unwrap()).anchors.iter().any(|it| it == anchor);
    path.exists() && anchor.is_none_or(has)
}

#[test]
fn every_link_and_anchor_resolves() {
    let others = ["tests/gmod/README.md", "tests/lua-host/README.md"].map(Page::read);
    let (mut broken, mut count) = (Vec::new(), 0);
    for page in manual().iter().chain(&others) {
        for link in page.links.iter().filter(|link| !link.starts_with("https://")) {
            count += 1;
            if !resolves(page, link) {
                broken.push(format!("{}: {link}", page.path));
            }
        }
    }
    assert!(count > 100 && broken.is_empty(), "of {count} links, these lead nowhere: {broken:#?}");
}

#[test]
fn the_readme_links_to_every_page() {
    let links = Page::read("README.md").links;
    let paths = manual().into_iter().map(|page| page.path);
    let unlisted: Vec<_> = paths.filter(|path| path != "README.md" && !links.contains(path)).collect();
    assert!(unlisted.is_empty(), "README.md does not link to {unlisted:?}");
}
