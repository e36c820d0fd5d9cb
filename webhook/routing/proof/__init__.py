"""The condition behind `failurePolicy: Protect`: a proof that a pod would strip or refuse the write."""
