"""The live server, which speaks our own protocol and rosbridge."""
