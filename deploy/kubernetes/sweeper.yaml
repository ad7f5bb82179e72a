# A nightly sweep. Set the image, and the page, judge and suite in the ConfigMap: docs/unattended.md.
apiVersion: v1
kind: ConfigMap
metadata:
  name: sweeper
data:
  sweeper.toml: |
    suite = "suite.yaml"
    url = "https://shop.example"
    judge = "openai:MODEL"
    fail_under = "90%"
  suite.yaml: |
    tools:
      - name: search_products
        utterances:
          - Find me a red ball
          - Do you sell anything for the garden?
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: sweeper
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 5Gi
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: sweeper
spec:
  schedule: "17 3 * * *"
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 3600
  successfulJobsHistoryLimit: 3
  failedJobsHistoryLimit: 3
  jobTemplate:
    spec:
      backoffLimit: 3
      # Longer than four attempts of --max-duration, and over before the next night's Job.
      activeDeadlineSeconds: 36000
      podFailurePolicy:
        # The first match wins. Any other exit (2, 130, 137, 143) counts against backoffLimit.
        rules:
          # Exit 1 is a verdict on the page. Retrying until it passes would be a false green.
          - action: FailJob
            onExitCodes:
              containerName: sweeper
              operator: In
              values: [1]
          # A drain or a preemption is retried without spending an attempt.
          - action: Ignore
            onPodConditions:
              - type: DisruptionTarget
                status: "True"
      template:
        spec:
          restartPolicy: Never
          terminationGracePeriodSeconds: 60
          automountServiceAccountToken: false
          # A Service whose name starts with "sweeper" would add SWEEPER_* variables.
          enableServiceLinks: false
          securityContext:
            runAsNonRoot: true
            runAsUser: 10001
            runAsGroup: 10001
            fsGroup: 10001
            fsGroupChangePolicy: OnRootMismatch
            seccompProfile:
              type: RuntimeDefault
          containers:
            - name: sweeper
              image: registry.example/sweeper:0.2.0
              args:
                - run
                - --auto-resume
                - --max-duration=2h
                - --keep=30
                - --log-format=json
                # RuntimeDefault forbids the user namespaces that Chromium's sandbox needs.
                - --no-sandbox
              env:
                - name: OPENAI_API_KEY
                  valueFrom:
                    secretKeyRef:
                      name: sweeper
                      key: api-key
              resources:
                requests:
                  cpu: "2"
                  memory: 2Gi
                  ephemeral-storage: 1Gi
                # No CPU limit: throttling slows the page, and a slow tool is scored as an error.
                limits:
                  memory: 4Gi
                  ephemeral-storage: 3Gi
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities:
                  drop: [ALL]
              volumeMounts:
                - {name: config, mountPath: /config, readOnly: true}
                - {name: data, mountPath: /checkpoints, subPath: checkpoints}
                - {name: data, mountPath: /cache, subPath: cache}
                - {name: tmp, mountPath: /tmp}
          volumes:
            - name: config
              configMap:
                name: sweeper
            - name: data
              persistentVolumeClaim:
                claimName: sweeper
            - name: tmp
              emptyDir:
                sizeLimit: 2Gi
