# Both reports' schema. tests/cluster/reports/test_format.py holds it to webhook/cluster/reports/format.py.
description: Writes that Fieldkeeper stopped, warned of or logged. Only its pods write this.
type: object
properties:
  apiVersion: {type: string}
  kind: {type: string}
  metadata: {type: object}
  totals:
    description: The sum of the rows.
    type: object
    required: [writes, last]
    properties:
      writes: {description: How many writes the rows hold., type: integer}
      last: {description: When the last one was made., type: string, format: date-time}
  rows:
    description: One for each object, field, writer and decision, newest first.
    type: array
    items:
      type: object
      required: [resource, user, decision, count, first, last]
      properties:
        resource: {description: The object's resource., type: string}
        namespace: {description: "The object's namespace. For a Namespace, its own name.", type: string}
        name: {description: The object's name., type: string}
        path: {description: The field. It is missing for a write whose fields were not judged., type: string}
        user: {description: The user who wrote., type: string}
        manager: {description: The write's field manager., type: string}
        decision: {description: "What Fieldkeeper did, in the audit log's words, such as stripped.", type: string}
        count: {description: How often this happened., type: integer}
        writes:
          description: A write of several fields is in the count of each, but in the writes of only one.
          type: integer
        first: {description: When it first happened., type: string, format: date-time}
        last: {description: When it last happened., type: string, format: date-time}
        policy: {description: The policy that decided the last time., type: string}
        change: {description: What the last write did to the field., type: string}
        owners:
          description: The users and field managers that owned the field the last time.
          type: array
          items: {type: object, x-kubernetes-preserve-unknown-fields: true}
        basis: {description: Why they owned it., type: string}
        note: {description: The note of the last audit line., type: string}
        message: {description: The message of the rule that covers the field., type: string}
        reason: {description: The reason of the exemption that let the last write through., type: string}
        allowed: {description: "For a write that was not judged in time, whether it was let through.", type: boolean}
        recent:
          description: The last few different pairs of values, oldest first, if audit.values shows them.
          type: array
          items:
            type: object
            required: [time]
            properties:
              time: {description: When the write was made., type: string, format: date-time}
              old: {description: The value that was stored., x-kubernetes-preserve-unknown-fields: true}
              new: {description: The value that the writer sent., x-kubernetes-preserve-unknown-fields: true}
  completeSince:
    description: Rows or runs that ended before this time were dropped.
    type: string
    format: date-time
  progress:
    description: Which audit lines of each replica the rows hold, so that none is counted twice.
    type: array
    items:
      type: object
      required: [replica, serial, time]
      properties:
        replica: {description: The first part of countedAs in the replica's audit lines., type: string}
        serial: {description: The second part of it in the last line that the rows hold., type: integer}
        time: {description: That line's time., type: string, format: date-time}
  progressBefore:
    description: The replicas that progress no longer lists wrote nothing here after this time.
    type: string
    format: date-time
  runs:
    description: When each replica was counting. Only the report named coverage has these.
    type: array
    items:
      type: object
      required: [replica, started, saved]
      properties:
        replica: {description: A random name for one server process., type: string}
        started: {description: When it began to count., type: string, format: date-time}
        saved: {description: All that it counted before this time is in the reports., type: string, format: date-time}
        due: {description: By when it will save again. Missing after a clean stop., type: string, format: date-time}
        uncounted: {description: Writes that it could not put in any report., type: integer}
  waiting:
    description: Rows on their way to other reports. Only a ClusterOwnershipReport that is named backlog.* has these.
    type: array
    items: {type: object, x-kubernetes-preserve-unknown-fields: true}
