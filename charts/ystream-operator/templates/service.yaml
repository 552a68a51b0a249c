# For /metrics. Scrape each pod behind it: only the leader has the databases' series.
apiVersion: v1
kind: Service
metadata:
  {{- include "ystream.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "ystream.selectorLabels" . | nindent 4 }}
  ports:
    - {name: http, port: 8080, targetPort: http}
