"""What happened to the fields, and who is right about them. Start reading at verdicts.py."""
