-- The globals of any version of Lua. A file that needs those of its host names them in a comment.
std = "max"
max_line_length = 110
exclude_files = { "target", "dist" }

-- Annotations declare functions and have no bodies.
files["bindings"] = { unused = false, max_line_length = false }
