"""GADEN's files, from the text logs of 2017 to the projects of version 3."""
