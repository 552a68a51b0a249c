-- Any new value asks for another try. This one is new each time, and needs no clock.
---@type table<string, string>
local annotations = obj.metadata.annotations or {}
annotations["ystream.dev/retry"] = obj.metadata.resourceVersion
obj.metadata.annotations = annotations
return obj
