-- The page in the spawn menu.

local t = require("t")
local studio = require("tests.gmod.support.studio")

-- Notes each list by its first column, and each other control by its label.
local function open_panel()
  local form, controls = vgui.Create("DForm"), {}
  local add_item, add_entry = form.AddItem, form.TextEntry
  function form.AddItem(_, item, ...)
    controls[item.Columns and item.Columns[1].Header:GetText() or item] = item
    return add_item(form, item, ...)
  end
  function form.TextEntry(_, label, ...)
    controls[label] = add_entry(form, label, ...)
    return controls[label]
  end
  stand_in.menus["Utilities/Keystage"](form)
  stand_in.controls = controls
end

-- Clicks a button, types in a field or chooses a list's line. Gives the cells of a list.
local function use(label, text)
  local item, cells = stand_in.controls[label], {}
  if not item then
    for _, button in pairs(stand_in.controls) do
      item = not button.Columns and button:GetText() == label and button or item
    end
    return assert(item, "the panel has no " .. label):IsEnabled() and item:DoClick()
  elseif not item.Columns then
    return item:SetText(text)
  end
  for i, line in ipairs(item:GetLines()) do
    cells[i] = {}
    for column in ipairs(item.Columns) do
      cells[i][column] = line:GetValue(column)
    end
    if cells[i][1] == text then
      item:SelectItem(line)
    end
  end
  return cells
end

local function scene()
  local world = studio.open()
  local ada, crate = world:join("Ada"), world:spawn(studio.CRATE)
  local function act(...)
    ada:run(use, ...)
    world:pass(1)
  end
  ada:run(open_panel)
  ada:key(crate, 0)
  ada:key(crate, 10)
  return world, ada, crate, act
end

t.case("it lists players and entities as they change, and shares, revokes and transfers", function()
  local world, ada, _, act = scene()
  local bo = world:join("[1 2 3]\t100%s", { steam_id = "76561198000000002" })
  act("Let this player edit")
  ada:hears("refusals", "first choose")
  act("Let this player edit them")
  act("Player", "[1 2 3]100%s")
  act("Let this player play back")
  t.eq(ada:run(use, "Entity"), { { "crate.mdl", "Ada", "[1 2 3]100%s (play)" } })
  act("Stop sharing with this player")
  act("Let everyone edit")
  t.eq(ada:run(use, "Entity"), { { "crate.mdl", "Ada", "everyone (edit)" } })
  ada:take("printed")
  ada:command("keystage_list")
  t.eq(ada:take("printed"), "crate.mdl: owned by Ada, shared with everyone (edit)")
  act("Stop sharing with everyone")
  act("Give to this player")
  t.eq({ ada:run(use, "Entity"), world:entity("crate.mdl").owner }, { {}, bo.id })
  ada:key(world:spawn(), 0)
  t.eq(world:entity("kleiner.mdl").grants, {})
end)

t.case("it undoes, saves to the player's disk, loads, and spawns what is waiting", function()
  local world, ada, crate, act = scene()
  act("Undo")
  t.eq(ada:frames(), { 0 })
  act("Redo")
  for _, item in ipairs({ "Save name", "Save to my disk" }) do
    act(item, "mine")
  end
  ada:hears("news", "saved data")
  world:remove(crate)
  world:pass(1)
  act("Animation", "crate.mdl")
  act("Discard")
  act("Save", "mine")
  act("Load")
  ada:hears("news", "loaded 1")
  world:pass(1)
  t.eq(ada:run(use, "Animation", "crate.mdl"), { { "crate.mdl", studio.CRATE } })
  act("Spawn")
  t.eq({ ada:run(use, "Animation"), ada:scrub(5, world:find(studio.CRATE)[1]) }, { {}, 5 })
end)
