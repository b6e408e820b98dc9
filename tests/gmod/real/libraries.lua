-- Puts the game's own Lua libraries over the stand-in's, and adds what only the real SMH asks of the engine.

local harness = require("harness")
local translate = require("tests.gmod.game.dialect")

local function nothing() end

-- Runs one of the game's files, which includes others from its own folder or from the top.
local function run_game_file(path, folder)
  local root = stand_in.config.game_lua
  path = (harness.stat(root .. folder .. path:lower()) and folder or "") .. path:lower()
  local source = assert(harness.read(root .. path), "the game has no " .. path)
  source = translate((source:gsub("DEFINE_BASECLASS", "local BaseClass = baseclass.Get")))
  local outer_include, outer_send = include, AddCSLuaFile
  AddCSLuaFile, include = nothing, function(inner)
    run_game_file(inner, path:match("^.*/"))
  end
  assert(loadstring(source, "@" .. path))()
  include, AddCSLuaFile = outer_include, outer_send
end

function stand_in.run_game_files(paths)
  for path in paths:gmatch("%S+") do
    run_game_file(path .. ".lua", "")
  end
end

-- Types

local TYPES =
  { NIL = 0, BOOL = 1, NUMBER = 3, STRING = 4, TABLE = 5, ENTITY = 9, VECTOR = 10, ANGLE = 11, MATRIX = 29 }
local ALIASES = { boolean = "BOOL", Player = "ENTITY" }

for name, id in pairs(TYPES) do
  _G["TYPE_" .. name] = id
end

function TypeID(value)
  return TYPES[ALIASES[type(value)] or type(value):upper()] or -1
end

function isentity(value)
  return TypeID(value) == TYPE_ENTITY
end

local COLOR = stand_in.metatable("Color")

function IsColor(value)
  return getmetatable(value) == COLOR
end

function COLOR:Unpack()
  return self.r, self.g, self.b, self.a
end

function ColorAlpha(color, alpha)
  return Color(color.r, color.g, color.b, alpha)
end

MAX_EDICT_BITS, MAX_PLAYER_BITS = 13, 8

-- Tests count deep copies, so the stand-in's stays.
local counted_copy, insert = table.Copy, table.insert

stand_in.run_game_files([[
  includes/extensions/table includes/extensions/string includes/extensions/math includes/extensions/coroutine
  includes/extensions/net
]])

table.Copy = counted_copy

-- The engine's gives the index.
function table.insert(list, ...)
  local index = select("#", ...) == 1 and #list + 1 or (...)
  insert(list, ...)
  return index
end

-- Convars and timers

FCVAR_DONTRECORD, FCVAR_USERINFO = 131072, 512

local create_convar = CreateConVar
local CONVAR = getmetatable(create_convar("sv_cheats", "0"))

function CreateConVar(name, default, ...)
  local convar = create_convar(name, default, ...)
  convar.default = convar.default or tostring(default)
  return convar
end

function CONVAR:GetDefault()
  return self.default
end

function CONVAR:SetBool(flag)
  self:SetString(flag and "1" or "0")
end

CONVAR.SetInt, CONVAR.SetFloat = CONVAR.SetString, CONVAR.SetString

function ConVarExists(name)
  return GetConVar(name) ~= nil
end

function GetConVarString(name)
  return ConVarExists(name) and GetConVar(name):GetString() or ""
end

function GetConVarNumber(name)
  return tonumber(GetConVarString(name)) or 0
end

cvars.RemoveChangeCallback, timer.Start, timer.Pause, timer.Adjust = nothing, nothing, nothing, nothing

-- Entities

function ents.Iterator()
  return ipairs(ents.GetAll())
end

function SafeRemoveEntity(entity)
  if IsValid(entity) then
    entity:Remove()
  end
end

local ENTITY = stand_in.metatable("Entity")

local IDLE = "DrawModel GetBoneMatrix GetNW2Bool GetNW2Entity InvalidateBoneCache SetupBones"

for name in IDLE:gmatch("%S+") do
  ENTITY[name] = nothing
end

function ENTITY.GetChildren()
  return {}
end

function ENTITY.GetParent()
  return NULL
end

ENTITY.TranslateBoneToPhysBone = ENTITY.TranslatePhysBoneToBone
vector_up = Vector(0, 0, 1)

-- These of PEAK's need weapons and models, and touch no keys.
local include_file = include

function include(path)
  if not (path:find("cl_tool_smh_sync") or path:find("sh_smh_unstretch") or path:find("smh_render")) then
    return include_file(path)
  end
end
