"""Pretrained models from Hugging Face: finding them, running them, and keeping their vectors."""
