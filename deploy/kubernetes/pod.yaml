# A patch that gives the Deployment and the StatefulSet their pod. Its own kind and name are unused.
apiVersion: apps/v1
kind: Deployment
metadata: {name: any}
spec:
  template:
    metadata:
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "8080"}
    spec:
      automountServiceAccountToken: false
      # Otherwise the Service named rasterd shows up as RASTERD_* variables.
      enableServiceLinks: false
      # Longer than drain-delay and timeout together.
      terminationGracePeriodSeconds: 60
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: rasterd
          image: rasterd
          ports:
            - {name: http, containerPort: 8080}
          env:
            # A pod that loses its GPU fails /health and is restarted.
            - {name: RASTERD_REQUIRE, value: cuda}
            # Time for every proxy to learn that the pod is leaving.
            - {name: RASTERD_DRAIN_DELAY, value: 10s}
            - {name: RASTERD_TIMEOUT, value: 30s}
            - {name: RASTERD_LOG_FORMAT, value: json}
            - name: RASTERD_TOKEN
              valueFrom:
                secretKeyRef: {name: rasterd, key: token}
          # The settings threads, memory and store-memory follow these limits.
          resources:
            limits: {cpu: "8", memory: 16Gi, nvidia.com/gpu: 1}
          startupProbe:
            httpGet: {path: /ready, port: http}
            periodSeconds: 2
            failureThreshold: 150
          readinessProbe:
            httpGet: {path: /ready, port: http}
            periodSeconds: 2
            failureThreshold: 2
          livenessProbe:
            httpGet: {path: /health, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: kernel-cache, mountPath: /var/cache/rasterd}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: kernel-cache, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
