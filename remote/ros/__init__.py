"""The rosbridge v2 protocol, as its server or as its client."""
