"""The embedded server, and installing, upgrading and checking any server."""
