-- Tells a player who returns what became of their work, and offers back what was put away in an exit save.

local rows = Keystage.import("host.rows") --[[@as keystage.gmod.rows]]
local errands = Keystage.import("host.server.errands") --[[@as keystage.gmod.errands]]
local memos = Keystage.import("host.server.memos") --[[@as keystage.gmod.memos]]
local nicknames = Keystage.import("host.server.nicknames") --[[@as keystage.gmod.nicknames]]
local notices = Keystage.import("host.server.notices") --[[@as keystage.gmod.notices]]
local cast = Keystage.import("smh.server.cast") --[[@as keystage.gmod.cast]]
local claims = Keystage.import("smh.server.claims") --[[@as keystage.gmod.claims]]
local library = Keystage.import("smh.server.library") --[[@as keystage.gmod.library]]
local loading = Keystage.import("smh.server.loading") --[[@as keystage.gmod.loading]]
local strays = Keystage.import("smh.server.strays") --[[@as keystage.gmod.strays]]

local server = assert(Keystage.server)

---@class keystage.gmod.absence
local absence = {}

-- The memo holds the time at which the player left, and then the names of what they owned.
local MEMO = "left"
-- Seconds by which a file system may round a file's time down.
local FILE_TIME_SLACK = 2

---An animation as it was when its owner left.
---@class keystage.gmod.Belonging
---@field id integer? Only on the same map, as is the entity.
---@field entity Entity?

---@class keystage.gmod.Offer
---@field path string An exit save.
---@field lost table<string, keystage.gmod.Belonging> By name.

---What each player who is away owned, by name.
---@type table<string, table<string, keystage.gmod.Belonging>>
local belongings_of = {}
---@type table<string, keystage.gmod.Offer[]>
local offers_to = {}

---@param member keystage.gmod.Member
local function note_leaving(member)
  local lines, belongings = { rows.line(os.time()) }, {}
  for _, id in ipairs(server:entities({ owner = member.id }) or {}) do
    local puppet = cast.by_id[id]
    local name = (puppet or claims.removed(id) or assert(server:entity(id))).name
    if #server:keys(id, { limit = 1 }) > 0 then
      belongings[name] = { id = id, entity = puppet and not puppet.is_world and puppet.entity or nil }
      lines[#lines + 1] = rows.line(name)
    end
  end
  if #lines > 1 then
    belongings_of[member.id] = belongings
    memos.write(member.id, MEMO, table.concat(lines))
  end
end

---@param member keystage.gmod.Member
---@param since number
---@return keystage.Listed?
local function latest_exit_save(member, since)
  local latest = nil
  for _, entry in ipairs(library.list(member, "exit/")) do
    if entry.owner == member.id and entry.modified >= (latest and latest.modified or since) then
      latest = entry
    end
  end
  return latest
end

---@param names string[]
---@return string
local function listed(names)
  table.sort(names)
  return #names > 3 and ("%s and %d more"):format(names[1], #names - 1) or table.concat(names, ", ")
end

---@param lost table<string, keystage.gmod.Belonging>
---@return string[]
local function names_of(lost)
  local names = {}
  for name in pairs(lost) do
    names[#names + 1] = name
  end
  return names
end

---Sorts what a player owned into what has gone from the session, and what others have now.
---@param member keystage.gmod.Member
---@param memo string[][]
---@return table<string, keystage.gmod.Belonging> lost
---@return table<string, string[]> passed Names, by their new owner's nickname.
local function take_stock(member, memo)
  local lost, passed = {}, {}
  for i = 2, #memo do
    local name = memo[i][1]
    local belonging = (belongings_of[member.id] or {})[name] or {}
    local id = belonging.id or server:find(name)
    local info = id and server:entity(id)
    if not info or (info.owner ~= member.id and not belonging.id) then
      lost[name] = belonging
    elseif info.owner ~= member.id then
      local heir = info.owner and nicknames.of(info.owner) or "whoever keys it next"
      passed[heir] = passed[heir] or {}
      table.insert(passed[heir], info.name)
    end
  end
  return lost, passed
end

---@param member keystage.gmod.Member
---@param memo string[][]
local function account_for(member, memo)
  local lost, passed = take_stock(member, memo)
  local since = (tonumber(memo[1][1]) or 0) - FILE_TIME_SLACK
  local save = (next(lost) or next(passed)) and latest_exit_save(member, since)
  for heir, names in pairs(passed) do
    local copy = save and ". Your copy is in " .. save.path or ""
    notices.tell(member, "while you were away, %s passed to %s%s", listed(names), heir, copy)
  end
  if save and next(lost) then
    offers_to[member.id] = offers_to[member.id] or {}
    table.insert(offers_to[member.id], { path = save.path, lost = lost })
  elseif next(lost) then
    notices.tell(member, "while you were away, %s was freed, and has no exit save", listed(names_of(lost)))
  end
  belongings_of[member.id] = nil
  memos.write(member.id, MEMO, nil)
end

---@param member keystage.gmod.Member
local function welcome_back(member)
  errands.start(member, function()
    local memo = rows.parse(memos.read(member.id, MEMO) or "")
    if memo[1] then
      account_for(member, memo)
    end
    for _, offer in ipairs(offers_to[member.id] or {}) do
      local text = "your work on %s was put away in %s. keystage_restore brings it back"
      notices.tell(member, text, listed(names_of(offer.lost)), offer.path)
    end
  end)
end

---Loads the entities of an exit save that `choose` gives something for, each onto the entity that it drove.
---@param member keystage.gmod.Member
---@param path string
---@param choose fun(name: string): keystage.gmod.Belonging?
local function bring_back(member, path, choose)
  local names, chosen = {}, {}
  for _, record in ipairs(library.contents(member, path).records) do
    chosen[record.name] = choose(record.name)
    names[#names + 1] = chosen[record.name] and record.name or nil
  end
  errands.ensure(#names > 0, path .. " holds nothing that you lack")
  local loaded = errands.await(member.api, "load", path, { only = names })
  for name, id in pairs(IsValid(member.ply) and loaded.entities or {}) do
    local entity = chosen[name].entity
    if entity and not (cast.by_entity[entity] or claims.objection(member, entity)) then
      strays.adopt(member, id, entity)
    end
  end
  loading.receive(member, loaded)
end

---Takes up the latest offer. With none, it loads what the player's latest exit save has and they lack.
---@param member keystage.gmod.Member
function absence.restore(member)
  errands.start(member, function()
    local offers = offers_to[member.id] or {}
    local offer = offers[#offers]
    if offer and #library.files(member, offer.path) == 0 then
      table.remove(offers)
      return notices.refuse(member, offer.path .. " has been deleted since")
    elseif offer then
      bring_back(member, offer.path, function(name)
        return offer.lost[name]
      end)
      table.remove(offers)
      return
    end
    local save = errands.ensure(latest_exit_save(member, 0), "you have no exit save")
    bring_back(member, save.path, function(name)
      local id = server:find(name)
      return not (id and member.api:can("save", id)) and {} or nil
    end)
  end)
end

function absence.install()
  hook.Add("KeystagePlayerLeaving", "KeystageAbsence", note_leaving)
  hook.Add("KeystagePlayerLinked", "KeystageAbsence", welcome_back)
end

return absence
