std = "lua51"
globals = { "obj" }
-- Argo CD does not open these for a script in argocd-cm.
not_globals = { "string", "math", "io", "os" }
