-- A save's name is the module's to judge, in any script.

local harness = require("harness")
local t = require("t")
local studio = require("tests.gmod.support.studio")

-- Each pair is one name.
local SPELLINGS = {
  { "Прыжок", "ПРЫЖОК" },
  { "Été", "E\204\129te\204\129" },
  { "ΟΔΟΣ", "οδος" },
  { "Straße", "STRASSE" },
}

local function scene(profile, options)
  local world = studio.open(options)
  local ada, ragdoll = world:join("Ada", profile), world:spawn()
  ada:key(ragdoll, 0)
  return world, ada, ragdoll
end

local function listing(player)
  return player:ask("GetServerSavesResponse", "Send", "GetServerSaves")
end

t.case("under any spelling a save is overwritten, opened and deleted, and no stranger hides it", function()
  local world, ada = scene()
  local bo = world:join("Bo")
  bo:key(world:spawn(studio.CRATE), 0)
  for _, pair in ipairs(SPELLINGS) do
    world.server:command("keystage_smh_txt", 1)
    ada:ask("SaveResponse", "RequestSave", pair[1])
    world.server:command("keystage_smh_txt", 0)
    for _, name in ipairs(pair) do
      ada:ask("SaveExists", "RequestSave", name)
      bo:control("Save", name)
      bo:hears("refusals", "Keystage: ")
      t.eq(ada:ask("GetModelListResponse", "Send", "GetModelList", name)[1], { "kleiner.mdl" })
    end
    ada:save(pair[2])
    t.eq(#listing(ada)[2], 1)
    ada:ask("DeleteSaveResponse", "Send", "DeleteSave", false, pair[2])
    t.eq(listing(ada)[2], {})
  end
end)

t.case("a quicksave leaves alone one from before Keystage", function()
  local world, ada = scene()
  world:put_save("quicksave_Прыжок.txt", studio.crate_save("box", 3))
  ada:save("quicksave_Прыжок")
  t.eq(listing(ada)[2], { "quicksave_прыжок", "quicksave_прыжок_" .. ada.id })
end)

t.case("two old files of one name each open by the name that is listed", function()
  local world, ada = scene()
  world:put_save("strasse.txt", studio.crate_save("one", 1))
  world:put_save("straße.txt", studio.crate_save("other", 1))
  local held = {}
  for i, name in ipairs(listing(ada)[2]) do
    held[i] = ada:ask("GetModelListResponse", "Send", "GetModelList", name)[1][1]
  end
  t.eq(held, { "one", "other" })
end)

t.case("a file that cannot be listed gives one warning", function()
  local world, ada = scene()
  world:put_save("what?.txt", studio.crate_save("box", 1))
  t.eq(listing(ada)[2], {})
  ada:hears("news", "what?.txt is not listed")
  world:pass(3)
  listing(ada)
  world:pass(0.5)
  t.eq(ada:take("news"), "")
end)

t.case("a folder is made once, nested in and deleted, however it is spelled", function()
  local world, ada = scene()
  ada:ask("AddFolderResponse", "RequestSave", "Сцены", false, true)
  ada:control("RequestSave", "сцены", false, true)
  ada:hears("refusals", "already")
  ada:ask("GetServerSavesResponse", "Send", "RequestGoToFolder", false, listing(ada)[1][1])
  ada:ask("AddFolderResponse", "RequestSave", "Один", false, true)
  t.eq(harness.list(world:path("Сцены")), { "Один" })
  ada:ask("DeleteSaveResponse", "Send", "DeleteSave", true, listing(ada)[1][1])
  t.eq(harness.list(world:path("Сцены")), {})
end)

t.case("where the game cannot make a folder, the player is told what can", function()
  local _, ada = scene(nil, {
    prepare = function()
      file.CreateDir = function() end
    end,
  })
  ada:control("RequestSave", "Сцены", false, true)
  ada:hears("refusals", "Save as Сцены/NAME")
  ada:save("Сцены/take")
  t.eq(listing(ada)[1], { "сцены" })
end)

for system, is_windows in pairs({ Linux = false, Windows = true }) do
  t.case("on a player's own disk every spelling is one save, on " .. system, function()
    local _, ada = scene({ is_windows = is_windows })
    for i, pair in ipairs(SPELLINGS) do
      for _, name in ipairs(pair) do
        ada:say("keystage_save_local", name)
        ada:hears("news", "on your disk")
        ada.world:pass(2)
      end
      local previous = 0
      for _, name in ipairs(harness.list(ada.root .. "/data/keystage")) do
        previous = previous + (name:find("_previous") and 1 or 0)
      end
      t.eq(previous, i)
    end
    for _, pair in ipairs(SPELLINGS) do
      for _, name in ipairs(pair) do
        ada:say("keystage_load_local", name)
        ada:hears("news", "loaded ")
        ada.world:pass(2)
      end
    end
  end)
end

t.case("a player's own SMH save is uploaded by another spelling", function()
  local _, ada = scene()
  harness.mkdir(ada.root .. "/data/smh")
  harness.write(ada.root .. "/data/smh/Прыжок.txt", studio.crate_save("box", 3))
  ada:say("keystage_load_local", "прыжок")
  ada:hears("news", "loaded 1 entities")
  ada:say("keystage_load_local", "другой")
  ada:hears("refusals", "name a save")
end)
