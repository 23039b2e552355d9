"""Wires the stages together and runs their tasks on an executor."""
