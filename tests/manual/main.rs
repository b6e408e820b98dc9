//! Holds the manual to the product: its links resolve, and its examples run and print what it says they do.
//! "The manual's examples" in `docs/architecture.md` says how to write one.
#![cfg(all(target_os = "linux", feature = "cli", feature = "lua51"))]

mod checkout;
mod elsewhere;
mod examples;
mod games;
mod links;
mod page;
