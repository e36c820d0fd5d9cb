apiVersion: v2
name: fieldkeeper
description: An admission webhook that stops controllers from overwriting fields that are not theirs
type: application
version: 0.3.0
appVersion: 0.3.0
kubeVersion: ">=1.30.0-0"
keywords: [admission, webhook, managedFields, ownership]
