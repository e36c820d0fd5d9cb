"""What `release` and `assign` share: fields change hands by one checked patch of each object's managedFields."""
