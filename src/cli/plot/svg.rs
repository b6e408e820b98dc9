//! Writes SVG. Only [`escape`] lets a user's text in.

use std::fmt::{Arguments, Write};

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

pub const WIDTH: f64 = 1100.0;
pub const MARGIN: f64 = 20.0;

/// The edges of the area in which time runs. Labels go to its left.
pub const LEFT: f64 = 230.0;
pub const RIGHT: f64 = WIDTH - MARGIN;

/// The colours of the curves can be told apart with any common kind of colour blindness.
const STYLE: &str = "\
text{font:12px 'DejaVu Sans',Verdana,sans-serif;fill:#24292f}\
.title{font-size:18px;font-weight:bold}.strong{font-weight:bold}.note,.tick{fill:#656d76}.tick{font-size:10px}\
.middle{text-anchor:middle}.end{text-anchor:end}\
.paper{fill:#fff}.band{fill:#e9edf2}.graph{fill:#fafbfc;stroke:#d0d7de}.grid{stroke:#8c959f;stroke-opacity:.22}\
.moves{fill:#e08a00}.holds{fill:#aab2bb}.key{stroke:#57606a;stroke-width:.7}\
.c0{color:#d1491f}.c1{color:#00916a}.c2{color:#1f6fc4}.c3{color:#8a5cb8}\
.curve{fill:none;stroke:currentColor;stroke-width:1.5;stroke-linejoin:round}.dot{fill:currentColor}";

#[derive(Default)]
pub struct Svg {
    body: String,
}

impl Svg {
    pub fn rect(&mut self, [x, y, width, height]: [f64; 4], class: &str) {
        self.put(format_args!(
            r#"<rect x="{x:.1}" y="{y:.1}" width="{width:.1}" height="{height:.1}" class="{class}"/>"#
        ));
    }

    pub fn path(&mut self, outline: &str, class: &str) {
        if !outline.is_empty() {
            self.put(format_args!(r#"<path d="{outline}" class="{class}"/>"#));
        }
    }

    pub fn text(&mut self, x: f64, y: f64, class: &str, text: &str) {
        self.put(format_args!(r#"<text x="{x:.1}" y="{y:.1}" class="{class}">{}</text>"#, escape(text)));
    }

    /// Text that is cut to so many columns, and then shows in full under the pointer.
    pub fn label(&mut self, x: f64, y: f64, class: &str, text: &str, columns: usize) {
        if text.width() <= columns {
            return self.text(x, y, class, text);
        }
        self.put(format_args!("<g><title>{}</title>", escape(text)));
        // The end is kept too, since that is where a counter tells namesakes apart.
        let head = String::from_iter(fitting(text.chars(), columns - 5));
        let tail = String::from_iter(fitting(text.chars().rev(), 4).into_iter().rev());
        self.text(x, y, class, &format!("{head}…{tail}"));
        self.put(format_args!("</g>"));
    }

    pub fn finish(self, title: &str, height: f64) -> String {
        let size = format!(r#"width="{WIDTH}" height="{height}""#);
        let (title, body) = (escape(title), self.body);
        format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" {size} viewBox=\"0 0 {WIDTH} {height}\">\n\
             <title>{title}</title>\n<style>{STYLE}</style>\n<rect {size} class=\"paper\"/>\n{body}</svg>\n"
        )
    }

    fn put(&mut self, element: Arguments<'_>) {
        writeln!(self.body, "{element}").expect("a String has room");
    }
}

fn fitting(chars: impl Iterator<Item = char>, mut columns: usize) -> Vec<char> {
    let fits = |c: &char| columns.checked_sub(c.width().unwrap_or(0)).map(|left| columns = left).is_some();
    chars.take_while(fits).collect()
}

fn escape(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '<' => out.push_str("&lt;"),
            '>' => out.push_str("&gt;"),
            '&' => out.push_str("&amp;"),
            // XML cannot hold these, even as references.
            '\0'..' ' | '\u{fffe}' | '\u{ffff}' => out.push(char::REPLACEMENT_CHARACTER),
            _ => out.push(c),
        }
    }
    out
}
