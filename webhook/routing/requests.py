"""What a condition can tell of a request, whatever the policies."""

SUBRESOURCE = "request.?subResource.orValue('')"
FIELD_MANAGER = "request.?options.?fieldManager.orValue('')"
IS_CREATE = "request.operation == 'CREATE'"
IS_SCALE = f"{SUBRESOURCE} == 'scale'"
IS_DELETING = "has(oldObject.metadata.deletionTimestamp)"
IS_CURRENT = (
    "(object.metadata.?resourceVersion == oldObject.metadata.?resourceVersion"
    " || object.metadata.?resourceVersion.orValue('0').startsWith('0'))"
)
"""An update with a stale resourceVersion reaches admission too, and then gets its 409."""
FINALIZERS_CHANGED = "object.metadata.?finalizers.orValue([]) != oldObject.metadata.?finalizers.orValue([])"
