# kubectl create secret generic rasterd --from-literal=token=...
# kubectl apply -k deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [stateless.yaml, stored.yaml]

# Set newName to where you pushed the image of docker/Dockerfile.cuda.
images:
  - {name: rasterd, newName: rasterd, newTag: cuda}

# Both kinds of workload run the same pod.
patches:
  - {path: pod.yaml, target: {kind: Deployment|StatefulSet}}
  # With this, stored images outlast their pod.
  #- {path: store-dir.yaml}
