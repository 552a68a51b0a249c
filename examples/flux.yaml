# Syncs the folder argocd/stream with Flux, which ignores its Argo CD annotations. It needs Flux 2.5 or
# later. The tests apply that folder. They do not run Flux.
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
  # Without this, Flux would call a stream with an open gap healthy.
  healthCheckExprs:
    - apiVersion: ystream.dev/v1alpha1
      kind: YStreamService
      inProgress: "!has(status.conditions)"
      failed: >-
        status.conditions.exists(c, (c.type == 'Stalled' && c.status == 'True') ||
        (c.type == 'Complete' && c.status == 'False'))
      current: status.conditions.exists(c, c.type == 'Ready' && c.status == 'True')
