# A managed cluster's add-on manager makes its own storage class the default again, a minute after you chose another.
# It writes as a user and not as a service account, so it passes for a person until a policy names it.
apiVersion: fieldkeeper.dev/v1alpha1
kind: OwnershipPolicy
metadata:
  name: managed-reconciler
spec:
  action: Strip
  match:
    resources: [storageclasses.storage.k8s.io]
  # The name depends on the provider: find it in the cluster's own audit log.
  # This list replaces the default, which is all service accounts.
  restrict: [{user: aksService}]
  rules:
    # The reconciler has written these before, so it would count as their owner. readOnly holds all the same.
    - annotations: [storageclass.kubernetes.io/is-default-class, storageclass.beta.kubernetes.io/is-default-class]
      readOnly: true
