---@param status Status
---@param name string
---@return Condition?
local function find(status, name)
  for _, condition in ipairs(status.conditions or {}) do
    if condition.type == name then
      return condition
    end
  end
  return nil
end

---@param resource Resource
---@return Health
local function health(resource)
  local status = resource.status
  local ready = status and find(status, "Ready")
  if not status or not ready or status.observedGeneration ~= resource.metadata.generation then
    return { status = "Progressing", message = "Waiting for the operator to see this spec" }
  end
  local message = ready.reason .. ": " .. ready.message
  local stalled = find(status, "Stalled")
  if stalled and stalled.status == "True" then
    return { status = "Degraded", message = message }
  end
  -- Also when stopped as declared, since Suspended would block the later waves.
  if ready.status == "True" then
    return { status = "Healthy", message = message }
  end
  -- Steps are pending, and suspend holds them back.
  if ready.reason == "Suspended" then
    return { status = "Suspended", message = message }
  end
  return { status = "Progressing", message = message }
end

return health(obj)
