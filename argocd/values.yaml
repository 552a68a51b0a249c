# Values for the argo-cd Helm chart; see docs/gitops.md.
# Generated from scripts/ by: UPDATE_DOCS=1 cargo test --workspace --test operator argocd
configs:
  cm:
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
          -- Any new value asks for another try. This one is new each time, and needs no clock.
          ---@type table<string, string>
          local annotations = obj.metadata.annotations or {}
          annotations["ystream.dev/retry"] = obj.metadata.resourceVersion
          obj.metadata.annotations = annotations
          return obj
        name: retry
      discovery.lua: |
        ---@type table<string, Action>
        local actions = { retry = { disabled = false } }
        if obj.kind == "YStreamService" then
          local stopped = obj.spec.state == "Stopped"
          actions.stop = { disabled = stopped }
          actions.start = { disabled = not stopped }
        end
        return actions
    resource.customizations.actions.ystream.dev_YashanDatabase: |
      definitions:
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
        local actions = { retry = { disabled = false } }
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
