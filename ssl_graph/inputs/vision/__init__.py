"""Decoding images, and turning them into pixels or a pretrained model's vectors."""
