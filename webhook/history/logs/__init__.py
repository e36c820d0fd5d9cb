"""Reads audit lines from files, from what log collectors export, and from the pods."""
