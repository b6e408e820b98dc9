-- Tells the server whose world keys this player trusts. The game would pass on only 31 bytes of the convar.

local channels = Keystage.import("smh.channels") --[[@as keystage.gmod.channels]]

local HELP = 'Whose world keys may run commands in your console: SteamID64s, or "all"'

local trusted = CreateClientConVar(channels.TRUST_CONVAR, "", true, false, HELP)

local function send()
  if Keystage.client then
    Keystage.client:stream(channels.TRUST, trusted:GetString(), {}, function(_, _, code)
      if code == "timeout" then
        send()
      end
    end)
  end
end

cvars.AddChangeCallback(channels.TRUST_CONVAR, send, "Keystage")
hook.Add("KeystageStarted", "KeystageTrust", send)
