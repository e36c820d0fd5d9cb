"""`fieldkeeper demo`: the race between an operator and a portal, without Fieldkeeper, with it, and in an outage."""
