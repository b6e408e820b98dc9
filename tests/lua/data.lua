-- Whole animations from outside the repository. `KEYSTAGE_SCENE` names one more file to try.

local harness = require("harness")
local new_stage = require("stage")
local parse = require("smh")
local t = require("t")

local function joins_with_equal_values(path)
  local text = harness.read(path)
  if not text then
    assert(not harness.getenv("CI"), path .. " is missing")
    return print("skipped: there is no " .. path)
  end
  local stage = new_stage({ window = 2 ^ 20 })
  local loaded = assert(stage:await(stage:player("ada"), "import", text, {})).entities
  local client = stage:join("bo")
  t.eq(client:digest(), stage.server:digest())
  for _, entity in ipairs(parse(text).Entities) do
    local id, count = loaded[entity.Properties.Name], 0
    for _, frame in ipairs(entity.Frames) do
      for track, value in pairs(frame.EntityData) do
        local expected = { value, frame.EaseIn[track], frame.EaseOut[track], "ada" }
        t.eq({ client:get_key(id, track, frame.Position) }, expected)
        count = count + 1
      end
    end
    assert(count > 0)
    t.eq(#client:keys(id), count)
  end
end

for _, path in ipairs({ "../shared/data/duet.txt", harness.getenv("KEYSTAGE_SCENE") }) do
  t.case("a client that joins has every value of " .. path, function()
    joins_with_equal_values(path)
  end)
end
