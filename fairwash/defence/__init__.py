"""Explanations that resist fairwashing."""
