//! A program that was built against a released header must run on today's library.

use std::fs;
use std::path::Path;

use lua_host::repository;
use tempfile::tempdir;

use super::header::{Function, Header, Variable};
use super::tools::{c_compiler, link, passes};

const RELEASED: [&str; 2] = ["tests/golden/keystage-v1.h", "tests/golden/keystage-v2.h"];

/// These are only ever lent one at a time, so they may grow at their ends, as descs may.
const LENT_SINGLY: [&str; 3] = ["ks_entity_info", "ks_question", "ks_result"];

fn released() -> impl Iterator<Item = (&'static str, Header)> {
    RELEASED
        .map(|path| (path, Header::parse(&fs::read_to_string(repository().join(path)).unwrap())))
        .into_iter()
}

fn type_of(Variable { base, stars, length, .. }: &Variable) -> String {
    format!("{base}{}{}", "*".repeat(*stars), length.iter().map(|it| format!("[{it}]")).collect::<String>())
}

fn named_fields(fields: &[Variable]) -> impl Iterator<Item = &Variable> {
    fields.iter().filter(|field| field.name != "reserved")
}

/// One line for each constant, type, field and function.
fn declarations(header: &Header) -> Vec<String> {
    let signature = |Function { head, arguments }: &Function| {
        format!(
            "{} {}({})",
            type_of(head),
            head.name,
            Vec::from_iter(arguments.iter().map(type_of)).join(", ")
        )
    };
    let constants = header.constants.iter().filter(|(name, _)| !name.ends_with("_VERSION"));
    let mut lines = Vec::from_iter(constants.map(|(name, value)| format!("{name} = {value}")));
    lines.extend(header.enums.iter().flat_map(|(_, members)| members.clone()));
    lines.extend(header.aliases.iter().map(|alias| format!("{} {}", type_of(alias), alias.name)));
    lines.extend(header.callbacks.iter().chain(&header.functions).map(signature));
    for (name, fields) in &header.structs {
        lines.extend(named_fields(fields).map(|field| format!("{} {name}.{}", type_of(field), field.name)));
    }
    lines
}

/// Where the compiler puts each of `released`'s fields, and how large its fixed structs are, by the header at `path`.
fn layout(released: &Header, path: &Path) -> String {
    let mut body = String::new();
    let mut print = |what: String| body += &format!("printf(\"{what} is %zu\\n\", {what});\n");
    for (name, fields) in released.structs.iter().filter(|(_, fields)| !fields.is_empty()) {
        named_fields(fields).for_each(|field| print(format!("offsetof({name}, {})", field.name)));
        if fields[0].name != "size" && !LENT_SINGLY.contains(&name.as_str()) {
            print(format!("sizeof({name})"));
        }
    }
    let folder = tempdir().unwrap();
    let source = folder.path().join("layout.c");
    fs::write(&source, format!("#include <stdio.h>\n#include {path:?}\nint main(void) {{\n{body}}}\n"))
        .unwrap();
    passes(&mut std::process::Command::new(link(c_compiler().arg(source), folder.path())))
}

#[test]
fn every_released_declaration_stands() {
    let today = declarations(&Header::read());
    for (path, header) in released() {
        let lost = Vec::from_iter(declarations(&header).into_iter().filter(|line| !today.contains(line)));
        assert!(lost.is_empty(), "these of {path} have changed or gone: {lost:#?}");
    }
}

#[test]
fn every_released_field_keeps_its_place() {
    for (path, header) in released() {
        let [then, today] =
            [path, "include/keystage.h"].map(|path| layout(&header, &repository().join(path)));
        let moved = Vec::from_iter(then.lines().zip(today.lines()).filter(|(then, today)| then != today));
        assert!(moved.is_empty(), "these of {path} have moved: {moved:#?}");
    }
}
