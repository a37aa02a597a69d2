# Three pods share one run. The Job's uid is the run's id, so a pod that starts after the end does nothing.
apiVersion: batch/v1
kind: Job
metadata:
  name: orders
spec:
  completionMode: Indexed
  completions: 3
  parallelism: 3
  backoffLimit: 6
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: rowferry
          image: rowferry # An image of your own that holds the binary.
          command: [rowferry, run, /jobs/orders.json, "--shard=$(INDEX)/3", "--run-id=$(RUN_ID)"]
          env:
            - name: INDEX
              valueFrom: {fieldRef: {fieldPath: "metadata.annotations['batch.kubernetes.io/job-completion-index']"}}
            - name: RUN_ID
              valueFrom: {fieldRef: {fieldPath: "metadata.labels['batch.kubernetes.io/controller-uid']"}}
          envFrom:
            - secretRef: {name: rowferry-passwords} # The job reads them as ${env:NAME}.
          volumeMounts:
            - {name: jobs, mountPath: /jobs}
      volumes:
        - name: jobs
          configMap: {name: rowferry-jobs}
