"""Compose projects: the files as Compose reads them, and the settings that each image makes of them."""
