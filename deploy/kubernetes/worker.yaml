# A StatefulSet only for its stable names, which let a restarted pod take its partitions back at once. It has no disk.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: streambayes
spec:
  replicas: 1  # Up to the number of partitions.
  serviceName: streambayes
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app.kubernetes.io/name: streambayes}
  template:
    metadata:
      labels: {app.kubernetes.io/name: streambayes}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "8000"}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: worker
          image: streambayes
          args: [worker, --http, "0.0.0.0:8000"]
          envFrom:
            - configMapRef: {name: streambayes}
            - secretRef: {name: streambayes, optional: true}  # For STREAMBAYES_SASL_PASSWORD.
          env:
            - name: STREAMBAYES_WORKER_ID
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
          ports:
            - {name: http, containerPort: 8000}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:  # For one partition with the default budgets.
            requests: {cpu: 500m, memory: 1Gi}
            limits: {memory: 9Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: tmp
          emptyDir: {sizeLimit: 256Mi}
---
apiVersion: v1
kind: Service
metadata:
  name: streambayes
  labels: {app.kubernetes.io/name: streambayes}
spec:
  clusterIP: None
  publishNotReadyAddresses: true  # So that a pod which is not ready is still scraped.
  selector: {app.kubernetes.io/name: streambayes}
  ports:
    - {name: http, port: 8000, targetPort: http}
