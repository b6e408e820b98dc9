//! Generates `bindings/Keystage.cs` from the header.

use crate::header::{Function, Header, Variable};

const OPENING: &str = "\
// Keystage's C API, declared for C# 7 and later. Compile it with unsafe code allowed. keystage.h is the reference.
//
// A string argument is marshalled as UTF-8. In a struct, a string is a byte*, a bool is a byte and a function is an
// IntPtr. Keep each delegate alive while a session may call it, and let no exception out of it.
//
// This file is made from the header. To refresh it: KEYSTAGE_WRITE_GOLDEN=1 cargo test --test bindings fresh
using System;
using System.Runtime.InteropServices;

namespace Keystage
{
";

const NATIVE: &str = r#"    public static unsafe class Native
    {
        /// <summary>Copies a string that the library has lent. NULL gives null.</summary>
        public static string Text(byte* text)
        {
            if (text == null) return null;
            int length = 0;
            while (text[length] != 0) length++;
            return System.Text.Encoding.UTF8.GetString(text, length);
        }

"#;

const IMPORT: &str = r#"[DllImport("keystage", CallingConvention = CallingConvention.Cdecl)]"#;

pub fn declarations(header: &Header) -> String {
    let mut out = OPENING.to_owned();
    for (name, variants) in &header.enums {
        let variants: String = variants.iter().map(|variant| format!("        {variant},\n")).collect();
        out += &format!("    public enum {name}\n    {{\n{variants}    }}\n\n");
    }
    for (name, fields) in &header.structs {
        let fields: String =
            fields.iter().map(|it| format!("        public {};\n", field(header, it))).collect();
        out += &format!("    public unsafe struct {name}\n    {{\n{fields}    }}\n\n");
    }
    for callback in &header.callbacks {
        out += "    [UnmanagedFunctionPointer(CallingConvention.Cdecl)]\n";
        if callback.head.base == "bool" {
            out += "    [return: MarshalAs(UnmanagedType.I1)]\n";
        }
        out += &format!("    public unsafe delegate {};\n\n", signature(header, callback, false));
    }
    out += NATIVE;
    for (name, value) in &header.constants {
        let kind = [('"', "string"), ('.', "double")].into_iter().find(|(mark, _)| value.contains(*mark));
        out += &format!("        public const {} {name} = {value};\n", kind.map_or("uint", |kind| kind.1));
    }
    for function in &header.functions {
        out += &format!(
            "\n        {IMPORT}\n        public static extern {};\n",
            signature(header, function, true)
        );
    }
    out + "    }\n}\n"
}

fn field(header: &Header, field: &Variable) -> String {
    let (name, kind) = (name(field), kind(header, field));
    match &field.length {
        Some(length) => format!("fixed {kind} {name}[{length}]"),
        None if kind == "bool" => format!("byte {name}"),
        None if kind.ends_with("_fn") => format!("IntPtr {name}"),
        None => format!("{kind} {name}"),
    }
}

fn signature(header: &Header, function: &Function, takes_strings: bool) -> String {
    let argument = |argument: &Variable| match (&*argument.base, argument.stars) {
        ("char", 1) if takes_strings => {
            format!("[MarshalAs(UnmanagedType.LPUTF8Str)] string {}", name(argument))
        }
        ("bool", 0) => format!("[MarshalAs(UnmanagedType.I1)] bool {}", name(argument)),
        _ => format!("{} {}", kind(header, argument), name(argument)),
    };
    let arguments: Vec<_> = function.arguments.iter().map(argument).collect();
    format!("{} {}({})", kind(header, &function.head), function.head.name, arguments.join(", "))
}

fn name(variable: &Variable) -> String {
    if variable.name == "string" { "@string".into() } else { variable.name.clone() }
}

fn kind(header: &Header, variable: &Variable) -> String {
    let alias = header.aliases.iter().find(|alias| alias.name == variable.base);
    let base = match &*alias.unwrap_or(variable).base {
        "char" | "uint8_t" => "byte",
        "int32_t" => "int",
        "uint32_t" => "uint",
        "int64_t" => "long",
        "uint64_t" => "ulong",
        "size_t" => "UIntPtr",
        same => same,
    };
    format!("{base}{}", "*".repeat(variable.stars))
}
