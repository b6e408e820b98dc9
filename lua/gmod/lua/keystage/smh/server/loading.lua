-- Loads a saved entity onto one of the game's, and takes uploads from a player's own disk.

local channels = Keystage.import("smh.channels") --[[@as keystage.gmod.channels]]
local errands = Keystage.import("host.server.errands") --[[@as keystage.gmod.errands]]
local notices = Keystage.import("host.server.notices") --[[@as keystage.gmod.notices]]
local policy = Keystage.import("host.server.policy") --[[@as keystage.gmod.policy]]
local roster = Keystage.import("host.server.roster") --[[@as keystage.gmod.roster]]
local cast = Keystage.import("smh.server.cast") --[[@as keystage.gmod.cast]]
local claims = Keystage.import("smh.server.claims") --[[@as keystage.gmod.claims]]
local flavour = Keystage.import("smh.server.flavour") --[[@as keystage.gmod.flavour]]
local library = Keystage.import("smh.server.library") --[[@as keystage.gmod.library]]
local messages = Keystage.import("smh.server.messages") --[[@as keystage.gmod.messages]]
local props = Keystage.import("smh.server.props") --[[@as keystage.gmod.props]]
local steps = Keystage.import("smh.server.steps") --[[@as keystage.gmod.steps]]
local strays = Keystage.import("smh.server.strays") --[[@as keystage.gmod.strays]]
local timeline = Keystage.import("smh.server.timeline") --[[@as keystage.gmod.timeline]]
local world = Keystage.import("smh.server.world") --[[@as keystage.gmod.world]]

local server = assert(Keystage.server)

---@class keystage.gmod.loading
local loading = {}

-- The most entities that an upload can bring a player to, those that were removed aside.
local MAX_OWNED = 256

local allows_uploads =
  policy.convar("smh_uploads", true, "Whether players may load saves from their own disks")

---Passes on a load's warnings. `world.vet` speaks of silent keys, since it knows whom the player trusts.
---@param member keystage.gmod.Member
---@param warnings string[]
function loading.warn(member, warnings)
  for _, warning in ipairs(warnings) do
    if not warning:find("load with trust", 1, true) then
      notices.tell(member, "%s", warning)
    end
  end
end

---Names a puppet after the entity whose keys it has taken, if the player may.
---@param member keystage.gmod.Member
---@param puppet keystage.gmod.Puppet
---@param name string
function loading.rename(member, puppet, name)
  if name ~= puppet.name and member.api:can("manage", puppet.id) then
    claims.vacate(name)
    notices.attempt(member, "rename", puppet.id, name)
  end
end

---Replaces a puppet's keys, inside an errand.
---@param member keystage.gmod.Member
---@param contents keystage.gmod.Contents
---@param record keystage.gmod.Record
---@param puppet keystage.gmod.Puppet
---@param is_new boolean? Whether the puppet was claimed for this.
function loading.onto(member, contents, record, puppet, is_new)
  errands.finally(function()
    local options = { only = record.name, onto = puppet.id, replace = true, trust = game.SinglePlayer() }
    loading.warn(member, errands.await(member.api, "load", contents.file.path, options).warnings)
    if puppet.is_world then
      world.vet(member, puppet.id)
    end
  end, function()
    if is_new then
      claims.drop_if_empty(puppet)
    end
  end)
  errands.ensure(cast.by_id[puppet.id] == puppet, "the entity has gone, or the save has no keys for it")
  loading.rename(member, puppet, record.name)
  cast.visit(puppet, member, "edited")
  notices.tell(member, "loaded %s from %s", record.name, contents.file.path)
end

---@param member keystage.gmod.Member
---@param entity Entity
---@param save string
---@param name string
local function load(member, entity, save, name)
  local contents = library.contents(member, library.locate(member, save))
  errands.ensure(IsValid(member.ply), "the player has left")
  local record = library.record(contents, name)
  if record.is_world then
    entity = member.ply
  else
    errands.ensure(entity ~= member.ply, name .. " is an entity, and cannot be loaded onto the world")
  end
  local is_loaded = steps.make(member, "the loading of " .. name, function()
    local puppet, is_new = claims.take(member, entity)
    if puppet then
      loading.onto(member, contents, record, puppet, is_new)
    end
    return puppet ~= nil
  end)
  if is_loaded then
    -- This empties the player's timeline, and hands PEAK the entity's settings.
    messages.reply(member, "LoadResponse", function()
      messages.write_number(0)
      net.WriteEntity(entity)
      if flavour.is_peak then
        net.WriteTable(messages.plain_settings(record.settings))
      end
    end)
    timeline.refresh(member)
  end
end

---@param member keystage.gmod.Member
local function on_load(member)
  local entity, is_from_player = net.ReadEntity(), net.ReadBool()
  if is_from_player then
    return notices.refuse(member, "use keystage_load_local to load from your own disk")
  end
  local save, name = net.ReadString(), net.ReadString()
  errands.start(member, function()
    load(member, entity, save, name)
  end)
end

---An autosave holds everyone's worlds. A player keeps their own, and those of players whom they trust.
---@param member keystage.gmod.Member
---@param ids table<string, integer>
local function vet_worlds(member, ids)
  for _, id in pairs(ids) do
    local info = server:entity(id)
    local record = info and props.read(info)
    if info and record and record.is_world and world.trusts(member, record.animator or member.id) then
      server:host():set_props(id, props.describe(member, member.ply, info.props))
      world.vet(member, id)
    elseif record and record.is_world then
      server:host():despawn(id)
      notices.refuse(member, world.DISTRUST)
    end
  end
end

---Finds entities for the animations that a player has just loaded whole.
---@param member keystage.gmod.Member
---@param loaded keystage.Loaded
function loading.admit(member, loaded)
  errands.ensure(roster.members[member.ply] == member, "the player has left")
  loading.warn(member, loaded.warnings)
  vet_worlds(member, loaded.entities)
  strays.match_by_name(member)
end

---The same, and tells the player what to do about the rest.
---@param member keystage.gmod.Member
---@param loaded keystage.Loaded
function loading.receive(member, loaded)
  loading.admit(member, loaded)
  local count = table.Count(loaded.entities)
  notices.tell(member, "loaded %d entities. Select them in SMH, or use keystage_respawn", count)
end

---@param member keystage.gmod.Member
---@param data string
local function upload(member, data)
  errands.ensure(allows_uploads:GetBool(), "this server takes no uploads")
  local loaded, owned = errands.await(member.api, "import", data, { trust = game.SinglePlayer() }), 0
  for _, id in ipairs(server:entities({ owner = member.id }) or {}) do
    owned = owned + (claims.removed(id) and 0 or 1)
  end
  if owned > MAX_OWNED then
    server:host():batch(function()
      for _, id in pairs(loaded.entities) do
        server:host():despawn(id)
      end
    end)
    errands.ensure(false, ("an upload cannot bring you to more than %d entities"):format(MAX_OWNED))
  end
  loading.receive(member, loaded)
end

function loading.install()
  messages.take("Load", on_load)
  server:on("stream", function(event)
    local member = event.channel == channels.UPLOAD and roster.by_id[event.from]
    if not member or event.offset > 0 then
      return
    elseif #event.data < event.total or errands.is_busy(member) then
      -- An upload is held whole, so none may wait in line.
      return notices.refuse(member, "an upload must come whole, and after your other requests have ended")
    end
    errands.start(member, function()
      upload(member, event.data)
    end)
  end)
end

return loading
