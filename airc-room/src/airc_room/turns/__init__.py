"""Personas' turns: scheduling them, running them, and what they may say and use."""
