steps:
	- kill: leader
