"""What Kafka should do when nodes fail, and why. Pure: no cluster is asked."""
