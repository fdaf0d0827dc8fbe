"""Measures the models. Each table carries its method, and no model sees its test data."""
