"""Turns a watch on objects into events. It needs nothing installed in the cluster."""
