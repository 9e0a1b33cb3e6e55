# Nodes for requests that use no stored image: any pod will do, and their number follows the load.
apiVersion: apps/v1
kind: Deployment
metadata: {name: rasterd}
spec:
  # A surge would wait for a spare GPU.
  strategy:
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  selector:
    matchLabels: {app.kubernetes.io/name: rasterd}
  template:
    metadata:
      labels: {app.kubernetes.io/name: rasterd}
    spec:
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: rasterd}
---
apiVersion: v1
kind: Service
metadata: {name: rasterd}
spec:
  selector: {app.kubernetes.io/name: rasterd}
  ports:
    - {name: http, port: 8080, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: rasterd}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: rasterd}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: rasterd}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: rasterd}
  minReplicas: 2
  maxReplicas: 8
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 70}
    # A full GPU shows in the queue. This needs a custom-metrics adapter, such as
    # prometheus-adapter. Without one, remove the entry: a missing metric blocks scaling down.
    - type: Pods
      pods:
        metric: {name: rasterd_queue_depth}
        target: {type: AverageValue, averageValue: "16"}
