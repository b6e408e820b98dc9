-- Reads the SMH file, and saves what it read.

local bench = require("bench")

local server = bench.server()
select(2, bench.await(server, "load", "scene.txt")):report("import")
select(2, bench.await(server, "save", "scratch")):report("save")
bench.finish(server)
