"""The user's own program and traffic under a scenario. A service that was not tested never passes."""
