"""The live server, which speaks Sensorscape's native protocol and rosbridge."""
