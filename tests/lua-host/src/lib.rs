//! Builds the Lua interpreters that the tests, the demo and the benchmarks run in.
