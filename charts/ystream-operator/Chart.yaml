apiVersion: v2
name: ystream-operator
description: Kubernetes operator for YStream, the change-data-capture service of YashanDB
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.29.0-0"
keywords: [yashandb, ystream, cdc, operator]
