-- Any new value asks for fresh figures and findings. This one is new each time, and needs no clock.
---@type table<string, string>
local annotations = obj.metadata.annotations or {}
annotations["ystream.dev/refresh"] = obj.metadata.resourceVersion
obj.metadata.annotations = annotations
return obj
