# A patch that gives each pod of the StatefulSet a volume, on which its images outlast it.
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: rasterd-stored}
spec:
  template:
    spec:
      # The volume's top belongs to root. This lets the daemon make its own folder there.
      securityContext: {fsGroup: 10001, fsGroupChangePolicy: OnRootMismatch}
      containers:
        - name: rasterd
          env:
            - {name: RASTERD_STORE_DIR, value: /var/lib/rasterd/store}
            # Less than the volume holds.
            - {name: RASTERD_STORE_DISK, value: 45G}
          volumeMounts:
            - {name: store, mountPath: /var/lib/rasterd}
  volumeClaimTemplates:
    - metadata: {name: store}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 50Gi}
