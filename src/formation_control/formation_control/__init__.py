"""Decentralised formation flight, and multiple-model control with stability certificates."""
