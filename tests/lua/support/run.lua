-- Runs the cases in one file: run.lua FILE

local t = require("t")

local path = ...
assert(loadfile(path))()
t.run(path)
