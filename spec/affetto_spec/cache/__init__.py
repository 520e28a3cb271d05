"""The user's cache. It needs the `[server]` extra, so the client never imports it."""
