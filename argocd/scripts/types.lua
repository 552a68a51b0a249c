---@meta
-- What the scripts read of a resource, for the type checker. Argo CD never sees this file.

---@class Condition
---@field type string
---@field status "True"|"False"|"Unknown"
---@field reason string
---@field message string

---@class Metadata
---@field generation integer
---@field resourceVersion string
---@field annotations? table<string, string>

---@class Spec
---@field state? "Running"|"Stopped"

---@class Status
---@field observedGeneration integer
---@field conditions? Condition[]

---@class Resource
---@field kind string
---@field metadata Metadata
---@field spec Spec
---@field status? Status

---@class Health
---@field status "Healthy"|"Progressing"|"Suspended"|"Degraded"
---@field message string

---@class Action
---@field disabled boolean

--- The resource, which Argo CD passes as a global.
---@type Resource
obj = ...
