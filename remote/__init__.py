"""Live control: the server, its Python client, and rosbridge."""
