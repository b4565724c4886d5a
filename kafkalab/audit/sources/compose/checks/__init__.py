"""The findings that only a Compose project can have, such as those on images, ports and volumes."""
