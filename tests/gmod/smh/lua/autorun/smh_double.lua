-- A double of Stop Motion Helper: the tables, functions and messages that an addon can reach, and no more.
-- It plays upstream SMH, or the PEAK fork where the stand-in says so.

SMH = { IS_PEAK = stand_in.config.is_peak, MessageTypes = {} }

local MESSAGES = [[
  SetFrame SelectEntity SelectEntityResponse CreateKeyframe UpdateKeyframe UpdateKeyframeExecute CopyKeyframe
  CopyKeyframeExecute UpdateKeyframeResponse DeleteKeyframe UpdateTimeline SetTimeline UpdateWorld
  RequestWorldData RequestWorldDataResponse ApplyEntityName ApplyEntityNameResponse GetServerSaves
  GetServerSavesResponse GetModelList GetModelListResponse GetModelInfo GetModelInfoResponse Load LoadResponse
  RequestSave SaveExists Save SaveResponse AddFolderResponse RequestGoToFolder RequestAppend
  RequestAppendResponse Append DeleteSave DeleteSaveResponse SetPreviewEntity SetSpawnGhost SpawnEntity
  SetSpawnOrigin OffsetPos OffsetAng RequestModifiers RequestModifiersResponse
]]

for name in (MESSAGES .. (SMH.IS_PEAK and "RequestNewSession RequestDefaultPose" or "")):gmatch("%S+") do
  SMH.MessageTypes[name] = "SMH" .. name
end

for name in (SERVER and "modifiers store playback spawner server" or "timeline client"):gmatch("%S+") do
  include("double/" .. name .. ".lua")
end
