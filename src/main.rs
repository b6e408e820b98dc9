//! The `keystage` command.

fn main() {}
