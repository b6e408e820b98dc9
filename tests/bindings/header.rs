//! Reads the declarations in `keystage.h`, as cbindgen spells them.

/// The header that the build generated.
pub const TEXT: &str = include_str!(concat!(env!("OUT_DIR"), "/keystage.h"));

/// A field, an argument, or a function's name and result.
#[derive(Clone)]
pub struct Variable {
    pub name: String,
    /// Without `const` or stars.
    pub base: String,
    pub stars: usize,
    pub length: Option<String>,
}

pub struct Function {
    pub head: Variable,
    pub arguments: Vec<Variable>,
}

#[derive(Default)]
pub struct Header {
    pub constants: Vec<(String, String)>,
    pub aliases: Vec<Variable>,
    pub enums: Vec<(String, Vec<String>)>,
    /// An opaque struct has no fields.
    pub structs: Vec<(String, Vec<Variable>)>,
    pub callbacks: Vec<Function>,
    pub functions: Vec<Function>,
}

impl Header {
    pub fn read() -> Self {
        Self::parse(TEXT)
    }

    pub fn parse(text: &str) -> Self {
        let (mut header, mut statement) = (Self::default(), String::new());
        for line in text.lines().map(str::trim) {
            if let Some((name, value)) = line.strip_prefix("#define ").and_then(|rest| rest.split_once(' ')) {
                header.constants.extend((!name.contains('(')).then(|| (name.into(), value.into())));
            } else if !["//", "#", "extern \"C\"", "}  //"].iter().any(|start| line.starts_with(start)) {
                statement = format!("{statement} {line}");
                if line.ends_with(';') && statement.contains('{') == statement.contains('}') {
                    header.add(std::mem::take(&mut statement).trim_matches([' ', ';']));
                }
            }
        }
        assert!(header.functions.len() > 100, "the header was not understood");
        header
    }

    fn add(&mut self, statement: &str) {
        let words: Vec<_> = statement.split_whitespace().collect();
        let (name, body) = (words[words.len() - 1].to_owned(), statement.split(['{', '}']).nth(1));
        match (&words[..], body) {
            (["enum", name, ..], Some(body)) => {
                self.enums.push(((*name).into(), items(body, ',').map(Into::into).collect()));
            }
            (["typedef", "struct", ..], body) => {
                self.structs.push((name, items(body.unwrap_or_default(), ';').map(variable).collect()));
            }
            (["typedef", ..], _) if self.enums.iter().any(|(known, _)| *known == name) => {}
            (["typedef", _, _], _) => self.aliases.push(variable(&words[1..].join(" "))),
            (["typedef", ..], _) => {
                self.callbacks.push(function(&words[1..].join(" ").replace("(*", "").replace(")(", "(")));
            }
            _ => self.functions.push(function(statement)),
        }
    }
}

fn items(list: &str, separator: char) -> impl Iterator<Item = &str> {
    list.split(separator).map(str::trim).filter(|item| !["", "void"].contains(item))
}

fn function(text: &str) -> Function {
    let (head, arguments) = text.trim_end_matches(')').split_once('(').expect("a function has arguments");
    Function { head: variable(head), arguments: items(arguments, ',').map(variable).collect() }
}

fn variable(text: &str) -> Variable {
    let mut words =
        text.split([' ', '*', '[', ']']).filter(|word| !["", "const"].contains(word)).map(String::from);
    let (base, name) = words.next().zip(words.next()).expect("a variable has a type and a name");
    Variable { name, base, stars: text.matches('*').count(), length: words.next() }
}
