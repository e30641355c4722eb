# Name your registry's copy of the image and your brokers, then: kubectl apply -k deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - worker.yaml
images:
  - name: streambayes
    newTag: 0.1.0
configMapGenerator:
  - name: streambayes
    literals:
      - STREAMBAYES_BOOTSTRAP_SERVERS=kafka:9092
