---@type table<string, Action>
local actions = { refresh = { disabled = false }, retry = { disabled = false } }
if obj.kind == "YStreamService" then
  local stopped = obj.spec.state == "Stopped"
  actions.stop = { disabled = stopped }
  actions.start = { disabled = not stopped }
end
return actions
