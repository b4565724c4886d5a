"""The user's own service, judged apart from the lab's records. A service that was not tested never passes."""
