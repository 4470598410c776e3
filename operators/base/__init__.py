"""The base classes of operators, and the operators that edit any list of settings."""
