-- The server's one session, from the start of a map to its end.

local guard = Keystage.import("host.guard") --[[@as keystage.gmod.guard]]
local transport = Keystage.import("host.transport") --[[@as keystage.gmod.transport]]
local binary = Keystage.import("host.server.binary") --[[@as keystage.gmod.binary]]
local hooks = Keystage.import("host.server.hooks") --[[@as keystage.gmod.hooks]]
local links = Keystage.import("host.server.links") --[[@as keystage.gmod.links]]
local memos = Keystage.import("host.server.memos") --[[@as keystage.gmod.memos]]
local notices = Keystage.import("host.server.notices") --[[@as keystage.gmod.notices]]
local policy = Keystage.import("host.server.policy") --[[@as keystage.gmod.policy]]
local quota = Keystage.import("host.server.quota") --[[@as keystage.gmod.quota]]
local recovery = Keystage.import("host.server.recovery") --[[@as keystage.gmod.recovery]]
local roster = Keystage.import("host.server.roster") --[[@as keystage.gmod.roster]]
local spelling = Keystage.import("host.server.spelling") --[[@as keystage.gmod.spelling]]

---@class keystage.gmod.session
local session = {}

local PROGRESS_LABELS = { save = "Saving", load = "Loading", import = "Loading" }

---@param problem string?
local function stay_off(problem)
  local text = "Keystage is off: " .. tostring(problem)
  print(text)
  hook.Add("PlayerInitialSpawn", "Keystage", function(ply)
    timer.Simple(10, function()
      if IsValid(ply) and (ply:IsAdmin() or ply:IsListenServerHost()) then
        ply:ChatPrint(text:sub(1, 250))
      end
    end)
  end)
end

---@param server keystage.Server
local function report_events(server)
  server:on("error", function(event)
    local member = roster.by_id[event.player]
    local is_bug = event.code == "misuse" or event.code == "internal"
    if is_bug then
      return ErrorNoHalt("Keystage: ", event.message, "\n")
    end
    print("Keystage: " .. event.message)
    if member then
      notices.refuse(member, event.message)
    end
  end)
  server:on("refused", function(event)
    local member = roster.by_id[event.player]
    if member then
      notices.refuse(member, event.message)
    end
  end)
  server:on("progress", function(event)
    local member, label = roster.by_id[event.player], PROGRESS_LABELS[event.what]
    if member and label and event.done < event.total then
      notices.progress(member, label, event.done / event.total)
    end
  end)
end

local function tick()
  local server, now = Keystage.server, SysTime()
  if server then
    guard.call(hooks.tick, server)
    guard.call(roster.tick, now)
    guard.call(server.tick, server, now)
    guard.announce("KeystageTick")
    notices.tick()
  end
end

-- No tick follows this, so `close` waits for the journal and the exit saves.
local function shut_down()
  local server = assert(Keystage.server)
  guard.announce("KeystageClosing", server)
  Keystage.server = nil
  local is_saved, problem = server:close()
  if not is_saved then
    print("Keystage: " .. tostring(problem))
  end
end

---Starts the session, or tells the server's owner why not and leaves the game as it was.
---@param folder string For saves, under the game's data folder.
---@return boolean
function session.start(folder)
  local module, problem = binary.load()
  if not module then
    stay_off(problem)
    return false
  end
  local options = policy.starting_options(folder)
  options.send = links.send
  local has_run, server, reason = pcall(module.server, options)
  if not (has_run and server) then
    stay_off(reason or server)
    return false
  end

  Keystage.server = server
  policy.follow(server)
  memos.start(folder)
  roster.start()
  links.start(server, options)
  hooks.start(server)
  quota.start(server)
  recovery.start(server)
  spelling.start(server)
  report_events(server)
  transport.every_frame("Keystage", tick)
  hook.Add("ShutDown", "Keystage", shut_down)
  guard.announce("KeystageStarted", server)
  return true
end

---@param ply Player
---@return keystage.gmod.Member?
function Keystage.member(ply)
  return roster.members[ply]
end

return session
