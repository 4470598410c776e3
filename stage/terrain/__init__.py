"""The terrain object, and the ground that plants and rigs stand on."""
