"""A voice is cloned from its recordings. This needs only what the server needs."""
