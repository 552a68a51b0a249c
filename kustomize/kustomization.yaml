# List this folder under `components`. The names that secretGenerator, configMapGenerator and namePrefix make then
# reach the resources of ystream-operator.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
configurations:
  - name-references.yaml
