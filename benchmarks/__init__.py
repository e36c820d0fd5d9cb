"""Fieldkeeper measured beside OPA. See docs/how-it-works/performance.md."""
