"""One real JVM per node, with neither Docker nor Java installed."""
