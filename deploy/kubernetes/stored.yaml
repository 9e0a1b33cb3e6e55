# Nodes for stored images: a fixed set with lasting names, rasterd-stored-N.rasterd-stored, for the
# backend "stored" of ../haproxy.cfg. If you store no images, take this file out of the kustomization.
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: rasterd-stored}
spec:
  serviceName: rasterd-stored
  replicas: 3
  podManagementPolicy: Parallel
  # Without the patch store-dir.yaml, a restart loses the pod's images, so you choose the moment.
  updateStrategy: {type: OnDelete}
  selector:
    matchLabels: {app.kubernetes.io/name: rasterd-stored}
  template:
    metadata:
      labels: {app.kubernetes.io/name: rasterd-stored}
---
apiVersion: v1
kind: Service
metadata: {name: rasterd-stored}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: rasterd-stored}
  ports:
    - {name: http, port: 8080, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: rasterd-stored}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: rasterd-stored}
