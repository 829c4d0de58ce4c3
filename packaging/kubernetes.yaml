# Two copies of unstale: one works, and the other takes over when it stops.
#
# Build the image from the Dockerfile, put its name and your rules below, then:
#
#   kubectl create secret generic unstale --from-literal=MYSQL_PASSWORD=...
#   kubectl apply -f kubernetes.yaml
#
# After a change to the rules: kubectl rollout restart deployment/unstale
apiVersion: v1
kind: ConfigMap
metadata:
  name: unstale
data:
  rules.toml: |
    [mysql]
    url = "mysql://unstale@mysql:3306"
    password = "${MYSQL_PASSWORD}"

    [redis]
    url = "redis://redis:6379/0"
    password = "${REDIS_PASSWORD:-}"

    [http]
    listen = ":9337"

    [[rule]]
    table = "shop.products"
    keys = ["product:<id>"]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: unstale
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {app.kubernetes.io/name: unstale}
  template:
    metadata:
      labels: {app.kubernetes.io/name: unstale}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9337"}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: unstale}
      containers:
        - name: unstale
          image: unstale:latest
          imagePullPolicy: IfNotPresent
          envFrom:
            - secretRef: {name: unstale}
          ports:
            - {name: http, containerPort: 9337}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 3
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 3
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/unstale, readOnly: true}
            - {name: state, mountPath: /var/lib/unstale}
      volumes:
        - name: config
          configMap: {name: unstale}
        # A new pod resumes from the checkpoint in Redis. Bursts take up to 1 GiB here.
        - name: state
          emptyDir: {sizeLimit: 2Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: unstale
  labels: {app.kubernetes.io/name: unstale}
spec:
  # Headless, so that each copy is scraped on its own, and most of all when it is not ready.
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: unstale}
  ports:
    - {name: http, port: 9337, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: unstale
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: unstale}
