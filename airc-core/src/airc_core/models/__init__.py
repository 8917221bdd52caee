"""Naming, choosing, building and calling models."""
