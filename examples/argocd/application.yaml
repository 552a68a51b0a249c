# Syncs the folder stream/. Its waves need the health checks of docs/argocd.md.
# The tests apply that folder wave by wave, but have not run Argo CD itself.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: sales-stream
  namespace: argocd
spec:
  project: default
  source:
    repoURL: https://git.example.com/data/streams.git
    targetRevision: main
    path: examples/argocd/stream
  destination:
    server: https://kubernetes.default.svc
    namespace: default
  syncPolicy:
    automated: {prune: true, selfHeal: true}
    syncOptions:
      # A long list of tables does not fit the annotation of a client-side apply.
      - ServerSideApply=true
      # In a rename, the new resource comes before the old one goes.
      - PruneLast=true
      # In the foreground, Kubernetes removes the capture pod even while the deletion has to wait.
      - PrunePropagationPolicy=background
