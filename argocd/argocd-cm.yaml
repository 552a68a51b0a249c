# A patch for argocd-cm; see docs/argocd.md.
# Generated from scripts/ by: UPDATE_DOCS=1 cargo test --workspace --test operator argocd
apiVersion: v1
data:
  resource.customizations.actions.ystream.dev_YStreamService: |
    definitions:
    - action.lua: |
        obj.spec.state = "Stopped"
        return obj
      name: stop
    - action.lua: |
        obj.spec.state = "Running"
        return obj
      name: start
    - action.lua: |
        -- Any new value asks for fresh figures and findings. This one is new each time, and needs no clock.
        ---@type table<string, string>
        local annotations = obj.metadata.annotations or {}
        annotations["ystream.dev/refresh"] = obj.metadata.resourceVersion
        obj.metadata.annotations = annotations
        return obj
      name: refresh
    - action.lua: |
        -- Any new value asks for another try. This one is new each time, and needs no clock.
        ---@type table<string, string>
        local annotations = obj.metadata.annotations or {}
        annotations["ystream.dev/retry"] = obj.metadata.resourceVersion
        obj.metadata.annotations = annotations
        return obj
      name: retry
    discovery.lua: |
      ---@type table<string, Action>
      local actions = { refresh = { disabled = false }, retry = { disabled = false } }
      if obj.kind == "YStreamService" then
        local stopped = obj.spec.state == "Stopped"
        actions.stop = { disabled = stopped }
        actions.start = { disabled = not stopped }
      end
      return actions
  resource.customizations.actions.ystream.dev_YashanDatabase: |
    definitions:
    - action.lua: |
        -- Any new value asks for fresh figures and findings. This one is new each time, and needs no clock.
        ---@type table<string, string>
        local annotations = obj.metadata.annotations or {}
        annotations["ystream.dev/refresh"] = obj.metadata.resourceVersion
        obj.metadata.annotations = annotations
        return obj
      name: refresh
    - action.lua: |
        -- Any new value asks for another try. This one is new each time, and needs no clock.
        ---@type table<string, string>
        local annotations = obj.metadata.annotations or {}
        annotations["ystream.dev/retry"] = obj.metadata.resourceVersion
        obj.metadata.annotations = annotations
        return obj
      name: retry
    discovery.lua: |
      ---@type table<string, Action>
      local actions = { refresh = { disabled = false }, retry = { disabled = false } }
      if obj.kind == "YStreamService" then
        local stopped = obj.spec.state == "Stopped"
        actions.stop = { disabled = stopped }
        actions.start = { disabled = not stopped }
      end
      return actions
  resource.customizations.health.ystream.dev_YStreamMaintenance: |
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

    -- The conditions that can fail while Ready is true, the most serious first.
    ---@type string[]
    local details = {
      "Complete",
      "TablesCapturable",
      "ArchiveRoom",
      "PrerequisitesMet",
      "RetentionHealthy",
      "UpToDate",
      "HeartbeatHealthy",
      "ClientAttached",
    }

    ---@param resource Resource
    ---@param status Status
    ---@param condition Condition
    ---@return boolean
    local function is_failing(resource, status, condition)
      -- Only a running service is expected to have a client.
      if condition.type == "ClientAttached" then
        local started = find(status, "Started")
        if resource.spec.state == "Stopped" or not started or started.status ~= "True" then
          return false
        end
      end
      return condition.status == "False"
    end

    ---@param resource Resource
    ---@param status Status
    ---@param ready Condition
    ---@return string
    local function describe(resource, status, ready)
      local parts = { ready.reason .. ": " .. ready.message }
      for _, name in ipairs(details) do
        local condition = find(status, name)
        if condition and is_failing(resource, status, condition) then
          parts[#parts + 1] = name .. " is " .. condition.status .. " (" .. condition.reason .. "): " .. condition.message
        end
      end
      return table.concat(parts, ". ")
    end

    ---@param resource Resource
    ---@return Health
    local function health(resource)
      local status = resource.status
      local ready = status and find(status, "Ready")
      if not status or not ready or status.observedGeneration ~= resource.metadata.generation then
        return { status = "Progressing", message = "Waiting for the operator to see this spec" }
      end
      local message = describe(resource, status, ready)
      local stalled = find(status, "Stalled")
      local complete = find(status, "Complete")
      -- A gap leaves Ready true, since the stream goes on.
      if (stalled and stalled.status == "True") or (complete and complete.status == "False") then
        return { status = "Degraded", message = message }
      end
      -- Also when stopped or suspended as declared. A sync waits for a resource that is Suspended, so the
      -- commit that lifts suspend would never be applied.
      if ready.status == "True" or ready.reason == "Suspended" then
        return { status = "Healthy", message = message }
      end
      return { status = "Progressing", message = message }
    end

    return health(obj)
  resource.customizations.health.ystream.dev_YStreamService: |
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

    -- The conditions that can fail while Ready is true, the most serious first.
    ---@type string[]
    local details = {
      "Complete",
      "TablesCapturable",
      "ArchiveRoom",
      "PrerequisitesMet",
      "RetentionHealthy",
      "UpToDate",
      "HeartbeatHealthy",
      "ClientAttached",
    }

    ---@param resource Resource
    ---@param status Status
    ---@param condition Condition
    ---@return boolean
    local function is_failing(resource, status, condition)
      -- Only a running service is expected to have a client.
      if condition.type == "ClientAttached" then
        local started = find(status, "Started")
        if resource.spec.state == "Stopped" or not started or started.status ~= "True" then
          return false
        end
      end
      return condition.status == "False"
    end

    ---@param resource Resource
    ---@param status Status
    ---@param ready Condition
    ---@return string
    local function describe(resource, status, ready)
      local parts = { ready.reason .. ": " .. ready.message }
      for _, name in ipairs(details) do
        local condition = find(status, name)
        if condition and is_failing(resource, status, condition) then
          parts[#parts + 1] = name .. " is " .. condition.status .. " (" .. condition.reason .. "): " .. condition.message
        end
      end
      return table.concat(parts, ". ")
    end

    ---@param resource Resource
    ---@return Health
    local function health(resource)
      local status = resource.status
      local ready = status and find(status, "Ready")
      if not status or not ready or status.observedGeneration ~= resource.metadata.generation then
        return { status = "Progressing", message = "Waiting for the operator to see this spec" }
      end
      local message = describe(resource, status, ready)
      local stalled = find(status, "Stalled")
      local complete = find(status, "Complete")
      -- A gap leaves Ready true, since the stream goes on.
      if (stalled and stalled.status == "True") or (complete and complete.status == "False") then
        return { status = "Degraded", message = message }
      end
      -- Also when stopped or suspended as declared. A sync waits for a resource that is Suspended, so the
      -- commit that lifts suspend would never be applied.
      if ready.status == "True" or ready.reason == "Suspended" then
        return { status = "Healthy", message = message }
      end
      return { status = "Progressing", message = message }
    end

    return health(obj)
  resource.customizations.health.ystream.dev_YashanDatabase: |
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

    -- The conditions that can fail while Ready is true, the most serious first.
    ---@type string[]
    local details = {
      "Complete",
      "TablesCapturable",
      "ArchiveRoom",
      "PrerequisitesMet",
      "RetentionHealthy",
      "UpToDate",
      "HeartbeatHealthy",
      "ClientAttached",
    }

    ---@param resource Resource
    ---@param status Status
    ---@param condition Condition
    ---@return boolean
    local function is_failing(resource, status, condition)
      -- Only a running service is expected to have a client.
      if condition.type == "ClientAttached" then
        local started = find(status, "Started")
        if resource.spec.state == "Stopped" or not started or started.status ~= "True" then
          return false
        end
      end
      return condition.status == "False"
    end

    ---@param resource Resource
    ---@param status Status
    ---@param ready Condition
    ---@return string
    local function describe(resource, status, ready)
      local parts = { ready.reason .. ": " .. ready.message }
      for _, name in ipairs(details) do
        local condition = find(status, name)
        if condition and is_failing(resource, status, condition) then
          parts[#parts + 1] = name .. " is " .. condition.status .. " (" .. condition.reason .. "): " .. condition.message
        end
      end
      return table.concat(parts, ". ")
    end

    ---@param resource Resource
    ---@return Health
    local function health(resource)
      local status = resource.status
      local ready = status and find(status, "Ready")
      if not status or not ready or status.observedGeneration ~= resource.metadata.generation then
        return { status = "Progressing", message = "Waiting for the operator to see this spec" }
      end
      local message = describe(resource, status, ready)
      local stalled = find(status, "Stalled")
      local complete = find(status, "Complete")
      -- A gap leaves Ready true, since the stream goes on.
      if (stalled and stalled.status == "True") or (complete and complete.status == "False") then
        return { status = "Degraded", message = message }
      end
      -- Also when stopped or suspended as declared. A sync waits for a resource that is Suspended, so the
      -- commit that lifts suspend would never be applied.
      if ready.status == "True" or ready.reason == "Suspended" then
        return { status = "Healthy", message = message }
      end
      return { status = "Progressing", message = message }
    end

    return health(obj)
kind: ConfigMap
metadata:
  name: argocd-cm
