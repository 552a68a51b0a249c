# Syncs the folder argocd/stream with Flux, which ignores its Argo CD annotations. Flux needs no extra
# health checks. The tests apply that folder. They do not run Flux.
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata:
  name: streams
  namespace: flux-system
spec:
  url: https://git.example.com/data/streams.git
  ref:
    branch: main
  interval: 1m
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: sales-stream
  namespace: flux-system
spec:
  sourceRef:
    kind: GitRepository
    name: streams
  path: examples/argocd/stream
  targetNamespace: default
  interval: 10m
  # Flux prunes without asking. You can undo that for 24 hours, by applying the resource again.
  prune: true
  wait: true
  timeout: 5m
