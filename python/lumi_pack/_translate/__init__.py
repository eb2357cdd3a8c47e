"""Decides which of a transform's steps run natively, and runs the others on one picture."""
