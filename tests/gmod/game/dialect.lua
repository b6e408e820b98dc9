-- Translates the game's dialect of Lua into LuaJIT's, keeping every line where it was.

local OPERATORS = { ["!="] = "~=", ["&&"] = " and ", ["||"] = " or ", ["!"] = " not " }

local function string_end(source, at)
  local quote, i = source:sub(at, at), at + 1
  while i <= #source and source:sub(i, i) ~= quote do
    i = i + (source:sub(i, i) == "\\" and 2 or 1)
  end
  return i
end

local function bracket_end(source, at)
  local level = source:match("^%[(=*)%[", at)
  return level and (select(2, source:find("]" .. level .. "]", at, true)) or #source)
end

-- The translation of the token at `at`, and where that token ends.
local function read_token(source, at)
  local one, two = source:sub(at, at), source:sub(at, at + 1)
  local last
  if two == "--" or two == "//" then
    last = two == "--" and bracket_end(source, at + 2) or (source:find("\n", at, true) or #source + 1) - 1
    return " " .. source:sub(at, last):gsub("[^\n]", ""), last
  elseif two == "/*" then
    last = select(2, source:find("*/", at + 2, true)) or #source
    return " " .. source:sub(at, last):gsub("[^\n]", ""), last
  elseif OPERATORS[two] then
    return OPERATORS[two], at + #two - 1
  elseif OPERATORS[one] then
    return OPERATORS[one], at
  elseif one == '"' or one == "'" then
    last = string_end(source, at)
  else
    last = bracket_end(source, at) or select(2, source:find("^[%w_]+", at)) or at
  end
  return source:sub(at, last), last
end

return function(source)
  local tokens, blocks, at = {}, {}, 1
  -- How deep the `for` or `while` is whose `do` is still to come.
  local heads = {}
  while at <= #source do
    local token, last = read_token(source, at)
    tokens[#tokens + 1], at = token, last + 1
    if token == "for" or token == "while" then
      heads[#blocks] = true
    elseif token == "do" or token == "repeat" or token == "if" or token == "function" then
      local is_loop = token == "repeat" or (token == "do" and heads[#blocks])
      if token == "do" then
        heads[#blocks] = nil
      end
      blocks[#blocks + 1] = { opener = #tokens, is_loop = is_loop }
    elseif token == "continue" then
      for i = #blocks, 1, -1 do
        if blocks[i].is_loop then
          blocks[i].label = "continue_" .. blocks[i].opener
          tokens[#tokens] = "goto " .. blocks[i].label
          break
        end
      end
    elseif token == "end" or token == "until" then
      local block = table.remove(blocks)
      if block and block.label then
        tokens[block.opener] = tokens[block.opener] .. " do"
        tokens[#tokens] = ("end ::%s:: %s"):format(block.label, token)
      end
    end
  end
  return table.concat(tokens)
end
