"""ROS 2 bags, read with rosbags."""

from rosbags.highlevel import AnyReader


def messages_in(folder):
    """Returns the messages of a bag by topic."""
    topics = {}
    with AnyReader([folder]) as bag:
        for connection, _time_ns, data in bag.messages():
            message = bag.deserialize(data, connection.msgtype)
            topics.setdefault(connection.topic, []).append(message)
    return topics
