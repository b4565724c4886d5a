"""Each kind of file that describes a cluster, read into nodes whose settings have a file and a line."""
