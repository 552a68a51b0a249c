# Syncs the folder argocd/stream with Flux, which ignores its Argo CD annotations. Flux needs no health
# checks of ours. The tests apply that folder, but have not run Flux itself.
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
  # Flux prunes without asking. The YashanDatabase's deletionGrace is the way back.
  prune: true
  wait: true
  timeout: 5m
