"""`repair`: puts back the values that offenders took while a policy only watched."""
