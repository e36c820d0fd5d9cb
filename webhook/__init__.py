"""Fieldkeeper: field ownership for Kubernetes, enforced at admission."""

__version__ = "0.3.0"
