"""Reading, rewriting and writing COLLADA documents."""
