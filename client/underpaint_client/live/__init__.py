"""Keeping Result in step with what the artist paints, and editing a stack in place."""
