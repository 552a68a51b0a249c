# Syncs the folder stream/. Its waves need the health checks of docs/gitops.md.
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
    # A long list of tables does not fit the annotation of a client-side apply.
    syncOptions: [ServerSideApply=true]
