# A node's taints are one value to Kubernetes, even under server-side apply. A tool that sets its own taint wipes
# the one that keeps pods away until the storage driver is up.
apiVersion: fieldkeeper.dev/v1alpha1
kind: OwnershipPolicy
metadata:
  name: node-taints
spec:
  action: Strip
  match:
    resources: [nodes]
  # Name only the tools that wipe taints. A start-up taint is set by the kubelet and lifted by some agent. If that agent
  # were restricted, the taint would be put back, and the node would never take a pod.
  restrict: [{serviceAccount: delivery/*}]
  rules:
    # Each taint becomes a field, which belongs to whoever added it.
    - paths: [/spec/taints]
      split: {keys: [key, effect]}
---
# An upgrade controller uncordons a node that someone else has cordoned.
apiVersion: fieldkeeper.dev/v1alpha1
kind: OwnershipPolicy
metadata:
  name: node-cordons
spec:
  action: Strip
  match:
    resources: [nodes]
  # Controllers take turns with this field. With a grace, one's cordon just after another's uncordon would be taken
  # for a stale copy, and the node would be drained while it still takes pods.
  removalGrace: 0s
  rules:
    - paths: [/spec/unschedulable]
