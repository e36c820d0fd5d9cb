apiVersion: fieldkeeper.dev/v1alpha1
kind: OwnershipTest
metadata:
  name: node-taints
spec:
  policies: [node-taints.yaml]
  object:
    apiVersion: v1
    kind: Node
    metadata: {name: worker-1}
    spec:
      taints: [&starting {key: storage/starting, effect: NoExecute}]
  # The kubelet has registered the node with its start-up taint.
  owners:
    - {user: "system:node:worker-1", manager: kubelet}
  cases:
    - name: a tool that sets its own taint wipes no other, and the agent lifts the start-up taint
      writes:
        - as: delivery/agent
          apply: {spec: {taints: [&gpu {key: gpu, value: a100, effect: NoSchedule}]}}
          force: true
          expect: {decision: stripped, values: {/spec/taints: [*starting, *gpu]}}
        - as: storage/driver
          merge: {spec: {taints: [*gpu]}}
          expect: {decision: allowed, values: {/spec/taints: [*gpu]}}

    - name: a stale copy does not bring a lifted taint back
      writes:
        - as: storage/driver
          merge: {spec: {taints: null}}
          expect: {decision: allowed, values: {/spec/taints: null}}
        - as: delivery/agent
          merge: {spec: {taints: [*starting, *gpu]}}
          expect: {decision: stripped, values: {/spec/taints: [*gpu]}}

    - name: a controller lifts only its own cordon, and another may cordon straight afterwards
      writes:
        - as: maintenance/reboots
          merge: {spec: {unschedulable: true}}
        - as: upgrades/controller
          merge: {spec: {unschedulable: null}}
          expect: {decision: stripped, values: {/spec/unschedulable: true}}
        - as: maintenance/reboots
          merge: {spec: {unschedulable: null}}
          expect: {decision: allowed, values: {/spec/unschedulable: null}}
        - as: upgrades/controller
          merge: {spec: {unschedulable: true}}
          expect: {decision: allowed, values: {/spec/unschedulable: true}}
