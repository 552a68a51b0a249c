apiVersion: ystream.dev/v1alpha1
kind: YStreamService
metadata:
  name: 丢隶交蜡丢隶
spec:
  databaseRef:
    name: prod
  # 订单
  scope:
    tables:
      - SALES.ORDERS
      - 销售.订单
  suspend: false
  parameters:
    txnAgeSpillThreshold: 1200
