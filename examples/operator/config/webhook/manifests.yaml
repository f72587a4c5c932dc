apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: cache-operator
webhooks:
  - name: caches.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service: { name: cache-operator, namespace: cache-system, path: /validate-cache }
    rules:
      - apiGroups: [example.com]
        apiVersions: [v1]
        resources: [caches]
        operations: [CREATE, UPDATE]
