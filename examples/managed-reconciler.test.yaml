apiVersion: fieldkeeper.dev/v1alpha1
kind: OwnershipTest
metadata:
  name: managed-reconciler
spec:
  policies: [managed-reconciler.yaml]
  object:
    apiVersion: storage.k8s.io/v1
    kind: StorageClass
    metadata:
      name: default
      annotations: &default {storageclass.kubernetes.io/is-default-class: "true"}
    provisioner: disk.csi.azure.com
  owners:
    - user: aksService
  cases:
    - name: the reconciler keeps its other fields, but cannot undo your choice of default
      writes:
        - as: alice
          merge: {metadata: {annotations: &chosen {storageclass.kubernetes.io/is-default-class: "false"}}}
          expect: {decision: allowed, annotations: *chosen}
        - as: aksService
          merge: {metadata: {annotations: *default, labels: {release: "2"}}}
          expect: {decision: stripped, annotations: *chosen, labels: {release: "2"}}
        - as: aksService
          merge: {metadata: {annotations: *default}}
          after: 1h
          expect: {decision: stripped, unchanged: true}
