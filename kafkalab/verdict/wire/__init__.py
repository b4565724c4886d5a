"""The user's clients, judged by what the tap saw them send and get. It needs nothing from their program."""
