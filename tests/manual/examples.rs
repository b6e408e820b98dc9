//! Follows each page from top to bottom, as a reader would. A block of code is either run or shown to be no
//! complete example, and one of a kind that is not known here fails.

use std::fs;

use lua_host::repository;

use crate::checkout::{Checkout, Outcome};
use crate::page::{Block, Page, manual};
use crate::{elsewhere, games};

const TUTORIAL: &str = "docs/tutorial.md";

type Verdict = Result<(), String>;

#[test]
fn the_tutorial_runs_after_every_step_and_exports_what_was_animated() {
    let (page, checkout) = (Page::read(TUTORIAL), Checkout::new());
    assert_eq!(follow(&page, &checkout), Ok(()));
    succeeds(&checkout.lua("$MANUAL_TESTS/tutorial.lua")).unwrap();
}

#[test]
fn every_other_page_does_what_it_says() {
    let pages = manual().into_iter().filter(|page| page.path != TUTORIAL);
    let faults: Vec<_> = pages.filter_map(|page| follow(&page, &Checkout::new()).err()).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n\n"));
}

#[test]
fn an_example_that_is_wrong_or_that_nothing_runs_is_a_fault() {
    let program = "int main(void) { return 0; }";
    for (language, tag, code, fault) in [
        ("lua", "", "print(1)   --> 2", "should have printed"),
        ("lua", "", "ada:set_keys(hero)", "set_keys"),
        ("lua", "", "require('keystage').server(server.options)", "global 'server'"),
        ("lua", "skip", "", "the tag"),
        ("console", "", "$ echo one\ntwo", "should have printed"),
        ("console", "", "$ false", "ended with"),
        ("sh", "", "keystage frobnicate", "ended with"),
        ("sh", "", "cargo publish", "only a build"),
        ("c", "", program, "nothing runs"),
        ("c", "file=a.c", program, "no later command"),
        ("cpp", "", program, "nothing runs"),
        ("csharp", "", "class A { static void Main() {} }", "nothing runs"),
        ("gdscript", "", "extends Node", "nothing runs"),
        ("rust", "", "let a = 1;", "doctest"),
        ("rust", "no_run", "let a = 1;", "the tag"),
        ("", "", "print(1)", "the language"),
    ] {
        let block =
            Block { place: "here".into(), language: language.into(), tag: tag.into(), code: code.into() };
        let page = Page { path: "docs/new.md".into(), blocks: vec![block], ..Page::default() };
        let found = follow(&page, &Checkout::new()).expect_err(code);
        assert!(found.contains(fault), "{code}: {found}");
    }
}

fn follow(page: &Page, checkout: &Checkout) -> Verdict {
    if page.path == "docs/command-line.md" {
        succeeds(&checkout.lua("$MANUAL_TESTS/command_line.lua"))?;
    }
    page.blocks.iter().enumerate().try_for_each(|(index, block)| {
        run(page, block, &page.blocks[index + 1..], checkout)
            .map_err(|fault| format!("{}: {fault}", block.place))
    })
}

fn run(page: &Page, block: &Block, later: &[Block], checkout: &Checkout) -> Verdict {
    let code = &block.code;
    match (&*block.language, block.file()) {
        _ if games::TAGS.contains(&&*block.tag) => Ok(()),
        (_, None) if !block.tag.is_empty() => Err(format!("the tag {} is not known", block.tag)),
        ("lua", Some(name)) => {
            let so_far = append(checkout, name, code);
            prints(&checkout.lua(name), &promised(&so_far))
        }
        ("lua", None) => {
            fs::write(checkout.path("example.lua"), code).unwrap();
            let cast = if code.contains("require(") { "" } else { "$MANUAL_TESTS/cast.lua" };
            prints(&checkout.lua(&format!("{cast} example.lua")), &promised(code))
        }
        (_, Some(name)) => {
            append(checkout, name, code);
            let is_used = later.iter().any(|it| it.language == "console" && it.code.contains(name));
            require(is_used, || format!("no later command of a console block uses {name}"))
        }
        ("console", None) => transcript(code, checkout),
        ("sh", None) => {
            let mut own = code.lines().filter(|command| !elsewhere::covers(command));
            own.try_for_each(|command| {
                succeeds(&checkout.shell(command)).map_err(|it| format!("{command}: {it}"))
            })
        }
        ("rust", None) => {
            let crate_root = fs::read_to_string(repository().join("src/lib.rs")).unwrap();
            let is_doctest = crate_root.contains(&format!("#[doc = include_str!(\"../{}\")]", page.path));
            require(is_doctest, || "src/lib.rs does not include this page as a doctest".into())
        }
        ("c" | "cpp" | "csharp" | "gdscript" | "python", None) => {
            let is_program =
                ["main(", "Main(", "extends ", "__main__"].iter().any(|sign| code.contains(sign));
            require(!is_program, || {
                "nothing runs this program: tag it file=NAME, and add a console block".into()
            })
        }
        ("cmake" | "ini" | "json" | "mermaid" | "text" | "toml" | "xml", None) => Ok(()),
        (language, None) => Err(format!("the language {language:?} is not known")),
    }
}

/// Gives all that the file then holds.
fn append(checkout: &Checkout, name: &str, code: &str) -> String {
    let whole = fs::read_to_string(checkout.path(name)).unwrap_or_default() + code;
    fs::write(checkout.path(name), &whole).unwrap();
    whole
}

/// Runs each line that starts with `$`, and expects it to print the lines below it.
fn transcript(text: &str, checkout: &Checkout) -> Verdict {
    let text = text.strip_prefix("$ ").ok_or("a console block starts with `$ `")?;
    text.split("\n$ ").try_for_each(|entry| {
        let mut lines = entry.lines();
        let command = lines.next().unwrap_or_default();
        let mut outcome = checkout.shell(command);
        // That is how it says that it found a difference.
        if command.starts_with("keystage diff ") && outcome.status == Some(1) {
            outcome.status = Some(0);
        }
        prints(&outcome, &lines.collect::<Vec<_>>()).map_err(|fault| format!("{command}: {fault}"))
    })
}

/// What the comments in a Lua example say that it prints.
fn promised(code: &str) -> Vec<&str> {
    code.lines().filter_map(|line| Some(line.split_once("--> ")?.1)).collect()
}

fn succeeds(Outcome { status, printed }: &Outcome) -> Verdict {
    require(*status == Some(0), || format!("it ended with {status:?}:\n{printed}"))
}

fn prints(outcome: &Outcome, expected: &[&str]) -> Verdict {
    succeeds(outcome)?;
    let lines: Vec<_> = outcome.printed.lines().collect();
    let is_same =
        lines.len() == expected.len() && lines.iter().zip(expected).all(|(line, it)| fits(line, it));
    require(is_same, || {
        format!("it should have printed\n{}\nand not\n{}", expected.join("\n"), outcome.printed)
    })
}

/// Compares word by word. A word that ends in `…` stands for what varies, such as a time.
fn fits(line: &str, expected: &str) -> bool {
    let [words, wanted] = [line, expected].map(|text| Vec::from_iter(text.split_whitespace()));
    let word_fits = |(word, wanted): (&&str, &&str)| {
        wanted.strip_suffix('…').map_or(word == wanted, |start| word.starts_with(start))
    };
    words.len() == wanted.len() && words.iter().zip(&wanted).all(word_fits)
}

fn require(holds: bool, fault: impl FnOnce() -> String) -> Verdict {
    if holds { Ok(()) } else { Err(fault()) }
}
