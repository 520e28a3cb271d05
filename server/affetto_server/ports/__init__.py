"""The processes of the door, and their HTTP ports beside the gateway."""
